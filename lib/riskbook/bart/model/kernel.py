"""A model's compiled likelihood: one session, at sixteen sets of parameter values at once.

The values fill the lanes of a vector and the data are shared, so any learner vectorises, however it
depends on its past, and no rule is ever asked about a pump that was not faced.
"""

import math
from collections.abc import Callable
from functools import cache
from hashlib import sha256

import numpy as np
from numba import typeof, types
from numba.core.errors import NumbaError

from riskbook.bart.model import sessions as at
from riskbook.bart.model.models import Formulas
from riskbook.bart.model.parts import Balloon
from riskbook.bart.model.responses import Chosen, response_of, with_lapse
from riskbook.bart.model.sessions import Balloons
from riskbook.compiling import formula, specialised, with_callback
from riskbook.errors import InputError
from riskbook.lanes import LANES, each, put, rows, same

# From the balloons, a session and values [parameter, lane], it fills an array [row, lane].
type Kernel = Callable[[Balloons, int, np.ndarray, np.ndarray], None]

_WHOLE, _MATRIX = np.zeros(1, np.intp), types.float64[:, ::1]
BALLOONS = typeof(Balloons(_WHOLE, np.zeros((2, 2)), _WHOLE))
KERNEL = types.void(BALLOONS, types.intp, _MATRIX, _MATRIX)


def compile_for[F: Callable[..., object]](formulas: Formulas, function: F, signature: object) -> F:
    """Compile, now, a function that is particular to some rules."""
    variant = formulas.variant and sha256(formulas.variant.encode()).hexdigest()[:8]
    try:
        return specialised(function, signature, variant)
    except NumbaError as error:
        raise InputError(
            "A rule could not be compiled. It must return a number (or, for a learner, always a "
            "tuple of as many numbers), using only arithmetic, `if`, and functions from math or "
            f"NumPy. numba said: {error}"
        ) from error


@formula
def unplayed(facts: np.ndarray, k: int) -> Balloon:
    return Balloon(math.nan, math.nan, math.nan, facts[k, at.CAPACITY], facts[k, at.RISK])


@formula
def played(facts: np.ndarray, k: int) -> Balloon:
    outcome = facts[k, at.PUMPS], facts[k, at.BURST], facts[k, at.TARGET]
    return Balloon(*outcome, facts[k, at.CAPACITY], facts[k, at.RISK])


@formula
def chosen_on(facts: np.ndarray, k: int) -> Chosen:
    """A typed target shows the whole choice, unless it is the most that could be typed."""
    forced, target = int(facts[k, at.FORCED]), facts[k, at.TARGET]
    if math.isnan(target):
        return Chosen(forced, int(facts[k, at.PUMPS]), facts[k, at.BURST] == 0)
    return Chosen(forced, int(target), target != facts[k, at.CAPACITY])


@cache
def likelihood_of(formulas: Formulas, rough: bool = False) -> Kernel:
    """It writes a row for each balloon or, given room for one row only, their scored total."""
    (start, read, update), (prepare, score, *_) = formulas.learning, response_of(formulas, rough)
    split, end, lapses = formulas.split, formulas.end, formulas.lapses
    length = (0,) * (end + lapses)

    def likelihood(data: Balloons, session: int, values: np.ndarray, out: np.ndarray) -> None:
        theta, facts = rows(values, length), data.facts
        learning, responding = theta[:split], theta[split:end]
        first, last, most = data.first[session], data.first[session + 1], 0
        for k in range(first, last):
            chosen = chosen_on(facts, k)
            most = max(most, chosen.pumps + chosen.stopped - 1)
        table = prepare(most, responding)
        state, total = each(start, unplayed(facts, first), *learning), same(0.0)
        for k in range(first, last):
            if facts[k, at.IS_FIRST]:
                state = each(start, unplayed(facts, k), *learning)
            if facts[k, at.IS_SCORED] or len(out) > 1:
                outlook, chosen = (
                    each(read, state, unplayed(facts, k), *learning),
                    chosen_on(facts, k),
                )
                own = score(outlook, chosen, table, responding)
                if lapses:
                    own = each(with_lapse, own, theta[-1], chosen)
                total += own
                if len(out) > 1:
                    put(out, own, k - first)
            state = each(update, state, played(facts, k), *learning)
        if len(out) == 1:
            put(out, total, 0)

    likelihood.__name__ += "_rough" * rough
    return compile_for(formulas, likelihood, KERNEL)


@formula
def with_gradient(
    kernel: Kernel, data: Balloons, values: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each session's log-likelihood, and its gradient by central differences in the lanes."""
    (sessions, size), pairs = values.shape, (LANES - 1) // 2
    totals, gradients = np.empty(sessions), np.empty((sessions, size))
    packed, found = np.empty((size, LANES)), np.empty((1, LANES))
    for session in range(sessions):
        for start in range(0, size, pairs):
            for p in range(size):
                x, lane = values[session, p], 2 * (p - start)
                packed[p, :] = x
                if start <= p < start + pairs:
                    scale = min(x - bounds[p, 0], bounds[p, 1] - x)
                    change = max(1e-6 * scale if scale < math.inf else 1e-6, 1e-13 * abs(x), 1e-200)
                    packed[p, lane] = min(x + change, bounds[p, 1])
                    packed[p, lane + 1] = max(x - change, bounds[p, 0])
            kernel(data, session, packed, found)
            totals[session] = found[0, -1]
            for p in range(start, min(start + pairs, size)):
                lane = 2 * (p - start)
                rise = found[0, lane] - found[0, lane + 1]
                gradients[session, p] = rise / (packed[p, lane] - packed[p, lane + 1])
    return totals, gradients


@with_callback
def over_draws(kernel: Kernel, data: Balloons, values: np.ndarray, out: np.ndarray) -> None:
    """From values [draw, session, parameter], fill `out` [draw, row of the table, quantity]."""
    draws, sessions, size = values.shape
    quantities, packed = out.shape[2], np.empty((size, LANES))
    for session in range(sessions):
        first, count = data.first[session], data.first[session + 1] - data.first[session]
        found = np.empty((count * quantities + 1, LANES))
        for start in range(0, draws, LANES):
            for p in range(size):
                for lane in range(LANES):
                    packed[p, lane] = values[min(start + lane, draws - 1), session, p]
            kernel(data, session, packed, found)
            for lane in range(min(LANES, draws - start)):
                for k in range(count):
                    for q in range(quantities):
                        out[start + lane, data.rows[first + k], q] = found[k * quantities + q, lane]
