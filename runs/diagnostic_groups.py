"""Par4, EU and EWMV on the four diagnostic groups of OpenNeuro ds000030."""

import numpy as np

from riskbook import bart
from runs import _bart

SEED = 1
PUBLIC_FILES = _bart.DS000030
TOLERANCE = _bart.UNCOMPARED | _bart.SCORES | _bart.ESTIMATES


def compute(seed: int, miniature: bool) -> _bart.Tables:
    data = bart.datasets.load("ds000030")
    if miniature:
        people = data.drop_duplicates("participant").groupby("diagnosis").head(6)
        people = people[people["diagnosis"].isin(["CONTROL", "BIPOLAR"])]
        data = data[data["participant"].isin(people["participant"])]

    # Enough draws that the miniature would show an error of a twentieth in a model's rule.
    effort = {"draws": 1500, "max_rounds": 1} if miniature else {}

    def task(rng: np.random.Generator, model: str) -> _bart.Tables:
        fit, tables = _bart.fit_whole(data, model, rng, by="diagnosis", **effort)
        groups = data.groupby("participant")["diagnosis"].first()
        tables["scores"] = tables["scores"].join(groups, on="participant")
        return tables | {"differences": bart.differences(fit)}

    models = _bart.RIVALS[:1] if miniature else _bart.RIVALS
    return _bart.each([{"model": model} for model in models], task, seed, miniature)
