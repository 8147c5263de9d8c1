"""What single-step and macro search earn, and the processor time that they take, as K grows."""

import time

import pandas as pd

from riskbook import foraging

SEED = 1
TOLERANCE = {"milliseconds": None}
SIMULATIONS = {
    "mcts-greedy": (10, 30, 100, 300, 1000),
    "mcts-vfa": (10, 30, 100, 300, 1000),
    "macro-greedy": (10, 30, 100, 300, 1000, 3000),
    "macro-vfa": (10, 30, 100, 300, 1000, 3000),
}


def compute(seed, miniature):
    episodes, played, costs = 4 if miniature else 1000, [], []
    for name, counts in SIMULATIONS.items():
        foraging.simulate_states(name, "medium", 1, seed=seed)  # learning and loading are not timed
        for simulations in counts:
            planner, labels = (
                foraging.Planner(name, 10, simulations),
                {"planner": name, "K": simulations},
            )
            start = time.process_time()
            table = foraging.simulate(planner, "medium", episodes, seed=seed, cores=1)
            costs.append(labels | {"milliseconds": 1000 * (time.process_time() - start) / episodes})
            ends = foraging.outcomes(table)
            payoff = ends["tokens_collected"].mask(ends["caught"] == 1, -planner.beta)
            played.append(pd.DataFrame(labels | {"episode": ends["episode"], "payoff": payoff}))
    return {"episodes.parquet": pd.concat(played, ignore_index=True), "cost": pd.DataFrame(costs)}
