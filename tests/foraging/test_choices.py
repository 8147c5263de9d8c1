import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.special import ndtr

from riskbook import foraging, runs
from riskbook.foraging import RULES, Planner
from riskbook.foraging.episodes.table import to_states, token_columns
from riskbook.foraging.game import towards
from riskbook.foraging.game.transition import NEVER, State, is_over, token_cells
from riskbook.foraging.inference import network, reference, worth
from riskbook.foraging.inference.choices import choices
from riskbook.foraging.inference.options import describe_options
from riskbook.foraging.inference.summaries import HABITS, PERIODS, choice_sums, habit_features
from riskbook.foraging.planning.agent import choose
from riskbook.foraging.planning.heuristics import goal_cell, macro_ends, step_towards
from riskbook.foraging.planning.learning import prepare
from riskbook.foraging.search import new_tree
from tests.test_runs import rerun
from tools import record

GAME = RULES.game("high")
TABLE = foraging.choice_table()


def test_the_shipped_files_are_the_recorded_ones_and_belong_together():
    for path, run in (reference.CHOICES, "choice_table"), (network.SHIPPED, "network"):
        recorded = runs.load(f"foraging_{run}")["shipped"]["sha256"].item()
        assert hashlib.sha256(path.read_bytes()).hexdigest() == recorded
    assert reference.has_choices(TABLE) and not reference.has_choices(foraging.reference_table())
    assert TABLE.recipe["version"] == foraging.SIMULATOR_VERSION
    assert TABLE.recipe["rules"]["hands"] == reference.HANDS


@pytest.mark.parametrize("name", foraging.PLANNERS)
def test_a_stored_row_holds_the_sums_of_just_the_episodes_of_a_design(name):
    """If this fails the simulator or the features have changed: record the runs again."""
    last = TABLE.rows.query("model == @name and threat == 2").index[-1]
    row, seed = TABLE.rows.loc[last], int(TABLE.rows.at[last, "seed"])
    player = reference.planner(name, dict(row) | reference.draw_hands(seed))
    states = foraging.simulate_states(player, "high", (40, 40), seed=seed)
    sums = choice_sums(GAME, states, network.choice_kind(name))
    stored = reference.stored_choices(TABLE.where(TABLE.rows.index == last), "high", (3, 40))
    np.testing.assert_allclose(stored[0], sums[:3].sum(axis=0) + sums[40:].sum(axis=0), atol=4.1)


def played_with_goals(player, seed):
    """An episode by a plain loop, and the cell of the goal that each state was heading for."""
    s, rng = foraging.first_state(GAME, seed % 2 == 0, seed), np.random.default_rng(seed)
    mind, effort = prepare(player, GAME)
    states, goals, began, goal = [s], {}, s, None
    while not is_over(GAME, s):
        if goal is None or macro_ends(GAME, goal, began, s):
            began, goal = s, choose(mind, s, rng.integers(2**63), effort, new_tree(effort))
        goals[s.step] = goal_cell(s, goal)
        states.append(s := foraging.next_state(GAME, s, step_towards(s, goal)))
    return np.array(states), goals


def test_the_true_goal_is_always_among_those_read_from_a_path_and_often_alone():
    alone = []
    for seed in range(30):
        states, goals = played_with_goals(Planner("one-macro-vfa", simulations=30), seed)
        found = choices(GAME, states, "goal")
        assert found.exact.all()
        for row, taken in zip(found.states.tolist(), found.taken, strict=True):
            s = State(*row)
            assert goals[s.step] in [goal_cell(s, goal) for goal in np.flatnonzero(taken)]
            alone.append(taken.sum() == 1)
    assert len(alone) > 150 and np.mean(alone) > 0.4


def test_the_goal_read_from_another_route_is_where_it_ended():
    still = replace(RULES, move_every=1000)
    player = Planner("greedy", tau=75, straight=1)
    states = foraging.simulate_states(player, "low", 20, seed=1, rules=still)
    found, nearest = choices(still.game("low"), states, "goal"), []
    for row, taken in zip(found.states.tolist(), found.taken, strict=True):
        s = State(*row)
        distances = abs(np.subtract(token_cells(GAME, s), s[:2])).sum(axis=1)
        nearest.append((taken[1:] & (distances == distances.min())).any())
    assert len(nearest) > 200 and np.mean(nearest) > 0.98 and not found.exact.any()
    assert (found.taken.sum(axis=1) == 1).mean() > 0.9


def test_the_risk_of_an_option_matches_playing_it_out():
    """The option is a walk home, during which the robber may wake."""
    start = foraging.first_state(GAME, True, 1)._replace(x=15, y=10, step=20, wake_step=NEVER)
    caught = []
    for seed in range(2000):
        s = foraging.imagined_state(GAME, start, seed)
        while not s.caught and s.x + s.y:
            s = foraging.next_state(GAME, s, towards(s.x, s.y, 0, 0))
        caught.append(s.caught)
    risk = njit(lambda s: worth.follow(GAME, worth.setting_off(GAME, s), 0, True, 75).caught)(start)
    assert risk == pytest.approx(np.mean(caught), abs=0.04) and risk > 0.2


