"""Give tables of any dialect the standard column names, and one row a balloon."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import Table, key, numbers, stack
from . import events
from .dialects import NAMES, dialect_of, find, is_missing, no_column, option

TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass
class Reading:
    """The user's choices, and the account of what was done with the files."""

    chosen: Mapping[str, str]
    exclude: Mapping[str, list[str]]
    needed: list[str]  # the columns of groups, conditions and covariates
    several: bool = False  # more than one table holds balloons
    spelling: dict[str, str] = field(default_factory=dict)  # files may differ in letter case
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that the user should not miss
    dropped: Counter[str] = field(default_factory=Counter)
    skipped: list[str] = field(default_factory=list)

    def spell(self, name: str) -> str:
        """A further column's name, kept clear of those that mean something to the models."""
        asked = (needed for needed in self.needed if key(needed) == key(name))
        name = self.spelling.setdefault(key(name) or name, next(asked, name))
        taken = name in (*NAMES, "event", "_source", "_line") and name != "run"
        return f"{name}_original" if taken else name

    def without_repeats(self, rows: pd.DataFrame, source: str) -> pd.DataFrame:
        """Keep the first of the columns that share a name, unless the choice could matter."""
        repeated = rows.columns.duplicated()
        for name in rows.columns[repeated].intersection(self.needed):
            if rows[name].nunique(axis=1).max() > 1:
                raise InputError(f"{source} has two columns `{name}` that differ. Rename one.")
        self.dropped["columns that repeat an earlier name"] += int(repeated.sum())
        return rows.loc[:, ~repeated]

    def losses(self) -> list[str]:
        """A line for each kind of thing left out."""
        for column, values in self.exclude.items():
            for value in values:
                if not self.dropped[f"rows excluded as {column}={value}"]:
                    raise InputError(f"No row has {column}={value} to exclude. Check the spelling.")
        lines = [f"Dropped {kind}: {count:,}." for kind, count in self.dropped.items() if count]
        if names := [Path(name).name for name in self.skipped]:
            listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
            lines.append(f"Skipped files or sheets with no balloons: {len(names):,} ({listed}).")
        return lines


def standardise(tables: list[Table], reading: Reading) -> pd.DataFrame:
    """Tables that share a header as text, with `_source` and `_line` to say where each row was."""
    cells, dialect, first = stack(tables), dialect_of(tables[0].header), tables[0]
    roles = [role for role in (*NAMES, "event") if role != "run"]
    found = {role: find(cells, role, reading.chosen, first.name) for role in roles}
    names = {at: role for role, at in found.items() if at is not None}
    rows = cells.set_axis([names.get(at) or reading.spell(n) for at, n in enumerate(cells)], axis=1)
    rows = reading.without_repeats(rows, first.name).reset_index(drop=True)
    for at, role in names.items():  # --by, --within and --exclude use the file's own names
        asked = set(map(key, [*reading.needed, *reading.exclude])) - {role}
        if key(cells.columns[at]) in asked:
            rows[reading.spell(cells.columns[at])] = rows[role]
    for role in () if dialect.row == "event" else ("pumps", "burst"):
        if role not in rows:
            raise no_column(first.name, role, first.header, f"Name it with {option(role)}.")
    if rows.empty:
        return pd.DataFrame()
    rows = _with_origin(rows.assign(_line=cells.index), tables, reading)
    rows = _without_excluded(_without_totals(rows, reading), reading)
    if dialect.row == "event":
        return events.from_events(rows, dialect, reading.dropped)
    if dialect.row == "running count":
        return events.from_running_counts(rows, reading.dropped)
    idle = is_missing(rows["pumps"]) & is_missing(rows["burst"])
    reading.dropped["rows with neither pumps nor an outcome"] += int(idle.sum())
    rows = rows[~idle]
    return rows if "balloon" in rows else rows.assign(balloon=_play_order(rows, reading))


def _with_origin(rows: pd.DataFrame, tables: list[Table], reading: Reading) -> pd.DataFrame:
    """Add each row's file, and what only the file's name tells: participant, run or session."""
    first, added = tables[0], {"_source": [table.name for table in tables]}
    if "participant" not in rows:
        if not (reading.several or "balloon" in rows or "event" in rows or _entity(first, "sub")):
            remedy = f"Add one, or name it with {option('participant')}."
            raise no_column(first.name, "participant", first.header, remedy)
        said = reading.notes if _entity(first, "sub") else reading.warnings
        said.append("With no participant column, ids come from file or sheet names.")
        added["participant"] = [_participant(table) for table in tables]
    for entity, name in (("run", "run"), ("ses", "session")):
        labels = [_entity(table, entity) for table in tables]
        if any(labels) and reading.spell(name) not in rows:
            added[reading.spell(name)] = labels
    table_of_row = np.repeat(range(len(tables)), [table.cells.num_rows for table in tables])
    return rows.assign(**{n: pd.array(v, dtype="str").take(table_of_row) for n, v in added.items()})


def _without_totals(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Drop a file's last row if it alone is labelled `Total` or the like."""
    last = ~rows["_source"].duplicated(keep="last")
    totals = pd.Series(False, rows.index)
    for labels in (rows.iloc[:, 0], rows["participant"]):
        worded = labels.str.lower().str.rstrip(":").isin(TOTALS)
        totals |= worded & ~labels.isin(labels[worded & ~last])
    reading.dropped["rows of totals"] += int(totals.sum())
    return rows[~totals]


def _without_excluded(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    names = {key(name): name for name in rows.columns}
    for column, values in reading.exclude.items():
        for value in values if key(column) in names else ():
            cells = rows[names[key(column)]]
            unwanted = cells.index[cells == value if value else is_missing(cells)]
            reading.dropped[f"rows excluded as {column}={value}"] += len(unwanted)
            rows = rows.drop(unwanted)
    return rows


def _play_order(rows: pd.DataFrame, reading: Reading) -> pd.Series:
    """Balloon numbers from PsychoPy's loop counter if one tells them apart, else from row order."""
    session = ["_source", "participant"]
    loops = {name: numbers(rows[name]) for name in rows if name.lower().endswith(".thisn")}
    for name, counter in loops.items():
        if counter.notna().all() and not rows.duplicated([*session, name]).any():
            return (counter + 1).astype("int64").astype("str")
    if partial := [name for name, n in loops.items() if 0 < n.count() < len(rows)]:
        reading.warnings.append(
            f"Balloons from every loop were kept ({', '.join(partial)}). To leave out practice, "
            "add --exclude LOOP.thisN= with the name of the main loop."
        )
    reading.notes.append("With no balloon numbers, balloons are in the order of the rows.")
    return (rows.groupby(session).cumcount() + 1).astype("str")


def _entity(table: Table, name: str) -> str:
    """The label in a BIDS file name: `run` in sub-07_run-02_events.tsv is 02."""
    match = re.search(rf"(?:^|_){name}-([^\W_]+)", table.path.stem)
    return match[1] if match else ""


def _participant(table: Table) -> str:
    if label := _entity(table, "sub"):
        return f"sub-{label}"
    return table.sheet if table.sheet and not re.match(r"Sheet\d", table.sheet) else table.path.stem
