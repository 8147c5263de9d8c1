"""Loss aversion against substance use, in the Basel-Berlin study and in OpenNeuro ds000030.

The analysis, as fixed before it was run:

- The model is EU with its default priors, and each measure is a covariate of every parameter.
- Basel-Berlin: everyone, with DAST (drugs), AUDIT (alcohol) and FTND (nicotine) in one fit, so that
  each allows for the other two, and for the site. ds000030: everyone, with any diagnosis of
  dependence, allowing for psychiatric diagnosis, age and gender.
- The two tests are DAST and dependence. The paper's suggestion is *supported* if lambda's 95%
  interval lies below 0 in either, and its size is *ruled out* where the interval for the
  difference lies above its heroin group's, -2.82. Everything else is description.
- The adjusted score gets the same regression, by least squares.

Only summaries are stored, never a person's scores or diagnoses.
"""

import numpy as np
import pandas as pd
from scipy import stats

from riskbook import bart
from riskbook.bart.analysis.correlation import correlations_in, measured, residuals
from riskbook.bart.inference.design import Design
from riskbook.bart.inference.fitting import fit_design
from runs import _bart

SEED = 1
PUBLIC_FILES = [
    _bart.FREY,
    "frey2017-questionnaires/quest_scores.csv",
    *_bart.DS000030,
    "ds000030-phenotype/scid.tsv",
]
TOLERANCE = _bart.UNCOMPARED | _bart.ESTIMATES
TOLERANCE |= dict.fromkeys(["r", "standardised", "typical"], _bart.MONTE_CARLO)
# Each study's measures, then what is only allowed for.
STUDIES = {
    "ds000030": (["dependence"], ["diagnosis", "age", "gender"]),
    "frey2017": (["DAST", "AUDIT", "FTND"], ["site"]),
}
EU = bart.MODELS["eu"]


def score_row(design: Design, term: int) -> pd.DataFrame:
    """The adjusted score's partial correlation with one term of the formula."""
    scores = bart.summary(design.sessions.data).set_index("participant")["adjusted_score"]
    scores = scores[design.group_of.index].to_numpy()
    terms = design.predictors[~np.isnan(scores), : len(design.slopes) // len(EU.names)]
    both = np.c_[terms[:, term], scores[~np.isnan(scores)]]
    found = stats.pearsonr(*residuals(both, np.delete(terms, term, axis=1)).T)
    low, high = found.confidence_interval()
    row = {"parameter": "adjusted_score", "r": found.statistic, "hdi_low": low, "hdi_high": high}
    return pd.DataFrame([row | {"participants": len(both)}])


def compute(seed: int, miniature: bool) -> _bart.Tables:
    def task(rng: np.random.Generator, study: str) -> _bart.Tables:
        (measures, controls), data = STUDIES[study], bart.datasets.load(study)
        data = data.merge(bart.datasets.measures(study)[["participant", *measures]].dropna())
        data = data[pd.factorize(data["participant"])[0] % (10 if miniature else 1) == 0]
        design = measured(data, EU, measures[0], " + ".join(measures[1:] + controls))
        fit = fit_design(design, **_bart.settings(rng, miniature))
        typical = bart.group_estimates(fit).query("statistic == 'location'").set_index("parameter")
        effects = bart.effects(fit).loc[lambda table: table["term"].isin(measures)]
        found = [
            rows.assign(variable=measure)
            for term, measure in enumerate(measures)
            for rows in (correlations_in(fit, design, term), score_row(design, term))
        ]
        return {
            "correlations": pd.concat(found).drop(columns=["group", "converged"]),
            "effects": effects.assign(typical=effects["parameter"].map(typical["median"])),
            "convergence": _bart.verdict(fit),
        }

    jobs = [{"study": study} for study in STUDIES]
    return _bart.each(jobs[:1] if miniature else jobs, task, seed, miniature)
