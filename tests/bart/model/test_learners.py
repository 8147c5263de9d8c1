"""Learners and responses of a student's own, against plain loops."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from riskbook import bart
from riskbook.bart.data.validation import SCORED
from riskbook.errors import InputError


def start(balloon, first, drop):
    return first


def update(target, balloon, first, drop):
    return target * (1 - drop) if balloon.burst else target + 0.2 * (first - target)


def at_least(target, pumps, noise):
    return 1 / (1 + math.exp((pumps - 0.5 - target) / noise))


FIRST = bart.Parameter("first", bart.Prior(3, 1, 0.5))
DROP = bart.Parameter("drop", bart.Prior(-1, 1, 0.5), high=1, typical=(-0.8, 0.5))
NOISE = bart.Parameter("noise", bart.Prior(0.5, 1, 0.5))
BACK_OFF = bart.Model(
    "back off", bart.Learner(start, update, [FIRST, DROP]), bart.Intention(at_least, [NOISE])
)
VALUES = {"first": 9.0, "drop": 0.3, "noise": 2.0}
PAR4 = {"phi": 0.9, "eta": 0.05, "gamma": 0.8, "tau": 0.7}
EU = {"psi": 0.05, "xi": 0.01, "rho": 0.7, "tau": 6, "lam": 3}
DATA = pd.DataFrame(
    {
        "participant": "a",
        "balloon": range(6),
        "pumps": [7, 4, 0, 9, 2, 6],
        "burst": [0, 1, 0, 1, 1, 0],
    }
)


def targets(data):
    target, out = VALUES["first"], []
    for balloon in data.itertuples():
        out.append(target)
        target = update(target, balloon, 9.0, 0.3)
    return np.array(out)


def reaches(pumps, target):
    return np.where(pumps > 0, stats.logistic.sf(pumps - 0.5, target, 2.0), 1)


def test_an_intention_is_censored_by_a_burst():
    target, pumps = targets(DATA), DATA["pumps"]
    expected = reaches(pumps, target) - (1 - DATA["burst"]) * reaches(pumps + 1, target)
    np.testing.assert_allclose(bart.log_likelihood(DATA, BACK_OFF, **VALUES), np.log(expected))


def test_a_typed_target_is_scored_while_the_learner_follows_the_pumps():
    typed = DATA.assign(target=[7, 11, 0, 9, 16, 6], capacity=16)
    target, chosen = targets(DATA), typed["target"]
    expected = reaches(chosen, target) - (chosen < 16) * reaches(chosen + 1, target)
    np.testing.assert_allclose(bart.log_likelihood(typed, BACK_OFF, **VALUES), np.log(expected))


@pytest.mark.parametrize(("model", "values"), [(BACK_OFF, VALUES), ("par4", PAR4), ("eu", EU)])
def test_a_forced_pump_is_no_choice(model, values):
    data = DATA[DATA["pumps"] > 0]
    first = bart.trace(data, model, up_to=1, **values)["chance"].to_numpy()
    free, forced = (bart.log_likelihood(data.assign(forced=n), model, **values) for n in (0, 1))
    np.testing.assert_allclose(forced, free - np.log(first))


def test_an_unscored_balloon_still_teaches():
    whole = bart.log_likelihood(DATA, BACK_OFF, **VALUES)
    half = bart.log_likelihood(DATA.assign(**{SCORED: [0, 1] * 3}), BACK_OFF, **VALUES)
    np.testing.assert_allclose(half, whole * ([0, 1] * 3))


def test_a_lapse_mixes_in_a_wide_distribution():
    plain, n = np.exp(bart.log_likelihood(DATA, "par4", **PAR4)), DATA["pumps"]
    wide = 16 / (16 + n) - (1 - DATA["burst"]) * 16 / (17 + n)
    found = bart.log_likelihood(DATA, "par4-lapse", lapse=0.2, **PAR4)
    np.testing.assert_allclose(found, np.log(0.8 * plain + 0.2 * wide))


@pytest.mark.parametrize(
    ("model", "values"), [(BACK_OFF, VALUES), ("eu", EU), ("par4-lapse", PAR4 | {"lapse": 0.3})]
)
def test_the_trace_the_likelihood_and_the_simulator_agree(model, values):
    traced = bart.trace(DATA, model, up_to=12, **values).merge(DATA)
    faced = traced[traced["pump"] <= traced["pumps"] + 1 - traced["burst"]]
    chances = faced["chance"].where(faced["pump"] <= faced["pumps"], 1 - faced["chance"])
    expected = np.log(chances).groupby(faced["balloon"]).sum()
    np.testing.assert_allclose(bart.log_likelihood(DATA, model, **values), expected)

    played = bart.simulate(model, 20_000, 1, seed=1, automatic=True, **values)["target"]
    reach = np.r_[1, traced["chance"][:12].cumprod(), 0]
    counts = np.bincount(played.clip(upper=12), minlength=13)
    assert stats.chisquare(counts, -np.diff(reach) * len(played)).pvalue > 0.001


def test_the_trace_gives_the_published_beliefs_and_targets():
    par4, eu = bart.trace(DATA, "par4", **PAR4).iloc[2], bart.trace(DATA, "eu", **EU).iloc[0]
    belief = 1 - (0.9 + 0.05 * 10) / (1 + 0.05 * 11)
    assert (par4["belief"], par4["target"]) == pytest.approx((belief, -0.8 / math.log(1 - belief)))
    assert eu["target"] == pytest.approx(1 + (0.95 / (0.05 * 3)) ** (1 / 0.7))
    own = bart.trace(DATA, BACK_OFF, **VALUES)
    assert own["belief"].isna().all()
    np.testing.assert_allclose(own["intended"], targets(DATA), atol=0.02)


def test_a_choice_rule_called_as_documented_uses_every_parameter():
    log_odds = bart.MODELS["eu"].choice.log_odds
    expected = 6 * (0.95 - 0.05 * 3 * 9**0.7)
    assert log_odds(0.05, 10, 0.7, 6, 3) == pytest.approx(expected)
    assert log_odds(0.05, 10, lam=3, rho=0.7, tau=6) == pytest.approx(expected)
    first = bart.trace(DATA, "eu", up_to=10, **EU).iloc[9]
    assert first["chance"] == pytest.approx(expit(expected))


def test_a_rule_that_backs_off_after_a_burst_is_recovered():
    cohort = bart.simulate(BACK_OFF, 60, 60, capacity=64, seed=1)
    fit = bart.fit(cohort, BACK_OFF, seed=1, cores=1, progress=False)
    recovered = bart.recovery_summary(bart.recovery(fit, cohort))
    assert bart.convergence(fit).converged
    assert recovered["r"].min() > 0.7 and recovered["coverage"].mean() > 0.85


def test_a_rule_that_raises_is_heard():
    def fussy(p, pump, tau):
        if pump > 8:
            raise ValueError("too many pumps")
        return tau

    model = bart.Model("fussy", BACK_OFF.learner, bart.Choice(fussy, [bart.Parameter("tau")]))
    assert np.isfinite(bart.log_likelihood(DATA.head(3), model, first=1, drop=0, tau=1)).all()
    with pytest.raises(ValueError, match="too many pumps"):
        bart.log_likelihood(DATA, model, first=1, drop=0, tau=1)
    with pytest.raises(ValueError, match="too many pumps"):
        bart.fit(DATA, model, seed=1, progress=False)


def test_a_learner_is_told_only_what_was_given():
    needy = bart.Model(
        "needy", bart.Learner(start, update, [FIRST, DROP], needs=("capacity",)), BACK_OFF.response
    )
    with pytest.raises(InputError, match="cannot be guessed"):
        bart.log_likelihood(DATA, needy, **VALUES)
    assert len(bart.log_likelihood(DATA, needy, capacity=12, **VALUES)) == 6
