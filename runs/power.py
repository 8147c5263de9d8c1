"""The power of two simulated groups to show a difference of 0.15 in Par4's gamma."""

from riskbook import bart
from runs import _bart

SEED = 1
TOLERANCE = {"converged": None}


def compute(seed: int, miniature: bool) -> _bart.Tables:
    if miniature:  # a difference so large that every study finds it, whatever the processor
        return {
            "power": bart.power("par4", {"gamma": 2}, participants=8, studies=2, seed=seed, cores=1)
        }
    sizes = {"participants": (10, 20, 40), "balloons": (10, 30)}
    return {"power": bart.power("par4", {"gamma": 0.15}, **sizes, studies=60, seed=seed)}
