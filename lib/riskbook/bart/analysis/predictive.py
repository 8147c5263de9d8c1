"""Posterior predictive checks: does the fitted model play as the participants did?"""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from riskbook.bart.inference.design import EVERYONE
from riskbook.bart.inference.results import fitted_data, fitted_model, session_draws
from riskbook.bart.model.models import Model
from riskbook.bart.model.sessions import arrange
from riskbook.bart.model.simulation import draw_burst_points, replay
from riskbook.errors import InputError

_PARTS = 5  # of a session, in the learning curve
_ENOUGH_BALLOONS = 100  # for a covariate's category to have a hazard of its own
_ENOUGH_REPEATS = 15  # that chance would give, for their absence to show a shuffled list


def observed_survival(pumps: np.ndarray, burst: np.ndarray) -> np.ndarray:
    """The chance that a balloon survives pump 1, 2, ..., by Kaplan and Meier's estimate."""
    reached = np.bincount(pumps)[::-1].cumsum()[::-1][1:]
    return np.cumprod(1 - np.bincount(pumps, burst)[1:] / reached)


def _kinds_of_balloon(played: pd.DataFrame, fit: xr.DataTree) -> list[np.ndarray]:
    """The rows of each group, condition, colour and capacity, whose balloons may all differ."""
    own = (fit.attrs["by"], fit.attrs["within"], "colour", "capacity")
    keys = [np.zeros(len(played)), *(played[name].to_numpy() for name in own if name in played)]
    for name in played:
        if str(name) in fit.attrs["covariates"]:
            finer = [*keys, played[name].to_numpy()]
            if played.groupby(finer, dropna=False).size().min() >= _ENOUGH_BALLOONS:
                keys = finer
    return [np.asarray(rows) for rows in played.groupby(keys, dropna=False).indices.values()]


def shared_points(pumps: np.ndarray, burst: np.ndarray, session: np.ndarray) -> np.ndarray | None:
    """The burst points, if every session was dealt one shuffled list of different ones.

    The observed hazard is then too high, since people pump further while the list's low points
    are still to come. Points that nobody met are put past the most pumps seen.
    """
    points, counts = np.unique(pumps[burst == 1], return_counts=True)
    own, length = np.bincount(session, burst), int(np.bincount(session).max())
    alike = counts @ (counts - 1) / max(int(own.sum() * (own.sum() - 1)), 1)
    repeated = pd.DataFrame({"session": session, "point": pumps})[burst == 1].duplicated().any()
    if repeated or len(points) > length or alike * (own @ (own - 1)) / 2 < _ENOUGH_REPEATS:
        return None
    return np.pad(points, (0, length - len(points)), constant_values=pumps.max() + 1)


def _burst_process(
    played: pd.DataFrame,
    session: np.ndarray,
    fit: xr.DataTree,
    capacity: int | None,
    rng: np.random.Generator,
) -> tuple[Callable[[], np.ndarray], str]:
    shape = (len(played),)
    if capacity is not None:
        if capacity < played["pumps"].max():
            raise InputError(
                f"The capacity is {capacity}, but a balloon took {played['pumps'].max()} pumps."
            )
        how = f"at a pump drawn uniformly from 1 to {capacity}"
        return lambda: draw_burst_points(shape, capacity, None, rng), how
    if "risk" in played:
        risk = played["risk"].to_numpy()
        return lambda: draw_burst_points(shape, None, risk, rng), "at the risk in the `risk` column"
    pumps, burst = played["pumps"].to_numpy(), played["burst"].to_numpy()
    if (shared := shared_points(pumps, burst, session)) is not None:
        lists = np.tile(shared, (session[-1] + 1, 1))
        place = np.arange(len(session)) - np.searchsorted(session, session)
        how = "at the points of the one list that all participants shared, shuffled for each"
        return lambda: rng.permuted(lists, axis=1)[session, place], how
    kinds = _kinds_of_balloon(played, fit)
    curves = [(rows, 1 - observed_survival(pumps[rows], burst[rows])) for rows in kinds]

    def from_hazard() -> np.ndarray:
        points = np.empty(shape, np.intp)
        for rows, burst_by in curves:
            points[rows] = 1 + np.searchsorted(burst_by, rng.random(len(rows)), side="right")
        return points

    apart = " in each group, condition and colour" * (len(kinds) > 1)
    how = f"at the data's own rate for each pump{apart}, and always past the most pumps seen"
    return from_hazard, how


