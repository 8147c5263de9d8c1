"""What the default fit measures besides the poster's features. Episodes add up, as theirs do."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from riskbook.foraging.episodes.measures import ratio
from riskbook.foraging.game.rules import PLANNERS, Game
from riskbook.foraging.game.transition import State, home_distance
from riskbook.foraging.inference.choices import choices
from riskbook.foraging.inference.network import (
    CHOOSERS,
    COMPONENTS,
    fine_grid,
    shipped_weights,
    surfaces,
)

PERIODS = 25
REACTION = 5  # steps after which even a slow player has reacted
HABITS = ["stays", "stays again", "turns back", "goes straight", "goes straight after a token"]
HABITS += ["stays when fleeing", "strays when fleeing", "flees at once", "starts late"]
COUNTS = 2 * (len(HABITS) + PERIODS)
SIZE = COUNTS + max(sum(COMPONENTS[name] for name in names) for names in CHOOSERS.values())
UNIT = 1 / 2  # of a log-likelihood, since a table holds whole numbers
# The network is only an approximation so its evidence is discounted.
TEMPERATURES = (1.5, 8)


def _habits(game: Game, states: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For `HABITS`, and then for heading out in each period: the rows that do, and that could.

    Fleeing takes no planning, so it shows the hands alone.
    """
    s = State(*states.T)
    moves = np.diff(s.x + 1j * s.y, append=0)
    last, row = np.roll(moves, 1) * (s.step > 0), np.arange(len(states))
    playing, out = np.roll(s.step > 0, -1), home_distance(s) > 0
    foraging, chased = playing & (s.awake == 0), playing & out & (s.awake == 1)
    since_waking = row - np.maximum.accumulate(row * (s.awake == 0))
    still, outward = moves == 0, moves.real + moves.imag > 0
    fleeing, walking = chased & (since_waking >= REACTION), foraging & ~still & (last != 0)
    collected = np.diff(s.tally, prepend=0) > 0
    period = np.arange(PERIODS)[:, None] == s.step * PERIODS // game.steps
    return [
        (still, foraging & out),
        (still, foraging & out & (last == 0) & (s.step >= REACTION)),
        (moves == -last, walking & ~collected),
        (moves == last, walking & ~collected),
        (moves == last, walking & collected),
        (still, fleeing),
        (outward, fleeing),
        (~still & ~outward, chased & ~fleeing),
        (still, foraging & out & (s.step < REACTION)),
        *((outward, foraging & now) for now in period),
    ]


def choice_sums(game: Game, states: np.ndarray, kind: str) -> np.ndarray:
    """A row for each episode: counts of habits, then the scores of its choices of one kind."""
    firsts = np.flatnonzero(State(*states.T).step == 0)
    counts = [rows for does, could in _habits(game, states) for rows in (does & could, could)]
    sums = np.zeros((len(firsts), SIZE))
    sums[:, :COUNTS] = np.add.reduceat(np.array(counts), firsts, axis=1, dtype=np.int32).T
    found, start = choices(game, states, kind), COUNTS
    for name in CHOOSERS[kind]:
        weights, end = shipped_weights(name), start + COMPONENTS[name]
        scores = surfaces(weights, game, found, name, len(firsts))
        sums[:, start:end], start = scores @ weights["compress"] / UNIT, end
    return sums


def habit_features(sums: np.ndarray) -> pd.DataFrame:
    """A row for each player's `choice_sums`, added up over episodes."""
    counts = sums[:, :COUNTS].reshape(len(sums), -1, 2)
    habits, outward = np.split(ratio(counts), [len(HABITS)], axis=1)
    fifths = {f"heads out/{n}": part.mean(axis=1) for n, part in enumerate(np.split(outward, 5, 1))}
    # A forager heads out on about half of its steps until it retreats, and then only by a slip.
    retreats = np.linspace(0, PERIODS, 3 * PERIODS + 1)
    chance = 0.03 + 0.4 * (retreats - np.arange(PERIODS)[:, None]).clip(0, 1)
    did, could = counts[:, len(HABITS) :].transpose(2, 0, 1)
    fits = softmax((did @ np.log(chance) + (could - did) @ np.log1p(-chance)) / 3, axis=1)
    return pd.DataFrame(habits, columns=HABITS).assign(retreat=fits @ retreats, **fifths)


def choice_features(sums: np.ndarray, kind: str) -> pd.DataFrame:
    """The network's own answers: for each planner, its evidence and its posterior's moments."""
    found, start = {}, COUNTS
    for name in CHOOSERS[kind]:
        (spread, prior, quantiles), end = fine_grid(name), start + COMPONENTS[name]
        surface, start = np.float32(UNIT * sums[:, start:end]) @ spread, end
        found[f"{name}/evidence"] = peak = surface.max(axis=1)
        surface -= peak[:, None]
        powers = prior[:, None] * np.column_stack([prior**0, quantiles, quantiles**2])
        for temperature in TEMPERATURES:
            moments = np.exp(np.maximum(surface / temperature, -40)) @ powers
            means, squares = np.split((moments[:, 1:] / moments[:, :1]).T, 2)
            for p, mean, square in zip(PLANNERS[name], means, squares, strict=True):
                found[f"{name}/{p}/{temperature}"] = mean
                found[f"{name}/{p}/{temperature}/sd"] = abs(square - mean**2) ** 0.5
    features = pd.DataFrame(found)
    evidence = features.filter(like="evidence")
    return features.assign(**dict(evidence.sub(evidence.mean(axis=1), axis=0).apply(np.arcsinh)))
