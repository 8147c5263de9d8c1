"""Posteriors of a model's parameters."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from riskbook.abc.choice import TREES, forest_settings
from riskbook.abc.rejection import Observed, accept, as_frame, distances, scaled
from riskbook.abc.table import Table
from riskbook.errors import InputError

EDGE = 1e-6  # keeps a draw at the very bound of its prior finite on the normal scale


def parameter_draws(
    table: Table,
    observed: Observed,
    model: str,
    method: str = "regression",
    *,
    keep: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Posterior draws given `model`: a column a parameter, indexed by the data set's label.

    `rejection` returns the draws within `tolerance`, or the `keep` nearest. `regression` moves
    each of the `keep` nearest to where it would lie had its features equalled the observed ones.
    It does so on a scale where the prior is standard normal, so no draw leaves the prior's bounds.
    """
    if method != "rejection" and (method != "regression" or tolerance is not None):
        raise InputError("`method` is regression or rejection; only rejection takes a tolerance.")
    priors, own = table.priors(model), (table.rows["model"] == model).to_numpy()
    if not priors or own.sum() < 20:
        raise InputError(f"{model} has no parameters, or fewer than 20 rows in the table.")
    simulated, points = scaled(table, observed)
    simulated, values = simulated[own], table.rows.loc[own, list(priors)].to_numpy(float)
    if method == "rejection":
        keep = round(len(values) ** 0.5) if keep is None else keep
        draws = [values[accept(distances(simulated, x), keep, tolerance)] for x in points]
        stacked = np.vstack(draws)
    else:
        keep = round(2 * len(values) ** (2 / 3)) if keep is None else keep
        ranks = np.column_stack([p.cdf(x) for p, x in zip(priors.values(), values.T, strict=True)])
        normal = ndtri(ranks.clip(EDGE, 1 - EDGE))
        if simulated.shape[1] > len(priors):
            simulated, points = _learn_summaries(simulated, normal, points, seed)
        points = points.clip(simulated.min(axis=0), simulated.max(axis=0))
        draws = [_adjust(simulated - x, normal, keep) for x in points]
        ranks = ndtr(np.vstack(draws)).clip(EDGE, 1 - EDGE)
        stacked = np.column_stack([p.ppf(x) for p, x in zip(priors.values(), ranks.T, strict=True)])
    index = as_frame(observed).index.repeat([len(rows) for rows in draws])
    return pd.DataFrame(stacked, index=index, columns=list(priors))


def intervals(draws: pd.DataFrame) -> pd.DataFrame:
    """Median and central 95% interval, indexed by data set and parameter."""
    values = draws.rename_axis(columns="parameter").stack()
    groups = values.groupby(level=list(range(values.index.nlevels)), sort=False)
    # Weibull's positions hold 95% of further draws, however few there are to estimate them from.
    found = groups.apply(np.quantile, [0.5, 0.025, 0.975], method="weibull")
    return pd.DataFrame(found.tolist(), index=found.index, columns=["median", "low", "high"])


def _adjust(offsets: np.ndarray, normal: np.ndarray, keep: int) -> np.ndarray:
    near = accept(np.linalg.norm(offsets, axis=1), keep)
    offsets, normal = offsets[near], normal[near]
    slopes = np.linalg.lstsq(offsets - offsets.mean(axis=0), normal - normal.mean(axis=0))[0]
    return normal - offsets @ slopes


def _learn_summaries(
    simulated: np.ndarray, normal: np.ndarray, points: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the features by one prediction a parameter, made for each row without that row."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import KFold, cross_val_predict

    ridge = RidgeCV(np.geomspace(1e-3, 1e3, 13), alpha_per_target=True)
    folds = KFold(10, shuffle=True, random_state=seed % 2**32)
    linear = cross_val_predict(ridge, simulated, normal, cv=folds).reshape(normal.shape)
    linear_points = ridge.fit(simulated, normal).predict(points).reshape(len(points), -1)
    forest = ExtraTreesRegressor(TREES // 2, **forest_settings(simulated, seed))
    forest.fit(np.hstack([simulated, linear]), normal.squeeze())
    curved = forest.oob_prediction_.reshape(normal.shape)
    curved_points = forest.predict(np.hstack([points, linear_points])).reshape(len(points), -1)
    return (linear + curved) / 2, (linear_points + curved_points) / 2
