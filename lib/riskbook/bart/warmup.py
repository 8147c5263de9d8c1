"""Find starting values in the data, and learn the proposals, before any draw is kept."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from numpy.random import Generator

from ..errors import InputError
from .gaussians import Bells
from .hierarchy import Group, State, evaluate, population
from .mixtures import as_bells, fit_mixture, with_heavy_tails
from .moves import Tuning, sweep

STAGES = (60, 100, 160, 300)  # sweeps of each chain
_PARTICIPANTS_ONLY, _WITHOUT_JOINT_MOVES, ALL_MOVES = 1, 2, 3
_BELLS = 4
_WIDER = 1.3  # bells are fitted under a more varied group than the real one, to learn the tails
_SWEEPS_AT_ONCE = 50  # compiled code cannot be interrupted


@dataclass
class WarmUp:
    """The chains of one group, and what they have learned so far."""

    address: int
    group: Group
    rngs: list[Generator]
    cores: int

    def __post_init__(self) -> None:
        """Fit each participant alone, under a very wide group, from a random start for each chain."""
        count = len(self.group.trait)
        size, people = len(self.group.prior_sd) - count, self.group.design.shape[1]
        hyper = np.r_[self.group.prior_mean[:count], 1.5 * self.group.prior_sd[count:]]
        means, spreads = population(self.group, hyper)
        starts = [rng.normal(means, spreads[:, None]) for rng in self.rngs]
        self.states = [self._state(hyper, traits) for traits in starts]
        flat = Bells(np.zeros((size, size, people)), np.zeros((size, people)), np.zeros(people))
        identity = np.eye(len(hyper))
        self.tuning = Tuning(flat, flat, hyper, identity, identity, np.ones(len(hyper)))
        self.autocorrelation_time = np.inf
        self._kinds = _WITHOUT_JOINT_MOVES
        for _ in range(2):
            self._learn_bells(self.states, 100, 1)
        if not all(np.isfinite(state.log_likelihood).all() for state in self.states):
            raise InputError(
                "The model gives NaN or no chance at all to some participant's choices, at every "
                "value tried. Check its rules, for example on the first balloon, and its priors."
            )

    def stage(self, sweeps: int) -> None:
        """Run the chains, then fit both the group's proposal and everyone's bells afresh."""
        hypers = self._run(self.states, sweeps, self._kinds, lambda path: path[0])[:, sweeps // 4 :]
        ess = array_stats.ess(hypers, chain_axis=0, draw_axis=1)
        self.autocorrelation_time = hypers[..., 0].size / ess.min()
        self._kinds = ALL_MOVES

        group, count = self.group, len(self.group.trait)
        pooled = hypers.reshape(-1, hypers.shape[-1])
        centre, covariance = pooled.mean(axis=0), np.cov(pooled.T)
        size = len(centre) - count
        spreads = np.sqrt((pooled[:, count:] ** 2).mean(axis=0) + np.diag(covariance)[:size])
        # Directions in which the posterior is much wider than one `move_group` step are the slow
        # ones, and get the joint moves.
        information = np.r_[(group.design**2).sum(axis=1), np.full(size, 2 * group.design.shape[1])]
        step = np.r_[spreads[group.trait], spreads] / np.sqrt(information + 2)
        slowness, directions = np.linalg.eigh(covariance / np.outer(step, step))
        slowness = np.maximum(slowness, 1)
        axes = step[:, None] * directions * np.sqrt(slowness)
        self.tuning = self.tuning._replace(
            centre=centre,
            axes=axes.copy(),
            inverse_axes=np.linalg.inv(axes).copy(),
            attention=(slowness / slowness.max()) ** 0.75,
        )
        held = np.r_[centre[:count], _WIDER * spreads]
        copies = [self._state(held, state.traits) for state in self.states]
        self._learn_bells(copies, max(sweeps, 8 * sweeps // len(copies)), _BELLS)

    def _state(self, hyper: np.ndarray, traits: np.ndarray) -> State:
        return State(hyper.copy(), traits.copy(), evaluate(self.address, self.group, traits))

    def _learn_bells(self, states: list[State], sweeps: int, bells: int) -> None:
        means, spreads = population(self.group, states[0].hyper)
        thin = 1 + sweeps // 700  # bounds the memory, however long the run

        def scores_of(path: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            return (path[1][::thin] - means) / spreads[:, None]

        draws = self._run(states, sweeps, _PARTICIPANTS_ONLY, scores_of)
        scores = np.concatenate(draws[:, draws.shape[1] // 5 :]).transpose(2, 0, 1)
        close, whole = (fit_mixture(scores, count, self.rngs[0]) for count in (bells, 1))
        self.tuning = self.tuning._replace(
            wide=as_bells(with_heavy_tails(close, whole), means, spreads),
            close=as_bells(close, means, spreads),
        )

    def _run(
        self, states: list[State], sweeps: int, kinds: int, keep: Callable[..., np.ndarray]
    ) -> np.ndarray:
        def advance(state: State, rng: Generator, times: int) -> np.ndarray:
            return keep(sweep(self.address, self.group, state, self.tuning, rng, times, kinds))

        pieces = []
        with ThreadPoolExecutor(self.cores) as threads:
            for done in range(0, sweeps, _SWEEPS_AT_ONCE):
                times = [min(_SWEEPS_AT_ONCE, sweeps - done)] * len(states)
                pieces.append(np.stack(list(threads.map(advance, states, self.rngs, times))))
        return np.concatenate(pieces, axis=1)
