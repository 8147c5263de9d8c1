import io

import pandas as pd
import pytest

from riskbook import foraging
from riskbook.cli import main


def simulate(out, *options):
    return main(
        ["foraging", "simulate", "--threat", "high", "--seed", "1", "--out", str(out), *options]
    )


def test_simulate_and_summary_match_the_package(tmp_path, capsys):
    options = "--planner macro-greedy --episodes 6 --beta 3 --simulations 20 --pavlovian 1"
    assert simulate(tmp_path / "a.csv", *options.split()) == 0
    table = foraging.simulate(
        foraging.Planner("macro-greedy", 3, 20, pavlovian=1), "high", 6, seed=1
    )
    pd.testing.assert_frame_equal(foraging.read(tmp_path / "a.csv"), table)
    assert main(["foraging", "summary", str(tmp_path / "a.csv")]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert printed.columns.tolist() == ["threat", "feature", "value"]
    pd.testing.assert_frame_equal(printed, foraging.summary(table))


def test_an_option_without_effect_is_pointed_out(tmp_path, capsys):
    assert simulate(tmp_path / "a.csv", "--planner", "greedy", "--beta", "3") == 0
    assert "--beta has no effect" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--beta=-1", "--beta=nan", "--simulations=0"])
def test_bad_parameters_write_nothing(tmp_path, capsys, option):
    assert simulate(tmp_path / "a.csv", "--planner", "mcts-vfa", option) == 2
    assert "must be" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_another_file_is_neither_replaced_nor_misread(tmp_path):
    (path := tmp_path / "a.csv").write_text("my,data\n1,2\n")
    assert simulate(path, "--planner", "greedy") == 2
    assert main(["foraging", "summary", str(path)]) == 2
    assert path.read_text() == "my,data\n1,2\n"
