"""Effective samples a second: our fit beside Stan and plain PyMC, in one run.

    python -m benchmarks.fit_speed

Needs the public files, cmdstanpy, and CmdStan with CMDSTAN set. It takes most of an hour of CPU.
"""

import argparse
import json
import os
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from benchmarks import fit_peers
from benchmarks.fit_peers import cpu_seconds, smallest_ess
from riskbook import bart

MODELS = ("eu", "ewmv", "par4")
SEEDS = range(1, 6)
OURS = {"ours, defaults": {}, "ours, one chain": {"chains": 1, "draws": fit_peers.DRAWS}}


def people(first: int, count: int) -> pd.DataFrame:
    """Consecutive participants of the Basel-Berlin study."""
    data = bart.datasets.load("frey2017")
    return data[data["participant"].isin(data["participant"].unique()[first : first + count])]


def run_ours(name: str, data: pd.DataFrame, seed: int, **options: int) -> dict[str, float]:
    """The whole call: warm-up, draws, diagnostics and the pointwise log-likelihood."""
    began = cpu_seconds()
    with warnings.catch_warnings(action="ignore", category=bart.ConvergenceWarning):
        fit = bart.fit(data, name, seed=seed, cores=1, progress=False, **options)
    seconds = cpu_seconds() - began
    ess = smallest_ess(fit.posterior["latent_mean"], fit.posterior["latent_sd"])
    return {"seconds": seconds, "ess": ess}


def measure(sampler: str, name: str, first: int) -> list[dict[str, object]]:
    data = people(first, 20)
    if sampler == "Stan":
        results = [fit_peers.run_stan(name, data, seed=1)]
        results[0]["gradient_seconds_135"] = fit_peers.stan_gradient_seconds(name, people(0, 135))
    elif sampler == "plain PyMC":
        results = [fit_peers.run_plain_pymc(name, data, seed=1)]
    else:
        cold = run_ours(name, data, SEEDS[0], **OURS[sampler])
        results = [run_ours(name, data, seed, **OURS[sampler]) for seed in SEEDS]
        results[0]["compile_seconds"] = cold["seconds"] - results[0]["seconds"]
    rows = [{"model": name, "sampler": sampler} | result for result in results]
    print(json.dumps(rows, default=float), flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first of the 20 participants")
    first = parser.parse_args().first
    jobs = [(sampler, name) for sampler in ("Stan", "plain PyMC", *OURS) for name in MODELS]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # so that our compilation is measured from cold
        with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
            futures = [pool.submit(measure, *job, first) for job in jobs]
            runs = pd.DataFrame([row for future in futures for row in future.result()])
    runs["ess_per_second"] = runs["ess"] / runs["seconds"]
    grouped = runs.groupby(["model", "sampler"], sort=False)
    table = grouped.median().join(grouped["ess_per_second"].agg(["min", "max"]))
    print(table.round(4).to_string())
    rates = table["ess_per_second"].unstack()
    for peer in ("Stan", "plain PyMC"):
        print(f"\nTimes {peer}:\n{rates[list(OURS)].div(rates[peer], axis=0).round()}")


if __name__ == "__main__":
    main()
