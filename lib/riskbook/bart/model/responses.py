"""What each kind of response implies: the probability of a choice, and the chance of one pump."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from riskbook.bart.model.models import Formulas
from riskbook.bart.model.parts import Rule, unchanged
from riskbook.compiling import formula, inline
from riskbook.errors import InputError
from riskbook.fastmath import exp, expm1, log, log1p, logistic, rough_decay, rough_log
from riskbook.lanes import LANES, Vector, each, get, like, put, same

type _Real = float | np.floating

LAPSE_MEDIAN = 16.0
_FACTORS_PER_LOG = 120  # so many factors between 1 and 2 cannot overflow in single precision


class Chosen(NamedTuple):
    """What a balloon shows of the participant's choice."""

    forced: int  # the first pumps, which were no choice
    pumps: int  # chosen or forced
    stopped: bool  # if not, a burst hid how many more were intended


class Response(NamedTuple):
    """Formulas for compiled code. `values` is a tuple of the response's parameters."""

    prepare: Callable[..., np.ndarray]  # (most pumps, values): a table for `score`, in lanes
    score: Callable[..., Vector]  # (outlook, chosen, table, values): log chance, in lanes
    chance: Callable[..., float]  # (outlook, pump, values): of making a pump, once it is reached
    draw: Callable[..., float]  # (outlook, forced pumps, most pumps, values, rng): the pumps made


@cache
def response_of(formulas: Formulas, rough: bool = False) -> Response:
    """A `rough` one scores pumps in single precision, good to about 1e-5 a session."""
    if len(formulas.responding) == 1:
        return _intention(formulas.responding[0], formulas.logarithmic)
    combine, per_balloon, per_pump = formulas.responding
    return _choice(combine, per_balloon, per_pump, rough)


@formula
def _decay(x: float) -> float:
    return exp(-abs(x))


def _choice(combine: Rule, per_balloon: Rule, per_pump: Rule, rough: bool) -> Response:
    tabulated = per_pump is not unchanged
    real, decay, ln = (np.float32, rough_decay, rough_log) if rough else (np.float64, _decay, log)
    # Only the built-in rules are known to be safe in single precision, and to allocate nothing.
    built_in = combine.__module__.startswith("riskbook.")
    given, fused = (real, inline) if built_in else (np.float64, formula)

    @formula
    def prepare(most: int, values: tuple[Vector, ...]) -> np.ndarray:
        table = np.empty((most + 2 if tabulated else 0, LANES), given)
        for pump in range(1, len(table)):
            put(table, like(table, each(per_pump, float(pump), *values)), pump)
        return table

    @formula
    def add(
        total: float, product: float, sign: float, ahead: float, stake: float, values: tuple
    ) -> tuple[_Real, _Real]:
        # log logistic(x) = min(x, 0) - log(1 + exp(-|x|)), and one logarithm serves many pumps.
        x = real(sign) * real(combine(ahead, stake, *values))
        return total + (real(0) if x > real(0) else x), product + product * decay(x)

    @formula
    def nothing() -> tuple[_Real, _Real]:
        return real(0), real(1)

    @formula
    def settled(total: float, product: float) -> float:
        return np.float64(total - ln(product))

    @fused
    def score(outlook: Vector, chosen: Chosen, table: np.ndarray, values: tuple) -> Vector:
        ahead, own = like(table, each(per_balloon, outlook, *values)), like(table, values)
        result, sums = same(0.0), each(nothing)
        for start in range(chosen.forced + 1, chosen.pumps + 1, _FACTORS_PER_LOG):
            if start > chosen.forced + 1:
                result, sums = result + each(settled, *sums), each(nothing)
            for pump in range(start, min(start + _FACTORS_PER_LOG, chosen.pumps + 1)):
                stake = get(table, pump) if tabulated else given(pump)
                sums = each(add, *sums, 1.0, ahead, stake, own)
        if chosen.stopped:
            stake = get(table, chosen.pumps + 1) if tabulated else given(chosen.pumps + 1)
            sums = each(add, *sums, -1.0, ahead, stake, own)
        return result + each(settled, *sums)

    @formula
    def chance(outlook: object, pump: float, values: tuple[float, ...]) -> float:
        odds = combine(per_balloon(outlook, *values), per_pump(pump, *values), *values)
        return logistic(odds) if odds == odds else odds

    @formula
    def draw(outlook: object, pumps: float, most: float, values: tuple, rng: Generator) -> float:
        while pumps < most and _checked(chance(outlook, pumps + 1, values)) > rng.random():
            pumps += 1
        return pumps

    return Response(prepare, score, chance, draw)


