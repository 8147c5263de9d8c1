"""Correlations that allow for the error in each person's estimates: retest, and other measures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from riskbook.bart.analysis.estimates import describe
from riskbook.bart.analysis.robustness import latent_means
from riskbook.bart.data.labels import require_column
from riskbook.bart.data.validation import validate
from riskbook.bart.inference.design import Design, covariate, lay_out
from riskbook.bart.inference.diagnostics import convergence
from riskbook.bart.inference.fitting import fit, fit_design
from riskbook.bart.model.catalogue import as_model
from riskbook.bart.model.models import Model
from riskbook.bart.model.parameters import Prior
from riskbook.bart.model.sessions import with_capacity
from riskbook.errors import InputError

_FEWEST = 5  # people in a group
_DRAWS = 4000


def _summary(r: xr.DataArray) -> pd.DataFrame:
    return describe(r).rename(columns={"median": "r"}).drop(columns=["mean", "p_greater"])


def _sizes(design: Design, who: str) -> pd.Series:
    sizes = design.group_of.value_counts()
    if sizes.min() < _FEWEST:
        raise InputError(f"A correlation needs {_FEWEST} participants {who}, in every group.")
    return sizes


def retest_design(
    data: pd.DataFrame,
    model: str | Model,
    within: str,
    by: str | None = None,
    priors: Mapping[str, Prior] | None = None,
) -> Design:
    """Those who played twice, with a trait for each parameter in each session."""
    data = validate(data, within)
    if (count := data[within].nunique()) != 2:
        raise InputError(f"A retest needs two sessions, but `{within}` has {count}. Keep two.")
    twice = data.groupby("participant")[within].transform("nunique") == 2
    if not twice.any():
        raise InputError(f"Nobody has both values of `{within}`. Check that the ids match.")
    design = lay_out(data[twice], model, by, within, priors=priors)
    _sizes(design, "who played twice")
    size, sessions = len(design.model.names), design.condition_of.categories
    first = design.traits.iloc[:size]
    second = first.assign(condition=sessions[1]).add_suffix(f": {sessions[1]}", axis=0)
    coding = np.eye(2 * size).reshape(2, size, -1)
    return replace(design, traits=pd.concat([first, second]), coding=coding)


def joint_retest(design: Design, seed: int, **options: Any) -> pd.DataFrame:
    """Each group's corrected correlations: the parameters', then the adjusted score's."""
    names, rng = design.model.names, np.random.default_rng(seed)
    pairs = design.traits.index.to_numpy().reshape(2, -1)
    result = fit_design(design, correlated=pairs.T.tolist(), seed=seed, **options)
    first, second = (xr.DataArray(side, {"measure": names}) for side in pairs)
    r = result["posterior"].dataset["latent_correlation"].sel(trait=first, other_trait=second)
    tables = [_summary(r).assign(converged=convergence(result).converged)]
    for group, cashed in _cashed(design).groupby("group", observed=True):
        r = xr.DataArray(_corrected(cashed, rng)[None], dims=["chain", "draw"])
        tables.append(_summary(r).assign(group=group, measure="adjusted_score", converged=True))
    return pd.concat(tables, ignore_index=True)


def _cashed(design: Design) -> pd.DataFrame:
    data = design.sessions.data[design.sessions.scored].query("burst == 0")
    own = {"session": data[design.within], "group": data["participant"].map(design.group_of)}
    return data[["participant", "pumps"]].assign(**own)


