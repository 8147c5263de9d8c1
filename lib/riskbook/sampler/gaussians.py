r"""Gaussian components that stand in for a person's likelihood, and their products with the group.

A component is a symmetric matrix A with one more row than there are traits:
:math:`\log g(x) = -\tilde x^\top A \tilde x / 2`, where :math:`\tilde x` is x followed by 1. Its
product with the group's normal distribution is normal, and is kept as a Cholesky `root`, in which
the diagonal is inverted and the last row holds the offset.
"""

import math

import numpy as np
from numpy.random import Generator

from riskbook.compiling import formula, step
from riskbook.fastmath import exp
from riskbook.lanes import LANES, Vector, each, get, put, same
from riskbook.sampler.hierarchy import log_of


@formula
def _inverse_root(x: float) -> float:
    return 1 / math.sqrt(x)


@step
def factorise(root: np.ndarray) -> Vector:
    """From a quadratic form's lower triangle to its `root`. Returns the log of its integral."""
    size, volume, corner = len(root) - 1, same(1.0), same(0.0)
    for a in range(size + 1):
        for b in range(a + 1):
            corner = get(root, a, b)
            for c in range(b):
                corner -= get(root, a, c) * get(root, b, c)
            if b < a:
                put(root, corner * get(root, b, b), a, b)
        if a < size:
            put(root, each(_inverse_root, corner), a, a)
            volume = volume * get(root, a, a)
    return each(log_of, volume) - 0.5 * corner


@step
def condition(
    mixture: np.ndarray,
    labels: np.ndarray,
    means: np.ndarray,
    precision: np.ndarray,
    root: np.ndarray,
) -> Vector:
    """Multiply each lane's labelled component by the group. Returns the product's log mass."""
    for a in range(len(root)):
        for b in range(a + 1):
            entries, row = mixture[:, a, b], root[a, b]
            for lane in range(LANES):
                row[lane] = entries[np.uintp(labels[lane])]
    return multiply(root, means, precision)


@step
def multiply(root: np.ndarray, means: np.ndarray, precision: np.ndarray) -> Vector:
    """The same, for components whose lower triangles are already in `root`."""
    size = len(means)
    corner = get(root, size, size)
    for a in range(size):  # move the origin to the means
        slope = get(root, size, a)
        for b in range(size):
            slope += get(root, max(a, b), min(a, b)) * get(means, b)
        corner += (slope + get(root, size, a)) * get(means, a)
        put(root, slope, size, a)
    put(root, corner, size, size)
    for a in range(size):
        for b in range(a + 1):
            put(root, get(root, a, b) + get(precision, a, b), a, b)
    return factorise(root)


@step
def whiten(root: np.ndarray, means: np.ndarray, point: np.ndarray, white: np.ndarray) -> None:
    """From a point to the coordinates in which the product is standard normal."""
    size = len(white)
    for a in range(size):
        value = get(root, size, a) + (get(point, a) - get(means, a)) / get(root, a, a)
        for b in range(a + 1, size):
            value += get(root, b, a) * (get(point, b) - get(means, b))
        put(white, value, a)


@step
def unwhiten(root: np.ndarray, means: np.ndarray, white: np.ndarray, point: np.ndarray) -> None:
    size = len(white)
    for a in range(size - 1, -1, -1):
        value = get(white, a) - get(root, size, a)
        for b in range(a + 1, size):
            value -= get(root, b, a) * get(point, b)
        put(point, value * get(root, a, a), a)
    for a in range(size):
        put(point, get(point, a) + get(means, a), a)


@formula
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@step
def normalise(weights: np.ndarray) -> Vector:
    """Turn log weights into cumulative ones, in place. Returns the log of their total."""
    peak, total = get(weights, 0), same(0.0)
    for k in range(1, len(weights)):
        peak = each(_larger, peak, get(weights, k))
    for k in range(len(weights)):
        total += each(exp, get(weights, k) - peak)
        put(weights, total, k)
    return peak + each(log_of, total)


@step
def log_height(mixture: np.ndarray, point: np.ndarray, weights: np.ndarray) -> Vector:
    """The log of the mixture at a point. `weights` gets its components' cumulative shares."""
    size = mixture.shape[1] - 1
    for k in range(len(mixture)):
        total = same(0.5 * mixture[k, size, size])
        for a in range(size):
            row = mixture[k, size, a] + 0.5 * mixture[k, a, a] * get(point, a)
            for b in range(a):
                row += mixture[k, a, b] * get(point, b)
            total += row * get(point, a)
        put(weights, 0.0 - total, k)
    return normalise(weights)


@step
def pick(weights: np.ndarray, labels: np.ndarray, rng: Generator) -> None:
    """Draw a component for each lane, from cumulative weights."""
    for lane in range(LANES):
        level, label = rng.random() * weights[len(weights) - 1, lane], 0
        for k in range(len(weights) - 1):
            label += weights[k, lane] < level
        labels[lane] = label
