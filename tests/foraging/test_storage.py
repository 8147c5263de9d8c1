from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskbook import foraging
from riskbook.errors import InputError

# Two simulated episodes: the first ends in a capture, the second runs its course.
SAVED = Path(__file__).with_name("episodes-v1.csv")


@pytest.fixture
def raw():
    return pd.read_csv(SAVED)


def read(table, folder, **options):
    table.to_csv(folder / "lab.csv", index=False, **options)
    return foraging.read(folder / "lab.csv")


def test_a_version_1_file_opens_and_is_written_back_the_same(tmp_path):
    table = foraging.read(SAVED)
    assert foraging.outcomes(table)["caught"].tolist() == [1, 0]
    foraging.write(table, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == SAVED.read_text()
    with pytest.raises(InputError, match="already exists"):
        foraging.write(table, tmp_path / "again.csv")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(3, 32), st.integers(3, 32), st.integers(1, 5), st.integers(1, 6), st.integers(1, 5)
)
def test_episodes_under_any_rules_are_valid(width, height, tokens, move_every, speed):
    rules = foraging.Rules(width, height, 20, 0.2, tokens, move_every, (1, 1, 1), 1, 20, speed)
    for planner in ("random", "macro-greedy"):
        table = foraging.simulate(planner, "low", 10, seed=width, rules=rules)
        pd.testing.assert_frame_equal(foraging.validate(table, rules), table)


def mirrored(raw):
    return raw.assign(**{name: 23 - raw[name] for name in raw if name.endswith("x")})


@pytest.mark.parametrize(
    "resave",
    [
        lambda raw: raw.rename(columns=str.upper).assign(THREAT="High"),
        lambda raw: raw.astype({"awake": bool, "caught": bool, "x": float}),
        lambda raw: raw.sort_values(["step", "episode"])[raw.columns[::-1]],
        lambda raw: raw.assign(episode=1),
        mirrored,
    ],
)
def test_a_file_saved_another_way_gives_the_same_features(raw, resave, tmp_path):
    features = foraging.summary(read(resave(raw), tmp_path, sep=";", decimal=","))
    pd.testing.assert_frame_equal(features, foraging.summary(foraging.read(SAVED)))


def test_participants_number_their_own_episodes(raw, tmp_path):
    both = pd.concat([raw.assign(Participant="007"), raw.assign(Participant="7")])
    assert foraging.outcomes(read(both, tmp_path))["participant"].tolist() == [
        "007",
        "007",
        "7",
        "7",
    ]
    with pytest.raises(InputError, match="its own number"):
        read(both.drop(columns="Participant"), tmp_path)


@pytest.mark.parametrize(
    ("row", "column", "value", "cause"),
    [
        (5, "x", 3, "more than one cell"),
        (5, "x", 24, "from 0 to 23"),
        (5, "y", "", "not a whole number"),
        (5, "y", 1.5, "not a whole number"),
        (5, "robber_x", 22, "while asleep"),
        (5, "awake", 1, "outside steps 15 to 60"),
        (5, "caught", 1, "wrong `caught`"),
        (5, "tally", 9, "wrong `tally`"),
        (0, "tally", 1, "must begin"),
        (0, "robber_x", 9, "in a corner"),
        (1, "token1_x", 0, "more tokens"),
        (5, "threat", "{severe}", "Use one of"),
        (5, "version", 2, "Upgrade"),
        (5, "version", "Total", "Is this row a step"),
        (5, "episode", "", "is empty"),
    ],
)
def test_an_impossible_step_is_refused_with_its_line(raw, row, column, value, cause, tmp_path):
    raw = raw.astype(object)
    raw.loc[row, column] = value
    with pytest.raises(InputError, match=f"lab.csv, line {row + 2}: .*{cause}"):
        read(raw, tmp_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda raw: raw.drop(index=5), "line 7: .*step 6 where step 5 is due"),
        (lambda raw: raw[:-1], "ends before step 75"),
        (lambda raw: raw.assign(participant=1, Participant=2), "more than one column"),
        (lambda raw: raw[:0], "no episodes"),
        (lambda raw: raw.drop(columns="tally"), "tally"),
        (lambda raw: raw.assign(start="safe"), "line 2: .*begins elsewhere"),
        (lambda raw: raw.assign(token1_x=raw.token2_x, token1_y=raw.token2_y), "two tokens"),
    ],
)
def test_a_damaged_file_is_refused(raw, damage, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(damage(raw), tmp_path)
