"""The networks that stand in for the planners' likelihoods, which ship in the package.

Each learns from many simulated players with few episodes each: every choice is an example, and
variety in the parameters teaches more than further episodes of one player.
"""

import hashlib
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from riskbook import foraging, runs
from riskbook.chunks import discard, run_chunks
from riskbook.foraging import PLANNERS, RULES, THREATS
from riskbook.foraging.game.rules import KINDS
from riskbook.foraging.inference import network
from riskbook.foraging.inference.choices import choices
from riskbook.foraging.inference.options import describe_options
from riskbook.foraging.inference.reference import HANDS, draw_hands, planner, priors

SEED = 5
# Nothing is sampled afresh: processors differ only in how they round single precision.
TOLERANCE = {"log_likelihood": 1e-3}
EPISODES, HIDDEN, BATCH, RATE, DECAY = 4, (128, 64), 512, 0.008, 0.02
# Players, and updates. The planners with rollouts are the hardest to learn.
EFFORT = {
    "mcts-greedy": (45_000, 60_000),
    "macro-greedy": (90_000, 26_000),
    "mcts-vfa": (25_000, 36_000),
    "macro-vfa": (32_000, 10_000),
    "one-macro-vfa": (26_000, 8_000),
}
SURFACES = 1500  # players whose log-likelihoods give the principal components
BETA_WEIGHT = 6  # in those, since beta moves the surface far less than tau and K do
UNFINISHED = runs.ROOT / "_build" / "foraging_network"


class Examples(NamedTuple):
    options: np.ndarray
    taken: np.ndarray
    player: np.ndarray
    terms: np.ndarray  # a row for each player
    faults: np.ndarray  # likewise


def depth(simulations):
    """Where K lies in its prior."""
    return priors()["simulations"].cdf(simulations)


def hats(x, knots):
    return np.maximum(1 - abs(np.outer(x, knots - 1) - np.arange(knots)), 0)


def terms(name, players):
    """The functions of beta, K and the hands in which an option's score is linear."""
    kind, k = KINDS[name], depth(players["simulations"].to_numpy())
    b = np.log(players[["beta"]].to_numpy() / 5 + 1) / np.log(5) * 2 - 1.2
    # The coarse functions let neighbouring knots of the fine ones learn from each other.
    coarse, fine = hats(k, 3), hats(k, 10)
    parts = [coarse, (fine - coarse @ hats(np.linspace(0, 1, 10), 3).T * 0.3) / 2]
    if not kind.learned:
        parts += [b * hats(k, 4), (b**2 - 0.3) * hats(k, 2)]
    if not kind.macro:
        perfect = (players[list(HANDS)].sum(axis=1) == 0).to_numpy()[:, None]
        # A short search tries the five moves in turn, so it matters where in a round it stops.
        turn = (players[["simulations"]].to_numpy() % 5 == np.arange(5)) - 0.2
        turn *= players[["whole"]].to_numpy()
        short = hats(k * 2.6, 3)[:, :2]
        parts += [(perfect - 1 / 3) * hats(k, 2), players[["straight"]].to_numpy()]
        parts += [turn * short[:, :1], turn * short[:, 1:]]
        parts += [turn * b * short.sum(axis=1, keepdims=True)] * (not kind.learned)
    return np.float32(np.hstack(parts))


def faults(name, players):
    """The chance that the hands alone pick each option. A goal is not lost by a pause or a slip."""
    if KINDS[name].macro:
        return np.zeros((len(players), RULES.tokens + 1), np.float32)
    slips = (1 - players["pause"]) * players["slip"] / 4
    return np.float32(np.column_stack([players["pause"], *[slips] * 4]))


def play(name, count, rng):
    """Players from the prior, each with their game and choices."""
    drawn = pd.DataFrame({p: priors()[p].rvs(count, rng) for p in PLANNERS[name]})
    seeds = rng.integers(2**63, size=count).tolist()
    for number, (values, seed) in enumerate(zip(drawn.to_dict("records"), seeds, strict=True)):
        player, threat = planner(name, values | draw_hands(seed)), THREATS[number % len(THREATS)]
        states = foraging.simulate_states(player, threat, EPISODES, seed=seed)
        game = RULES.game(threat)
        yield player, game, choices(game, states, network.choice_kind(name))


