r"""Small neural networks that stand in for the planners' likelihoods, one choice at a time.

A planner's network turns the numbers that describe an option into traits :math:`h`, and the option
is taken with probability proportional to :math:`\exp(h \cdot \eta(\theta))`. Episodes are scored on
a grid of :math:`\theta`, and that surface is kept as its principal components, which add up over
episodes. The run `foraging_network` trains all of it.

The grid's axes are the settings of `describe_options`; beta, unless that is the setting; and the
*players*, each of which is a K with perfect or with typical hands.
"""

from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from riskbook.foraging.game.rules import KINDS, PLANNERS, RULES, Game
from riskbook.foraging.inference.choices import Choices
from riskbook.foraging.inference.options import describe_options

type Weights = dict[str, np.ndarray]

SHIPPED = Path(__file__).with_name("network.npz")
# How many components are kept. `greedy` chooses goals too, but needs no network.
COMPONENTS = {
    "mcts-greedy": 144,
    "mcts-vfa": 48,
    "macro-greedy": 112,
    "macro-vfa": 32,
    "one-macro-vfa": 32,
}
CHOOSERS = {
    kind: [name for name in COMPONENTS if KINDS[name].macro == macro]
    for kind, macro in {"goal": True, "step": False}.items()
}
FLOOR = 1e-6  # the least chance of any choice
_AT_ONCE = 1024  # options, which keeps the working arrays in the processor's cache


def choice_kind(planner: str) -> str:
    return "step" if planner in CHOOSERS["step"] else "goal"


@cache
def fingerprint() -> str:
    return sha256(SHIPPED.read_bytes()).hexdigest()[:16]


@cache
def shipped_weights(planner: str) -> Weights:
    with np.load(SHIPPED) as stored:
        return {n.partition("/")[2]: stored[n] for n in stored if n.startswith(f"{planner}/")}


def layers(weights: Weights, options: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two hidden layers and the traits, with a row for each option of each choice."""
    first = options.reshape(-1, options.shape[-1]) @ weights["first"]
    np.maximum(np.add(first, weights["first_bias"], first), 0, out=first)
    second = first @ weights["second"]
    np.maximum(np.add(second, weights["second_bias"], second), 0, out=second)
    return first, second, second @ weights["last"]


def _log_likelihoods(weights: Weights, options: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """A row for each choice, and a column for each beta and player."""
    traits = layers(weights, options)[2].reshape(*taken.shape, -1)
    traits -= traits.mean(axis=1, keepdims=True)
    odds = traits.reshape(taken.size, -1) @ weights["terms"]
    np.exp(np.minimum(odds, 60, out=odds), out=odds)
    sums = np.stack([taken, np.ones_like(taken)], axis=1) @ odds.reshape(*taken.shape, -1)
    faults = weights["faults"]  # the chance that the hands alone pick each option
    return np.log(sums[:, 0] / sums[:, 1] * (1 - faults.sum(axis=0)) + (taken @ faults + FLOOR))


def surfaces(
    weights: Weights, game: Game, found: Choices, planner: str, episodes: int
) -> np.ndarray:
    """Each episode's log-likelihood at every point of the grid."""
    settings, learned = weights["settings"].astype(float), KINDS[planner].learned
    settings *= 1 if learned else game.steps / RULES.steps
    out = np.zeros((episodes, len(settings), weights["terms"].shape[1]))
    size = _AT_ONCE // found.taken.shape[1]
    for start in range(0, len(found.taken), size):
        part = Choices(*(column[start : start + size] for column in found))
        options = describe_options(game, part, planner, settings)
        taken = part.taken.astype(np.float32)
        seen, episode = np.unique(part.episode, return_inverse=True)
        adding = np.float32(episode == np.arange(len(seen))[:, None])
        for k, setting in enumerate(settings):
            # Once tau has passed, every smaller tau gives the same choices as 0 does.
            new = (learned or k == 0) | (part.steps < setting)
            if k == 0:
                first = _log_likelihoods(weights, options[:, k], taken)
            own = first.copy()
            if k and new.any():
                own[new] = _log_likelihoods(weights, options[new, k], taken[new])
            out[seen, k] += adding @ own
    return out.reshape(episodes, -1)


@cache
def fine_grid(planner: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The components between the grid's points; there, the prior and each parameter's quantile."""
    weights, learned = shipped_weights(planner), KINDS[planner].learned
    knots = weights["settings"], weights["betas"]
    spread = weights["spread"].reshape(COMPONENTS[planner], len(knots[0]), len(knots[1]), -1)
    setting, beta = ((np.arange(n) + 0.5) / n for n in ((60, 1) if learned else (32, 16)))
    spread = CubicSpline(knots[0], spread, axis=1)(setting * knots[0][-1])
    if not learned:
        spread = CubicSpline(np.log(knots[1] + 5), spread, axis=2)(np.log(beta * knots[1][-1] + 5))
    setting, beta, depth = np.meshgrid(setting, beta, weights["depths"], indexing="ij")
    quantiles = np.stack([setting, depth] if learned else [beta, depth, setting], axis=-1)
    prior = np.broadcast_to(weights["shares"], depth.shape).ravel()
    parts = spread.reshape(len(spread), -1), prior, quantiles.reshape(-1, len(PLANNERS[planner]))
    return parts[0].astype(np.float32), parts[1], parts[2].astype(np.float32)