def _mean_by(labels: np.ndarray, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.bincount(labels, np.where(counted, values, 0)) / np.bincount(labels, counted)


def _mean(values: np.ndarray) -> float:
    return values.sum() / np.float64(len(values))  # NaN, without a warning, if there are none


def _statistics(
    chosen: np.ndarray, burst: np.ndarray, typed: np.ndarray, places: np.ndarray
) -> dict[tuple[str, str], float]:
    """What is checked. A choice shows only on a cashed balloon, or where it was typed."""
    person, part, track, scored = places
    shown = (~burst | typed) & (scored == 1)
    scores = _mean_by(person, chosen, shown & ~burst)
    scores = scores[~np.isnan(scores)]
    variance = ((scores - _mean(scores)) ** 2).sum() / np.float64(max(len(scores) - 1, 0))
    out = {("adjusted score", "mean"): _mean(scores), ("adjusted score", "SD"): np.sqrt(variance)}
    curve = _mean_by(part, chosen, shown)
    out |= {("learning curve", f"{i + 1}/{len(curve)}"): value for i, value in enumerate(curve)}
    excess = chosen - _mean_by(track, chosen, shown)[track]
    follows = shown[1:] & (track[1:] == track[:-1])
    for level, before in {"after a cash-out": ~burst, "after a burst": burst}.items():
        out["after a burst", level] = _mean(excess[1:][follows & before[:-1]])
    stops, own = chosen[shown], track[shown]
    out["round numbers", "multiples of 5"] = _mean((stops % 5 == 0) & (stops > 0))
    out["repeats", "same as last"] = _mean((stops[1:] == stops[:-1])[own[1:] == own[:-1]])
    a, b = (side[follows & shown[:-1]] for side in (excess[:-1], excess[1:]))
    a, b = a - _mean(a), b - _mean(b)
    out["successive balloons", "correlation"] = a @ b / np.sqrt((a @ a) * (b @ b))
    return out


def predictive_checks(
    fit: xr.DataTree,
    *,
    capacity: int | None = None,
    sessions: int = 200,
    seed: int = 0,
    model: Model | None = None,
) -> pd.DataFrame:
    """Observed statistics beside their median, mean and central 95% over replays of the study.

    The checks are the adjusted score's mean and SD, and then, of the stops that can be seen: their
    mean in each fifth of the session; their excess over the person's own mean after a burst and
    after a cash-out; the shares that are multiples of 5, and that repeat the last stop; and the
    correlation of that excess between successive balloons.

    `z` is how many SDs of the replays the data lie from their mean, and `missed` marks a check that
    is further out than chance explains, given their number. Balloons burst up to `capacity` if
    given, else by a `risk` column, else by a shuffle of the list of burst points if all shared one,
    else at the data's own hazard in each group, condition and colour; `.attrs["bursts"]` says
    which.

    >>> bart.predictive_checks(fit).query("missed")
    """
    model, rng = fitted_model(fit, model), np.random.default_rng(seed)
    arranged = arrange(fitted_data(fit), model, fit.attrs["within"] or None)
    played, session = arranged.data.iloc[arranged.order], arranged.session_of_balloon
    burst_points, how = _burst_process(played, session, fit, capacity, rng)
    first = np.searchsorted(session, session)
    length = np.bincount(session)[session]
    part = (np.arange(len(played)) - first) * min(_PARTS, length.max()) // length
    person, scored = pd.factorize(played["participant"])[0], arranged.scored[arranged.order]
    places = np.array([person, part, arranged.tracks, scored])
    labels = played[fit.attrs["by"]] if fit.attrs["by"] else pd.Series(EVERYONE, played.index)
    by_track = np.argsort(arranged.tracks, kind="stable")
    in_group = labels.to_numpy(str)[by_track]
    groups = {name: by_track[in_group == name] for name in fit["posterior"].dataset["group"].values}
    target = played["target"].to_numpy() if "target" in played else np.full(len(played), np.nan)
    typed = ~np.isnan(target)

    def measure(pumps: np.ndarray, burst: np.ndarray, meant: np.ndarray) -> dict[object, float]:
        arrays = np.where(typed, meant, pumps).astype(np.intp), burst == 1, typed, places
        with np.errstate(invalid="ignore", divide="ignore"):
            return {
                (name, *key): value
                for name, rows in groups.items()
                for key, value in _statistics(*(array[..., rows] for array in arrays)).items()
            }

    size = fit["posterior"].sizes
    chosen = rng.integers(size["draw"], size=-(-sessions // size["chain"]))
    draws = np.concatenate(session_draws(fit, model, arranged, chosen))[:sessions]
    to_given, replays = np.argsort(arranged.order), []
    for values in draws:
        again = replay(model, values, arranged.balloons, burst_points()[to_given], rng)
        replays.append(measure(*(column[arranged.order] for column in again)))
    observed = pd.Series(measure(played["pumps"].to_numpy(), played["burst"].to_numpy(), target))
    simulated = pd.DataFrame([list(row.values()) for row in replays], columns=observed.index)
    table = simulated.quantile([0.5, 0.025, 0.975]).set_axis(["median", "low", "high"]).T
    table.insert(0, "observed", observed)
    table.insert(2, "mean", simulated.mean())
    table = table.dropna()
    z = ((table["observed"] - table["mean"]) / simulated.std()[table.index]).fillna(0)
    outside = ~table["observed"].between(table["low"], table["high"])
    table = table.assign(z=z, missed=outside & (z.abs() > -ndtri(0.025 / max(len(table), 1))))
    table = table.rename_axis(["group", "check", "level"]).reset_index()
    table.attrs["bursts"] = f"Simulated balloons burst {how}."
    return table
