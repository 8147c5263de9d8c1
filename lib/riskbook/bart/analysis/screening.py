"""Who did not play as the task intends? This flags people, and never drops them."""

import numpy as np
import pandas as pd
import xarray as xr

from riskbook.bart.analysis.comparison import loo_scores
from riskbook.bart.inference.results import fitted_data

_FEWEST = 8  # balloons or stops, for a pattern to mean anything
_GUESSERS = 40  # of each kind
_MARGIN, _WIDE, _SCATTER = 0.2, 1.3, 0.7  # set on simulated players of 12 and 128 pumps


def guessing_scores(data: pd.DataFrame, within: str | None = None) -> np.ndarray:
    """Each balloon's log probability for a player who guesses, learned from their other balloons.

    A guesser stops with a fixed chance at every pump, or else picks any number up to some limit.
    """
    typed = data["target"] if "target" in data else pd.Series(np.nan, data.index)
    pumps = (typed.fillna(data["pumps"]) - data.get("forced", 0)).to_numpy(float)
    stopped = (typed.notna() | (data["burst"] == 0)).to_numpy()
    tracks = [data[name].to_numpy() for name in ("participant", within, "colour") if name in data]
    track = data.groupby(tracks).ngroup().to_numpy()
    with_it, without_it = np.full((2, len(data)), -np.inf)
    for mean in np.geomspace(0.5, 2 * pumps.max() + 2, _GUESSERS):
        stop, count = 1 / (1 + mean), np.ceil(2 * mean) + 1
        flipping = pumps * np.log1p(-stop) + stopped * np.log(stop)
        picking = np.where(stopped, pumps < count, np.maximum(count - pumps, 0)) / count
        for each in flipping, np.log(picking + 1e-9):
            total = np.bincount(track, each)[track]
            with_it = np.logaddexp(with_it, total)
            without_it = np.logaddexp(without_it, total - each)
    return np.asarray(with_it - without_it)


def screening(fit: xr.DataTree, scores: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row a participant: how well the model predicts them, and `flags` for odd play.

    `elpd` is the model's leave-one-out score, `baseline` that of a player who guesses, and `gain`
    the difference. `high_k` counts the balloons whose score is unreliable, and `commonest_share` is
    the share of stops at the person's `commonest_stop`. `scores` saves time if you have the fit's
    `loo_scores` already. The flags, which are empty for most people, are:

    - `never cashes out`: every balloon burst;
    - `constant`: nine in ten stops, or more, are at one number;
    - `random`: the `gain` for each stop is under 0.2 (s − 1.3), where s is the SD of their stops
      over their group's median SD, so that widely scattered stops need more evidence of a plan.
      Or the `gain` is below 0 and that SD is over 0.7 of their mean stop, as a guesser's is;
    - `hardly pumps`: they make under a tenth of the pumps that are usual in their group.

    >>> bart.screening(fit).query("flags != ''")
    """
    scores, data = loo_scores(fit) if scores is None else scores, fitted_data(fit)
    data = data.loc[scores.index]
    stops = data["pumps"].where(data["burst"] == 0)
    stops = data["target"].fillna(stops) if "target" in data else stops
    scores = scores.assign(
        baseline=guessing_scores(data, fit.attrs["within"] or None),
        burst=data["burst"],
        pumps=data["pumps"],
        group=data[fit.attrs["by"]] if fit.attrs["by"] else "",
        stop=stops,
        times=stops.groupby([data["participant"], stops]).transform("size"),
    )
    own = scores.groupby("participant", sort=False)
    table = own[["burst", "elpd", "baseline", "high_k"]].sum().rename(columns={"burst": "bursts"})
    table.insert(0, "balloons", own.size())
    table.insert(4, "gain", table["elpd"] - table["baseline"])
    commonest = scores.sort_values("times").groupby("participant")[["stop", "times"]].last()
    table["commonest_stop"] = commonest["stop"]
    table["commonest_share"] = commonest["times"] / own["stop"].count()
    enough, seen = table["balloons"] >= _FEWEST, own["stop"].count() >= _FEWEST
    play = pd.DataFrame({"spread": own["stop"].std(), "pumps": own["pumps"].mean()})
    relative = play / play.groupby(own["group"].first()).transform("median")
    needed = _MARGIN * (relative["spread"] - _WIDE)
    needed = needed.mask(play["spread"] > _SCATTER * own["stop"].mean(), needed.clip(lower=0))
    flags = pd.DataFrame(
        {
            "never cashes out": enough & (table["bursts"] == table["balloons"]),
            "constant": seen & (table["commonest_share"] >= 0.9),
            "random": seen & (table["gain"] < needed * own["stop"].count()),
            "hardly pumps": enough & (relative["pumps"] < 0.1),
        }
    )
    return table.assign(
        flags=["; ".join(flags.columns[row]) for row in flags.to_numpy()]
    ).reset_index()
