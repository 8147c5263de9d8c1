"""The two-parameter model and its rivals on van Ravenzwaaij and colleagues' known-risk data."""

import numpy as np
import pandas as pd

from riskbook import bart
from runs import _bart

SEED = 1
PUBLIC_FILES = ["vanravenzwaaij2011/*.txt"]
TOLERANCE = _bart.UNCOMPARED | _bart.SCORES | _bart.ESTIMATES
ONE_RISK = "two-parameter, one risk"


def compute(seed: int, miniature: bool) -> _bart.Tables:
    blocks = bart.datasets.load("vanravenzwaaij2011")
    # Each block has its own risk, so a learning model keeps a belief for each.
    blocks = blocks.assign(colour=blocks["risk"].astype(str))

    def task(rng: np.random.Generator, model: str) -> _bart.Tables:
        data, model = (
            (blocks.assign(risk=0.15), "two-parameter") if model == ONE_RISK else (blocks, model)
        )
        varying = [name for name in ("gamma", "lam", "tau") if name in bart.MODELS[model].names]
        options = {"within": "condition", "varying": varying} | _bart.effort(miniature)
        fit, whole = _bart.fit_whole(data, model, rng, **options)
        scores, early = _bart.forecast(data, model, rng, **options)
        return {
            "scores": whole["scores"].join(scores, on="participant"),
            "participants": bart.participant_estimates(fit),
            "convergence": pd.concat([whole["convergence"], early]),
        }

    models = ["two-parameter"] if miniature else ["two-parameter", ONE_RISK, *_bart.RIVALS]
    return _bart.each([{"model": model} for model in models], task, seed, miniature)
