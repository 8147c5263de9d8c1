"""Which planner played these episodes, and with what parameters?"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from loky import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from riskbook import abc
from riskbook.abc.rejection import FIT_LEVEL, distances, scaled
from riskbook.abc.table import Priors
from riskbook.errors import InputError
from riskbook.foraging.episodes.measures import FEATURES
from riskbook.foraging.episodes.table import to_states
from riskbook.foraging.episodes.validation import validate
from riskbook.foraging.game.rules import Rules
from riskbook.foraging.inference.groups import compare, membership
from riskbook.foraging.inference.reference import choice_table
from riskbook.foraging.inference.views import Player, View, describe, views

PLAUSIBLE = 0.01  # a planner less probable than this gets no estimates of its parameters
CLEAR = 0.9  # the probability that singles out a planner
EDGE = 0.05  # an interval that enters this outer share of the prior has reached its end
NEAREST_ROWS = 40
DESIGN = ["threat", "from_robber", "from_safe"]


@dataclass(frozen=True)
class Fit:
    """The first six tables start with `participant`, if the episodes have one, and `threat`."""

    checks: pd.DataFrame  # from_robber, from_safe, best (if it fits), nearest, p_value, verdict
    models: pd.DataFrame  # planner, probability (empty if none fits), p_value
    parameters: pd.DataFrame  # planner, parameter, median, low, high, beyond_prior
    draws: pd.DataFrame  # planner, parameter, value
    features: pd.DataFrame  # feature, observed; low, median, high of the nearest simulations
    tolerance: pd.DataFrame  # tolerance, accepted, model, probability
    shares: pd.DataFrame  # threat, group, people, left_out, planner, share, low, high
    differences: pd.DataFrame  # threat, parameter, group, reference, people, difference, low, high


def fit(
    episodes: pd.DataFrame,
    table: abc.Table | None = None,
    *,
    by: str | None = None,
    pool_threats: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> Fit:
    """Fit each participant at each threat, by ABC on `table` (by default `choice_table()`).

    `by` names a column of groups to compare at each threat. With `pool_threats` they are compared
    once, supposing that a person keeps one planner and one value of each parameter throughout.
    """
    table = choice_table() if table is None else table
    rules = Rules(**table.recipe["rules"]["game"])
    episodes = validate(episodes, rules)
    groups = membership(episodes, by, pool_threats)
    names = [name for name in ("participant", "threat") if name in episodes]
    played = episodes.groupby(names, sort=False)
    starts = played.apply(lambda rows: rows["start"][rows["step"] == 0].value_counts(sort=False))
    sets = starts.set_axis(DESIGN[1:], axis=1).reset_index().astype({"threat": "str"})
    _check_design(sets, table.recipe["rules"]["episodes_from_each_start"])
    games = [rules.game(str(key[-1])) for key, _ in played]
    with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as threads:
        states = (to_states(rows, rules) for _, rows in played)
        described = threads.map(partial(describe, table), games, states)
        players = list(tqdm(described, total=len(games), disable=not progress))
    parts = [
        _fit_alike(table, {n: players[n] for n in alike.index}, *alike[DESIGN].iloc[0], seed=seed)
        for _, alike in tqdm(sets.groupby(DESIGN), disable=not progress)
    ]
    found = {
        name: (sets if name == "checks" else sets[names])
        .join(pd.concat(part[name] for part in parts).sort_index(kind="stable"), how="inner")
        .reset_index(drop=True)
        for name in parts[0]
    }
    results = found["checks"], found["models"], found["draws"]
    shares, differences = compare(table, *results, groups, pool_threats, seed)
    return Fit(**found, shares=shares, differences=differences)


def _check_design(sets: pd.DataFrame, limit: int) -> None:
    most = sets[["from_robber", "from_safe"]].max(axis=1)
    if most.max() > limit:
        worst = sets.iloc[most.argmax()]
        who = f"Participant {worst['participant']} has" if "participant" in sets else "There are"
        raise InputError(
            f"{who} {most.max()} episodes from one start at {worst['threat']} threat, and the "
            f"reference table covers {limit}. If several people played them, add a `participant` "
            "column. Otherwise build a table for this design,\n"
            f"    riskbook foraging table --episodes {2 * most.max()} --out table.parquet\n"
            "and fit with --table table.parquet."
        )


def _fit_alike(
    table: abc.Table, players: dict[int, Player], threat: str, *starts: int, seed: int
) -> dict[str, pd.DataFrame]:
    """Data sets of one design share the forests. Every result is indexed by data set."""
    poster, whole, families = views(table, players, threat, (starts[0], starts[1]))
    checks, probabilities, p_values = weigh(whole, families, seed)
    models = pd.DataFrame({"probability": probabilities.stack(), "p_value": p_values.stack()})
    nearest, features = _nearest_simulations(*poster, probabilities.dropna().idxmax(axis=1))
    checks.insert(1, "nearest", nearest)
    posteriors = {
        planner: family.draws(planner, plausible, seed)
        for family in families
        for planner in family.table.models
        if len(plausible := checks.index[probabilities[planner] >= PLAUSIBLE])
    }
    estimates = _parameters(posteriors, table)
    return {
        "checks": _doubt_at_the_edge(checks, estimates["parameters"], table),
        "models": models.rename_axis([None, "planner"]).reset_index("planner"),
        "features": features,
        "tolerance": abc.tolerance_curve(*poster).set_index("dataset"),
    } | estimates


def weigh(whole: View, families: list[View], seed: int) -> tuple[pd.DataFrame, ...]:
    """Each data set's verdict, and each planner's probability and p-value."""
    chances = abc.model_probabilities(*whole, seed=seed)
    for family in families if len(families) > 1 else []:
        within = abc.model_probabilities(*family, seed=seed)
        chances[within.columns] = within.mul(chances[within.columns].sum(axis=1), axis=0)
    p_values = pd.concat([abc.goodness_of_fit(*v) for v in families], axis=1)[chances.columns]
    best, unlike = abc.best_model(chances, p_values), p_values.max(axis=1) <= FIT_LEVEL
    own = p_values.to_numpy()[np.arange(len(best)), chances.to_numpy().argmax(axis=1)]
    cases = {"none": unlike, "rejected": best.isna(), "uncertain": chances.max(axis=1) < CLEAR}
    checks = pd.DataFrame({"best": best, "p_value": p_values.max(axis=1).where(unlike, own)})
    chances.loc[unlike] = np.nan
    return checks.assign(verdict=np.select([*cases.values()], [*cases], "clear")), chances, p_values


def _parameters(posteriors: dict[str, pd.DataFrame], table: abc.Table) -> dict[str, pd.DataFrame]:
    draws, intervals = [], []
    for planner, found in posteriors.items():
        draws.append(found.melt(var_name="parameter", ignore_index=False).assign(planner=planner))
        rows = abc.intervals(found).reset_index("parameter").assign(planner=planner)
        beyond = [
            _beyond(table.priors(planner), *row)
            for row in rows[["parameter", "low", "high"]].values
        ]
        intervals.append(rows.assign(beyond_prior=beyond))

    def stack(parts: list[pd.DataFrame], *values: str) -> pd.DataFrame:
        columns = ["planner", "parameter", *values]
        empty = pd.DataFrame(columns=columns).astype(dict.fromkeys(values[:3], float))
        return pd.concat(parts)[columns] if parts else empty

    return {
        "draws": stack(draws, "value"),
        "parameters": stack(intervals, "median", "low", "high", "beyond_prior"),
    }


def _doubt_at_the_edge(
    checks: pd.DataFrame, parameters: pd.DataFrame, table: abc.Table
) -> pd.DataFrame:
    """A player whose beta lies far beyond the prior can pass for another planner at its end."""
    own = parameters[parameters["parameter"] == "beta"].join(checks[["best", "verdict"]])
    own = own[(own["planner"] == own["best"]) & (own["verdict"] == "clear")]
    pressed = [
        dataset
        for dataset, planner, median in own[["planner", "median"]].itertuples()
        if table.priors(planner)["beta"].sf(median) < 2 * EDGE
    ]
    return checks.assign(verdict=checks["verdict"].mask(checks.index.isin(pressed), "uncertain"))


def _beyond(priors: Priors, parameter: str, low: float, high: float) -> str:
    """The ends of its prior that an interval reaches, where a player could lie further out."""
    prior = priors[parameter]
    below = parameter == "simulations" and prior.cdf(low) < EDGE
    above = parameter != "tau" and prior.sf(high) < EDGE
    return " or ".join(["below"] * int(below) + ["above"] * int(above))


def _nearest_simulations(
    table: abc.Table, observed: pd.DataFrame, best: pd.Series
) -> tuple[pd.Series, pd.DataFrame]:
    """The commonest planner among the rows nearest the data, and the range of their features."""
    simulated, points = scaled(table, observed)
    rows = table.rows[["model", *FEATURES]]
    nearest, ranges = {}, []
    for dataset, point in zip(observed.index, points, strict=True):
        ordered = rows.iloc[distances(simulated, point).argsort()]
        nearest[dataset] = ordered["model"].head(NEAREST_ROWS).mode()[0]
        shown = best.get(dataset, nearest[dataset])
        own = ordered[ordered["model"] == shown].head(NEAREST_ROWS)[list(FEATURES)]
        low, median, high = np.quantile(own, [0.025, 0.5, 0.975], axis=0)
        seen = observed.loc[dataset, list(FEATURES)].to_numpy()
        columns = {"feature": list(FEATURES), "observed": seen, "planner": shown}
        spread = {"low": low, "median": median, "high": high}
        ranges.append(pd.DataFrame(columns | spread, index=[dataset] * len(FEATURES)))
    return pd.Series(nearest), pd.concat(ranges)
