"""Five problems with exact posteriors. Each bound is four Monte Carlo standard errors."""

import numpy as np
import pytest
from scipy import stats

from riskbook import abc


def coin(p):
    return lambda rng, size: {"y": rng.binomial(1, p, size)}


def five_tosses(rng, size, p):
    return {"y": rng.binomial(5, p)}


def noisy(rng, size, mean):
    return {"y": rng.normal(mean, 0.5)}


def pair(simulate, name, first, second):
    return [abc.Model("A", simulate, {name: first}), abc.Model("B", simulate, {name: second})]


CHOICES = {
    "two coins": ([abc.Model("A", coin(0.2)), abc.Model("B", coin(0.6))], 1, 0.25),
    "identical": (pair(noisy, "mean", stats.norm(), stats.norm()), 0.3, 0.5),
    "beta-binomial": (pair(five_tosses, "p", stats.beta(1, 1), stats.beta(10, 1)), 2, 0.901),
    "two gaussians": (pair(noisy, "mean", stats.norm(0, 0.5), stats.norm(1, 0.5)), 1, 0.269),
}


def build(models, size):
    return abc.build_table(models, 1, chunk_size=size, seed=1, progress=False)


@pytest.mark.parametrize("problem", CHOICES)
def test_rejection_finds_the_exact_probability(problem):
    models, y, exact = CHOICES[problem]
    found = abc.model_probabilities(build(models, 200_000), {"y": y}, "rejection", keep=10_000)
    assert found["A"].item() == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 10_000))


@pytest.mark.parametrize("method", ["forest"])
@pytest.mark.parametrize("problem", CHOICES)
def test_learned_choice_finds_the_exact_probability(problem, method):
    models, y, exact = CHOICES[problem]
    found = abc.model_probabilities(build(models, 5000), {"y": y}, method)
    # It should do as well as rejection would with the nearest tenth of these 10,000 rows.
    assert found["A"].item() == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 1000))


@pytest.mark.parametrize("method", ["rejection", "regression"])
def test_posterior_of_a_uniform_bound(method):
    model = abc.Model("A", lambda rng, size, u: {"y": rng.uniform(0, u)}, {"u": stats.uniform()})
    draws = abc.parameter_draws(build([model], 400_000), {"y": 0.5}, "A", method)["u"]
    assert stats.kstest(draws, lambda u: np.log2(2 * u).clip(0, 1)).pvalue > 0.001