def examples(name, count, rng):
    """The options are kept in half precision, to save memory."""
    players, options, taken = [], [], []
    for player, game, found in play(name, count, rng):
        setting = np.array([player.beta if player.kind.learned else player.tau])
        options.append(describe_options(game, found, name, setting)[:, 0].astype(np.float16))
        players.append(vars(player))
        taken.append(found.taken)
    players = pd.DataFrame(players).assign(whole=True)
    who = np.repeat(np.arange(count), [len(own) for own in taken])
    own = terms(name, players), faults(name, players)
    return Examples(np.concatenate(options), np.concatenate(taken), who, *own)


def gradients(w, options, taken, terms, faults):
    """The mean log-likelihood of a batch, and the gradient of its sum by backpropagation."""
    first, second, traits = network.layers(w, options)
    preference = (traits.reshape(*taken.shape, -1) @ terms[..., None])[..., 0]
    chances = np.exp(preference - preference.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    planned, fitting = 1 - faults.sum(axis=1), np.vecdot(chances, taken)
    likelihood = planned * fitting + np.vecdot(faults, taken) + network.FLOOR
    slopes = chances * (taken - fitting[:, None]) * (planned / likelihood)[:, None]
    by_trait = (slopes[..., None] * terms[:, None]).reshape(traits.shape)
    by_second = by_trait @ w["last"].T
    by_second *= second > 0
    by_first = by_second @ w["second"].T
    by_first *= first > 0
    ones = np.ones((1, len(first)), first.dtype)
    return np.log(likelihood).mean(), {
        "first": options.reshape(len(first), -1).T @ by_first,
        "first_bias": ones @ by_first,
        "second": first.T @ by_second,
        "second_bias": ones @ by_second,
        "last": second.T @ by_trait,
    }


def first_weights(data, rng):
    sizes = data.options.shape[-1], *HIDDEN, data.terms.shape[1]
    layers = zip(("first", "second", "last"), (1, 1.4, 0.1), sizes, sizes[1:], strict=False)
    w = {name: rng.normal(0, gain / np.sqrt(a), (a, b)) for name, gain, a, b in layers}
    w |= {"first_bias": np.zeros((1, HIDDEN[0])), "second_bias": np.zeros((1, HIDDEN[1]))}
    return {name: np.float32(x) for name, x in w.items()}


class Steps:
    """Adam for one matrix, along the principal axes of its recent gradients' rows and columns."""

    def __init__(self, shape):
        self.speed, self.size = np.zeros((2, *shape), np.float32)
        self.scatters = [np.eye(n) for n in shape]
        self.left, self.right = (np.eye(n, dtype=np.float32) for n in shape)

    def __call__(self, slope, turn):
        self.speed += 0.05 * (slope - self.speed)
        for scatter, side in zip(self.scatters, (slope, slope.T), strict=True):
            scatter += 0.01 * (side @ side.T - scatter)
        if turn:
            self.left, self.right = (np.float32(np.linalg.eigh(s)[1]) for s in self.scatters)
        self.size += 0.02 * ((self.left.T @ slope @ self.right) ** 2 - self.size)
        step = self.left.T @ self.speed @ self.right / (np.sqrt(self.size) + 1e-4)
        return self.left @ step @ self.right.T


def train(data, updates, rng):
    """On whitened inputs, at a rate that falls to zero. Also returns each batch's fit."""
    sample = np.concatenate(data.options[:: len(data.taken) // 20_000 + 1], dtype=float)
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    sizes, axes = np.linalg.eigh(np.cov(((sample - mean) / scale).T))
    mean, whiten = np.float32(mean), np.float32(axes / np.sqrt(sizes + 0.05) @ axes.T / scale).T
    w, history = first_weights(data, rng), []
    steps = {name: Steps(x.shape) for name, x in w.items()}
    for update in range(updates):
        rows = rng.integers(len(data.taken), size=BATCH)
        options, who = data.options[rows] - mean, data.player[rows]
        options = (options.reshape(-1, len(mean)) @ whiten).reshape(options.shape)
        taken = np.float32(data.taken[rows])
        fit, slopes = gradients(w, options, taken, data.terms[who], data.faults[who])
        history.append(fit)
        rate = RATE * min((update + 1) / 100, 1 - update / updates)
        for name, slope in slopes.items():
            w[name] += rate * (steps[name](slope, update % 50 == 25) - DECAY * w[name])
    w["first"] = whiten @ w["first"]
    w["first_bias"] -= mean @ w["first"]
    return w, np.reshape(history, (10, -1)).mean(axis=1)


def grid(name):
    """Where episodes are scored, and each player's share of the prior."""
    kind, usual = KINDS[name], np.geomspace(10, 500, 14)
    perfect = dict.fromkeys(HANDS, 0.0) | {"whole": True}
    kinds = [(usual, perfect)]
    if not kind.macro:
        typical = {fault: most / 2 for fault, most in HANDS.items()} | {"whole": False}
        every = np.r_[10:40, np.geomspace(42, 500, 12).round()]
        kinds = [(every, perfect), (usual, typical)]
    players = pd.concat(
        pd.DataFrame({"simulations": ks, "share": np.gradient(depth(ks)), **hands})
        for ks, hands in kinds
    )
    betas = np.zeros(1) if kind.learned else 5 * 5 ** np.linspace(0, 1, 5) - 5
    points = pd.DataFrame({"beta": betas}).merge(players, "cross")
    return {
        "settings": np.linspace(0, 20, 9) if kind.learned else np.linspace(0, RULES.steps, 16),
        "betas": betas,
        "depths": depth(players["simulations"]),
        "shares": players["share"],
        "terms": terms(name, points).T,
        "faults": faults(name, points).T,
    }


def components(name, w, rng):
    """The maps from a surface to its principal components, and back."""
    played = play(name, SURFACES, rng)
    found = np.array([network.surfaces(w, *own, name, EPISODES).sum(axis=0) for _, *own in played])

    def stressed(flat, weight):
        cells = flat.reshape(len(flat), len(w["settings"]), len(w["betas"]), -1)
        level = cells.mean(axis=2, keepdims=True)
        return (level + weight * (cells - level)).reshape(flat.shape)

    axes = randomized_svd(stressed(found, BETA_WEIGHT), network.COMPONENTS[name], random_state=0)[2]
    return {"compress": stressed(axes, BETA_WEIGHT).T, "spread": stressed(axes, 1 / BETA_WEIGHT)}


def learn(miniature, number, rng):
    name = list(EFFORT)[number]
    count, updates = (6, 20) if miniature else EFFORT[name]
    w, curve = train(examples(name, count, rng), updates, rng)
    if not miniature:
        w |= {part: np.ascontiguousarray(x, np.float32) for part, x in grid(name).items()}
        w |= components(name, w, rng)
    rows = [(name, part, x.shape, np.float32(x).ravel()) for part, x in (w | {"": curve}).items()]
    return pd.DataFrame(rows, columns=["planner", "part", "shape", "values"])


def compute(seed, miniature):
    running = {"cores": 1} if miniature else {"folder": UNFINISHED}
    parts = run_chunks(partial(learn, miniature), len(EFFORT), seed=seed, **running)
    curves = parts.query("part == ''").set_index("planner")["values"].explode().astype(float)
    tables = {"learning": curves.to_frame("log_likelihood")}
    tables["learning"].insert(0, "tenth", curves.groupby("planner").cumcount())
    if miniature:
        return tables
    stored = {f"{name}/{part}": x.reshape(shape) for name, part, shape, x in parts.values if part}
    np.savez_compressed(network.SHIPPED, **stored)
    discard(UNFINISHED)
    digest = hashlib.sha256(network.SHIPPED.read_bytes()).hexdigest()
    return tables | {"shipped": pd.DataFrame({"sha256": [digest]})}