def _corrected(cashed: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Draws of the correlation between two sessions' true scores.

    The scores' covariance is drawn from its posterior, and their error variance is taken off it.
    """
    from scipy.stats import invwishart

    own = cashed.groupby(["participant", "session"], observed=True)["pumps"]
    scores = own.mean().unstack().dropna()
    if scores.shape[1] < 2 or len(scores) < _FEWEST or not scores.std().all():
        return np.full(_DRAWS, np.nan)
    error = (own.var() / own.size()).unstack().loc[scores.index].mean().fillna(0).to_numpy()
    squares = scores.cov().to_numpy() * (len(scores) - 1) + 1e-9 * np.eye(2)
    covariance = invwishart.rvs(len(scores) - 1, squares, _DRAWS, rng)
    true = np.maximum(covariance[:, [0, 1], [0, 1]] - error, 1e-12)
    return np.asarray(np.clip(covariance[:, 0, 1] / np.sqrt(true.prod(axis=1)), -1, 1))


def separate_estimates(
    design: Design, seed: int, **options: Any
) -> tuple[list[pd.DataFrame], bool]:
    """From a fit to each session alone: latent values and scores, and whether both converged."""
    scores = _cashed(design).groupby(["session", "participant"], observed=True)["pumps"].mean()
    tables, converged = [], True
    for session, own in design.sessions.data.groupby(design.within, observed=True):
        result = fit(own, design.model, by=design.by, seed=seed, **options)
        tables.append(latent_means(result, design.model).assign(adjusted_score=scores.get(session)))
        converged &= convergence(result).converged
    return tables, converged


def retest(
    data: pd.DataFrame,
    model: str | Model,
    within: str,
    *,
    by: str | None = None,
    priors: Mapping[str, Prior] | None = None,
    capacity: int | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """How stable each parameter, and the adjusted score, is between the two sessions in `within`.

    `r` is corrected for the error of measurement. For a parameter it is the posterior median of a
    correlation, on the latent scale, in one fit to both sessions. `r_separate` is uncorrected: it
    correlates the estimates from a fit to each session. Compare measures within one column only.
    Those who played once are left out. With `by`, each group has its own rows. `options` are the
    sampling options of `fit`.

    >>> bart.retest(data, "par4", within="session")
    """
    design = retest_design(with_capacity(data, capacity), model, within, by, priors)
    table = joint_retest(design, seed, **options).set_index(["group", "measure"])
    (first, second), converged = separate_estimates(design, seed, **options)
    groups = first.groupby(design.group_of, observed=True)
    apart = pd.concat({name: own.corrwith(second) for name, own in groups}, names=table.index.names)
    table = table.reindex(apart.index).assign(r_separate=apart).reset_index()
    table["participants"] = table["group"].map(design.group_of.value_counts())
    table["converged"] = table.pop("converged") & converged
    return table if by else table.drop(columns="group")


def measured(
    data: pd.DataFrame, model: Model, variable: str, controls: str | None, **structure: Any
) -> Design:
    """Those who have a value of `variable`, with it as the first covariate of every parameter."""
    require_column(data, variable)
    known = data[variable].notna() & (data[variable].astype("str") != "")
    if not known.any():
        raise InputError(f"Nobody has a `{variable}`. Check that the ids match.")
    data = data[known.groupby(data["participant"]).transform("any")]
    values = covariate(data, variable)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.nunique() > 2:
        raise InputError(f"`{variable}` is not a number, and has over two levels to correlate.")
    text = " + ".join(filter(None, [f"`{variable}`", controls]))
    design = lay_out(data, model, covariates=dict.fromkeys(model.names, text), **structure)
    _sizes(design, f"with a `{variable}`")
    return design


def correlations(
    data: pd.DataFrame,
    model: str | Model,
    variables: str | Sequence[str],
    *,
    controls: str | None = None,
    by: str | None = None,
    within: str | None = None,
    priors: Mapping[str, Prior] | None = None,
    capacity: int | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Each parameter's correlation `r`, on its latent scale, with columns such as a questionnaire.

    Each variable has a fit of its own, as a covariate of every parameter. So the interval carries
    the estimates' uncertainty, and `r` is not shrunk as a correlation of estimates would be. People
    who lack a variable are left out of its fit. `controls` is a formula, such as `"age + sex"`, for
    partial correlations. With `by`, each group has its own rows. With `within`, parameters are
    averaged over conditions. `options` are the sampling options of `fit`.

    >>> bart.correlations(data, "eu", ["impulsiveness", "age"])
    """
    data, model = validate(with_capacity(data, capacity), within), as_model(model)
    names = [variables] if isinstance(variables, str) else variables
    designs = [
        measured(data, model, n, controls, by=by, within=within, priors=priors) for n in names
    ]
    tables = [correlations_in(fit_design(own, seed=seed, **options), own) for own in designs]
    table = pd.concat(tables, ignore_index=True)
    return table if by else table.drop(columns="group")


def residuals(values: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """What is left of each column after least squares on the controls and a constant."""
    given = np.c_[np.ones(len(values)), controls]
    return values - given @ np.linalg.lstsq(given, values)[0]


def correlations_in(result: xr.DataTree, design: Design, term: int = 0) -> pd.DataFrame:
    """From the fit of a `measured` design: a term's slopes, as shares of the SD between people."""
    posterior, names = result["posterior"].dataset, design.model.names
    rng, terms = np.random.default_rng(result.attrs["seed"]), len(design.slopes) // len(names)
    sd = posterior["latent_sd"].sel(trait=names).rename(trait="parameter")
    explained = posterior["latent_slope"].to_numpy()[..., term::terms].copy()
    for g, members in enumerate(design.members()):
        own = design.predictors[members, :terms]
        left = residuals(own[:, term], np.delete(own, term, axis=1))
        # The variable's own variance is uncertain too.
        variance = left @ left / rng.chisquare(len(own) - terms, (*sd.shape[:2], 1))
        explained[:, :, g] *= np.sqrt(variance)
    table = _summary(explained / (sd**2 + explained**2) ** 0.5)
    table.insert(2, "variable", list(design.contrasts)[term][1])
    sizes = table["group"].map(design.group_of.value_counts())
    return table.assign(participants=sizes, converged=convergence(result).converged)
