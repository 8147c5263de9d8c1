"""The Markov chain: four kinds of move, each of which leaves the exact posterior unchanged.

Sixteen walkers, each a chain of its own, move in step, one in each lane. The mixtures only propose
where to go: every proposal is accepted or refused on the true likelihood.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from riskbook.compiling import step, with_callback
from riskbook.lanes import LANES, Vector, each, get, put, same, where
from riskbook.sampler.gaussians import (
    condition,
    factorise,
    log_height,
    multiply,
    normalise,
    pick,
    unwhiten,
    whiten,
)
from riskbook.sampler.hierarchy import Group, Likelihood, evaluate, log_of, set_means, set_precision

_DEGREES = 8.0  # of the Student t that stands in for the hyperparameters' posterior
_TRIES = 3  # for each entry of L, in each sweep
_FREE_STEPS = 3  # that a joint move takes on the mixtures alone, before it asks the likelihood
_STRETCH = 0.8  # the size of a shift or a stretch of one trait, in posterior SDs
_TURN = 1.1  # the typical angle of such a step: at a right angle it forgets where it was


class Tuning(NamedTuple):
    """What warm-up learns. It changes how fast the chain mixes, never where it goes."""

    mixtures: np.ndarray  # [person, component, trait + 1, trait + 1]
    turns: np.ndarray  # each person's proposals in a sweep
    kinds: int  # 1 moves only people, 2 the group as well, and 3 also both together
    centre: np.ndarray  # of the hyperparameters' posterior
    widths: np.ndarray  # its SDs
    axes: np.ndarray  # its principal directions, in columns one SD long
    inverse_axes: np.ndarray
    attention: np.ndarray  # the chance that a joint move includes each direction
    stretches: np.ndarray  # the chance, in a sweep, that each trait is shifted and stretched


class Walkers(NamedTuple):
    """Where the walkers are. The last axis runs over them, and moves change the arrays in place."""

    hyper: np.ndarray
    points: np.ndarray  # [person, trait]: the traits, then their log-likelihood
    tally: np.ndarray  # rows: proposals and those accepted, for each person and then each trait


class _Room(NamedTuple):
    """Working arrays, so that no move allocates."""

    matrices: np.ndarray
    root: np.ndarray
    means: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    labels: np.ndarray
    white: np.ndarray
    points: np.ndarray
    hypers: np.ndarray
    regression: np.ndarray
    gain: np.ndarray


@step
def _decide(gain: Vector, verdict: np.ndarray, rng: Generator) -> int:
    """Metropolis's rule: leave 1 in `verdict[0]` for each lane that accepts, and count them."""
    put(verdict, gain, 0)
    count = 0
    for lane in range(LANES):
        accepts = verdict[0, lane] > -rng.standard_exponential()
        verdict[0, lane] = accepts
        count += accepts
    return count


@step
def _adopt(verdict: np.ndarray, new: np.ndarray, old: np.ndarray) -> None:
    for a in range(len(old)):
        put(old, where(get(verdict, 0), get(new, a), get(old, a)), a)


@step
def _copy(new: np.ndarray, old: np.ndarray) -> None:
    for a in range(len(old)):
        put(old, get(new, a), a)


@step
def _move_person(
    likelihood: Likelihood,
    group: Group,
    walkers: Walkers,
    tuning: Tuning,
    room: _Room,
    person: int,
    rng: Generator,
) -> None:
    """With the group held still, propose fresh draws from the mixture, and now and then a step."""
    mixture, point, new = tuning.mixtures[person], walkers.points[person], room.points[person]
    labels, white, precision = room.labels[person], room.white[person], room.matrices[0]
    masses, shares, size = room.weights[0], room.weights[1], len(white)
    set_means(group, walkers.hyper, person, room.means)
    for k in range(len(mixture)):
        for a in range(size + 1):
            for b in range(a + 1):
                put(room.root, mixture[k, a, b], a, b)
        put(masses, multiply(room.root, room.means, precision), k)
    normalise(masses)
    misfit = get(point, size) - log_height(mixture, point, shares)
    for turn in range(tuning.turns[person]):
        # A step within the present component leaves places that the mixture covers badly.
        local = rng.random() < (0.15 if turn < 2 else 0.6)
        pick(shares if local else masses, labels, rng)
        condition(mixture, labels, room.means, precision, room.root)
        whiten(room.root, room.means, point, white)
        for lane in range(LANES):
            fresh = rng.random() ** 2 if local else 1.0
            kept = math.sqrt(1 - fresh * fresh)
            for t in range(size):
                white[t, lane] = kept * white[t, lane] + fresh * rng.standard_normal()
        unwhiten(room.root, room.means, white, new)
        proposed = evaluate(likelihood, group, person, new, room.values)
        proposed -= log_height(mixture, new, room.weights[2])
        accepted = _decide(proposed - misfit, room.gain, rng)
        misfit = where(get(room.gain, 0), proposed, misfit)
        _adopt(room.gain, room.weights[2], shares)
        if not local:
            walkers.tally[0, person] += LANES
            walkers.tally[1, person] += accepted
        _adopt(room.gain, new, point)


