"""Par4, EU and EWMV scored on 20 cohorts of 20 players simulated from each of them."""

from riskbook import bart
from runs import _bart

SEED = 1
TOLERANCE = _bart.UNCOMPARED | _bart.SCORES


def compute(seed: int, miniature: bool) -> _bart.Tables:
    if miniature:
        small = {"participants": 3, "balloons": 12, "studies": 1, "cores": 1}
        return {"scores": bart.model_recovery(_bart.RIVALS[:2], seed=seed, **small)}
    return {"scores": bart.model_recovery(_bart.RIVALS, participants=20, studies=20, seed=seed)}
