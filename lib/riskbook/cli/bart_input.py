"""The options that say how BART files are read, which `summary` and `fit` share."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from riskbook import bart
from riskbook.cli.options import pair, repeated

if TYPE_CHECKING:
    import pandas as pd

ROLES = "participant balloon pumps burst run colour risk target capacity burst_point earnings"


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="files or folders")
    group = parser.add_argument_group("reading")
    group.add_argument("--within", metavar="COLUMN", help="conditions that each participant played")
    repeated(group, "--participants", "FILE", "one row a participant", Path)
    repeated(group, "--exclude", "COLUMN=VALUE", "leave these rows out", pair(str))
    repeated(group, "--keep", "WHAT", "practice, codes (such as 999) or hidden (sheets)", str)
    repeated(group, "--burst-value", "VALUE", "an outcome that means a burst", str)
    group.add_argument(
        "--burst-pump-excluded", action="store_true", help="the files count only successful pumps"
    )
    group.add_argument(
        "--first-pump-forced", action="store_true", help="nobody could cash out before pumping"
    )
    group.add_argument("--encoding", metavar="NAME", help="if not Unicode or Windows Western")
    group = parser.add_argument_group(
        "columns with unusual names (may be repeated; * matches anything; `none` ignores a column)"
    )
    for role in ROLES.split():
        group.add_argument(f"--{role.replace('_', '-')}-column", action="append", metavar="NAME")


def read(
    given: argparse.Namespace,
    *,
    by: str | None = None,
    covariates: Collection[str] = (),
    measures: Collection[str] = (),
    quiet: bool = False,
) -> pd.DataFrame:
    return bart.read(
        given.files,
        columns={r: names for r in ROLES.split() if (names := getattr(given, f"{r}_column"))},
        participants=given.participants,
        by=by,
        within=given.within,
        covariates=covariates,
        measures=measures,
        exclude={name: [v for n, v in given.exclude if n == name] for name, _ in given.exclude},
        keep=given.keep,
        burst_value=given.burst_value,
        burst_pump_excluded=given.burst_pump_excluded,
        first_pump_forced=given.first_pump_forced,
        encoding=given.encoding,
        quiet=quiet,
    )
