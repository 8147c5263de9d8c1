"""The choices in a player's episodes, and which options fit what the player then did.

A *step* is a choice among five moves. A *goal* is a choice among home and the tokens, made on
setting off. Files record no goals, so a goal is read from the path.
"""

from typing import NamedTuple

import numpy as np

from riskbook.compiling import inline, kernel
from riskbook.foraging.game import tokens
from riskbook.foraging.game.rules import Game
from riskbook.foraging.game.transition import State, from_row, home_distance, move, token_moves_at
from riskbook.foraging.planning.heuristics import goal_cell, macro_ends, step_towards


class Choices(NamedTuple):
    """A row for each choice."""

    states: np.ndarray
    origins: np.ndarray  # the state before the last step, or the last goal
    taken: np.ndarray  # marks every option that fits what the player did
    carried: np.ndarray  # marks the earlier goals that the player may still be heading for
    exact: np.ndarray  # whether the goals of this episode could be read from its every step
    episode: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        return self.states[:, State._fields.index("step")]


@inline
def _read_exactly(game: Game, states: np.ndarray, taken: np.ndarray, carried: np.ndarray) -> bool:
    """Rule out, step by step, each goal that a planner would have walked to by another route.

    A leg ends when some goal that is left does. Returns False if a step rules out them all.
    """
    began, taken[0] = 0, True
    for row in range(1, len(states)):
        start, before, s = from_row(states[began]), from_row(states[row - 1]), from_row(states[row])
        paused, ended = s[:2] == before[:2] and home_distance(s) > 0, False
        for goal in range(game.tokens + 1):
            there = move(game, before, step_towards(before, goal))
            taken[began, goal] &= paused or there[:2] == s[:2]
            ends = macro_ends(game, goal, start, s)
            ended |= taken[began, goal] and ends
            carried[row, goal] = taken[began, goal] and not ends
        if s.awake or row == len(states) - 1 or not taken[began].any():
            break
        if ended:
            began, taken[row] = row, True
    return bool(taken[began].any())


@inline
def _read_loosely(game: Game, states: np.ndarray, taken: np.ndarray) -> None:
    """Ignore the route: the goal is where a leg ended or, if it was cut short, any further on."""
    began = 0
    for row in range(1, len(states)):
        start, before, s = from_row(states[began]), from_row(states[row - 1]), from_row(states[row])
        if start.awake:
            return
        home = home_distance(s) == 0 and (home_distance(before) > 0 or token_moves_at(game, s.step))
        if not (home or s.tally > before.tally or s.awake or s.step == game.steps):
            continue
        walked = abs(s.x - start.x) + abs(s.y - start.y)
        for goal in range(game.tokens + 1):
            x, y = goal_cell(start, goal)
            left = abs(x - s.x) + abs(y - s.y)
            if left == 0:
                taken[began] = False
                taken[began, goal] = True
                break
            taken[began, goal] = left + walked == abs(x - start.x) + abs(y - start.y)
        began = row


@kernel
def _read_goals(game: Game, edges: np.ndarray, found: Choices) -> None:
    for episode in range(len(edges) - 1):
        own = slice(edges[episode], edges[episode + 1])
        states, taken, carried = found.states[own], found.taken[own], found.carried[own]
        found.exact[own] = exact = _read_exactly(game, states, taken, carried)
        if not exact:
            taken[:], carried[:] = False, False
            _read_loosely(game, states, taken)


def choices(game: Game, states: np.ndarray, kind: str) -> Choices:
    """The choices of one kind, "goal" or "step", that were made while the robber slept."""
    states = _tokens_in_order(game, states)
    s, marks = State(*states.T), np.zeros((len(states), game.tokens + 1), bool)
    first = np.equal(s.step, 0)
    if kind == "goal":
        found = Choices(states, states, marks, marks.copy(), first.copy(), np.cumsum(first) - 1)
        _read_goals(game, np.flatnonzero(np.append(first, True)), found)
        rows = np.flatnonzero(marks.any(axis=1))
        origins = np.where(first[rows], rows, np.roll(rows, 1))
    else:
        # A move into a wall looks like staying.
        reached = states[:, None, :2] + [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
        reached = reached.clip(0, [game.width - 1, game.height - 1])
        taken = (reached == np.roll(states[:, None, :2], -1, axis=0)).all(axis=2)
        found = Choices(states, states, taken, marks[:, :5], marks[:, 0], np.cumsum(first) - 1)
        rows = np.flatnonzero((s.awake == 0) & (s.step < game.steps))
        origins = rows - ~first[rows]
    return Choices(*(part[rows] for part in found))._replace(origins=states[origins])


def _tokens_in_order(game: Game, states: np.ndarray) -> np.ndarray:
    """A token's number means nothing in a file, so it must not settle a tie here."""
    shifts, states = tokens.BITS * np.arange(game.tokens), states.copy()
    xs, ys = State._fields.index("token_xs"), State._fields.index("token_ys")
    cells = np.sort((states[:, [xs]] >> shifts & 63) << 6 | states[:, [ys]] >> shifts & 63)
    states[:, xs], states[:, ys] = (cells >> 6) @ (1 << shifts), (cells & 63) @ (1 << shifts)
    return states
