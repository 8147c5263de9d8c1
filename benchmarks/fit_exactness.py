"""Is it the same posterior? Our log density against Stan's, and our draws against plain NUTS.

    python -m benchmarks.fit_exactness

Needs the public files, cmdstanpy, and CmdStan with CMDSTAN set.
"""

import arviz as az
import numpy as np
import nutpie
import xarray as xr

from benchmarks import fit_peers
from benchmarks.fit_speed import MODELS, people
from riskbook import bart


def density_gap(name: str) -> float:
    """The range of our log density minus Stan's at five points: 0 if the gap is a constant."""
    data, rng = people(0, 20), np.random.default_rng(1)
    ours = bart.build_model(data, name).compile_logp(mode="FAST_COMPILE")
    program, inputs, gaps = fit_peers.stan_program(name), fit_peers.stan_data(name, data), []
    for _ in range(5):
        start = fit_peers.start(name, 20)
        mean = rng.normal(start["latent_mean"], start["latent_sd"])
        sd = start["latent_sd"] * rng.uniform(0.5, 1.5, len(mean))
        score = rng.normal(size=start["score"].shape)
        point = {"latent_mean": mean, "latent_sd": sd, "score": score}
        theirs = program.log_prob(point, inputs, sig_figs=17)["lp__"].item()
        point = {"latent_mean": mean[None], "latent_sd_log__": np.log(sd)[None], "score": score}
        gaps.append(ours(point) - theirs)
    return float(np.ptp(gaps))


def latent_draws(fit: xr.DataTree, name: str) -> np.ndarray:
    """Every group mean and SD and every participant's latent values, as [chain, draw, quantity]."""
    posterior = fit["posterior"].to_dataset()
    parts = [posterior[variable].to_numpy() for variable in ("latent_mean", "latent_sd")]
    joined = np.concatenate([*parts, bart.to_latent(bart.MODELS[name].parameters, posterior)], 2)
    return joined.reshape(*joined.shape[:2], -1)


def compare_with_nuts(name: str) -> None:
    data = people(0, 10)
    program = nutpie.compile_pymc_model(
        bart.build_model(data, name),
        initial_points={
            k: v if k == "score" else v[None] for k, v in fit_peers.start(name, 10).items()
        },
        jitter_rvs=set(),
    )
    nuts = nutpie.sample(
        program, draws=3000, chains=4, target_accept=0.95, seed=1, progress_bar=False
    )
    ours = bart.fit(data, name, draws=2000, seed=1, progress=False)
    both = [latent_draws(fit, name) for fit in (nuts, ours)]
    print(f"  smallest ESS, NUTS and ours: {[round(fit_peers.smallest_ess(d)) for d in both]}")
    print(f"  NUTS diverging: {float(nuts.sample_stats['diverging'].mean()):.2%}")
    for method, statistic in {"mean": np.mean, "sd": np.std}.items():
        errors = [az.mcse(draws, method=method, chain_axis=0, draw_axis=1) for draws in both]
        gaps = np.subtract(*(statistic(draws, axis=(0, 1)) for draws in both)) / np.hypot(*errors)
        print(f"  {method}: at most {abs(gaps).max():.2f} Monte Carlo errors apart, of {len(gaps)}")


if __name__ == "__main__":
    for model in MODELS:
        print(f"{model}: log density within {density_gap(model):.1e} of Stan's", flush=True)
        compare_with_nuts(model)
