"""Each recorded run's miniature is rerun, so that stored results cannot outlive the code."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from riskbook import bart, runs
from riskbook.errors import InputError
from tools import record


def assert_within(fresh, stored, table, script):
    """Compare one table of two recordings."""
    new, old = fresh[table], stored[table]
    assert list(new.columns) == list(old.columns)
    assert len(new) == len(old)
    for column in old:
        allowed = record.tolerance(script, table, column)
        if isinstance(allowed, record.MonteCarlo):
            error = runs.Recording(stored.folder / "errors")[table][column]
            # The second term is for a rounded figure that happened never to vary.
            limit = allowed.errors * error + 1e-3 * old[column].abs().clip(upper=1) * (error < 1e-9)
            close = np.isclose(new[column], old[column], 1e-6, limit.fillna(0), equal_nan=True)
            assert close.all(), f"{table}.{column}: {new[~close]} is not {old[~close]}"
        elif allowed is not None and pd.api.types.is_numeric_dtype(old[column]):
            absolute, relative = allowed if isinstance(allowed, tuple) else (allowed, 0)
            pair = new[column].astype(float), old[column].astype(float)
            np.testing.assert_allclose(*pair, relative, absolute, err_msg=f"{table}.{column}")
        elif allowed is not None:
            pd.testing.assert_series_equal(new[column], old[column])


def rerun(name, folder):
    script, stored = record.script(name), runs.load(f"{name}/miniature")
    needed = getattr(script, "PUBLIC_FILES", [])
    present = record.checksums(needed)
    if len(present) < len(needed):
        pytest.skip(f"needs public files ({', '.join(needed)}): set RISKBOOK_DATA")
    assert present == stored.provenance["inputs"] == runs.load(name).provenance["inputs"]

    tables = script.compute(script.SEED, True)
    record.write(tables, folder)
    assert list(tables) == stored.provenance["tables"]
    for table in tables:
        assert_within(runs.Recording(folder), stored, table, script)


@pytest.mark.parametrize("name", runs.names())
def test_miniature_still_comes_out(name, tmp_path):
    rerun(name, tmp_path)


def test_a_miniature_notices_a_target_that_is_a_twentieth_too_high(tmp_path, monkeypatch):
    def log_odds(p, pump, gamma, tau):
        return tau * (gamma / p - pump)  # for -gamma / log(1 - p)

    par4 = bart.MODELS["par4"]
    broken = bart.Model("par4", par4.belief, bart.Choice(log_odds, par4.choice.parameters))
    monkeypatch.setitem(bart.MODELS, "par4", broken)
    with pytest.raises(AssertionError, match=r"(group|scores)\.\w+: "):
        rerun("diagnostic_groups", tmp_path)


@pytest.mark.parametrize("name", runs.names())
def test_full_run_is_stored_with_the_scripts_seed(name):
    run = runs.load(name)
    assert run.provenance["seed"] == record.script(name).SEED
    assert all(len(run[table].columns) for table in run.provenance["tables"])


def test_a_drifted_column_fails_and_a_tolerated_one_passes():
    stored = {"t": pd.DataFrame({"mean": [1.0, 2.0], "seconds": [3, 4]})}
    fresh = {"t": pd.DataFrame({"mean": [1.0, 2.1], "seconds": [9, 9]})}
    script = SimpleNamespace(TOLERANCE={"mean": 0.2, "seconds": None})
    assert_within(fresh, stored, "t", script)
    script.TOLERANCE["t.mean"] = (0, 0.01)
    with pytest.raises(AssertionError, match=r"t\.mean"):
        assert_within(fresh, stored, "t", script)


def test_tables_come_back_with_ids_as_text_and_named_indexes_as_columns(tmp_path):
    table = pd.DataFrame({"participant": ["007", "7"], "mean": [0.25, 1e-7]})
    record.write({"a": table.set_index("participant"), "b.parquet": table}, tmp_path)
    for name in ["a", "b.parquet"]:
        pd.testing.assert_frame_equal(runs.Recording(tmp_path)[name], table)


def test_a_missing_run_says_how_to_make_it():
    with pytest.raises(InputError, match="make runs"):
        runs.load("absent")
