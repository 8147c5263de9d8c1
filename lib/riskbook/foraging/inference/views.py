"""A table and the observed players, described by the same features for each question of a fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskbook import abc
from riskbook.foraging.episodes.measures import (
    FEATURES,
    VECTOR_NAMES,
    feature_vector,
    sums_by_episode,
)
from riskbook.foraging.game.rules import THREATS, Game
from riskbook.foraging.inference.network import CHOOSERS, choice_kind
from riskbook.foraging.inference.reference import for_design, has_choices, stored_choices
from riskbook.foraging.inference.summaries import choice_features, choice_sums, habit_features

type Player = dict[str, np.ndarray]


class View(NamedTuple):
    table: abc.Table
    observed: pd.DataFrame

    def draws(self, planner: str, sets: pd.Index, seed: int) -> pd.DataFrame:
        method = "kernel" if has_choices(self.table) else "regression"
        return abc.parameter_draws(self.table, self.observed.loc[sets], planner, method, seed=seed)


def describe(table: abc.Table, game: Game, states: np.ndarray) -> Player:
    """The poster's features and, if the table has them too, the sums of each kind of choice."""
    kinds = CHOOSERS if has_choices(table) else ()
    sums = {kind: choice_sums(game, states, kind).sum(axis=0) for kind in kinds}
    return sums | {"poster": feature_vector(sums_by_episode(game, states))}


def views(
    table: abc.Table, players: dict[int, Player], threat: str, starts: tuple[int, int]
) -> tuple[View, View, list[View]]:
    """The poster's view; one of all six planners; and one of those that make each kind of choice.

    Scoring choices is the dearest part of a row, so a row has only its own planner's kind. The
    poster's features and the habits are enough to tell which kind a player makes. The last
    views hold the rows of every threat, with the threat as a feature.
    """
    seen = {name: np.array([p[name] for p in players.values()]) for name in players[min(players)]}
    observed = pd.DataFrame(seen["poster"], list(players), list(VECTOR_NAMES))
    poster = View(for_design(table, threat, starts), observed)
    if not has_choices(table):
        return poster, poster, [poster]
    designs = [for_design(table, level, starts) for level in THREATS]
    pooled = replace(table, rows=pd.concat(part.rows for part in designs))
    stored = np.vstack([stored_choices(table, level, starts) for level in THREATS])
    habits = habit_features(stored).set_axis(pooled.rows.index).assign(threat=table.rows["threat"])
    ours = pooled.features.join(habits)
    theirs = observed.join(habit_features(seen["goal"]).set_axis(observed.index))
    theirs["threat"] = THREATS.index(threat)
    families, courses = [], list(VECTOR_NAMES[len(FEATURES) :])
    for kind in CHOOSERS:
        family = pooled.only([name for name in table.models if choice_kind(name) == kind])
        own = stored[pooled.rows["model"].isin(family.models)]
        parts = np.array_split(own, 1 + len(own) // 100)  # at once, they would take 700 MB
        scored = pd.concat(choice_features(p, kind) for p in parts).set_axis(family.rows.index)
        simulated = family.with_features(ours.drop(columns=courses).join(scored, how="inner"))
        real = theirs.join(choice_features(seen[kind], kind).set_axis(theirs.index))
        families.append(View(simulated, real))
    return poster, View(poster.table.with_features(ours), theirs), families
