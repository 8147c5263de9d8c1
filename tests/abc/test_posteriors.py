import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from riskbook import abc
from riskbook.errors import InputError


def five_readings(rng, size, mean):
    return {f"y{i}": rng.normal(mean) for i in range(5)}


def build(seed, size):
    priors = {"left": stats.norm(0, 1), "right": stats.uniform(0, 2), "far": stats.norm(30, 1)}
    models = [abc.Model(name, five_readings, {"mean": prior}) for name, prior in priors.items()]
    return abc.build_table(models, 1, chunk_size=size, seed=seed, progress=False)


TABLE, FRESH = build(1, 1000), build(2, 400)
ONES = dict.fromkeys(TABLE.features, 1.0)


@pytest.mark.parametrize("method", ["rejection", "forest"])
def test_a_model_without_rows_keeps_its_column(method):
    found = abc.model_probabilities(TABLE.where(TABLE.rows["model"] != "left"), ONES, method)
    assert list(found) == ["left", "right", "far"]
    assert found.iloc[0].tolist() == pytest.approx([0, 1, 0], abs=0.01)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_the_units_of_a_feature_do_not_matter(unit, shift):
    rescaled = TABLE.with_features(TABLE.features.assign(y0=lambda f: unit * (f["y0"] + shift)))
    found = abc.model_probabilities(rescaled, ONES | {"y0": unit * (1 + shift)}, "rejection")
    assert found.equals(abc.model_probabilities(TABLE, ONES, "rejection"))


def test_a_constant_feature_changes_nothing():
    padded = TABLE.with_features(TABLE.features.assign(flat=0.1))
    found = abc.model_probabilities(padded, ONES | {"flat": 0.1}, "rejection")
    assert found.equals(abc.model_probabilities(TABLE, ONES, "rejection"))


def test_the_tolerance_curve_runs_from_nothing_to_the_prior():
    curve = abc.tolerance_curve(TABLE, ONES, [0, 0.1, 1e9])
    wide = curve.pivot(index="tolerance", columns="model", values="probability")
    direct = abc.model_probabilities(TABLE, ONES, "rejection", tolerance=0.1).iloc[0]
    assert wide.loc[0].isna().all()
    assert wide.loc[0.1].to_dict() == direct.to_dict()
    assert wide.loc[0.1, "far"] == 0
    assert wide.loc[1e9].tolist() == pytest.approx([1 / 3] * 3)


def test_regression_finds_the_conjugate_posterior():
    draws = abc.parameter_draws(TABLE, ONES, "left")["mean"]
    assert draws.mean() == pytest.approx(5 / 6, abs=0.12)
    assert draws.std() == pytest.approx(6**-0.5, rel=0.2)


def test_intervals_cover_the_truth():
    fresh = FRESH.rows.query("model == 'right'")
    found = abc.intervals(abc.parameter_draws(TABLE, fresh, "right")).xs("mean", level="parameter")
    assert 0.92 < fresh["mean"].between(found["low"], found["high"]).mean() < 0.98
    assert (found["high"] - found["low"]).mean() < 0.75 * 1.9


def test_adjusted_draws_stay_in_bounds_for_wild_data():
    wild = pd.DataFrame(np.outer([-1e6, -3, 5, 1e6], np.ones(5)), columns=list(ONES))
    assert abc.parameter_draws(TABLE, wild, "right")["mean"].between(0, 2).all()


def test_p_values_are_uniform_under_the_true_model():
    p_values = abc.goodness_of_fit(TABLE, FRESH.rows.query("model == 'left'"))
    assert stats.kstest(p_values["left"], "uniform").statistic < 0.1
    assert p_values["far"].max() < 0.01


def test_no_winner_is_named_when_nothing_fits():
    data = pd.DataFrame([dict.fromkeys(ONES, value) for value in (30.0, 15.0)])
    probabilities = abc.model_probabilities(TABLE, data, "rejection")
    best = abc.best_model(probabilities, abc.goodness_of_fit(TABLE, data))
    assert best.fillna("none").tolist() == ["far", "none"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: abc.model_probabilities(TABLE, ONES | {"y2": np.nan}), "infinite y2"),
        (lambda: abc.model_probabilities(TABLE, {"y0": 1}), "lack .* y1"),
        (lambda: abc.model_probabilities(TABLE, ONES, "rejection", tolerance=0), "nearest is at"),
        (lambda: abc.model_probabilities(TABLE, ONES, tolerance=1), "only rejection"),
        (lambda: abc.parameter_draws(TABLE, ONES, "middle"), "no model 'middle'"),
        (lambda: abc.goodness_of_fit(TABLE.where(slice(1050)), ONES), "50 of right"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_simulators_without_any_noise_are_told_apart():
    def always(value):
        return lambda rng, size: {"a": [value] * size, "b": [0] * size}

    models = [abc.Model("one", always(1)), abc.Model("two", always(2))]
    table = abc.build_table(models, 1, chunk_size=50, seed=1, progress=False)
    assert abc.model_probabilities(table, {"a": 2, "b": 0})["two"].item() > 0.99
