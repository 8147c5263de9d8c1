"""Fit a model hierarchically, and keep going until the fit has converged."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from loky import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from riskbook.bart.inference.caching import file_name
from riskbook.bart.inference.design import Design, lay_out
from riskbook.bart.inference.diagnostics import (
    CHAINS,
    MIN_ESS,
    ConvergenceWarning,
    convergence,
    diagnose,
    shortfall,
)
from riskbook.bart.inference.groups import Correlated, arrays, blocks_of, latent_variables
from riskbook.bart.inference.results import natural_posterior, package
from riskbook.bart.inference.storage import load, save
from riskbook.bart.model.kernel import likelihood_of
from riskbook.bart.model.models import Model
from riskbook.bart.model.parameters import Prior
from riskbook.bart.model.sessions import with_capacity
from riskbook.errors import InputError
from riskbook.sampler.run import Run

DRAWS, MAX_ROUNDS = 500, 5


def fit(
    data: pd.DataFrame,
    model: str | Model,
    *,
    by: str | None = None,
    within: str | None = None,
    varying: Sequence[str] | None = None,
    covariates: Mapping[str, str] | None = None,
    priors: Mapping[str, Prior] | None = None,
    correlated: Correlated = False,
    capacity: int | None = None,
    seed: int | None = None,
    draws: int = DRAWS,
    chains: int = CHAINS,
    max_rounds: int = MAX_ROUNDS,
    cores: int | None = None,
    progress: bool = True,
    cache: str | PathLike[str] | None = None,
) -> xr.DataTree:
    """The posterior of every participant's and group's parameters, in ArviZ's container.

    `by` names a column of groups, each with its own means, spreads and slopes. `within` names a
    column of conditions: belief starts afresh in each, and the parameters in `varying` (all, by
    default) shift between them. `covariates` maps a parameter to a formula such as `"age + sex"`,
    and `priors` maps one to a `Prior`. With `correlated`, participants' values have a full
    covariance; it may also be lists of the names that are correlated with one another. `capacity`
    is the most pumps that a balloon can take, for a model that needs it.

    Until the fit has converged, each round learns the proposals again and lengthens the chains,
    of which `draws` are kept; after `max_rounds` it comes with a `ConvergenceWarning`.
    The same `seed` gives the same draws on any number of `cores` (all, by default).

    `cache` names a folder that keeps seeded fits of built-in rules, with their data. One is reused
    only if the data, model, priors, settings and code are all the same.

    >>> fit = bart.fit(bart.read("study.csv"), "eu", by="group", seed=1)
    """
    design = lay_out(with_capacity(data, capacity), model, by, within, varying, covariates, priors)
    effort: dict = {"draws": draws, "chains": chains, "max_rounds": max_rounds, "cores": cores}
    return fit_design(
        design, covariates, correlated, seed=seed, progress=progress, cache=cache, **effort
    )


def fit_design(
    design: Design,
    covariates: Mapping[str, str] | None = None,
    correlated: Correlated = False,
    *,
    seed: int | None = None,
    draws: int = DRAWS,
    chains: int = CHAINS,
    max_rounds: int = MAX_ROUNDS,
    cores: int | None = None,
    progress: bool = True,
    cache: str | PathLike[str] | None = None,
) -> xr.DataTree:
    """`fit`, for a design that is already laid out. `covariates` is only recorded."""
    cores = cpu_count() if cores is None else cores
    if min(chains, max_rounds, cores) < 1 or draws < 10 or (seed is not None and seed < 0):
        raise InputError(
            "A fit needs at least 10 draws, 1 chain, 1 round and 1 core, and a seed of 0 or more."
        )
    formulas, blocks = dict(covariates or {}), blocks_of(design, correlated)
    path, result = None, None
    if cache is not None and seed is not None:
        name = file_name(design, (formulas, blocks, int(seed), draws, chains, max_rounds))
        path = Path(cache, name) if name else None
    if path:
        with suppress(InputError):  # absent or damaged, and so made again
            result = load(path)
    if result is None:
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else int(seed)
        result, settings = _sample(design, seed, blocks, draws, chains, max_rounds, cores, progress)
        package(result, design, settings, formulas)
        if path:
            save(result, path, overwrite=True)
    if not (verdict := convergence(result)).converged:
        warnings.warn(f"{design.model.name}: {verdict.message}", ConvergenceWarning, stacklevel=3)
    return result


def _sample(
    design: Design,
    seed: int,
    blocks: list[list[int]],
    draws: int,
    chains: int,
    max_rounds: int,
    cores: int,
    progress: bool,
) -> tuple[xr.DataTree, dict[str, int]]:
    """The draws and their diagnostics, and the settings that made them."""
    groups = [arrays(design, members, blocks) for members in design.members()]
    rngs, name = np.random.default_rng(seed).spawn(len(groups)), design.model.name
    can_converge = chains >= CHAINS and chains * draws >= 2 * MIN_ESS
    bar = tqdm(desc=f"{name}, round 1", unit=" sweeps", disable=not progress, leave=False)
    # numba works in other threads, even with one core, so that Ctrl-C is never raised inside it.
    with bar, threadpool_limits(1), ThreadPoolExecutor(cores) as threads:
        likelihood = threads.submit(likelihood_of, design.model.formulas, True).result()
        runs = [
            Run(likelihood, group, chains, draws, rng, threads, bar.update)
            for group, rng in zip(groups, rngs, strict=True)
        ]
        for run in runs:
            run.start()
        result, rounds = _diagnosed(design, runs), 1
        while can_converge and rounds < max_rounds and not convergence(result).converged:
            rounds += 1
            bar.set_description(f"{name}, round {rounds}")
            factors, result = shortfall(result, design.members()), xr.DataTree()
            for run, factor in zip(runs, factors, strict=True):
                if factor > 1:
                    run.extend(factor)
            result = _diagnosed(design, runs)
    settings = {"seed": seed, "draws": draws, "chains": chains, "rounds": rounds}
    return result, settings | {"sweeps": max(run.apart for run in runs)}


def _diagnosed(design: Design, runs: list[Run]) -> xr.DataTree:
    hypers = np.stack([run.by_chain(run.hypers) for run in runs], axis=2)
    traits = np.empty((*hypers.shape[:2], len(design.group_of), len(design.traits)))
    total = np.zeros(hypers.shape[:2])
    for run, members in zip(runs, design.members(), strict=True):
        for t in range(traits.shape[-1]):
            traits[:, :, members, t] = run.by_chain(run.points[:, :, t])
        total += run.by_chain(run.points[:, :, -1].sum(axis=1))
    posterior = natural_posterior(design, latent_variables(design, runs[0].group, hypers), traits)
    stats = xr.Dataset({"log_likelihood_sum": posterior["location"][..., 0, 0].copy(data=total)})
    parts = {"posterior": posterior, "sample_stats": stats.reset_coords(drop=True)}
    return xr.DataTree.from_dict(parts | {"diagnostics": diagnose(posterior)})
