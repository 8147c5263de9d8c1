"""Posterior error against CPU time on the foraging simulator, beside pyABC on one core.

    python benchmarks/abc_foraging.py

Both get the same simulator, priors, features and simulated players. Our time is for one player
from nothing: it includes the whole table, although further players would get that free.
"""

import logging
import time
from contextlib import chdir
from functools import partial
from tempfile import gettempdir

import numpy as np
import pandas as pd
import pyabc

from riskbook import abc, foraging
from riskbook.foraging.inference.reference import planner, priors

THREAT, EPISODES = "high", 10
PLAYERS_A_PLANNER = 3
POPULATION, GENERATIONS = 100, 4
SIZES, OUR_RUNS = [120, 240, 480], 3
PRIORS = priors()
NAMES = list(foraging.PLANNERS)


def features(name, values, rng):
    sums = foraging.simulate_sums(planner(name, values), THREAT, EPISODES, seed=rng)
    return foraging.feature_vector(sums)


def simulate(name, rng, size, **drawn):
    return [features(name, values, rng) for values in pd.DataFrame(drawn).to_dict("records")]


MODELS = [
    abc.Model(name, partial(simulate, name), {p: PRIORS[p] for p in uses})
    for name, uses in foraging.PLANNERS.items()
]


def errors(truth, probabilities, draws, weights):
    """Two proper scores: Brier's for the planner, and the ranked probability score for the true
    planner's parameters, on the scale of their prior's quantiles."""
    model_error = sum((probabilities.get(n, 0) - (n == truth["model"])) ** 2 for n in NAMES)
    weights, scores = weights / weights.sum(), []
    for name in foraging.PLANNERS[truth["model"]]:
        x, y = PRIORS[name].cdf(draws[name]), PRIORS[name].cdf(truth[name])
        scores.append(weights @ abs(x - y) - weights @ abs(x[:, None] - x) @ weights / 2)
    return {"model_error": model_error, "parameter_error": np.mean(scores)}


def run_pyabc(truth, observed, seed):
    np.random.seed(seed)
    rng, clock, start = np.random.default_rng(seed), [], time.process_time()

    def model(name):
        def play(values):
            found = {"features": features(name, values, rng)}
            clock.append(time.process_time() - start)
            return found

        return play

    def prior(uses):
        return pyabc.Distribution(
            **{p: pyabc.RV(PRIORS[p].dist.name, *PRIORS[p].args) for p in uses}
        )

    smc = pyabc.ABCSMC(
        [model(name) for name in NAMES],
        [prior(uses) for uses in foraging.PLANNERS.values()],
        pyabc.AdaptivePNormDistance(),
        population_size=POPULATION,
        sampler=pyabc.SingleCoreSampler(),
    )
    with chdir(gettempdir()):  # in a clone, pyABC asks for its commit, which needs Git 2.42
        smc.new("sqlite://", {"features": observed})
    history = smc.run(max_nr_populations=GENERATIONS)
    spent = history.get_all_populations().set_index("t")["samples"].cumsum()
    for t in range(history.max_t + 1):
        probabilities = history.get_model_probabilities(t)["p"].rename(dict(enumerate(NAMES)))
        draws, weights = history.get_distribution(NAMES.index(truth["model"]), t)
        if draws.empty:  # the true planner died out, which leaves its prior
            draws = {p: prior.rvs(200, rng) for p, prior in PRIORS.items()}
            weights = np.ones(200)
        cost = {"simulations": spent[t], "seconds": clock[min(spent[t], len(clock)) - 1]}
        yield (
            {"method": f"pyABC, generation {t + 1}"}
            | cost
            | errors(truth, probabilities, draws, weights)
        )


def run_ours(players, size, seed):
    start = time.process_time()
    table = abc.build_table(MODELS, 1, chunk_size=size // len(MODELS), seed=seed, progress=False)
    probabilities = abc.model_probabilities(table, players.features)
    draws = {name: abc.parameter_draws(table, players.features, name) for name in NAMES}
    cost = {"simulations": size, "seconds": time.process_time() - start}
    for player, truth in players.rows.iterrows():
        own = draws[truth["model"]].loc[player]
        found = errors(truth, probabilities.loc[player], own, np.ones(len(own)))
        yield {"method": f"default, {size} rows", "player": player} | cost | found


if __name__ == "__main__":
    logging.getLogger("ABC").setLevel(logging.ERROR)
    players = abc.build_table(MODELS, 1, chunk_size=PLAYERS_A_PLANNER, seed=100, progress=False)
    list(run_ours(players, SIZES[0], seed=101))  # compiles, imports and learns the values for both
    runs = [
        run | {"player": player}
        for player, truth in players.rows.iterrows()
        for run in run_pyabc(truth, players.features.loc[player].to_numpy(), player)
    ]
    runs += [
        run for size in SIZES for seed in range(OUR_RUNS) for run in run_ours(players, size, seed)
    ]
    by_player = pd.DataFrame(runs).groupby(["method", "player"], sort=False).mean()
    methods = by_player.groupby("method", sort=False)
    spread = methods[["model_error", "parameter_error"]].sem().add_suffix("_se")
    print(methods.mean().join(spread).round(3).to_string())
