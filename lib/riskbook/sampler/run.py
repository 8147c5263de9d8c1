"""One group's walkers: warm them up, then draw, and go on for longer if asked."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from riskbook.errors import InputError
from riskbook.lanes import LANES
from riskbook.sampler.diagnostics import ess
from riskbook.sampler.hierarchy import Group, Likelihood
from riskbook.sampler.moves import Tuning, Walkers, room_for, sweep
from riskbook.sampler.tuning import learn, means_at

WALKERS_PER_CHAIN = LANES // 2
_PEOPLE_ONLY, _WITHOUT_JOINT_MOVES, _ALL_MOVES = 1, 2, 3
# Each stage's draws, and the components that are fitted to them. Warm-up ends once a stage has
# lasted two autocorrelation times.
_STAGES = (12, 4), (32, 6), (64, 8), (64, 8)
_ENOUGH_DRAWS = 16  # of each walker, to measure an autocorrelation time
_SPACING = 0.45  # between kept draws, in autocorrelation times
_WORTH_LEARNING = 12  # sweeps between draws, past which learning again costs little
_MOST_APART = 100  # sweeps, in the first round
_SWEEPS_AT_ONCE = 4000  # of one person, since compiled code cannot be interrupted


def _autocorrelation_time(hypers: np.ndarray, apart: float) -> float:
    """Of the slowest hyperparameter, in sweeps."""
    return apart * hypers[:, 0].size / ess(hypers.transpose(1, 2, 0)).min()


@dataclass
class Run:
    """`hypers` and `points` hold the kept draws, with the draw first and the walker last."""

    likelihood: Likelihood
    group: Group
    chains: int
    draws: int
    rng: np.random.Generator
    threads: Executor
    on_progress: Callable[[int], object]

    def start(self) -> None:
        """Find everyone's likelihood under a very wide group, then free the group, then draw."""
        self._scatter_walkers()
        for kinds in (_PEOPLE_ONLY, _PEOPLE_ONLY, _PEOPLE_ONLY, _WITHOUT_JOINT_MOVES):
            self._learn(self._advance(4), 1, kinds)
        if not all(np.isfinite(block.points).all() for block in self.blocks):
            raise InputError(
                "The model gives NaN or no chance at all to some participant's choices, at every "
                "value tried. Check its rules, for example at the very start, and its priors."
            )
        self._learn(self._advance(6), 2)
        time, spacings = 1.0, list[int]()
        for stage, (draws, components) in enumerate(_STAGES):
            apart = math.ceil(2 * time / draws) if stage > 1 else 1
            hypers, points = (path[draws // 5 :] for path in self._advance(draws, apart))
            time = _autocorrelation_time(hypers, apart)
            self._learn((hypers, points), components)
            if stage and 2 * time < draws * apart:
                break
        length = -(-self.draws // WALKERS_PER_CHAIN)
        self.hypers, self.points = (np.empty((length, *p.shape[1:])) for p in (hypers, points))
        for rows in np.array_split(np.arange(length), min(3, length)):
            if rows[0] >= _ENOUGH_DRAWS:  # the proposals have improved since warm-up
                time = _autocorrelation_time(self.hypers[: rows[0]], np.mean(spacings))
            self.apart = min(math.ceil(_SPACING * time), _MOST_APART)
            if rows[0] and self.apart >= _WORTH_LEARNING:  # longer walks see modes that were missed
                seen = (hypers, self.hypers), (points, self.points)
                self._relearn(*(np.concatenate([a[::2], b[: rows[0]]]) for a, b in seen))
            spacings.append(self.apart)
            self._fill(rows[0], rows[-1] + 1)

    def extend(self, factor: float) -> None:
        """Learn from the draws so far, and lengthen the walks, thinning them to as many draws."""
        length = len(self.hypers)
        self._relearn(self.hypers, self.points)
        kept = np.linspace(length - 1, 0, int(length / factor)).round().astype(int)[::-1]
        self.apart = math.ceil(self.apart * factor)
        for whole in self.hypers, self.points:
            whole[: len(kept)] = whole[kept]
        self._fill(len(kept), length)

    def by_chain(self, path: np.ndarray) -> np.ndarray:
        """As [chain, draw, ...]: a chain is its walkers' draws, one walker after another."""
        walks = np.moveaxis(path, -1, 0)[: self.chains * WALKERS_PER_CHAIN]
        return walks.reshape(self.chains, -1, *walks.shape[2:])[:, -self.draws :]

    def _scatter_walkers(self) -> None:
        group, (count, people) = self.group, self.group.design.shape
        size, hyper = group.coding.shape[2], np.zeros(count + group.entries.shape[1])
        hyper[: count + size] = np.r_[group.prior_mean, 1.5 * group.prior_sd[count:]]
        points = np.full((people, size + 1, LANES), -np.inf)  # so that any first proposal is taken
        points[:, :-1] = means_at(group, hyper)[..., None]
        self.rngs = self.rng.spawn(-(-self.chains * WALKERS_PER_CHAIN // LANES))
        self.blocks = [
            Walkers(np.outer(hyper, np.ones(LANES)), points.copy(), np.zeros((2, people + size)))
            for _ in self.rngs
        ]
        flat, same = np.zeros((people, 1, size + 1, size + 1)), np.eye(len(hyper))
        self.tuning = Tuning(
            flat, np.full(people, 3), _PEOPLE_ONLY, hyper, hyper, same, same, hyper, hyper
        )

    def _fill(self, start: int, end: int) -> None:
        self.hypers[start:end], self.points[start:end] = self._advance(end - start, self.apart)

    def _relearn(self, hypers: np.ndarray, points: np.ndarray) -> None:
        spaced = slice(None, None, max(len(hypers) // _STAGES[-1][0], 1))
        self._learn((hypers[spaced], points[spaced]), _STAGES[-1][1])

    def _learn(
        self, draws: tuple[np.ndarray, np.ndarray], components: int, kinds: int = _ALL_MOVES
    ) -> None:
        tried, taken = np.sum([block.tally for block in self.blocks], axis=0)
        acceptance = (taken + 0.5) / (tried + 1)
        self.tuning = learn(
            self.group, draws, acceptance, components, kinds, self.rng, self.threads
        )

    def _advance(self, draws: int, apart: int = 1) -> tuple[np.ndarray, np.ndarray]:
        shapes = [array.shape for array in self.blocks[0][:2]]
        hypers, points = (np.empty((draws, *s[:-1], len(self.blocks) * LANES)) for s in shapes)
        at_once = max(_SWEEPS_AT_ONCE // (len(self.tuning.turns) * apart), 1)

        def move(index: int, part: slice) -> None:
            own = [np.empty((len(hypers[part]), *shape)) for shape in shapes]
            block, room = self.blocks[index], room_for(self.group, self.tuning)
            sweep(
                self.likelihood, self.group, block, self.tuning, room, self.rngs[index], apart, *own
            )
            lanes = slice(index * LANES, (index + 1) * LANES)
            hypers[part, ..., lanes], points[part, ..., lanes] = own

        for block in self.blocks:
            block.tally[:] = 0
        for start in range(0, draws, at_once):
            parts = [slice(start, start + at_once)] * len(self.blocks)
            list(self.threads.map(move, range(len(self.blocks)), parts))
            self.on_progress(apart * min(at_once, draws - start))
        return hypers, points
