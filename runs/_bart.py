"""What the BART runs share."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import xarray as xr

from riskbook import bart
from riskbook.abc import run_chunks
from riskbook.bart.analysis.studies import fit_in_study
from riskbook.bart.inference import fitting
from tools.record import MonteCarlo

type Tables = dict[str, pd.DataFrame]

FREY = "frey2017/bart_pumps.csv"
DS000030 = ["ds000030/participants.tsv", "ds000030/sub-*/func/*_events.tsv"]
COHORT = 135
RIVALS = ("par4", "eu", "ewmv")


def other_draws(number: int) -> AbstractContextManager[object]:
    """Shift the seed of every fit, and leave alone the seeds that simulate data."""
    real = fitting._sample

    def shifted(design: object, seed: int, *settings: object) -> object:
        return real(design, seed + number, *settings)

    return patch.object(fitting, "_sample", shifted)


# Draws differ between processors, so a miniature's figures agree only to Monte Carlo error, and
# its diagnostics not at all.
MONTE_CARLO = MonteCarlo(other_draws)
UNCOMPARED = dict.fromkeys(
    ["converged", "rounds", "r_hat", "ess_bulk", "ess_tail", "participant_r_hat", "high_k"]
)
SCORES = dict.fromkeys(["forecast", "loo"], MONTE_CARLO)
ESTIMATES = dict.fromkeys(["median", "mean", "hdi_low", "hdi_high"], MONTE_CARLO)
# These repeat what is compared above, in a form whose error ten repeats cannot measure.
ESTIMATES |= dict.fromkeys(["p_greater", "low", "high", "z", "missed", "checks.median"])


def basel_berlin(cohort: int, size: int = COHORT) -> pd.DataFrame:
    """A run of consecutive participants, counting cohorts from 1."""
    data = bart.datasets.load("frey2017")
    return data[pd.factorize(data["participant"])[0] // size == cohort - 1]


def effort(miniature: bool) -> dict[str, int]:
    """Options for `fit`: the defaults, or for a miniature so few draws that it runs one round."""
    return {"draws": 190} if miniature else {}


def settings(rng: np.random.Generator, miniature: bool) -> dict[str, Any]:
    """Options for a function that makes several fits, as one of many jobs."""
    return {"seed": int(rng.integers(2**31)), "cores": 1, "progress": False} | effort(miniature)


def each(
    jobs: Sequence[dict[str, Any]], task: Callable[..., Tables], seed: int, miniature: bool
) -> Tables:
    """Run `task(rng, **job)` for every job, and stack its tables, labelled with the job."""

    def chunk(index: int, rng: np.random.Generator) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=bart.ConvergenceWarning):
            tables = task(rng, **jobs[index])  # each records whether its fits converged
        if "convergence" in tables:
            print(jobs[index], tables["convergence"].to_dict("records"), flush=True)
        return pd.DataFrame([{name: table.assign(**jobs[index]) for name, table in tables.items()}])

    done = run_chunks(chunk, len(jobs), seed=seed, cores=1 if miniature else None)
    return {name: pd.concat(list(done[name].dropna()), ignore_index=True) for name in done}


def verdict(fit: xr.DataTree) -> pd.DataFrame:
    found = bart.convergence(fit)
    row = {
        "converged": found.converged,
        "rounds": fit.attrs["rounds"],
        "r_hat": found.max_r_hat,
        "ess_bulk": found.min_ess_bulk,
        "ess_tail": found.min_ess_tail,
        "participant_r_hat": found.max_participant_r_hat,
    }
    return pd.DataFrame([row]).round(3)


def forecast(
    data: pd.DataFrame, model: Any, rng: np.random.Generator, **options: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person's score on their last third, from a fit to the rest; and that fit's verdict."""
    early = bart.early_balloons(data, within=options.get("within"))
    fit = fit_in_study(early, model, rng, **options)
    own = None if isinstance(model, str) else model
    scores = bart.forecast_scores(fit, data, model=own).groupby("participant")["elpd"]
    return scores.agg(forecast="sum", held_out="size").round(3), verdict(fit)


def fit_whole(
    data: pd.DataFrame, model: str, rng: np.random.Generator, **options: Any
) -> tuple[xr.DataTree, Tables]:
    """Fit all of the data, and keep what the book reports."""
    fit = fit_in_study(data, model, rng, **options)
    loo = bart.loo_scores(fit).groupby("participant")
    totals = loo.agg(loo=("elpd", "sum"), balloons=("k", "size"), high_k=("high_k", "sum")).round(3)
    return fit, {
        "scores": totals.reset_index(),
        "convergence": verdict(fit),
        "group": bart.group_estimates(fit),
        "checks": bart.predictive_checks(fit).round(3),
    }
