"""Simulated EU players in groups of 135, 47 and 44, the shape of Park and colleagues' study."""

import numpy as np
import pandas as pd

from riskbook import bart, runs

SEED = 1
TOLERANCE: dict[str, float] = {}

# Each group's size, and how far its typical player is from A's, in the paper's directions.
GROUPS = {
    "A": (135, {}),
    "B": (47, {"rho": 0.31, "lam": -2.5, "tau": -1.1, "xi": 0.002}),
    "C": (44, {"rho": -0.09, "lam": 1.5, "xi": -0.001}),
}


def compute(seed: int, miniature: bool) -> dict[str, pd.DataFrame]:
    eu, real, rng = bart.MODELS["eu"], runs.load("population"), np.random.default_rng(seed)
    latent = real["latent"].query("statistic == 'latent_mean'")
    typical = bart.to_natural(eu.parameters, latent["mean"].to_numpy())
    covariance = real["covariance"]["covariance"].to_numpy().reshape(5, 5)
    people, labels = [], []
    for name, (size, shifts) in GROUPS.items():
        own = {parameter: value + shifts.get(parameter, 0) for parameter, value in typical.items()}
        mean, count = bart.to_latent(eu.parameters, own), 2 if miniature else size
        people.append(rng.multivariate_normal(mean, covariance, count, method="cholesky"))
        labels += [name] * count
    values = bart.to_natural(eu.parameters, np.concatenate(people))
    cohort = bart.simulate(eu, len(labels), 30, seed=rng, **values)
    cohort.insert(1, "group", np.repeat(labels, 30))
    truth = cohort.groupby("participant", sort=False)[["group", *eu.names]].first()
    return {"balloons": cohort.drop(columns=eu.names), "truth": truth}
