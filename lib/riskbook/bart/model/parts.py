"""The two parts of a model: a learner, which sizes up each balloon, and a response to it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from riskbook.bart.model.parameters import Parameter
from riskbook.compiling import formula
from riskbook.errors import InputError

type Rule = Callable[..., Any]  # of numbers, and of states and outlooks that are numbers or tuples


class Balloon(NamedTuple):
    """What a learner is told. The first three are NaN until the balloon has been played."""

    pumps: float  # those made, counting one that burst it
    burst: float  # 1 or 0
    target: float  # the number typed in the automatic BART, or else NaN
    capacity: float  # NaN if unknown
    risk: float  # the true chance that one pump bursts it; NaN if unknown


@formula
def unchanged(value: float, *others: object) -> float:
    """For a step that has nothing to do."""
    return value


def _check(part: Learner | Belief | Choice | Intention, rule: Rule, leading: str) -> None:
    object.__setattr__(part, "parameters", tuple(part.parameters))
    # Arguments are passed by position, so another order would silently swap two parameters.
    names = [p.name for p in part.parameters]
    given = list(inspect.signature(rule).parameters)
    if rule is not unchanged and given[len(leading.split(",")) :] != names:
        expected = ", ".join([leading, *names])
        raise InputError(f"`{rule.__name__}` must take ({expected}), in that order.")


@dataclass(frozen=True)
class Learner:
    """Carries a state, which is a number or a tuple of numbers, from balloon to balloon.

    `start(balloon, *parameters)` gives the first state, and `update(state, balloon, *parameters)`
    the next. The response sees `read(state, balloon, *parameters)`, by default the state itself.
    Each colour and condition has a state of its own. `needs` names what must be known of every
    balloon: its "capacity" or its "risk".

    >>> def start(balloon, first, drop):
    ...     return first
    >>> def update(target, balloon, first, drop):
    ...     return target * (1 - drop * balloon.burst)
    >>> learner = Learner(start, update, [Parameter("first"), Parameter("drop", high=1)])
    """

    start: Rule
    update: Rule
    parameters: tuple[Parameter, ...]
    read: Rule = unchanged
    needs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check(self, self.start, "balloon")
        _check(self, self.update, "state, balloon")
        _check(self, self.read, "state, balloon")

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.start, self.read, self.update


@dataclass(frozen=True)
class Belief:
    """A learner that counts. `burst_chance(pumps, bursts, risk, *parameters)` is the believed risk.

    `pumps` and `bursts` count earlier balloons of the same colour; `risk` is the true chance.
    """

    burst_chance: Rule
    parameters: tuple[Parameter, ...]
    needs_risk: bool = False

    def __post_init__(self) -> None:
        _check(self, self.burst_chance, "pumps, bursts, risk")

    @property
    def needs(self) -> tuple[str, ...]:
        return ("risk",) if self.needs_risk else ()

    @property
    def rules(self) -> tuple[Rule, ...]:
        return _nothing_seen, _believing(inlined(self.burst_chance)), _counted


@dataclass(frozen=True)
class Staged:
    """Log-odds with their costly parts apart, which are then worked out once and not at each pump.

    `combine` gets the results of `per_balloon` and `per_pump` in place of the outlook and the pump.
    """

    combine: Rule
    per_balloon: Rule = unchanged
    per_pump: Rule = unchanged

    def __call__(self, outlook: object, pump: float, *ordered: float, **named: float) -> float:
        values = inspect.signature(self.combine).bind(outlook, pump, *ordered, **named).args[2:]
        ahead, stake = self.per_balloon(outlook, *values), self.per_pump(pump, *values)
        return self.combine(ahead, stake, *values)


@dataclass(frozen=True)
class Choice:
    """A response at each pump: `log_odds(outlook, pump, *parameters)` of making that pump.

    The outlook is what the learner gives, such as a belief's chance of a burst. Pumps count from 1.
    """

    log_odds: Rule
    parameters: tuple[Parameter, ...]

    def __post_init__(self) -> None:
        _check(self, self.rules[0], "p, pump")

    @property
    def rules(self) -> tuple[Rule, ...]:
        odds = self.log_odds if isinstance(self.log_odds, Staged) else Staged(self.log_odds)
        return odds.combine, odds.per_balloon, odds.per_pump


@dataclass(frozen=True)
class Intention:
    """A response to the whole balloon: an intended number of pumps, which a burst may cut short.

    `at_least(outlook, pumps, *parameters)` is the chance of intending that many pumps or more, for
    1 or more. With `log=True` it gives the logarithm, which a distribution with thin tails needs.

    >>> def at_least(target, pumps, noise):
    ...     return 1 / (1 + math.exp((pumps - 0.5 - target) / noise))
    >>> response = Intention(at_least, [Parameter("noise")])
    """

    at_least: Rule
    parameters: tuple[Parameter, ...]
    log: bool = False

    def __post_init__(self) -> None:
        _check(self, self.at_least, "outlook, pumps")

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (self.at_least,)


def inlined(rule: Rule) -> Rule:
    """The rule as compiled loops take it, even if the user has compiled it already."""
    return formula(getattr(rule, "py_func", rule))


def _nothing_seen(balloon: Balloon, *parameters: float) -> tuple[float, float]:
    return 0.0, 0.0


def _counted(
    seen: tuple[float, float], balloon: Balloon, *parameters: float
) -> tuple[float, float]:
    return seen[0] + balloon.pumps, seen[1] + balloon.burst


@cache
def _believing(burst_chance: Rule) -> Rule:
    def read(seen: tuple[float, float], balloon: Balloon, *parameters: float) -> float:
        p = burst_chance(seen[0], seen[1], balloon.risk, *parameters)
        # At 0 or 1, a target of pumps would be infinite or have no slope.
        return 1e-100 if p < 1e-100 else (1 - 2.0**-53 if p > 1 - 2.0**-53 else p)

    read.__module__, read.__name__ = burst_chance.__module__, burst_chance.__name__
    return read
