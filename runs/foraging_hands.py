"""Three ways to fit fresh simulated players, with and without faulty hands, and group studies."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from riskbook import abc, foraging, runs
from riskbook.chunks import discard, run_chunks
from riskbook.foraging import PLANNERS, RULES, THREATS
from riskbook.foraging.game.transition import LEFT, RIGHT, STAY, is_over
from riskbook.foraging.inference.fitting import PLAUSIBLE, weigh
from riskbook.foraging.inference.groups import compare
from riskbook.foraging.inference.reference import planner, priors
from riskbook.foraging.inference.views import describe, views
from riskbook.foraging.planning.agent import choose
from riskbook.foraging.planning.heuristics import goal_cell, greedy_goal, macro_ends, step_towards
from riskbook.foraging.planning.learning import prepare
from riskbook.foraging.planning.planners import design
from riskbook.foraging.search import new_tree
from runs._foraging import MONTE_CARLO

SEED = 4
TOLERANCE = dict.fromkeys(["median", "low", "high"], MONTE_CARLO)
# Players of each planner at each threat. The nth has the same parameters whatever its hands.
PLAYERS = {"perfect": 30, "varied": 20, "worst": 20, "unforeseen": 8}
WORST = {"pause": 0.15, "slip": 0.05, "delay": 3, "straight": 1}
WALKERS, STUDIES, GROUP = 10, 100, 12
# Who may be drawn as a control, and who as a patient.
SCENARIOS = {
    "none": ("beta >= 0", "beta >= 0"),
    "both": ("beta > 6 and simulations > 30", "beta < 14 and simulations < 165"),
}
UNFINISHED = runs.ROOT / "_build" / "foraging_hands"


def unforeseen(player, game, seed):
    """Faults that the table lacks: a halt after each token, sticky keys, and sideways first."""
    (mind, effort), rng, states = prepare(player, game), np.random.default_rng(seed), []
    tree = new_tree(effort)
    for start, (world, _) in zip(*design((40, 40), seed), strict=True):
        s, began, step, halt = foraging.first_state(game, start == 0, world), None, STAY, 0
        states.append(s)
        action = STAY
        while not is_over(game, s):
            if began is None or not mind.macro or macro_ends(game, action, began, s):
                began, action = s, choose(mind, s, int(rng.integers(2**63)), effort, tree)
            if halt:
                step, halt = STAY, halt - 1
            elif rng.random() > 0.04 or s.x + s.y == 0:
                step = action
                if mind.macro or not player.kind.searches:
                    goal = action if mind.macro else greedy_goal(game, s, mind.tau)
                    across = goal_cell(s, goal)[0] - s.x
                    step = (RIGHT if across > 0 else LEFT) if across else step_towards(s, goal)
            s = foraging.next_state(game, s, step)
            halt = rng.integers(3) if s.tally > states[-1].tally else halt
            states.append(s)
    return np.array(states)


def fresh_players(table, number, rng):
    """The nth player of each planner at each threat, with each kind of hands."""
    rows = []
    for threat in THREATS:
        game = RULES.game(threat)
        for name in [*PLANNERS, "random"]:
            values = {p: priors()[p].rvs(random_state=rng) for p in PLANNERS.get(name, ())}
            player = planner(name, values) if values else foraging.Planner(name)
            varied = {fault: rng.uniform(0, most) for fault, most in WORST.items()}
            faults = {"varied": varied | {"delay": rng.integers(4)}, "worst": WORST}
            for hands, count in PLAYERS.items() if values else [("perfect", WALKERS)]:
                seed = int(rng.integers(2**63))
                if number >= count:
                    continue
                if hands == "unforeseen":
                    states = unforeseen(player, game, seed)
                else:
                    clumsy = replace(player, **faults.get(hands, {}))
                    states = foraging.simulate_states(clumsy, threat, (40, 40), seed=seed)
                about = {"number": number, "threat": threat, "planner": name, "hands": hands}
                truth = {p: float(getattr(player, p)) for p in values}
                rows.append(about | truth | describe(table, game, states))
    return pd.DataFrame(rows)


def described(rows):
    return rows[["poster", "goal", "step"]].to_dict("index")


def fitted_by(table, rows, threat, seed):
    """What `foraging.fit` finds, and the intervals given each player's true planner."""
    _, whole, families = views(table, described(rows), threat, (40, 40))
    checks, chances, _ = weigh(whole, families, seed)
    draws, intervals = [], []
    for family in families:
        for name in family.table.models:
            plausible, true = chances[name] >= PLAUSIBLE, rows["planner"] == name
            found = family.draws(name, rows.index[plausible | true], seed)
            truth = rows.loc[true, list(PLANNERS[name])].stack()
            intervals.append(abc.intervals(found.loc[rows.index[true]]).assign(truth=truth))
            kept = found.loc[rows.index[plausible]].melt(var_name="parameter", ignore_index=False)
            draws.append(kept.assign(planner=name))
    return {
        "checks": checks.join(chances),
        "models": chances.melt(var_name="planner", value_name="probability", ignore_index=False),
        "draws": pd.concat(draws),
        "intervals": pd.concat(intervals).rename_axis([None, "parameter"]).reset_index("parameter"),
    }


