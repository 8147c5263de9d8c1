from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from riskbook import bart
from riskbook.bart.analysis.predictive import shared_points

QUICK = {"seed": 1, "cores": 1, "progress": False, "draws": 100}
pytestmark = pytest.mark.filterwarnings("ignore::riskbook.bart.ConvergenceWarning")


@pytest.mark.parametrize("design", [{"by": "kind"}, {"within": "kind"}, {}])
def test_each_kind_of_balloon_is_replayed_with_its_own_bursts(design):
    """The same players meet frail and sturdy balloons, so a pooled hazard fits neither."""
    players = {"phi": 0.975, "eta": 1e-6, "gamma": 0.8, "tau": 0.15}
    frail, sturdy = (
        bart.simulate("par4", 8, seed=seed, capacity=capacity, **players).assign(kind=kind)
        for seed, (kind, capacity) in enumerate({"frail": 20, "sturdy": 400}.items())
    )
    if "within" not in design:
        sturdy["participant"] += "b"
    data = pd.concat([frail, sturdy], ignore_index=True)
    fit = bart.fit(data, "par4", **(design or {"covariates": {"gamma": "kind"}}), **QUICK)
    scores = bart.predictive_checks(fit).query("check in ['adjusted score', 'learning curve']")
    assert not scores["missed"].any()
    assert (scores.query("level == 'mean'").eval("observed - mean").abs() < 2).all()


def test_habits_are_counted_as_a_plain_loop_counts_them_and_missed():
    data = bart.simulate("par4", 8, seed=1)
    data["pumps"] = data["pumps"].where(data["burst"] == 1, data["pumps"].round(-1))
    checks = bart.predictive_checks(bart.fit(data, "par4", **QUICK)).set_index("check")
    repeats, pairs = [], []
    for _, own in data.groupby("participant"):
        stops = own.query("burst == 0")["pumps"]
        repeats += [a == b for a, b in pairwise(stops)]
        excess = (stops - stops.mean()).items()
        pairs += [(a, b) for (i, a), (j, b) in pairwise(excess) if j == i + 1]
    expected = {
        "round numbers": (data.query("burst == 0")["pumps"] > 0).mean(),
        "repeats": np.mean(repeats),
        "successive balloons": np.corrcoef(np.transpose(pairs))[0, 1],
    }
    assert checks.loc[list(expected), "observed"].to_dict() == pytest.approx(expected)
    assert set(checks.query("missed").index) == {"round numbers", "repeats"}


def dealt(people, seed):
    points = np.arange(4, 124, 4)
    lists = np.random.default_rng(seed).permuted(np.tile(points, (people, 1)), axis=1)
    return points, bart.simulate("aim", people, seed=seed, burst_points=lists, level=50)


def test_a_shuffled_list_of_burst_points_is_found():
    points, data = dealt(1000, 1)
    pumps, burst = data["pumps"].to_numpy(), data["burst"].to_numpy()
    np.testing.assert_array_equal(shared_points(pumps, burst, np.arange(len(data)) // 30), points)


@pytest.mark.parametrize(("people", "task"), [(1, {}), (3, {}), (60, {}), (60, {"capacity": 12})])
@pytest.mark.parametrize("seed", range(5))
def test_balloons_drawn_afresh_are_not_taken_for_a_list(people, task, seed):
    data = bart.simulate("eu", people, seed=seed, **task)
    columns = data["pumps"].to_numpy(), data["burst"].to_numpy(), np.arange(len(data)) // 30
    assert shared_points(*columns) is None


def test_replays_of_a_shuffled_list_match_the_true_model():
    checks = bart.predictive_checks(bart.fit(dealt(20, 2)[1], "aim", **QUICK))
    assert "shuffled" in checks.attrs["bursts"] and not checks["missed"].any()
