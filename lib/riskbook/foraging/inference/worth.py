"""What an option is worth to a planner, by its own means of judging a leaf.

The robber is left asleep: it catches whoever is beyond `safe_distance` when it wakes, so the risk
is a sum over the path, which has no sampling noise.
"""

from typing import NamedTuple

import numpy as np

from riskbook.compiling import inline
from riskbook.foraging.game.rules import Game
from riskbook.foraging.game.transition import (
    ACTIONS,
    State,
    advance,
    home_distance,
    wake_chance_within,
)
from riskbook.foraging.planning.heuristics import HOME, greedy_goal, macro_ends, step_towards
from riskbook.foraging.planning.values import learned_value

HORIZON = 20  # steps; further on, imagined futures hardly depend on the option
WORTHS = 5  # numbers for each option; arrays of them have a spare column


class Path(NamedTuple):
    """An imagined future, as far as it has gone."""

    state: State
    rate: float  # the chance of waking at any one step of the window
    caught: float  # the chance that the robber has woken in time to catch the player
    escaped: float  # the chance that it has woken too late
    kept: float  # the tokens to be expected from those escapes


@inline
def safe_distance(game: Game) -> int:
    return (game.width + game.height - 3) // game.robber_speed + 1


@inline
def setting_off(game: Game, s: State) -> Path:
    rate = wake_chance_within(game, max(s.step, game.first_wake - 1), 1)
    return Path(s, rate, 0.0, 0.0, 0.0)


@inline
def follow(game: Game, path: Path, action: int, macro: bool, until: float) -> Path:
    """Take a step, or walk towards a goal, stopping at step `until` if that comes first."""
    (s, rate, caught, escaped, kept), safe = path, safe_distance(game)
    while s.step < until:
        s = advance(game, s, step_towards(s, action) if macro else action)
        waking = rate * (game.first_wake <= s.step <= game.last_wake)
        escape = waking * (home_distance(s) <= safe)
        caught, escaped, kept = caught + waking - escape, escaped + escape, kept + escape * s.tally
        if not macro or macro_ends(game, action, path.state, s):
            break
    return Path(s, rate, caught, escaped, kept)


@inline
def _payoff(path: Path, if_asleep: float, beta: float) -> float:
    return path.kept + (1 - path.caught - path.escaped) * if_asleep - beta * path.caught


@inline
def add_rollouts(
    game: Game, now: int, first: Path, taus: np.ndarray, share: float, out: np.ndarray
) -> None:
    """For each tau, in rising order: the risks of playing on greedily, and payoffs at 3 betas."""
    path, home, goal = first, first, HOME
    for k, tau in enumerate(taus):
        before, until = path.state.step, min(tau, now + HORIZON, game.steps)
        while path.state.step < until:
            goal = greedy_goal(game, path.state, tau) if goal == HOME else goal
            began, path = path.state, follow(game, path, goal, True, until)
            goal = HOME if macro_ends(game, goal, began, path.state) else goal
        if k == 0 or path.state.step > before:
            home = follow(game, path, HOME, True, game.steps * (home_distance(path.state) > 0))
        out[k, 0] -= share * first.caught
        out[k, 1] -= share * home.caught
        for column, beta in enumerate((0.0, 5.0, 15.0)):
            out[k, 2 + column] += share * _payoff(home, home.state.tally, beta)


@inline
def _value(game: Game, s: State, beta: float, weights: np.ndarray) -> float:
    return learned_value(game, s, beta, weights) if s.step < game.steps else float(s.tally)


@inline
def add_values(
    game: Game, first: Path, betas: np.ndarray, weights: np.ndarray, share: float, out: np.ndarray
) -> None:
    """For each beta: the risk, and the learned value without and with the chance of a waking."""
    for k, beta in enumerate(betas):
        value = _value(game, first.state, beta, weights[k])
        out[k, 0] -= share * first.caught
        out[k, 1] += share * value
        out[k, 2] += share * _payoff(first, value, beta)


@inline
def add_later_values(
    game: Game,
    first: Path,
    macro: bool,
    betas: np.ndarray,
    weights: np.ndarray,
    share: float,
    out: np.ndarray,
) -> None:
    """For each beta: the mean and the best of the learned values one action further on."""
    actions, best = game.tokens + 1 if macro else len(ACTIONS), out[:, WORTHS]
    best[:] = -np.inf
    for action in range(actions):
        second = follow(game, first, action, macro, game.steps)
        for k, beta in enumerate(betas):
            value = _payoff(second, _value(game, second.state, beta, weights[k]), beta)
            out[k, 3] += share / actions * value
            best[k] = max(best[k], value)
    for k in range(len(betas)):
        out[k, 4] += share * best[k]
