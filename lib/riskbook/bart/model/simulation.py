"""Whole sessions, played by a model."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import typeof, types
from numba.np.unsafe.ndarray import to_fixed_tuple

from riskbook.bart.data.validation import MAX_PUMPS
from riskbook.bart.model import sessions as at
from riskbook.bart.model.catalogue import as_model
from riskbook.bart.model.kernel import BALLOONS, compile_for, played, unplayed
from riskbook.bart.model.likelihood import by_participant, parameter_matrix
from riskbook.bart.model.models import Formulas, Model
from riskbook.bart.model.parameters import to_natural
from riskbook.bart.model.responses import lapse_reaches, response_of
from riskbook.bart.model.sessions import Balloons, pack
from riskbook.errors import InputError
from riskbook.lanes import floats
from riskbook.tables import MAX_ROWS

STANDARD_CAPACITY = 128


class Played(NamedTuple):
    """What happened on each row of a table."""

    pumps: np.ndarray
    burst: np.ndarray
    target: np.ndarray  # NaN where none is typed


@cache
def _player(formulas: Formulas) -> Callable[..., None]:
    (start, read, update), draw = formulas.learning, response_of(formulas).draw
    split, end, lapses = formulas.split, formulas.end, formulas.lapses
    size = end + lapses

    def play(
        data: Balloons, values: np.ndarray, points: np.ndarray, rng: np.random.Generator
    ) -> None:
        facts = data.facts
        for session in range(len(values)):
            theta: tuple = to_fixed_tuple(values[session], size)  # type: ignore[call-arg]
            learning, responding = theta[:split], theta[split:end]
            state = floats(start(unplayed(facts, data.first[session]), *learning))
            for k in range(data.first[session], data.first[session + 1]):
                if facts[k, at.IS_FIRST]:
                    state = floats(start(unplayed(facts, k), *learning))
                outlook = floats(read(state, unplayed(facts, k), *learning))
                strays = lapses and rng.random() < theta[-1]
                point, typed = points[data.rows[k]], not math.isnan(facts[k, at.TARGET])
                most = np.fmin(facts[k, at.CAPACITY], MAX_PUMPS) if typed else point
                pumps = facts[k, at.FORCED]
                while strays and pumps < most and rng.random() < lapse_reaches(pumps + 1, pumps):
                    pumps += 1
                if not strays:
                    pumps = draw(outlook, pumps, float(most), responding, rng)
                facts[k, at.PUMPS], facts[k, at.BURST] = min(pumps, point), pumps >= point
                facts[k, at.TARGET] = pumps if typed else math.nan
                state = floats(update(state, played(facts, k), *learning))

    rng = typeof(np.random.default_rng(0))
    return compile_for(formulas, play, (BALLOONS, types.float64[:, ::1], types.intp[::1], rng))


def replay(
    model: Model,
    values: np.ndarray,
    balloons: Balloons,
    burst_points: np.ndarray,
    rng: np.random.Generator,
) -> Played:
    """Play these balloons again, with values [session, parameter] and a burst point for each row.

    Forced pumps stay forced, and a target is typed wherever one was.
    """
    again = balloons._replace(facts=balloons.facts.copy())
    _player(model.formulas)(again, np.array(values, order="C"), burst_points.astype(np.intp), rng)
    outcomes = np.empty((3, len(again.rows)))
    outcomes[:, again.rows] = again.facts[:, :3].T
    return Played(outcomes[0].astype(int), outcomes[1].astype(int), outcomes[2])


def draw_burst_points(
    shape: tuple[int, ...], capacity: int | None, risk: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """The pump at which each balloon bursts: uniform up to a capacity, or at a constant risk."""
    if capacity is None:
        return np.minimum(rng.geometric(np.asarray(risk), shape), MAX_PUMPS)
    if not (1 <= capacity <= MAX_PUMPS and capacity == int(capacity)):
        raise InputError(f"The capacity must be a whole number from 1 to {MAX_PUMPS:,}.")
    return rng.integers(1, int(capacity), shape, endpoint=True)


def simulate(
    model: str | Model,
    participants: int = 135,
    balloons: int | None = None,
    *,
    seed: int | np.random.Generator | None = None,
    capacity: int | None = None,
    risk: float | Sequence[float] | None = None,
    burst_points: Sequence[int] | None = None,
    automatic: bool = False,
    **parameters: Any,
) -> pd.DataFrame:
    """Simulated participants, numbered from 1, with their true parameters as extra columns.

    Balloons (30 by default) burst at a point uniform on 1 to `capacity` (128 by default), with a
    constant `risk` per pump, or at the given `burst_points`. A model that knows the risk gets 0.1
    unless told otherwise. A parameter is a number or one value a participant; any not given is
    drawn from a typical population. In the `automatic` BART, players type a `target` and the
    balloon is pumped for them.

    >>> simulate("eu", participants=20, seed=1, rho=0.8)
    """
    model, rng = as_model(model), np.random.default_rng(seed)
    if balloons is None:
        balloons = 30 if burst_points is None else np.shape(burst_points)[-1]
    if min(participants, balloons) < 1 or participants * balloons > MAX_ROWS:
        raise InputError(f"Simulate at least one balloon, and at most {MAX_ROWS:,} in all.")
    uniform, needs = risk is None and burst_points is None, model.learner.needs
    if "capacity" in needs and capacity is None and not uniform:
        raise InputError(f"{model.name} knows the balloon's capacity: give `capacity`.")
    if "capacity" not in needs and capacity is not None and not uniform:
        raise InputError("Give a capacity, or a risk or burst points, but not both.")
    if "risk" in needs and risk is None:
        if capacity is not None or burst_points is not None:
            raise InputError(f"{model.name} knows a constant risk per pump: give `risk`.")
        risk, uniform = 0.1, False
    capacity = STANDARD_CAPACITY if uniform and capacity is None else capacity
    shape = participants, balloons
    for name, value in {"risk": risk, "burst_points": burst_points}.items():
        if np.asarray(value).shape not in ((), shape[1:], shape):
            raise InputError(f"`{name}` needs one value for each of the {balloons} balloons.")
    risks = np.broadcast_to(np.asarray(risk, float), shape)
    if risk is not None and not ((risks > 0) & (risks < 1)).all():
        raise InputError("`risk` is a chance per pump, above 0 and below 1.")

    ids = pd.Index(np.arange(1, participants + 1).astype(str))
    values = parameter_matrix(model, _fill_in(model, parameters, ids, rng), ids)
    if burst_points is None:
        points = draw_burst_points(shape, capacity if uniform else None, risks, rng).ravel()
    else:
        points = np.broadcast_to(burst_points, shape).flatten()
        if not ((points >= 1) & (points <= MAX_PUMPS) & (points % 1 == 0)).all():
            raise InputError(f"Burst points must be whole numbers from 1 to {MAX_PUMPS:,}.")
    who = np.repeat(np.arange(participants), balloons)
    table = pd.DataFrame({"participant": ids[who]})
    table["balloon"] = np.tile(np.arange(1, balloons + 1), participants)
    table[["pumps", "burst", *(["target"] if automatic else [])]] = 0
    if risk is not None:
        table["risk"] = risks.ravel()
    if capacity is not None and (automatic or "capacity" in needs):
        table["capacity"] = capacity
    task = pack(table, np.arange(len(who)), who, balloons * np.arange(participants + 1))
    outcomes = replay(model, values, task, points, rng)._asdict()
    own = {name: column.astype(int) for name, column in outcomes.items() if name in table}
    return table.assign(**own, **dict(zip(model.names, values[who].T, strict=True)))


def _fill_in(
    model: Model, given: dict[str, Any], ids: pd.Index, rng: np.random.Generator
) -> dict[str, Any]:
    mean, sd = np.transpose([p.population for p in model.parameters])
    latent = rng.normal(mean, sd, (len(ids), len(mean)))
    known = {name: by_participant(name, value, ids) for name, value in given.items()}
    return to_natural(model.parameters, latent, known=known) | given