@pytest.mark.parametrize("name", ["mcts-greedy", "macro-greedy", "mcts-vfa"])
def test_a_surface_is_the_trained_likelihood_at_each_point_of_the_grid(name):
    run, weights = record.script("foraging_network"), network.shipped_weights(name)
    states = foraging.simulate_states(Planner(name, simulations=20), "high", 5, seed=1)
    found = choices(GAME, states, network.choice_kind(name))
    settings, count = weights["settings"].astype(float), len(found.taken)
    surface = network.surfaces(weights, GAME, found, name, 5).sum(axis=0).reshape(len(settings), -1)
    for k, point in (0, 3), (4, -1), (8, 10):
        options = describe_options(GAME, found, name, settings[[k]])[:, 0]
        player = (np.tile(weights[part][:, point], (count, 1)) for part in ("terms", "faults"))
        mean = run.gradients(weights, options, found.taken, *player)[0]
        assert surface[k, point] == pytest.approx(count * mean, rel=1e-3)


def test_the_order_of_tokens_in_a_file_changes_nothing():
    table = foraging.simulate("macro-greedy", "high", 6, seed=1)
    names = np.reshape(token_columns(RULES), (-1, 2))
    turned = table.rename(columns=dict(zip(names.ravel(), names[::-1].ravel(), strict=True)))
    for kind in network.CHOOSERS:
        one, other = (choice_sums(GAME, to_states(t, RULES), kind) for t in (table, turned))
        np.testing.assert_array_equal(one, other)


def test_habits_measure_the_hands():
    states = foraging.simulate_states(Planner("greedy", pause=0.12), "high", 400, seed=1)
    habits = habit_features(choice_sums(GAME, states, "goal").sum(axis=0)[None]).iloc[0]
    assert habits[["stays", "stays when fleeing"]].tolist() == pytest.approx([0.12] * 2, abs=0.03)
    assert habits["strays when fleeing"] == 0 and set(HABITS) < set(habits.index)


@pytest.mark.parametrize("tau", [20, 40, 60])
def test_the_retreat_is_dated_to_within_a_period_despite_slips(tau):
    player = Planner("greedy", tau=tau, pause=0.1, slip=0.05)
    sums = choice_sums(GAME, foraging.simulate_states(player, "high", 80, seed=1), "goal")
    period = GAME.steps / PERIODS
    found = habit_features(sums.sum(axis=0)[None])["retreat"].item()
    assert period * found == pytest.approx(tau, abs=period)


def test_the_gradient_that_trains_the_network_matches_finite_differences():
    run, rng = record.script("foraging_network"), np.random.default_rng(1)
    data = run.examples("mcts-greedy", 3, rng)
    weights = {name: x.astype(float) for name, x in run.first_weights(data, rng).items()}
    players = data.terms[data.player], data.faults[data.player]
    batch = data.options.astype(float), data.taken, *players
    for name, slope in run.gradients(weights, *batch)[1].items():
        step = 1e-7 * rng.normal(size=slope.shape)
        up, down = (
            run.gradients(weights | {name: weights[name] + s}, *batch)[0] for s in (step, -step)
        )
        assert (up - down) / 2 * len(data.taken) == pytest.approx((slope * step).sum(), rel=0.01)


def test_the_default_fit_sees_through_hands_and_turns_away_players_who_do_not_plan():
    hands = {"pause": 0.1, "slip": 0.03, "delay": 2, "straight": 1}
    players = {
        "clumsy": Planner("macro-greedy", beta=6, simulations=100, tau=45, **hands),
        "fearful": Planner("one-macro-vfa", beta=25, simulations=150),
        "walker": "random",
        "asleep": Planner("greedy", pause=1),
    }
    episodes = pd.concat(
        foraging.simulate(player, "medium", seed=1, cores=1).assign(participant=name)
        for name, player in players.items()
    )
    fit = foraging.fit(episodes)
    best = fit.checks.set_index("participant")["best"].fillna("")
    assert best[["clumsy", "walker", "asleep"]].tolist() == ["macro-greedy", "", ""]
    assert fit.checks["verdict"].iloc[0] == "clear"
    # No simulation has so large a beta, so the check may refuse this player's own planner.
    chances = fit.models.set_index(["participant", "planner"])["probability"]
    assert chances["fearful", "one-macro-vfa"] > 0.9
    found = fit.parameters.set_index(["participant", "planner", "parameter"])
    depth = found.loc["clumsy", "macro-greedy", "simulations"]
    assert depth["low"] < 100 < depth["high"] and depth["beyond_prior"] == ""
    assert found.loc[("fearful", "one-macro-vfa", "beta"), "beyond_prior"] == "above"


@pytest.mark.parametrize(
    ("name", "module", "constant", "broken"),
    [
        ("foraging_validation", "riskbook.abc.parameters", "ndtr", lambda x: ndtr(0.8 * x)),
        (
            "foraging_hands",
            "riskbook.foraging.inference.reference",
            "_blocks_adding_to",
            lambda _, sizes: np.array(sizes) < 16,
        ),
        ("foraging_network", "riskbook.foraging.inference.network", "FLOOR", 0.01),
        ("foraging_choice_table", "riskbook.foraging.inference.summaries", "UNIT", 0.49),
    ],
)
def test_a_miniature_fails_when_an_equation_is_broken(
    name, module, constant, broken, monkeypatch, tmp_path
):
    monkeypatch.setattr(f"{module}.{constant}", broken)
    with pytest.raises(AssertionError):
        rerun(name, tmp_path)
