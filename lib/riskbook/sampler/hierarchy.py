"""One group's hierarchical model, as the arrays that compiled code reads.

A person's traits are their parameters on the latent scale, and any shifts between conditions.
Across people they are normal, around means that are linear in coefficients, with covariance L Lᵀ.
The *hyperparameters* are those coefficients, then L's diagonal, then its other free entries.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riskbook.compiling import formula, step
from riskbook.fastmath import exp, log, ndtr
from riskbook.lanes import Vector, each, get, put, same
from riskbook.sampler.scales import constrain

# (data, session, values [parameter, lane], out [1, lane]): writes that session's log-likelihood.
type Likelihood = Callable[..., None]

LKJ_SHAPE = 1.0  # every correlation matrix is equally likely


class Group(NamedTuple):
    """Data and priors. Groups share no parameters, so each is sampled by itself."""

    data: tuple  # passed to the likelihood, unread
    first: np.ndarray  # each person's first column of `sessions`, then the number of columns
    sessions: np.ndarray  # rows: the session, and its condition
    coding: np.ndarray  # [condition, parameter, trait]: how traits add up to latent values
    bounds: np.ndarray  # rows: low, high, whether the range starts at the previous parameter
    design: np.ndarray  # [coefficient, person]: first a row of ones for each trait
    trait: np.ndarray  # the trait whose mean each coefficient moves
    prior_mean: np.ndarray  # of the coefficients
    prior_sd: np.ndarray  # of the coefficients, then of each trait's half-normal SD
    entries: np.ndarray  # rows: the row and the column of each free entry of L


def free_entries(size: int, blocks: list[list[int]]) -> np.ndarray:
    """The entries of L when only traits in the same block are correlated."""
    below = [(a, b) for block in blocks for a in block for b in block if b < a]
    return np.array([(t, t) for t in range(size)] + sorted(below), np.intp).T.copy()


def factors(group: Group, hypers: np.ndarray) -> np.ndarray:
    """L, for hyperparameters on the last axis."""
    size = group.coding.shape[2]
    out = np.zeros((*hypers.shape[:-1], size, size))
    out[..., *group.entries] = hypers[..., len(group.trait) :]
    return out


@formula
def _exp(x: Vector) -> Vector:
    return each(exp, x)


@formula
def _ndtr(x: Vector) -> Vector:
    return each(ndtr, x)


@formula
def _or_impossible(value: float) -> float:
    return value if value < math.inf else -math.inf


@step
def evaluate(
    likelihood: Likelihood, group: Group, person: int, point: np.ndarray, values: np.ndarray
) -> Vector:
    """Write a person's log-likelihood under their traits, in `point`. NaN counts as impossible."""
    size, total = len(values) - 1, same(0.0)
    for s in range(group.first[person], group.first[person + 1]):
        coding, value = group.coding[group.sessions[1, s]], same(0.0)
        for p in range(size):
            x, (low, high) = same(0.0), (group.bounds[0, p], group.bounds[1, p])
            for t in range(len(point) - 1):
                x += coding[p, t] * get(point, t)
            start = value if group.bounds[2, p] else same(low)
            value = constrain(x, start, high, low > -math.inf, _exp, _ndtr)
            put(values, value, p)
        likelihood(group.data, group.sessions[0, s], values[:size], values[size:])
        total += get(values, size)
    total = each(_or_impossible, total)
    put(point, total, len(point) - 1)
    return total


@step
def set_means(group: Group, hyper: np.ndarray, person: int, means: np.ndarray) -> None:
    for t in range(len(means)):
        put(means, 0.0, t)
    for c, t in enumerate(group.trait):
        put(means, get(means, t) + group.design[c, person] * get(hyper, c), t)


@formula
def log_of(x: float) -> float:
    """NaN outside its domain, which fails every test of acceptance."""
    return log(x) if x > 0 else math.nan


@step
def set_precision(group: Group, hyper: np.ndarray, matrices: np.ndarray) -> Vector:
    """Write the inverse covariance to `matrices[0]`. Returns the log of the hyperparameters' prior
    times everyone's normalising constant.
    """
    precision, factor, inverse = matrices[0], matrices[1], matrices[2]
    (count, people), size, total = group.design.shape, len(factor), same(0.0)
    for c in range(count):
        z = (get(hyper, c) - group.prior_mean[c]) / group.prior_sd[c]
        total -= 0.5 * z * z
    for e in range(group.entries.shape[1]):
        put(factor, get(hyper, count + e), group.entries[0, e], group.entries[1, e])
    for a in range(size):
        variance, earlier, later = same(0.0), 0, 0
        for e in range(size, group.entries.shape[1]):
            earlier += group.entries[0, e] == a
            later += group.entries[1, e] == a
        for b in range(a + 1):
            variance += get(factor, a, b) * get(factor, a, b)
        # A row of L is a half-normal SD times a direction, whose density is LKJ's.
        diagonal, power = get(factor, a, a), later + 2 * LKJ_SHAPE - 1
        total -= variance * (0.5 / group.prior_sd[count + a] ** 2)
        total += (power - people) * each(log_of, diagonal)
        total -= 0.5 * (power + earlier) * each(log_of, variance)
        scale = 1 / diagonal
        for b in range(a + 1):
            value = same(1.0 if a == b else 0.0)
            for c in range(b, a):
                value -= get(factor, a, c) * get(inverse, c, b)
            put(inverse, value * scale, a, b)
    for a in range(size):
        for b in range(a + 1):
            value = same(0.0)
            for c in range(a, size):
                value += get(inverse, c, a) * get(inverse, c, b)
            put(precision, value, a, b)
            put(precision, value, b, a)
    return total
