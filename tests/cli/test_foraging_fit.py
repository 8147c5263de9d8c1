from contextlib import suppress

import pandas as pd
import pytest

from riskbook import foraging
from riskbook.cli import main
from riskbook.plots import foraging_report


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
    assert "greedy (over 0.99) is the most probable" in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )


def test_a_random_walker_gets_no_winner_and_its_name_stays_text(tmp_path, capsys):
    walker = foraging.simulate("random", "medium", seed=1).assign(participant="=<b>x")
    assert fit(walker, tmp_path) == 0
    assert "no planner resembles" in capsys.readouterr().out
    models = pd.read_csv(tmp_path / "out/models.csv")
    assert len(models) == 6 and models["probability"].isna().all()
    assert not models["participant"].str.startswith("=").any()
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "most probable" not in page and "<b>x" not in page


def test_a_cost_beyond_the_prior_puts_the_planner_in_doubt_too(tmp_path, capsys):
    fearful = foraging.Planner("macro-vfa", beta=60, simulations=150)
    assert fit(foraging.simulate(fearful, "medium", seed=1, cores=1), tmp_path) == 0
    said = capsys.readouterr().out
    assert "β may lie above the range" in said and "could pass for it" in said
    assert pd.read_csv(tmp_path / "out/checks.csv")["verdict"].item() == "uncertain"
    assert 'class="good"' not in (tmp_path / "out/report.html").read_text("utf-8")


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


def test_tables_survive_a_report_that_fails(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(foraging_report, "report", fail)
    with suppress(MemoryError):
        assert fit(foraging.simulate("greedy", "low", 1, seed=1), tmp_path) != 0
    assert pd.read_csv(tmp_path / "out/checks.csv")["from_robber"].item() == 1
    assert not (tmp_path / "out/report.html").exists()


def test_groups_are_compared_in_the_tables_and_the_report(tmp_path):
    episodes = pd.concat(
        foraging.simulate(
            foraging.Planner("one-macro-vfa", beta, 60), "high", seed=n, cores=1
        ).assign(participant=n, group="patient" if beta < 10 else "control")
        for n, beta in enumerate([3, 16] * 5)
    )
    assert fit(episodes, tmp_path, "--by", "group", "--pool-threats") == 0
    beta = pd.read_csv(tmp_path / "out/differences.csv").set_index("parameter").loc["beta"]
    assert beta["group"] == "patient" and beta["low"] < -13 < beta["high"] < 0
    shares = pd.read_csv(tmp_path / "out/shares.csv")
    assert shares.groupby("group")["share"].sum().tolist() == pytest.approx([1, 1])
    assert "<h2>Groups</h2>" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_report_is_green_only_for_a_clear_planner_that_passes_its_own_check():
    """With the poster's table, the first is most like a planner whose own check rejects it."""
    table = foraging.reference_table()
    players = [foraging.Planner("macro-vfa", 10, 12), foraging.Planner("macro-vfa", 60, 100)]
    episodes = [foraging.simulate(p, "high", seed=2, cores=1) for p in players]
    found = foraging.fit(pd.concat(e.assign(participant=n) for n, e in enumerate(episodes)), table)
    top = found.models.query("participant == 0").nlargest(1, "probability")
    assert found.checks.loc[0, "p_value"] == top["p_value"].item() <= 0.01
    assert found.checks.loc[0, "verdict"] == "rejected" and pd.isna(found.checks.loc[0, "best"])

    found.checks.loc[1, "verdict"] = "uncertain"
    found.models.loc[6:, "probability"] = [0, 0, 0, 0, 0.53, 0.47]
    found.models.loc[6, "p_value"] = 0.00129
    page = foraging_report.report(found, table, "play.csv", 0)
    assert 'class="good"' not in page and "hardly ever plays like this" in page
    assert "macro-vfa (0.53) leads one-macro-vfa (0.47)" in page and "0.00129" in page
    assert "A <em>planner</em> is" in page and "never pause" in page
