import pandas as pd
import pytest

from riskbook import foraging
from riskbook.cli import main


def fit(episodes, tmp_path, *options):
    foraging.write(episodes, tmp_path / "play.csv")
    paths = [str(tmp_path / "play.csv"), "--out", str(tmp_path / "out")]
    return main(["foraging", "fit", *paths, "--seed", str(2**40), *options])


def test_every_threat_present_lists_every_planner(tmp_path):
    episodes = pd.concat(foraging.simulate("greedy", t, 20, seed=1) for t in ("low", "high"))
    assert fit(episodes, tmp_path) == 0
    models = pd.read_csv(tmp_path / "out/models.csv")
    assert list(models) == ["threat", "planner", "probability"]
    wide = models.pivot(index="threat", columns="planner", values="probability")
    assert wide.shape == (2, 6)
    assert wide.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert wide["greedy"].min() > 0.9
    assert "greedy is the most probable" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_random_walker_gets_no_winner_and_its_name_stays_text(tmp_path, capsys):
    walker = foraging.simulate("random", "medium", seed=1).assign(participant="=<b>x")
    assert fit(walker, tmp_path) == 0
    assert "no planner resembles" in capsys.readouterr().out
    models = pd.read_csv(tmp_path / "out/models.csv")
    assert len(models) == 6 and models["probability"].isna().all()
    assert not models["participant"].str.startswith("=").any()
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "most probable" not in page and "<b>x" not in page


def test_a_refusal_writes_nothing(tmp_path, capsys):
    assert fit(foraging.simulate("greedy", "low", 100, seed=1), tmp_path) == 2
    assert "--episodes 100" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_table_of_ones_own_is_built_and_used(tmp_path):
    table = str(tmp_path / "table.parquet")
    options = ["--episodes", "2", "--chunks", "5", "--cores", "1"]
    assert main(["foraging", "table", *options, "--out", table]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["table.parquet"]
    assert fit(foraging.simulate("greedy", "low", 2, seed=1), tmp_path, "--table", table) == 0
    assert "1,800 simulated players" in (tmp_path / "out/report.html").read_text("utf-8")
