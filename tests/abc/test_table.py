from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from riskbook import abc
from riskbook.errors import InputError

MODELS = [
    abc.Model("free", lambda rng, size, m: {"y": rng.normal(m)}, {"m": stats.uniform(1, scale=2)}),
    abc.Model("fixed", lambda rng, size: {"y": rng.normal(size=size)}),
]


def build(chunks=2, models=MODELS, **changes):
    settings = {"seed": 1, "chunk_size": 30, "rules": {"sd": (1, 1)}, "cores": 1}
    return abc.build_table(models, chunks, **settings | changes)


def test_a_saved_table_keeps_its_rows_rules_and_priors(tmp_path):
    table = build(version=3)
    table.save(tmp_path / "table.parquet")
    opened = abc.load_table(tmp_path / "table.parquet")
    assert opened.rows.equals(table.rows)
    assert (opened.recipe["version"], opened.recipe["rules"]) == (3, {"sd": [1, 1]})
    assert opened.models == ["free", "fixed"]
    assert opened.priors("free")["m"].support() == (1, 3)


def test_a_table_of_format_1_opens():
    table = abc.load_table(Path(__file__).with_name("table-v1.parquet"))
    assert table.rows["model"].value_counts().to_dict() == {"free": 60, "fixed": 60}
    assert abc.model_probabilities(table, {"y": 4}, "rejection")["free"].item() == 1


def test_extending_equals_building_at_once(tmp_path):
    build(2).save(tmp_path / "table.parquet")
    assert build(5, extend=abc.load_table(tmp_path / "table.parquet")).rows.equals(build(5).rows)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 2}, "version"), ({"rules": {}}, "rules"), ({"models": MODELS[::-1]}, "priors")],
)
def test_a_table_is_never_extended_under_other_settings(change, cause, tmp_path):
    table = build(folder=tmp_path)
    for start in ({"extend": table}, {"folder": tmp_path}):
        with pytest.raises(InputError, match=cause):
            build(3, **start, **change)


def test_a_part_of_a_table_is_not_extended():
    with pytest.raises(InputError, match="whole table"):
        build(3, extend=build().where(slice(50)))


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"y": np.full(30, np.nan)}, "odd .* missing or infinite y"),
        ({"y": [1.0]}, "must return 30 rows"),
        ({"z": np.ones(30)}, "same features"),
    ],
)
def test_a_faulty_simulator_is_named(features, message):
    with pytest.raises(InputError, match=message):
        build(models=[*MODELS, abc.Model("odd", lambda rng, size: features)])


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text").write_text("a,b")
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "plain")
    later = pd.DataFrame({"a": [1]})
    later.attrs["format"] = 99
    later.to_parquet(tmp_path / "later")
    causes = {"text": "not a ref", "plain": "not a ref", "later": "Upgrade", "no": "cannot be read"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            abc.load_table(tmp_path / name)
