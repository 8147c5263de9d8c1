"""Retest reliability of each model's parameters, in Steiner and Frey's two sessions.

The analysis, as fixed before it was run:

- People: all who have 30 balloons in both sessions of the uniform burst distribution, which is the
  standard task. Pooling it with the other three would inflate every correlation.
- A measure is *stable* if its corrected retest correlation has a 95% interval above .5.
- A parameter *adds to the score* if its separate estimates still correlate between sessions, with
  a 95% interval above .3, when both sessions' adjusted scores are partialled out. The limit is not
  0, since a second measure of the score's own trait would pass that.
- As a rival that needs no model, the log SD of a person's cash-outs gets the same test, and is then
  partialled out as well.
"""

import numpy as np
import pandas as pd

from riskbook import bart
from riskbook.bart.analysis.correlation import (
    joint_retest,
    residuals,
    retest_design,
    separate_estimates,
)
from runs import _bart

SEED = 1
PUBLIC_FILES = ["steiner2021/s?/bart_results.csv", "steiner2021/s?/participants.csv"]
FIGURES = ["r", "r_separate", "r_with_score", "r_beyond_score", "r_beyond_both"]
TOLERANCE = _bart.UNCOMPARED | _bart.ESTIMATES | dict.fromkeys(FIGURES, _bart.MONTE_CARLO)
MODELS = ("par4", "eu", "aim")


def partial(pair: pd.DataFrame, name: str, controls: list[str]) -> float:
    """The correlation between two sessions' values, with both sessions' controls taken out."""
    if name in controls:
        return np.nan
    left = residuals(pair[name].to_numpy(), pair[controls].to_numpy())
    return np.corrcoef(left.T)[0, 1]


def compute(seed: int, miniature: bool) -> _bart.Tables:
    data = bart.datasets.load("steiner2021")
    counts = data.groupby(["participant", "session"]).size().unstack()
    data = data[data["participant"].isin(counts.index[(counts == 30).all(axis=1)])]

    def task(rng: np.random.Generator, model: str) -> _bart.Tables:
        own = data[data["cond_dist"] == "uniform"]
        own = own[own["participant"].isin(own["participant"].unique()[: 12 if miniature else None])]
        design, options = retest_design(own, model, "session"), _bart.settings(rng, miniature)
        table = joint_retest(design, **options).drop(columns="group").set_index("measure")
        sessions, converged = separate_estimates(design, **options)
        spread = own.query("burst == 0").groupby(["session", "participant"])["pumps"].std()
        # Half a pump is added, since some people always stop at one number.
        both = {n: t.assign(log_sd=np.log(spread[n] + 0.5)) for n, t in enumerate(sessions, 1)}
        pair = pd.concat(both, axis=1).swaplevel(axis=1).dropna()
        rows = {
            name: {
                "r_separate": partial(pair, name, []),
                "r_with_score": pair[name].corrwith(pair["adjusted_score"]).mean(),
                "r_beyond_score": partial(pair, name, ["adjusted_score"]),
                "r_beyond_both": partial(pair, name, ["adjusted_score", "log_sd"]),
            }
            for name in both[1]
        }
        table = pd.DataFrame(rows).T.join(table).rename_axis("measure").reset_index()
        table["converged"] = converged and table["converged"].all()
        return {"retest": table.assign(participants=len(design.group_of), scored=len(pair))}

    jobs = [{"model": model} for model in MODELS]
    return _bart.each(jobs[:1] if miniature else jobs, task, seed, miniature)
