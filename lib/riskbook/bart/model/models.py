"""A BART model is a learner paired with a response."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from riskbook.bart.model.parameters import Parameter, Prior
from riskbook.bart.model.parts import Belief, Choice, Intention, Learner, Rule, inlined
from riskbook.errors import InputError

LAPSE_SUFFIX = "-lapse"
_LAPSE = Parameter(
    "lapse",
    Prior(-2, 0.75, 0.5),
    high=1,
    typical=(-2.0, 0.3),
    symbol="ε",
    label="lapse rate",
    meaning="Larger: more balloons are played with no regard to the model.",
)
_RESERVED = (
    "participant balloon pumps burst risk colour target forced chain draw group condition "
    "parameter trait term slope score location spread effect seed capacity model automatic up_to"
)


class Formulas(NamedTuple):
    """All that compiled code depends on: models that differ only in priors share it."""

    learning: tuple[Rule, ...]  # start, read, update
    responding: tuple[Rule, ...]  # a choice's three stages, or an intention's one rule
    logarithmic: bool
    split: int  # the learner's parameters end here,
    end: int  # and the response's here
    lapses: bool

    @property
    def variant(self) -> str | None:
        """A name for the rules, or None for a user's own, which can change without our knowing."""
        rules = self.learning + self.responding
        if not all(rule.__module__.startswith("riskbook.") for rule in rules):
            return None
        return " ".join([*(rule.__name__ for rule in rules), *map(str, self[2:])])


@dataclass(frozen=True)
class Model:
    """Any learner (`Belief` or `Learner`) with any response (`Choice` or `Intention`).

    The two are also known as `learner` and `response`.

    >>> mixed = Model("mixed", MODELS["par4"].belief, MODELS["eu"].choice)
    """

    name: str
    belief: Belief | Learner
    choice: Choice | Intention
    lapse: Parameter | None = None

    def __post_init__(self) -> None:
        if not (
            isinstance(self.belief, Belief | Learner)
            and isinstance(self.choice, Choice | Intention)
        ):
            raise InputError("A model takes a Belief or Learner, then a Choice or Intention.")
        if not self.names or len(set(self.names)) < len(self.names):
            raise InputError(f"A model needs parameters with distinct names, not {self.names}.")
        if taken := set(_RESERVED.split()).intersection(self.names):
            raise InputError(f"`{min(taken)}` already names part of a fit. Rename the parameter.")

    @property
    def learner(self) -> Belief | Learner:
        return self.belief

    @property
    def response(self) -> Choice | Intention:
        return self.choice

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        lapse = (self.lapse,) if self.lapse else ()
        return self.learner.parameters + self.response.parameters + lapse

    @property
    def names(self) -> list[str]:
        return [p.name for p in self.parameters]

    @property
    def formulas(self) -> Formulas:
        split = len(self.learner.parameters)
        return Formulas(
            tuple(map(inlined, self.learner.rules)),
            tuple(map(inlined, self.response.rules)),
            isinstance(self.response, Intention) and self.response.log,
            split,
            split + len(self.response.parameters),
            self.lapse is not None,
        )

    def check_names(self, given: Mapping[str, object]) -> None:
        """Refuse a name that is not one of this model's parameters."""
        if unknown := [name for name in given if name not in self.names]:
            known = ", ".join(self.names)
            raise InputError(f"{self.name} has no parameter `{unknown[0]}`. It has {known}.")

    def with_lapse(self) -> Model:
        """The same model, with a chance `lapse` of playing a balloon with no regard to it.

        In a lapse, the chance of intending n pumps or more is 16 / (16 + n), which is wide enough
        for balloons of any size.
        """
        return self if self.lapse else replace(self, name=self.name + LAPSE_SUFFIX, lapse=_LAPSE)

    def with_priors(self, priors: Mapping[str, Prior]) -> Model:
        """The same model, with the priors of the named parameters replaced."""
        self.check_names(priors)
        if not all(isinstance(prior, Prior) for prior in priors.values()):
            raise InputError("Give each prior as bart.Prior(mean, sd, spread).")

        def changed(p: Parameter) -> Parameter:
            return replace(p, prior=priors.get(p.name, p.prior))

        return Model(
            self.name,
            replace(self.belief, parameters=tuple(map(changed, self.belief.parameters))),
            replace(self.choice, parameters=tuple(map(changed, self.choice.parameters))),
            self.lapse and changed(self.lapse),
        )
