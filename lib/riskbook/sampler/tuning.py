"""Learn the proposals from draws, which are laid out with the draw first and the walker last."""

from concurrent.futures import Executor

import numpy as np

from riskbook.sampler.hierarchy import Group, factors
from riskbook.sampler.mixtures import fit_mixtures
from riskbook.sampler.moves import Tuning

_PEOPLE_AT_ONCE = 8  # keeps a mixture's working arrays in the processor's cache
_DIRECTIONS = 2  # in a joint move, on average
_WORTH_STRETCHING = 0.2  # the share of a trait's stretches that must be accepted


def means_at(group: Group, hyper: np.ndarray) -> np.ndarray:
    """As [person, trait]."""
    return (group.design.T * hyper[: len(group.trait)]) @ np.eye(group.coding.shape[2])[group.trait]


def _turns(points: np.ndarray, acceptance: np.ndarray) -> np.ndarray:
    """More proposals for someone who accepts few, or whose walkers keep apart in separate modes."""
    apart = np.array([own.mean(0).var(-1) / own.var((0, 2)) for own in points.swapaxes(0, 1)])
    apart = np.nan_to_num(apart[:, :-1]).max(axis=1)
    turns = (0.8 + 12 * np.maximum(apart - 2 * np.median(apart), 0)) / (acceptance + 0.01)
    return np.clip(turns.round(), 1, np.clip(len(turns) / 5, 12, 40)).astype(np.intp)


def _joint_moves(
    group: Group, spread: np.ndarray, sds: np.ndarray, acceptance: np.ndarray
) -> tuple[np.ndarray, ...]:
    """They go where the posterior is much wider than one move of the group alone.

    A trait is stretched often if it is among the slowest, and if stretching it works.
    """
    people, (rows, columns) = group.design.shape[1], group.entries
    information = np.r_[(group.design**2).sum(axis=1), people * (1 + (rows == columns))]
    reach = np.r_[sds[group.trait], sds[rows]] / np.sqrt(information + 2)
    slowness, directions = np.linalg.eigh(spread / np.outer(reach, reach))
    slowness = np.maximum(slowness, 1)
    axes, need = reach[:, None] * directions * np.sqrt(slowness), slowness - 0.9
    widths, size = np.sqrt(np.diag(spread)), len(sds)
    own = ((widths / reach) ** 2)[[np.arange(size), len(group.trait) + np.arange(size)]].max(axis=0)
    stretches = np.clip(3 * (acceptance - _WORTH_STRETCHING) * own / own.max(), 0.01, 1)
    attention = np.minimum(_DIRECTIONS * need / need.sum(), 1)
    return widths, axes.copy(), np.linalg.inv(axes).copy(), attention, stretches


@np.errstate(invalid="ignore")
def learn(
    group: Group,
    draws: tuple[np.ndarray, np.ndarray],
    acceptance: np.ndarray,
    components: int,
    kinds: int,
    rng: np.random.Generator,
    threads: Executor,
) -> Tuning:
    """From draws of the hyperparameters and of people, and how often each proposal was taken."""
    (hypers, points), size = draws, group.coding.shape[2]
    pooled, settled = np.concatenate(hypers.mT), components > 2
    centre, spread, roots = pooled.mean(axis=0), np.cov(pooled.T), factors(group, pooled)
    covariance = (roots @ roots.mT).mean(axis=0) + spread[:size, :size]
    means, starts = means_at(group, centre), range(0, points.shape[1], _PEOPLE_AT_ONCE)

    def fit(start: int, rng: np.random.Generator) -> np.ndarray:
        people = slice(start, start + _PEOPLE_AT_ONCE)
        own = points[:, people].transpose(1, 0, 3, 2)
        own = own.reshape(len(own), -1, size + 1)
        return fit_mixtures(own, means[people], covariance, components, settled, rng)

    return Tuning(
        np.concatenate(list(threads.map(fit, starts, rng.spawn(len(starts))))),
        _turns(points, acceptance[:-size]) if settled else np.full(len(means), 3),
        kinds,
        centre,
        *_joint_moves(group, spread, np.sqrt(np.diag(covariance)), acceptance[-size:]),
    )
