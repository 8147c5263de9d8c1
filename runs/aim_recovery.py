"""Parameter recovery for `aim`, STL, STL-D and the censored model, from simulated players."""

import numpy as np
import pandas as pd

from riskbook import bart
from riskbook.bart.analysis.studies import fit_in_study
from runs import _bart
from runs._steps import SHORT

SEED = 1
TOLERANCE = _bart.UNCOMPARED | dict.fromkeys(["r", "bias"], _bart.MONTE_CARLO)
TOLERANCE["coverage"] = 0.2

# The intervals of one study tend to miss together, since they share the group's estimates.
STUDIES = {
    ("aim", "standard"): 8,
    ("aim", "8 pumps"): 8,
    ("aim", "automatic"): 4,
    ("stl", "standard"): 2,
    ("stl-d", "standard"): 2,
    ("censored", "standard"): 2,
}


def compute(seed: int, miniature: bool) -> _bart.Tables:
    def task(rng: np.random.Generator, model: str, task: str, study: int) -> _bart.Tables:
        size = 12 if miniature else _bart.COHORT
        if task == "8 pumps":
            played = bart.simulate(
                model, size, seed=rng, capacity=8, level=rng.lognormal(1, 0.4, size)
            )
        else:
            played = bart.simulate(model, size, seed=rng, automatic=task == "automatic")
        fit = fit_in_study(played, model, rng, **SHORT if miniature else {})
        values = played.groupby("participant")[bart.MODELS[model].names].first()
        most = played.filter(["pumps", "target"]).max(axis=None)
        intended = bart.trace(played, model, **dict(values.items()))["intended"].clip(upper=most)
        truth = intended.groupby(played["participant"]).mean().rename("truth")
        typical = bart.intended_pumps(fit).join(truth, on="participant")
        table = pd.concat([bart.recovery(fit, played), typical.assign(parameter="intended pumps")])
        tables = {"recovery": bart.recovery_summary(table).reset_index()}
        if (model, task, study) == ("aim", "standard", 1) and not miniature:
            tables["players"] = table[["parameter", "truth", "mean"]].round(4)
        return tables | {"convergence": _bart.verdict(fit)}

    jobs = [
        {"model": model, "task": task, "study": study}
        for (model, task), count in STUDIES.items()
        for study in range(1, count + 1)
    ]
    return _bart.each(jobs[:1] if miniature else jobs, task, seed, miniature)
