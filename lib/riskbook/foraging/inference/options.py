"""The numbers that describe each option of a choice to the network."""

from math import sqrt

import numpy as np

from riskbook.compiling import inline, kernel
from riskbook.foraging.game import tokens
from riskbook.foraging.game.chance import scramble, skip
from riskbook.foraging.game.rules import KINDS, Game
from riskbook.foraging.game.transition import (
    NEVER,
    State,
    from_row,
    home_distance,
    move,
    token_distances,
    wake_chance_within,
)
from riskbook.foraging.inference import worth
from riskbook.foraging.inference.choices import Choices
from riskbook.foraging.inference.worth import WORTHS
from riskbook.foraging.planning.heuristics import goal_cell, greedy_goal, step_towards
from riskbook.foraging.planning.learning import learned_weights

PLAIN = 30  # numbers that describe an option without imagining anything
NUMBERS = PLAIN + 3 * WORTHS


@inline
def _plain(game: Game, s: State, origin: State, option: int, macro: bool, tau: float) -> tuple:
    apart, home, safe = token_distances(game, s), home_distance(s), worth.safe_distance(game)
    least, greedy = tokens.field(apart, tokens.nearest(apart)), greedy_goal(game, s, tau)
    x, y = goal_cell(s, option) if macro else move(game, s, option)[:2]
    far = abs(x - s.x) + abs(y - s.y)
    there = tokens.distances(s.token_xs, s.token_ys, game.tokens, x, y)
    here = tokens.marks_at(s.token_xs, s.token_ys, game.tokens, x, y)
    there |= tokens.marked_values(here) | here
    first = tokens.nearest(there)
    second = tokens.nearest(there | 63 << tokens.BITS * first)
    came_x, came_y = s.x - origin.x, s.y - origin.y
    onward = abs(x - origin.x) + abs(y - origin.y) - abs(came_x) - abs(came_y)
    exposed = wake_chance_within(game, s.step, far + max(x + y - safe - 1, 0))
    suggested = step_towards(s, greedy)
    return (
        s.step / game.steps,
        1.0 * s.tally,
        1.0 * home,
        1.0 * (home == 0),
        1.0 * max(min(home - safe, 3), -3),
        1.0 * least,
        game.wake_chance,
        wake_chance_within(game, s.step, game.steps),
        wake_chance_within(game, s.step, game.steps // 6),
        1.0 * (s.step >= tau),
        sqrt(max(tau - s.step, 0.0)),
        1.0 * (option == 0),
        1.0 * far,
        1.0 * (far == least if macro else option == suggested),
        1.0 * (far > game.steps - s.step if macro else option == step_towards(s, 0)),
        1.0 * (far + x + y == home if macro else (option - suggested) % 5),
        1.0 * (onward == far > 0),
        1.0 * (onward < 0 if macro else x - s.x == came_x and y - s.y == came_y),
        1.0 * (here != 0),
        1.0 * (x + y - home),
        1.0 * (x + y > safe),
        1.0 * min(abs(x + y - safe - 0.5), 4),
        exposed * (max(x + y, home) > safe),
        1.0 * (tokens.field(there, first) - (0 if macro else least)),
        1.0 * tokens.field(there, second),
        1.0 * (tokens.field(s.token_xs, first) + tokens.field(s.token_ys, first) - home),
        1.0 * abs(x - y),
    )


@inline
def _compare(worths: np.ndarray, out: np.ndarray) -> None:
    """Set each option's worths against the mean and the best, magnifying small differences."""
    for number in range(WORTHS):
        mean, best = 0.0, -np.inf
        for own in worths[:, number]:
            mean, best = mean + own / len(worths), max(best, own)
        for option, own in enumerate(worths[:, number]):
            for column, gap in enumerate((own - mean, own - best, best - mean)):
                out[option, PLAIN + 3 * number + column] = gap / sqrt(abs(gap) + 0.003)


@inline
def _appraise(
    game: Game, s: State, macro: bool, settings: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Each option's mean worths at each setting. All the options meet the same futures."""
    learned, out[:] = weights.size > 0, 0
    futures, deeper = 16 if macro else 3 if learned else 8, 3 if macro else 2
    for future in range(futures):
        luck = scramble(skip(s.token_xs ^ s.step, future))
        start = worth.setting_off(game, State(*s[:10], NEVER, luck))
        for option, own in enumerate(out):
            first = worth.follow(game, start, option, macro, game.steps)
            if not learned:
                worth.add_rollouts(game, s.step, first, settings, 1 / futures, own)
                continue
            worth.add_values(game, first, settings, weights, 1 / futures, own)
            if future < deeper:
                worth.add_later_values(game, first, macro, settings, weights, 1 / deeper, own)


@kernel
def _describe(
    game: Game,
    found: Choices,
    macro: bool,
    settings: np.ndarray,
    weights: np.ndarray,
    worths: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(out)):
        s, origin = from_row(found.states[row]), from_row(found.origins[row])
        _appraise(game, s, macro, settings, weights, worths)
        reading = 1.0 * found.carried[row].any(), 1.0 * found.exact[row]
        for k, setting in enumerate(settings):
            _compare(worths[:, k], out[row, k])
            tau = float(game.steps) if weights.size else setting
            for option in range(len(worths)):
                plain = _plain(game, s, origin, option, macro, tau)
                for at, number in enumerate((*plain, 1.0 * found.carried[row, option], *reading)):
                    out[row, k, option, at] = number


def describe_options(game: Game, found: Choices, planner: str, settings: np.ndarray) -> np.ndarray:
    """As [choice, setting, option, number].

    A setting is a value of the parameter by which the planner judges a leaf: beta if its value is
    learned, and otherwise tau.
    """
    kind, (count, options) = KINDS[planner], found.taken.shape
    weights = np.array([learned_weights(game, b) if kind.learned else [] for b in settings])
    out = np.empty((count, len(settings), options, NUMBERS), np.float32)
    worths = np.empty((options, len(settings), WORTHS + 1))
    _describe(game, found, kind.macro, settings, weights, worths, out)
    return out
