"""Tables as people save them: text or workbooks in, with line numbers; spreadsheet-safe CSV out."""

import contextlib
import csv
import gzip
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from riskbook.errors import InputError

MAX_ROWS = 5_000_000
MAX_BYTES = 500_000_000
HEADER_WITHIN = 50  # rows from the top
csv.field_size_limit(MAX_BYTES)  # PsychoPy can put a whole mouse track in one cell

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
STATISTICS = (".sav", ".dta")
_EPRIME = "Merge the sessions in E-Merge, and export them from E-DataAid as text."
# By suffix: what the file is, and how to get a table out of it.
UNREAD = {
    ".mat": "a MATLAB file. Export a table with writetable(T, 'bart.csv').",
    ".psydat": "PsychoPy's own format. Use the CSV file that PsychoPy saves beside it.",
    ".numbers": "a Numbers document. Export it as xlsx or CSV.",
    ".json": "JSON, not a table. Save it as CSV, with one row a trial.",
    ".zip": "an archive. Unpack it, and give the folder.",
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R file. Export a table with write.csv."),
    **dict.fromkeys((".edat", ".edat2", ".edat3", ".emrg2", ".emrg3"), f"from E-Prime. {_EPRIME}"),
}

type Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """A text file or one sheet. `cells` has a text column for each name in `header`, then lines."""

    path: Path
    sheet: str | None
    header: tuple[str, ...]
    cells: pa.Table
    fault: str | None  # kept until the table is used, as a folder may hold files that are not data
    hidden: bool = False

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.sheet}" if self.sheet else str(self.path)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation: `Subj_ID` gives `subjid`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def read_table(path: str | Path, names: Collection[str]) -> pd.DataFrame:
    """The table that has the columns `names`, spelled as given there. See `stack` for its form."""
    spelling = {key(name): name for name in names}
    tables = read_tables(Path(path), spelling)
    table = max(tables, key=lambda t: (len(spelling.keys() & map(key, t.header)), not t.hidden))
    data = stack([table]).rename(columns=lambda name: spelling.get(key(name), name))
    for name in names:
        if (count := list(data.columns).count(name)) != 1:
            raise InputError(
                f"{table.name} needs one column `{name}` and has {count}. "
                f"Its columns are: {', '.join(table.header) or 'none'}."
            )
    return data


def read_tables(
    path: Path,
    keys: Collection[str],
    encoding: str | None = None,
    prepare: Callable[[Rows], Rows] = iter,
) -> list[Table]:
    """Every table in a file. The header is the row near the top that holds most of `keys`.

    `prepare` may rearrange each sheet's rows first.
    """
    suffix = path.suffix.lower()
    try:
        _limit(path, size=path.stat().st_size)
        if suffix in UNREAD:
            return [_unread(path, UNREAD[suffix])]
        if suffix in WORKBOOKS:
            sheets = _xlsx(path) if suffix in WORKBOOKS[:2] else _other_workbook(path)
            return [_table(path, name, prepare(rows), keys, hide) for name, hide, rows in sheets]
        if suffix in STATISTICS:
            return [from_frame((pd.read_spss if suffix == ".sav" else pd.read_stata)(path), path)]
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        _limit(path, size=len(raw))
        text = UnicodeDammit(
            raw or b"\n", user_encodings=[encoding or "utf-8", "cp1252"]
        ).unicode_markup
        text = unicodedata.normalize("NFC", text or "").replace("\0", "")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text.startswith("*** Header Start"):
            return [_unread(path, f"a raw E-Prime log. {_EPRIME}")]
        _limit(path, rows=text.count("\n") - 1)
        return [_text_table(path, text, keys, prepare)]
    except InputError, MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} as a table: {cause}.") from error


def from_frame(data: pd.DataFrame, path: Path) -> Table:
    """A DataFrame as the file that it would be saved to."""
    rows = itertools.chain([tuple(data.columns)], data.itertuples(index=False, name=None))
    return _table(path, None, _texts(rows), None)


def stack(tables: list[Table]) -> pd.DataFrame:
    """Tables that share a header, as one DataFrame of trimmed text indexed by line in the file."""
    for table in tables:
        if table.fault:
            raise InputError(table.fault)
    *columns, lines = pa.concat_tables(table.cells for table in tables).columns
    texts = [pd.array(pc.utf8_trim_whitespace(column), dtype="str") for column in columns]
    data = pd.DataFrame(dict(enumerate(texts)), index=pd.Index(lines.to_numpy(), name="line"))
    return data.set_axis(list(tables[0].header), axis=1)


