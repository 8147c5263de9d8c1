"""Each person's last third of balloons, forecast from a fit to the rest, in the public data."""

import numpy as np

from riskbook import bart
from runs import _bart

SEED = 1
PUBLIC_FILES = [_bart.FREY, *_bart.DS000030]
TOLERANCE = _bart.UNCOMPARED | _bart.SCORES

# EU changes both of Par4's rules. These change one each.
PAR4, EU = bart.MODELS["par4"], bart.MODELS["eu"]
CROSSED = {
    "counts, prospect": bart.Model("crossed", PAR4.belief, EU.choice),
    "exponential, target": bart.Model("crossed", EU.belief, PAR4.choice),
}


def compute(seed: int, miniature: bool) -> _bart.Tables:
    def task(rng: np.random.Generator, sample: str, model: str) -> _bart.Tables:
        if sample.isdigit():
            data = _bart.basel_berlin(int(sample), 8 if miniature else _bart.COHORT)
        else:
            data = bart.datasets.load("ds000030").query("diagnosis == @sample")
        rules = CROSSED.get(model, model)
        scores, verdict = _bart.forecast(data, rules, rng, **_bart.effort(miniature))
        return {"scores.parquet": scores.reset_index(), "convergence": verdict}

    cohorts = [str(number) for number in range(1, 13)]
    samples = [*cohorts, "CONTROL", "SCHZ", "BIPOLAR", "ADHD"]
    jobs = [{"sample": s, "model": model} for s in samples for model in _bart.RIVALS]
    jobs += [{"sample": s, "model": model} for s in cohorts for model in CROSSED]
    return _bart.each([jobs[0], jobs[-1]] if miniature else jobs, task, seed, miniature)