@formula
def _checked(chance: float) -> float:
    if math.isnan(chance):
        raise InputError("The model's rules gave NaN for these parameter values.")
    return chance


@formula
def _log_of_chance(chance: float) -> float:
    """Rounding can leave a difference of chances just below 0. NaN stays NaN."""
    return log(chance) if chance > 0 else (-math.inf if chance <= 0 else chance)


@formula
def _between(this: float, following: float, logarithmic: bool) -> float:
    if logarithmic:
        gap = following - this
        return this + (_log_of_chance(-expm1(gap)) if gap == gap else gap)
    return _log_of_chance(this - following)


def _intention(at_least: Rule, logarithmic: bool) -> Response:
    certain, impossible = (0.0, -math.inf) if logarithmic else (1.0, 0.0)

    @formula
    def prepare(most: int, values: tuple[Vector, ...]) -> np.ndarray:
        return np.empty((0, LANES))

    @formula
    def score(outlook: Vector, chosen: Chosen, table: np.ndarray, values: tuple) -> Vector:
        this, following = same(certain), same(impossible)
        if chosen.pumps:
            this = each(at_least, outlook, float(chosen.pumps), *values)
        if chosen.stopped:
            following = each(at_least, outlook, chosen.pumps + 1.0, *values)
        result = each(_between, this, following, logarithmic)
        if chosen.forced:
            given = each(at_least, outlook, float(chosen.forced), *values)
            result -= given if logarithmic else each(_log_of_chance, given)
        return result

    @formula
    def chance(outlook: object, pump: float, values: tuple[float, ...]) -> float:
        before = at_least(outlook, pump - 1, *values) if pump > 1 else certain
        after = at_least(outlook, pump, *values)
        if after == impossible:
            return 0.0
        return math.exp(after - before) if logarithmic else after / before

    @formula
    def draw(outlook: object, pumps: float, most: float, values: tuple, rng: Generator) -> float:
        given = at_least(outlook, pumps, *values) if pumps else certain
        level = given - rng.standard_exponential() if logarithmic else given * rng.random()
        while pumps < most:  # bisect for the last number whose chance is above that level
            middle = np.ceil((pumps + most) / 2)
            reached = _checked(at_least(outlook, middle, *values)) > level
            pumps, most = (middle, most) if reached else (pumps, middle - 1)
        return pumps

    return Response(prepare, score, chance, draw)


@formula
def lapse_reaches(pumps: float, forced: float) -> float:
    """The chance that a lapse goes on to so many pumps, once the forced ones are made."""
    return (LAPSE_MEDIAN + forced) / (LAPSE_MEDIAN + pumps)


@formula
def with_lapse(score: float, lapse: float, chosen: Chosen) -> float:
    """The log chance of a choice, if it may also have come from a lapse."""
    beyond = lapse_reaches(chosen.pumps + 1, chosen.forced) if chosen.stopped else 0.0
    strayed = _log_of_chance(lapse * (lapse_reaches(chosen.pumps, chosen.forced) - beyond))
    meant = score + _log_of_chance(1 - lapse)
    return (strayed if strayed > meant else meant) + log1p(exp(-abs(meant - strayed)))
