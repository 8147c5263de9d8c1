"""Par4, EU and EWMV on all 1,507 people of the Basel-Berlin study, in cohorts of 135."""

import numpy as np

from riskbook import bart
from runs import _bart

SEED = 1
PUBLIC_FILES = [_bart.FREY]
TOLERANCE = _bart.UNCOMPARED | _bart.SCORES | _bart.ESTIMATES


def compute(seed: int, miniature: bool) -> _bart.Tables:
    def task(rng: np.random.Generator, cohort: int, model: str) -> _bart.Tables:
        data = _bart.basel_berlin(cohort, 10 if miniature else _bart.COHORT)
        fit, tables = _bart.fit_whole(data, model, rng, **_bart.effort(miniature))
        if not miniature:
            means = bart.participant_estimates(fit)[["participant", "parameter", "mean"]]
            tables["participants.parquet"] = means.astype({"mean": "float32"})
        return tables

    # Eleven whole cohorts, and a twelfth of the 22 people left over.
    cohorts = [1] if miniature else range(1, 13)
    jobs = [{"cohort": cohort, "model": model} for cohort in cohorts for model in _bart.RIVALS]
    return _bart.each(jobs, task, seed, miniature)