@step
def _move_coefficients(group: Group, walkers: Walkers, room: _Room, rng: Generator) -> None:
    """With the people held still, the coefficients are those of a normal regression."""
    (count, people), form, precision = group.design.shape, room.regression, room.matrices[0]
    white, origin = room.hypers[0, :count], room.hypers[1, :count]
    for c in range(count):
        t, prior = group.trait[c], group.prior_sd[c] ** -2
        for d in range(c + 1):
            overlap = 0.0
            for i in range(people):
                overlap += group.design[c, i] * group.design[d, i]
            put(form, overlap * get(precision, t, group.trait[d]) + prior * (c == d), c, d)
        pull = same(prior * group.prior_mean[c])
        for i in range(people):
            for u in range(len(precision)):
                pull += group.design[c, i] * get(precision, t, u) * get(walkers.points, i, u)
        put(form, 0.0 - pull, count, c)
        put(origin, 0.0, c)
        for lane in range(LANES):
            white[c, lane] = rng.standard_normal()
    factorise(form)
    unwhiten(form, origin, white, walkers.hyper)


@step
def _given_scatter(group: Group, hyper: np.ndarray, matrices: np.ndarray) -> Vector:
    total = set_precision(group, hyper, matrices)
    for a in range(matrices.shape[1]):
        for b in range(a + 1):
            total -= (0.5 if a == b else 1.0) * get(matrices, 0, a, b) * get(matrices, 3, a, b)
    return total


@step
def _move_covariance(group: Group, walkers: Walkers, room: _Room, rng: Generator) -> None:
    """With the people held still, L depends only on their scatter, so many steps cost little."""
    (count, people), scatter, hyper = group.design.shape, room.matrices[3], walkers.hyper
    for i in range(people):
        set_means(group, hyper, i, room.means)
        for a in range(len(scatter)):
            put(room.means, get(walkers.points, i, a) - get(room.means, a), a)
            for b in range(a + 1):
                product = get(room.means, a) * get(room.means, b)
                put(scatter, product + get(scatter, a, b) if i else product, a, b)
    current, new = _given_scatter(group, hyper, room.matrices), room.hypers[0]
    for turn in range(_TRIES * group.entries.shape[1]):
        e = turn % group.entries.shape[1]
        _copy(hyper, new)
        for lane in range(LANES):
            change = 1.7 * rng.standard_normal() / math.sqrt(people)
            if e < len(scatter):
                new[count + e, lane] *= math.exp(change)
            else:
                new[count + e, lane] += change * hyper[count + group.entries[0, e], lane]
            room.gain[0, lane] = change if e < len(scatter) else 0.0
        proposed = _given_scatter(group, new, room.matrices)
        _decide(proposed - current + get(room.gain, 0), room.gain, rng)
        _adopt(room.gain, new, hyper)
        current = where(get(room.gain, 0), proposed, current)


@step
def _propose_hyper(tuning: Tuning, room: _Room, rng: Generator) -> Vector:
    """Partly refresh some directions, leaving the Student t unchanged. Returns the log of the
    ratio of its old density to its new.
    """
    old, new, place, included = room.hypers[0], room.hypers[1], room.hypers[2], room.hypers[3]
    size = len(old)
    for a in range(size):
        value = same(0.0)
        for b in range(size):
            value += tuning.inverse_axes[a, b] * (get(old, b) - tuning.centre[b])
        put(place, value, a)
    for lane in range(LANES):
        before = after = _DEGREES
        for a in range(size):
            before += place[a, lane] ** 2
        width = math.sqrt(before / rng.chisquare(_DEGREES + size))
        angle = _TURN * (0.5 + rng.random())
        kept, fresh = math.cos(angle), abs(math.sin(angle)) * width
        for a in range(size):
            if included[a, lane]:
                place[a, lane] = kept * place[a, lane] + fresh * rng.standard_normal()
            after += place[a, lane] ** 2
        new[0, lane] = 0.5 * (_DEGREES + size) * math.log(after / before)
    bias = get(new, 0)
    for a in range(size):
        value = same(tuning.centre[a])
        for b in range(size):
            value += tuning.axes[a, b] * get(place, b)
        put(new, value, a)
    return bias


@step
def _condition_person(
    group: Group, hyper: np.ndarray, tuning: Tuning, room: _Room, i: int
) -> Vector:
    set_means(group, hyper, i, room.means)
    return condition(tuning.mixtures[i], room.labels[i], room.means, room.matrices[0], room.root)


@step
def _settle(gain: Vector, walkers: Walkers, room: _Room, rng: Generator) -> int:
    """Accept or refuse the hyperparameters and the people in `room`, all at once."""
    accepted = _decide(gain, room.gain, rng)
    _adopt(room.gain, room.hypers[0], walkers.hyper)
    for i in range(len(room.points)):
        _adopt(room.gain, room.points[i], walkers.points[i])
    return accepted