def study(table, fitted, pool, scenario, rng):
    """Two groups drawn from the players already fitted at one threat, and their comparison."""
    control, patient = (pool.query(who) for who in SCENARIOS[scenario])
    controls = control.sample(GROUP, random_state=rng)
    patients = patient.drop(controls.index, errors="ignore").sample(GROUP, random_state=rng)
    groups = pd.Series(np.repeat(["control", "patient"], GROUP), [*controls.index, *patients.index])
    results = (fitted[name] for name in ("checks", "models", "draws"))
    results = (r[r.index.isin(groups.index)].reset_index(names="participant") for r in results)
    shares, differences = compare(table, *results, groups, False, int(rng.integers(2**32)))
    found = differences[differences["parameter"] != "tau"].set_index("parameter")
    for name, scale, back in ("beta", np.asarray, float), ("simulations", np.log, np.exp):
        typical = [back(scale(group[name]).mean()) for group in (patient, control)]
        known = stats.ttest_ind(scale(patients[name]), scale(controls[name]), equal_var=False)
        found.loc[name, ["truth", "p_if_known"]] = typical[0] - typical[1], known.pvalue
    populations = {"control": control, "patient": patient}
    shares["truth"] = [
        (populations[row.group]["planner"] == row.planner).mean() for row in shares.itertuples()
    ]
    return found.reset_index().drop(columns=["group", "reference"]), shares


def miniature_intervals(table, seed):
    player = foraging.Planner("macro-vfa", beta=8, simulations=60, pause=0.1, delay=2)
    states = foraging.simulate_states(player, "high", (40, 40), seed=seed)
    players = {0: describe(table, RULES.game("high"), states)}
    draws = views(table, players, "high", (40, 40))[2][0].draws(player.name, [0], seed)
    return {"intervals": abc.intervals(draws).reset_index(drop=True)}


def compute(seed, miniature):
    table = foraging.choice_table()
    if miniature:
        return miniature_intervals(table, seed)
    stated = {"network": table.recipe["rules"]["network"]}
    task, count = partial(fresh_players, table), max(PLAYERS.values())
    everyone = run_chunks(task, count, seed=seed, folder=UNFINISHED, settings=stated)
    without_network = table.recipe | {"rules": table.recipe["rules"] | {"network": None}}
    methods = {
        "poster": foraging.reference_table(),
        "hands": replace(table, recipe=without_network),
    }
    found = {name: [] for name in ("checks", "intervals", "differences", "shares")}
    rng = np.random.default_rng(seed)
    for turn, threat in enumerate(THREATS):
        rows = everyone[everyone["threat"] == threat]
        for method, own in (methods | {"choices": table}).items():
            fitted = fitted_by(own, rows, threat, seed)
            for name in "checks", "intervals":
                part = fitted[name].rename_axis("participant").reset_index()
                found[name].append(part.assign(method=method))
        fitted = {name: part.assign(threat=threat) for name, part in fitted.items()}
        pool = rows.query("hands != 'unforeseen' and beta >= 0")
        for scenario in SCENARIOS:
            for number in range(turn, STUDIES, len(THREATS)):
                parts = study(table, fitted, pool, scenario, rng)
                for name, part in zip(["differences", "shares"], parts, strict=True):
                    found[name].append(part.assign(scenario=scenario, study=number))
    discard(UNFINISHED)
    players = everyone.drop(columns=["poster", "goal", "step"]).rename_axis("participant")
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in found.items()}
    return {
        f"{name}.parquet": rows.round(4) for name, rows in (tables | {"players": players}).items()
    }
