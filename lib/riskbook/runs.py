"""Recorded runs: results that need the public files, or more time than a build has."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from riskbook.errors import InputError

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Recording:
    """One run's folder. Index it by a table's name."""

    folder: Path

    @property
    def provenance(self) -> dict[str, Any]:
        return json.loads((self.folder / "provenance.json").read_text(encoding="utf-8"))

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table.endswith(".parquet"):
            return pd.read_parquet(self.folder / table)
        return pd.read_csv(self.folder / f"{table}.csv", dtype={"participant": str})


def load(name: str) -> Recording:
    """The recorded run in `data/NAME/`."""
    folder = ROOT / "data" / name
    if not (folder / "provenance.json").exists():
        raise InputError(
            f"There is no recorded run in {folder}. Recorded runs come with a clone of the book: "
            "install it with `make setup`, and regenerate them with `make runs`."
        )
    return Recording(folder)


def names() -> list[str]:
    """Every run that has a script."""
    return sorted(path.stem for path in (ROOT / "runs").glob("[!_]*.py"))


if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, "-m", "tools.record", *sys.argv[1:]], cwd=ROOT))
