"""Regenerate recorded runs under data/.

`python -m riskbook.runs NAME` runs `runs/NAME.py` and writes its tables, a miniature of them and
their provenance to `data/NAME/`. The script defines

- `compute(seed, miniature)`, which returns DataFrames by name;
- `SEED`;
- `TOLERANCE`, how far each column of a rerun miniature may be from the stored one: a number,
  an (absolute, relative) pair, None to skip it, or a `MonteCarlo`;
- `PUBLIC_FILES`, if it reads any: patterns under the public data's folder.
"""

import argparse
import hashlib
import importlib
import json
import os
import platform
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pooch

from riskbook.runs import ROOT, names

PACKAGES = ["riskbook", "numpy", "scipy", "pandas", "numba", "pymc", "arviz", "scikit-learn"]


@dataclass(frozen=True)
class MonteCarlo:
    """A tolerance of several Monte Carlo errors, which are measured for each cell when recording.

    Within `other_draws(n)` the miniature must use the same data, but the nth other random stream
    for inference. That is how it differs on another processor.
    """

    other_draws: Callable[[int], AbstractContextManager[object]]
    repeats: int = 10
    errors: float = 8  # generous, because ten repeats measure an SD only roughly


def script(name: str) -> ModuleType:
    """The module `runs/NAME.py`."""
    return importlib.import_module(f"runs.{name}")


def checksums(patterns: list[str]) -> dict[str, str]:
    """SHA-256 of the public files on this machine that match each pattern, joined in name order."""
    folder = Path(os.environ.get("RISKBOOK_DATA") or pooch.os_cache("riskbook"))
    found = {pattern: sorted(folder.glob(pattern)) for pattern in patterns}
    return {
        pattern: hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
        for pattern, paths in found.items()
        if paths
    }


def write(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Replace the tables in `folder`. A named index is stored as columns."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in [*folder.glob("*.csv"), *folder.glob("*.parquet")]:
        old.unlink()
    for name, table in tables.items():
        table = table.reset_index(drop=table.index.names == [None])
        if name.endswith(".parquet"):
            table.to_parquet(folder / name, compression="zstd")
        else:
            table.to_csv(folder / f"{name}.csv", index=False, float_format="%.8g")


def tolerance(run: ModuleType, table: str, column: str) -> object:
    """What a script allows a column, which it names as `table.column` or `column`."""
    return run.TOLERANCE.get(f"{table}.{column}", run.TOLERANCE.get(column, (1e-9, 1e-6)))


def _monte_carlo_errors(
    run: ModuleType, tables: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """The SD over repeats of every cell that needs one. In `tables`, those become the means."""
    kinds = [kind for kind in run.TOLERANCE.values() if isinstance(kind, MonteCarlo)]
    repeats, errors = [tables], {}
    for number in range(1, kinds[0].repeats if kinds else 0):
        with kinds[0].other_draws(number):
            repeats.append(run.compute(run.SEED, True))
    for name, table in tables.items():
        if columns := [c for c in table.columns if isinstance(tolerance(run, name, c), MonteCarlo)]:
            values = np.array([repeat[name][columns] for repeat in repeats], float)
            errors[name] = pd.DataFrame(values.std(axis=0, ddof=1), columns=columns)
            tables[name] = table.assign(**dict(zip(columns, values.mean(axis=0).T, strict=True)))
    return errors


def record(name: str, *, miniature: bool) -> None:
    """Run one script and store what it returns."""
    run, start = script(name), time.perf_counter()
    tables = run.compute(run.SEED, miniature)
    provenance = {
        "command": f"python -m riskbook.runs {name}",
        "description": (run.__doc__ or "").partition("\n\n")[0].replace("\n", " "),
        "seed": run.SEED,
        "seconds": round(time.perf_counter() - start),
        "tables": list(tables),
        "inputs": checksums(getattr(run, "PUBLIC_FILES", [])),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
    }
    folder = ROOT / "data" / name / ("miniature" if miniature else "")
    if miniature and (errors := _monte_carlo_errors(run, tables)):
        write(errors, folder / "errors")
    write(tables, folder)
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=1) + "\n")


def main() -> None:
    """The command line."""
    parser = argparse.ArgumentParser("python -m riskbook.runs", description=__doc__.split("\n")[0])
    parser.add_argument("names", nargs="*", choices=names(), help="default: every run")
    parser.add_argument("--miniature", action="store_true", help="regenerate only the miniatures")
    arguments = parser.parse_args()
    for run_name in arguments.names or names():
        print(f"Recording {run_name}", flush=True)
        record(run_name, miniature=True)
        if not arguments.miniature:
            record(run_name, miniature=False)


if __name__ == "__main__":
    # The scripts' tolerances are the imported module's `MonteCarlo`, and not this copy's.
    importlib.import_module("tools.record").main()
