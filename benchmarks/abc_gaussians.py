"""Posterior error against CPU time on the two-Gaussian problem, beside pyABC on one core.

    python benchmarks/abc_gaussians.py

Both get the same priors. Times cover simulation and inference from nothing, but not imports.
"""

import logging
import time
from contextlib import chdir
from tempfile import gettempdir

import numpy as np
import pandas as pd
import pyabc
from scipy import stats

from riskbook import abc

EXACT = 1 / (1 + np.e)
# Quantiles of the exact posterior of theta under the second model.
EXACT_THETA = stats.norm(1, np.sqrt(0.125)).ppf(np.linspace(0.0005, 0.9995, 1000))
PYABC_RUNS, OUR_RUNS = 10, 10
POPULATION, GENERATIONS = 500, 4
SIZES = {"rejection": [10_000, 30_000, 100_000], "default": [2000, 10_000]}


def errors(first, theta, weights=None):
    distance = stats.wasserstein_distance(theta, EXACT_THETA, weights)
    return {"model_error": first - EXACT, "theta_error": distance}


def run_pyabc(seed):
    np.random.seed(seed)
    start = time.process_time()
    smc = pyabc.ABCSMC(
        [lambda p: {"y": np.random.normal(p["theta"], 0.5)}] * 2,
        [pyabc.Distribution(theta=pyabc.RV("norm", mean, 0.5)) for mean in (0, 1)],
        population_size=POPULATION,
        sampler=pyabc.SingleCoreSampler(),
    )
    with chdir(gettempdir()):  # in a clone, pyABC asks for its commit, which needs Git 2.42
        smc.new("sqlite://", {"y": 1.0})
    history = smc.run(max_nr_populations=GENERATIONS)
    seconds = time.process_time() - start
    theta, weights = history.get_distribution(m=1)
    first = history.get_model_probabilities(history.max_t)["p"].get(0, 0)
    cost = {"seconds": seconds, "simulations": history.total_nr_simulations}
    return {"method": "pyABC", "size": POPULATION} | cost | errors(first, theta["theta"], weights)


def run_ours(method, size, seed, batch=True):
    def at_once(rng, size, theta):
        return {"y": rng.normal(theta, 0.5)}

    def one_by_one(rng, size, theta):
        return {"y": [rng.normal(value, 0.5) for value in theta]}

    start = time.process_time()
    simulate = at_once if batch else one_by_one
    models = [abc.Model(str(m), simulate, {"theta": stats.norm(m, 0.5)}) for m in (0, 1)]
    table = abc.build_table(models, 1, chunk_size=size // 2, seed=seed, progress=False)
    # pyABC halves its tolerance in each generation, and so ends near a sixteenth of the prior.
    options = {"method": method, "keep": size // 16} if method == "rejection" else {}
    first = abc.model_probabilities(table, {"y": 1}, **options)["0"].item()
    theta = abc.parameter_draws(table, {"y": 1}, "1", **options)["theta"]
    cost = {"seconds": time.process_time() - start, "simulations": size}
    name = method if batch else f"{method}, one call a simulation"
    return {"method": name, "size": size} | cost | errors(first, theta)


def root_mean_square(values):
    return np.sqrt(np.mean(values**2))


if __name__ == "__main__":
    logging.getLogger("ABC").setLevel(logging.ERROR)
    run_ours("default", 200, seed=0)  # finishes the lazy imports
    runs = [run_pyabc(seed) for seed in range(PYABC_RUNS)]
    for seed in range(OUR_RUNS):
        runs += [run_ours(method, size, seed) for method in SIZES for size in SIZES[method]]
        runs.append(run_ours("rejection", 30_000, seed, batch=False))
    results = (
        pd.DataFrame(runs)
        .groupby(["method", "size"], sort=False)
        .agg(
            simulations=("simulations", "mean"),
            seconds=("seconds", "mean"),
            model_error=("model_error", root_mean_square),
            theta_error=("theta_error", root_mean_square),
        )
    )
    results["times_faster"] = results["seconds"].iloc[0] / results["seconds"]
    print(results.round(4).to_string())
