"""Each recorded run's miniature is rerun, so that stored results cannot outlive the code."""

import numpy as np
import pandas as pd
import pytest

from riskbook import runs
from riskbook.errors import InputError


def assert_within(fresh, stored, table, tolerance):
    """A tolerance is absolute, or (absolute, relative), or None for a column such as a timing."""
    assert list(fresh.columns) == list(stored.columns)
    assert len(fresh) == len(stored)
    for column in stored:
        allowed = tolerance.get(f"{table}.{column}", tolerance.get(column, (1e-9, 1e-6)))
        if allowed is None:
            continue
        if pd.api.types.is_numeric_dtype(stored[column]):
            absolute, relative = allowed if isinstance(allowed, tuple) else (allowed, 0)
            pair = fresh[column].astype(float), stored[column].astype(float)
            np.testing.assert_allclose(*pair, relative, absolute, err_msg=f"{table}.{column}")
        else:
            pd.testing.assert_series_equal(fresh[column], stored[column])


@pytest.mark.parametrize("name", runs.names())
def test_miniature_still_comes_out(name, tmp_path):
    script, stored = runs.script(name), runs.load(f"{name}/miniature")
    needed = getattr(script, "PUBLIC_FILES", [])
    present = runs.checksums(needed)
    if len(present) < len(needed):
        pytest.skip(f"needs public files ({', '.join(needed)}): set RISKBOOK_DATA")
    assert present == stored.provenance["inputs"] == runs.load(name).provenance["inputs"]

    tables = script.compute(script.SEED, True)
    runs.write(tables, tmp_path)
    assert list(tables) == stored.provenance["tables"]
    for table in tables:
        assert_within(runs.Recording(tmp_path)[table], stored[table], table, script.TOLERANCE)


@pytest.mark.parametrize("name", runs.names())
def test_full_run_is_stored_with_the_scripts_seed(name):
    run = runs.load(name)
    assert run.provenance["seed"] == runs.script(name).SEED
    assert all(len(run[table].columns) for table in run.provenance["tables"])


def test_a_drifted_column_fails_and_a_tolerated_one_passes():
    stored = pd.DataFrame({"mean": [1.0, 2.0], "seconds": [3, 4]})
    fresh = pd.DataFrame({"mean": [1.0, 2.1], "seconds": [9, 9]})
    assert_within(fresh, stored, "t", {"mean": 0.2, "seconds": None})
    with pytest.raises(AssertionError, match=r"t\.mean"):
        assert_within(fresh, stored, "t", {"mean": 0.2, "t.mean": (0, 0.01), "seconds": None})


def test_tables_come_back_with_ids_as_text_and_named_indexes_as_columns(tmp_path):
    table = pd.DataFrame({"participant": ["007", "7"], "mean": [0.25, 1e-7]})
    runs.write({"a": table.set_index("participant"), "b.parquet": table}, tmp_path)
    for name in ["a", "b.parquet"]:
        pd.testing.assert_frame_equal(runs.Recording(tmp_path)[name], table)


def test_a_missing_run_says_how_to_make_it():
    with pytest.raises(InputError, match="make runs"):
        runs.load("absent")
