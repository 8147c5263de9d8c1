from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from riskbook import foraging


def plain_features(table):
    seen = {name: [] for name in foraging.FEATURES}
    for _, episode in table.groupby("episode"):
        rows = episode.to_dict("records")
        set_off = rows[0]
        seen["tokens_collected"].append(rows[-1]["tally"])
        for before, row in pairwise(rows):
            x, y = row["x"], row["y"]
            seen["safe_quadrant"].append(x < 12 and y < 8)
            seen["safe_place"].append(x == y == 0)
            seen["robber_quadrant"].append(x >= 12 and y >= 8)
            seen["robber_distance"].append(abs(x - row["robber_x"]) + abs(y - row["robber_y"]))
            seen["wall_distance"].append(min(x, y, 23 - x, 15 - y))
            if before["x"] or before["y"]:
                seen["speed"].append((x, y) != (before["x"], before["y"]))
            if row["tally"] > before["tally"]:
                cells = [(set_off[f"token{i}_x"], set_off[f"token{i}_y"]) for i in range(1, 11)]
                away = {c: abs(c[0] - set_off["x"]) + abs(c[1] - set_off["y"]) for c in cells}
                seen["greediness"].append(away.get((x, y)) == min(away.values()))
            if row["tally"] > before["tally"] or x == y == 0:
                set_off = row
    return [np.mean(values or [0]) for values in seen.values()]


@pytest.mark.parametrize("planner", ["macro-greedy", "mcts-greedy", "random"])
def test_features_agree_with_a_plain_loop(planner):
    table = foraging.simulate(planner, "high", 20, seed=1)
    assert foraging.summary(table)["value"].tolist() == pytest.approx(plain_features(table))
    sums = foraging.simulate_sums(planner, "high", 20, seed=1)
    assert np.array_equal(sums, foraging.episode_sums(table))
    vector = pd.Series(foraging.feature_vector(sums), foraging.VECTOR_NAMES)
    for suffix, rows in [("", table), ("/safe", table.query("start == 'safe'"))]:
        values = vector[[name + suffix for name in foraging.FEATURES]]
        assert values.tolist() == pytest.approx(plain_features(rows))


def test_time_courses_are_by_threat_start_and_time():
    table = pd.concat(foraging.simulate("greedy", threat, 20, seed=1) for threat in ("high", "low"))
    courses = foraging.time_courses(table).set_index(["threat", "start", "feature", "step"])[
        "value"
    ]
    rows = table.query("threat == 'high' and start == 'robber'")
    window = rows.query("20 < step <= 25")
    ours = courses.sort_index()["high", "robber"]
    assert ours["safe_quadrant", 25] == pytest.approx(((window.x < 12) & (window.y < 8)).mean())
    assert ours["tokens_collected"].sum() == pytest.approx(
        rows.groupby("episode").tally.max().mean()
    )
    assert foraging.summary(table)["threat"].unique().tolist() == ["low", "high"]


def test_a_player_who_never_leaves_home_has_defined_features():
    table = foraging.simulate(foraging.Planner("greedy", tau=0), "low", (0, 4), seed=1)
    values = foraging.summary(table).set_index("feature")["value"]
    assert values[["safe_place", "tokens_collected", "speed", "greediness"]].tolist() == [
        1,
        0,
        0,
        0,
    ]
    assert np.isfinite(foraging.feature_vector(foraging.episode_sums(table))).all()


def test_outcomes_count_safety_only_before_the_chase():
    table = foraging.simulate(foraging.Planner("greedy", tau=20), "high", 20, seed=1)
    for (_, episode), row in zip(
        table.groupby("episode"), foraging.outcomes(table).itertuples(), strict=True
    ):
        calm = episode.iloc[1 : (episode.awake == 0).sum() + 1]
        assert row.safe_place == pytest.approx((calm.x + calm.y == 0).mean())
        assert (row.woke, row.caught) == (episode.awake.max(), episode.caught.max())
        assert row.tokens_collected == episode.tally.max()