def numbers(values: pd.Series) -> pd.Series:
    """Cells as floats, NaN where a cell is not a number.

    A decimal comma is understood, unless the column's commas could all be marking thousands.
    """
    if values.dtype.kind in "biuf":
        return values.astype(float)
    if values.dtype == "str":
        with contextlib.suppress(pa.ArrowInvalid):  # most columns hold plain numbers only
            plain = pc.cast(pa.array(values), pa.float64())
            return pd.Series(plain.to_numpy(zero_copy_only=False), values.index)
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    cells = pd.Series(distinct).astype("str")
    commas = cells[cells.str.fullmatch(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")]
    if not commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all():
        cells[commas.index] = commas.str.replace(",", ".")
    found = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    return pd.Series(found[codes], index=values.index)


def csv_text(data: pd.DataFrame) -> str:
    """CSV in which no text can run as a spreadsheet formula: such cells gain an apostrophe."""

    def escape[T](cell: T) -> T | str:
        risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if risky else cell

    safe = data.apply(lambda column: column.map(escape) if column.dtype.kind == "O" else column)
    return safe.rename(columns=escape).to_csv(index=False, lineterminator="\n")


def write_csv(data: pd.DataFrame, path: Path) -> None:
    """Write `csv_text` as UTF-8."""
    path.write_text(csv_text(data), encoding="utf-8")


def _limit(path: Path, *, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path} is past the limit of {MAX_ROWS:,} rows.")
    if size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB a file.")


def _unread(path: Path, what: str) -> Table:
    return Table(path, None, (), pa.table({}), f"{path} is {what}")


def _split(text: str, separator: str) -> Rows:
    # The added last line comes back inside a cell only if a quote was left open.
    lines = itertools.chain(io.StringIO(text), ["\0"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells != ["\0"]:
            yield line, cells
        line = reader.line_num + 1


def _header(rows: Iterable[tuple[int, list[str]]], keys: Collection[str]) -> tuple[int, int, int]:
    """Known names, filled cells and minus the position, for the row most like a header."""
    return max(
        (
            (len({key(c) for c in cells if len(c) < 80} & set(keys)), sum(map(bool, cells)), -at)
            for at, (_, cells) in enumerate(rows)
        ),
        default=(0, 0, 0),
    )


def _separator(text: str, keys: Collection[str]) -> str:
    top = text[:100_000]

    def merit(separator: str) -> tuple[bool, int, int]:
        known, filled, _ = _header(itertools.islice(_split(top, separator), HEADER_WITHIN), keys)
        # Spaces also part the words of a title, so they separate cells only if nothing else does.
        return (known > 1 and separator != " ", known, filled * (separator != " "))

    return max(",\t;| ", key=merit)


def _text_table(
    path: Path, text: str, keys: Collection[str], prepare: Callable[[Rows], Rows]
) -> Table:
    """A long file's regular body goes to Arrow, which is much faster but counts no lines."""
    separator = _separator(text, keys)
    *top, body = text.rstrip("\n").split("\n", HEADER_WITHIN)
    if len(body) > 100_000 and separator != " " and '"' not in body:
        start = _table(path, None, prepare(_split("\n".join(top), separator)), keys)
        names = start.cells.column_names[:-1]
        if names and not start.fault and start.header[0] not in body:
            with contextlib.suppress(pa.ArrowInvalid):  # a row of another length
                rest = pyarrow.csv.read_csv(
                    io.BytesIO(body.encode()),
                    pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
                    pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                    pyarrow.csv.ConvertOptions(column_types=start.cells.schema),
                )
                blank = pc.any(pc.equal(pc.utf8_trim_whitespace(rest[0]), "")).as_py()
                if not blank and names[-1] == str(len(names) - 1):
                    rest = rest.append_column("line", [np.arange(len(rest)) + len(top) + 1])
                    return replace(start, cells=pa.concat_tables([start.cells, rest]))
    return _table(path, None, prepare(_split(text, separator)), keys)


def _text(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else unicodedata.normalize("NFC", str(value))


def _texts(rows: Iterable[Iterable[object]]) -> Rows:
    return enumerate(([_text(value) for value in row] for row in rows), start=1)


def _xlsx(path: Path) -> Iterator[tuple[str | None, bool, Rows]]:
    """Each sheet's name, whether it is hidden, and its rows.

    Only openpyxl tells number formats, and so that an id stored as 7 is shown as 007.
    """
    import openpyxl  # slow to import, and most files are text

    def shown(value: object, form: str) -> object:
        return str(value).zfill(len(form)) if type(value) is int and set(form) == {"0"} else value

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs record them wrongly
            rows = ([c.value and shown(c.value, c.number_format) for c in r] for r in sheet.rows)
            name = sheet.title if len(sheets) > 1 else None
            yield name, sheet.sheet_state != "visible", _texts(rows)


def _other_workbook(path: Path) -> Iterator[tuple[str | None, bool, Rows]]:
    from python_calamine import SheetVisibleEnum

    with pd.ExcelFile(path, engine="calamine") as file:
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
        shown = [s.name for s in file.book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name, cells in sheets.items():
        yield name if len(sheets) > 1 else None, name not in shown, _texts(cells.to_numpy())


def _table(
    path: Path, sheet: str | None, rows: Rows, keys: Collection[str] | None, hidden: bool = False
) -> Table:
    top = list(itertools.islice(rows, HEADER_WITHIN))
    at = -_header(top, keys)[2] if keys else 0
    first = top[at][1] if top else []
    named = [column for column, name in enumerate(first) if name.strip()]
    # A formatted cell far to the right must not widen every row.
    header = first[: max(named, default=0) + 100]
    width, fault = len(header), None
    schema = pa.schema([*((str(column), pa.string()) for column in named), ("line", pa.int64())])
    chunks = [schema.empty_table()]
    for batch in itertools.batched(itertools.chain(top[at + 1 :], rows), 2_000, strict=False):
        kept = [(line, cells) for line, cells in batch if cells != first and "".join(cells).strip()]
        if kept and kept[-1][1][-1].endswith("\0"):
            fault = f"{path}, line {kept[-1][0]}: a quote opens and never closes. Remove it."
        for line, cells in kept:
            if len(cells) != width:
                if "".join(cells[width:]).strip() and not fault:
                    fault = (
                        f"{path}, line {line}: {len(cells)} cells, but the header has {width}.\n"
                        "Put quotes round text that holds the separator, and name every column "
                        "(from R, write with row.names = FALSE)."
                    )
                cells[:] = (cells + [""] * width)[:width]
        if kept:
            lines, body = zip(*kept, strict=True)
            columns = list(zip(*body, strict=True))
            chunks.append(pa.table([*(columns[column] for column in named), lines], schema=schema))
    names = tuple(header[column].strip() for column in named)
    return Table(path, sheet, names, pa.concat_tables(chunks), fault, hidden)