@step
def _move_together(
    likelihood: Likelihood,
    group: Group,
    walkers: Walkers,
    tuning: Tuning,
    room: _Room,
    rng: Generator,
) -> None:
    """Move the hyperparameters and carry everyone along, each in their place in one component.

    The hyperparameters first take a few steps as if each likelihood were that component, which
    leaves only the mixtures' misfit for the last test to judge.
    """
    people, shares, gain = len(room.labels), room.weights[0], same(0.0)
    new, trial, included = room.hypers[0], room.hypers[1], room.hypers[3]
    current = set_precision(group, walkers.hyper, room.matrices)
    for i in range(people):
        point = walkers.points[i]
        gain -= get(point, len(point) - 1) - log_height(tuning.mixtures[i], point, shares)
        pick(shares, room.labels[i], rng)
        current += _condition_person(group, walkers.hyper, tuning, room, i)
        whiten(room.root, room.means, point, room.white[i])
    for lane in range(LANES):
        level = rng.random()
        for a, chance in enumerate(tuning.attention):  # systematic sampling never leaves all out
            included[a, lane] = int(level + chance) > int(level)
            level += chance
    _copy(walkers.hyper, new)
    for _ in range(_FREE_STEPS):
        bias = _propose_hyper(tuning, room, rng)
        proposed = set_precision(group, trial, room.matrices)
        for i in range(people):
            proposed += _condition_person(group, trial, tuning, room, i)
        _decide(proposed - current + bias, room.gain, rng)
        _adopt(room.gain, trial, new)
        current = where(get(room.gain, 0), proposed, current)
    set_precision(group, new, room.matrices)
    for i in range(people):
        _condition_person(group, new, tuning, room, i)
        unwhiten(room.root, room.means, room.white[i], room.points[i])
        gain += evaluate(likelihood, group, i, room.points[i], room.values)
        gain -= log_height(tuning.mixtures[i], room.points[i], shares)
    _settle(gain, walkers, room, rng)


@step
def _move_trait(
    likelihood: Likelihood,
    group: Group,
    walkers: Walkers,
    tuning: Tuning,
    room: _Room,
    trait: int,
    rng: Generator,
) -> None:
    """Shift one trait's mean and stretch its SD, with everyone keeping their standard score.

    This frees a trait of which the data say little, where the mixtures' shapes are mostly noise.
    """
    (count, people), old, new = group.design.shape, walkers.hyper, room.hypers[0]
    _copy(old, new)
    for a in (trait, count + trait):
        width = _STRETCH * tuning.widths[a]
        for lane in range(LANES):
            new[a, lane] += width * rng.standard_normal()
    stretch, volumes = get(new, count + trait) / get(old, count + trait), people
    for e in range(len(room.means), group.entries.shape[1]):
        if group.entries[0, e] == trait:
            put(new, stretch * get(old, count + e), count + e)
            volumes += 1
    gain = volumes * each(log_of, stretch) - set_precision(group, old, room.matrices)
    gain += set_precision(group, new, room.matrices)
    for i in range(people):
        point, shift = room.points[i], get(new, trait) - get(old, trait)
        _copy(walkers.points[i], point)
        set_means(group, old, i, room.means)
        mean = get(room.means, trait)
        put(point, mean + shift + stretch * (get(point, trait) - mean), trait)
        gain -= get(point, len(point) - 1)
        gain += evaluate(likelihood, group, i, point, room.values)
    walkers.tally[0, people + trait] += LANES
    walkers.tally[1, people + trait] += _settle(gain, walkers, room, rng)


def room_for(group: Group, tuning: Tuning) -> _Room:
    (count, people), (_, parameters, size) = group.design.shape, group.coding.shape

    def lanes(*shape: int) -> np.ndarray:
        return np.zeros((*shape, LANES))

    return _Room(
        lanes(4, size, size),
        lanes(size + 1, size + 1),
        lanes(size),
        lanes(parameters + 1),
        lanes(3, tuning.mixtures.shape[1]),
        lanes(people).astype(np.intp),
        lanes(people, size),
        lanes(people, size + 1),
        lanes(4, len(tuning.centre)),
        lanes(count + 1, count + 1),
        lanes(1),
    )


@with_callback
def sweep(
    likelihood: Likelihood,
    group: Group,
    walkers: Walkers,
    tuning: Tuning,
    room: _Room,
    rng: Generator,
    apart: int,
    hypers: np.ndarray,
    points: np.ndarray,
) -> None:
    """Fill `hypers` and `points` with draws, `apart` sweeps of every move from one another."""
    for draw in range(len(hypers)):
        for _ in range(apart):
            set_precision(group, walkers.hyper, room.matrices)
            for person in range(len(walkers.points)):
                _move_person(likelihood, group, walkers, tuning, room, person, rng)
            if tuning.kinds > 1:
                _move_coefficients(group, walkers, room, rng)
                _move_covariance(group, walkers, room, rng)
            if tuning.kinds > 2:
                _move_together(likelihood, group, walkers, tuning, room, rng)
                for trait, chance in enumerate(tuning.stretches):
                    if rng.random() < chance:
                        _move_trait(likelihood, group, walkers, tuning, room, trait, rng)
        _copy(walkers.hyper, hypers[draw])
        for person in range(len(walkers.points)):
            _copy(walkers.points[person], points[draw, person])
