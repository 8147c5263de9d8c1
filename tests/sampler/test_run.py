"""The sampler on a likelihood that is no balloon task, and whose posterior is known."""

from concurrent.futures import ThreadPoolExecutor

import arviz as az
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import types
from scipy import signal, special, stats

from riskbook.compiling import specialised
from riskbook.sampler import diagnostics
from riskbook.sampler.hierarchy import Group, factors, free_entries
from riskbook.sampler.mixtures import fit_mixtures
from riskbook.sampler.run import Run

MATRIX = types.float64[:, ::1]


@pytest.fixture(scope="module")
def normal_likelihood():
    def likelihood(data, session, values, out):
        measured, precision = data
        for lane in range(values.shape[1]):
            out[0, lane] = 0.0
            for p in range(len(values)):
                miss = values[p, lane] - measured[session, p]
                out[0, lane] -= 0.5 * precision[session, p] * miss**2

    signature = types.void(types.UniTuple(MATRIX, 2), types.intp, MATRIX, MATRIX)
    return specialised(likelihood, signature, None)


def sample(likelihood, measured, precision, blocks, covariate=None, draws=2000):
    people, size = measured.shape
    extra = [] if covariate is None else [covariate]
    group = Group(
        (measured, precision),
        np.arange(people + 1),
        np.array([np.arange(people), np.zeros(people, int)]),
        np.eye(size)[None].copy(),
        np.array([[-np.inf] * size, [np.inf] * size, [0] * size]),
        np.array([*np.ones((size, people)), *extra]),
        np.array([*range(size), *[0] * len(extra)]),
        np.full(size + len(extra), 0.5),
        np.full(2 * size + len(extra), 0.8),
        free_entries(size, blocks),
    )
    with ThreadPoolExecutor(1) as threads:
        run = Run(likelihood, group, 4, draws, np.random.default_rng(1), threads, lambda _: None)
        run.start()
        run.extend(2)
    hypers = run.by_chain(run.hypers)
    roots = factors(group, hypers)
    return hypers[..., : len(group.trait)], roots @ roots.mT


def assert_means(draws, expected, most_error):
    error = az.mcse(draws, chain_axis=0, draw_axis=1)
    assert (error < most_error).all()  # or the comparison would prove little
    assert (abs(draws.mean(axis=(0, 1)) - expected) < 4 * error).all()


def correlations(covariance):
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    return covariance / (sd[..., None] * sd[..., None, :]), sd


def test_without_data_ten_traits_keep_their_half_normal_and_lkj_priors(normal_likelihood):
    nothing = np.zeros((3, 10))
    blocks = [[0, 2, 3, 5, 6, 8, 9], [1, 7]]
    means, covariance = sample(normal_likelihood, nothing, nothing, blocks, draws=500)
    r, sd = correlations(covariance)
    assert_means(means**2, 0.5**2 + 0.8**2, 0.06)
    assert_means(sd, 0.8 * np.sqrt(2 / np.pi), 0.03)
    # Under LKJ(1), a correlation in a block of n has variance 1 / (n + 1).
    assert_means(r[..., [0, 3, 8, 1], [9, 5, 9, 7]] ** 2, [1 / 8, 1 / 8, 1 / 8, 1 / 3], 0.02)
    assert (r[..., 4, :4] == 0).all() and (r[..., 0, 1] == 0).all()


def test_a_correlated_regression_matches_its_closed_form(normal_likelihood):
    rng, people, count = np.random.default_rng(2), 8, 1_500_000
    covariate = np.linspace(-1, 1, people)
    measured = rng.multivariate_normal([0, 1], [[1, 0.8], [0.8, 1]], people)
    precision = rng.uniform(1, 30, (people, 2))
    # Weigh draws from the prior by the likelihood, with each person's traits integrated out.
    b, sd = rng.normal(0.5, 0.8, (3, count)), abs(rng.normal(0, 0.8, (2, count)))
    r, log_weight = rng.uniform(-1, 1, count), np.zeros(count)
    for (x, y), (p, q), c in zip(measured, precision, covariate, strict=True):
        u, v, across = sd[0] ** 2 + 1 / p, sd[1] ** 2 + 1 / q, r * sd[0] * sd[1]
        dx, dy, det = x - b[0] - b[2] * c, y - b[1], u * v - across**2
        log_weight -= 0.5 * (np.log(det) + (v * dx**2 - 2 * across * dx * dy + u * dy**2) / det)
    weights, exact = np.exp(log_weight - log_weight.max()), np.array([*b, *sd, r])
    assert weights.sum() ** 2 / (weights**2).sum() > 5000

    means, covariance = sample(normal_likelihood, measured, precision, [[0, 1]], covariate, 500)
    found, spreads = correlations(covariance)
    draws = np.concatenate([means, spreads, found[..., 0, 1:]], axis=-1)
    for power in (1, 2):
        assert_means(draws**power, exact**power @ weights / weights.sum(), 0.03)


