"""The sampler draws from the exact posterior, however poor its proposals."""

from concurrent.futures import ThreadPoolExecutor

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_expit

from riskbook import bart
from riskbook.bart.inference.design import lay_out
from riskbook.bart.inference.groups import arrays
from riskbook.bart.model.kernel import likelihood_of
from riskbook.sampler.run import Run

PUMPS = [[3, 5, 2], [9, 7, 8], [0, 4, 1]]
TINY = pd.DataFrame(
    [(str(i), k, n, 0, 0.1) for i, own in enumerate(PUMPS) for k, n in enumerate(own)],
    columns=["participant", "balloon", "pumps", "burst", "risk"],
)


@pytest.fixture(scope="module")
def exact_moments():
    """Of the two-parameter model's means and spreads on TINY, by quadrature."""
    axes = np.linspace(-5, 4, 181), np.linspace(-6, 4, 201)
    gamma, tau = np.exp(np.meshgrid(*axes, indexing="ij"))
    target, likelihoods = -gamma / np.log(0.9), []
    for own in PUMPS:
        made = sum(log_expit(tau * (target - pump)) for n in own for pump in range(1, n + 1))
        likelihoods.append(np.exp(made + sum(log_expit(tau * (n + 1 - target)) for n in own)))
    grids, cells, weights = [], [], []
    for axis, parameter in zip(axes, bart.MODELS["two-parameter"].parameters, strict=True):
        mean, sd = (g.ravel() for g in np.meshgrid(axis[::2], np.arange(0.025, 2.2, 0.05)))
        edges = stats.norm.cdf(np.r_[axis - 0.025, axis[-1] + 0.025], mean[:, None], sd[:, None])
        prior = parameter.prior
        weights.append(
            stats.norm.pdf(mean, prior.mean, prior.sd) * stats.norm.pdf(sd, 0, prior.spread)
        )
        grids.append((mean, sd))
        cells.append(np.diff(edges))
    posterior = np.outer(*weights)
    for likelihood in likelihoods:
        posterior *= cells[0] @ likelihood @ cells[1].T
    margins = posterior.sum(axis=1), posterior.sum(axis=0)
    return np.array(
        [
            [np.average(grids[p][kind] ** power, weights=margins[p]) for power in (1, 2)]
            for kind in (0, 1)
            for p in (0, 1)
        ]
    )


def assert_moments(draws, expected):
    powers = draws[..., None] ** [1, 2]
    error = az.mcse(powers, chain_axis=0, draw_axis=1)
    assert (error[:, 0] < 0.02).all()  # or the comparison would prove little
    assert (np.abs(powers.mean(axis=(0, 1)) - expected) < 4 * error).all()


def test_a_fit_matches_quadrature(exact_moments):
    posterior = bart.fit(
        TINY, "two-parameter", seed=1, draws=1500, cores=1, progress=False
    ).posterior
    draws = np.concatenate([posterior["latent_mean"], posterior["latent_sd"]], axis=-1)[:, :, 0]
    assert_moments(draws, exact_moments)


@pytest.mark.parametrize("kinds", [2, 3])
def test_wrong_proposals_still_give_the_right_posterior(exact_moments, kinds):
    design, rng = lay_out(TINY, "two-parameter"), np.random.default_rng(1)
    group, kernel = arrays(design, np.arange(3), []), likelihood_of(design.model.formulas, True)
    wrong = np.zeros((3, 2, 3, 3))
    wrong[:, 0] = [[3, -1, 0], [-1, 5, 0], [0, 0, 0]]
    wrong[:, 0, 2, :2] = wrong[:, 0, :2, 2] = rng.normal(0, 1, (3, 2))
    axes, centre = np.diag([0.5, 0.5, 0.3, 0.3]) + 0.05, np.array([0, 0, 0.5, 0.5])
    with ThreadPoolExecutor(1) as threads:
        run = Run(kernel, group, 4, 2000, rng, threads, lambda _: None)
        run._scatter_walkers()
        proposals = centre, np.diag(axes).copy(), axes, np.linalg.inv(axes), np.full(4, 0.6)
        proposals += (np.full(2, 0.5),)
        run.tuning = type(run.tuning)(wrong, np.array([1, 2, 4]), kinds, *proposals)
        hypers = run._advance(300, 20)[0]
    assert_moments(run.by_chain(hypers), exact_moments)


@pytest.mark.filterwarnings("ignore::riskbook.bart.ConvergenceWarning")
@pytest.mark.parametrize("model", ["four-parameter", "ewmv"])
def test_the_sampler_and_the_pymc_model_have_one_likelihood(model):
    data = bart.simulate(model, 8, 6, seed=1)
    number = data["participant"].astype(int)
    data = data.assign(arm=number % 2, age=number**2, block=data["balloon"] % 3)
    options = {"by": "arm", "within": "block", "varying": ["tau"], "covariates": {"tau": "age"}}
    design = lay_out(data, model, **options)
    fit = bart.fit(data, model, draws=16, seed=1, cores=1, progress=False, **options)
    draw = fit.posterior.to_dataset().isel(chain=1, draw=5)
    latent = bart.to_latent(design.model.parameters, draw).reshape(8, -1)
    traits = np.linalg.lstsq(np.concatenate(design.coding), latent.T)[0].T
    own = draw.isel(group=design.group_of.cat.codes.to_numpy())
    traits[:, design.slope_traits] -= own["latent_slope"].values * design.predictors
    point = {
        "latent_mean": draw["latent_mean"].values,
        "latent_slope": draw["latent_slope"].values,
        "latent_sd_log__": np.log(draw["latent_sd"].values),
        "score": (traits - own["latent_mean"].values) / own["latent_sd"].values,
    }
    built = bart.build_model(data, model, **options)
    found = built.compile_logp(built.potentials, mode="FAST_COMPILE")(point)
    sampled = fit.sample_stats["log_likelihood_sum"].isel(chain=1, draw=5)
    assert found == pytest.approx(sampled.item(), abs=2e-3)


def test_build_model_has_a_gradient_and_nutpie_samples_it(exact_moments):
    import nutpie

    compiled = nutpie.compile_pymc_model(bart.build_model(TINY, "two-parameter"))
    options = {"chains": 2, "cores": 1, "target_accept": 0.95, "progress_bar": False}
    result = nutpie.sample(compiled, draws=4000, seed=1, **options)
    assert result.sample_stats["n_steps"].mean() < 100  # a wrong gradient needs tiny steps
    draws = np.concatenate([result.posterior[v] for v in ("latent_mean", "latent_sd")], axis=-1)
    assert_moments(draws[:, :, 0], exact_moments)