def test_a_mixture_follows_a_likelihood_with_two_modes():
    rng = np.random.default_rng(1)
    draws = rng.normal(0, 0.2, (2000, 2)) + np.where(np.arange(2000) < 100, 2.0, -1.0)[:, None]
    modes = [stats.norm.logpdf(draws, centre, 0.2).sum(axis=1) for centre in (2, -1)]
    exact = np.logaddexp(*modes)  # equal, though one has a twentieth of the draws
    points = np.c_[draws, exact][None]
    forms = fit_mixtures(points, np.zeros((1, 2)), 9 * np.eye(2), 4, True, rng)[0]
    x = np.c_[draws, np.ones(2000)]
    misfit = exact - np.logaddexp.reduce(-0.5 * np.einsum("na,kab,nb->kn", x, forms, x))
    assert abs(misfit[:100].mean() - misfit[100:].mean()) < 0.5


def test_no_component_has_far_more_mass_than_draws():
    """The likelihood is a bent ridge, and a few stray draws lie on its steep side."""
    rng = np.random.default_rng(1)
    along = rng.normal(size=(40, 1500, 1))
    off = rng.normal(0, 0.1, (40, 1500, 4)) * np.where(np.arange(1500) < 4, 10, 1)[:, None]
    draws = np.concatenate([along, 0.3 * along**2 + off], axis=-1)
    exact = -50 * (off**2).sum(axis=-1) + 0.5 * (draws[..., 1:] ** 2).sum(axis=-1)
    points = np.concatenate([draws, exact[..., None]], axis=-1)
    forms = fit_mixtures(points, np.zeros((40, 5)), np.eye(5), 8, True, rng)
    curvature, pull = forms[..., :5, :5] + np.eye(5), forms[..., :5, 5:]
    peak = (pull.mT @ np.linalg.inv(curvature) @ pull)[..., 0, 0] - forms[..., 5, 5]
    mass = special.softmax(0.5 * (peak - np.linalg.slogdet(curvature)[1]), axis=1)
    points[..., -1] = 1
    heights = -0.5 * np.einsum("pna,pkab,pnb->pkn", points, forms, points, optimize=True)
    assert (mass - special.softmax(heights, axis=1).mean(axis=-1)).max() < 0.5


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(0, 0.9), st.integers(200, 601), st.integers(2, 5), st.floats(0, 0.3))
def test_diagnostics_match_arviz(memory, length, chains, offset):
    noise = np.random.default_rng(length).normal(size=(3, chains, length))
    draws = np.exp(signal.lfilter([1], [1, -memory], noise))
    draws[0, 0] += offset
    draws[1] = draws[1].round(1)  # ties
    axes = {"chain_axis": 1, "draw_axis": 2}
    np.testing.assert_allclose(diagnostics.r_hat(draws), az.rhat(draws, **axes), 1e-9)
    np.testing.assert_allclose(diagnostics.bulk_ess(draws), az.ess(draws, **axes), 1e-6)
    tails = az.ess(draws[::2], method="tail", prob=(0.05, 0.95), **axes)
    np.testing.assert_allclose(diagnostics.tail_ess(draws[::2]), tails, 1e-6)


def test_a_trait_that_the_data_say_nothing_about_keeps_its_prior_in_a_large_group(
    normal_likelihood,
):
    measured = np.random.default_rng(1).normal(size=(200, 2))
    precision = np.tile([4.0, 0.0], (200, 1))
    means, covariance = sample(normal_likelihood, measured, precision, [], draws=500)
    assert_means(means[..., 1], 0.5, 0.04)
    assert_means(np.sqrt(covariance[..., 1, 1]), stats.halfnorm(scale=0.8).mean(), 0.025)
