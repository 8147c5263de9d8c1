"""Tables about the book itself. A page asks for one with its marker, a Markdown comment."""

import ast
import csv
import json
import re
from collections.abc import Iterable, Iterator

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from riskbook import bart, runs
from tools import chapters

SEED = re.compile(r"(?:seed\w*\s*=\s*|default_rng\(|--seed[\"', ]+)(\d+)", re.IGNORECASE)
RECORDED = re.compile(r"(?:page\.recorded|runs\.load)\(\"(\w+)\"")
REFERENCE_TABLE = re.compile(r"foraging\.(?:fit|reference_table)\(")


def _table(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [header, "|".join("-" * (header.count("|") + 1))]
    lines += [" | ".join(map(str, row)) for row in rows]
    return "\n".join(f"| {line} |" for line in lines)


def _names(code: str) -> tuple[set[str], set[str]]:
    """The names that a cell reads before setting them, and those that it sets or alters."""
    reads: set[str] = set()
    sets: set[str] = set()
    for statement in ast.parse(TransformerManager().transform_cell(code)).body:
        nodes = list(ast.walk(statement))
        reads |= {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Load} - sets
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            sets.add(statement.name)
            continue
        targets = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)]
        sets |= {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}
    return reads, sets


def figures(notebook: NotebookNode) -> Iterator[tuple[str, str]]:
    """Each figure's name, with its code and that of the earlier cells whose results it uses."""
    origins: dict[str, set[str]] = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            reads, sets = _names(cell.source)
            sources = {cell.source}.union(*(origins.get(name, ()) for name in reads))
            origins |= dict.fromkeys(sets, sources)
            if name := cell.metadata.get("mystnb", {}).get("figure", {}).get("name"):
                yield name, "\n".join(sorted(sources))


def figure_index() -> str:
    rows = []
    for chapter in [name for name in chapters.pages() if name in chapters.names()]:
        text = (chapters.BOOK / f"{chapter}.md").read_text("utf-8")
        for name, code in figures(chapters.read(chapter)):
            line = text[: re.search(rf"name: {name}(?![\w-])", text).start()].count("\n") + 1
            recorded = sorted(set(RECORDED.findall(code)))
            seeds = {*SEED.findall(code), *(str(runs.load(r).provenance["seed"]) for r in recorded)}
            data = [f"run [{run}](#run-{run.replace('_', '-')})" for run in recorded]
            data += ["the shipped reference table"] if REFERENCE_TABLE.search(code) else []
            source = f"{{download}}`{chapter}.md <{chapter}.md>`, line {line}"
            origin = ", ".join(data) or ("simulated" if seeds else "computed in the chapter")
            rows.append((f"{{numref}}`{name}`", source, ", ".join(sorted(seeds)) or "–", origin))
    return _table("Figure | Code | Seeds | Data", rows)


def run_index() -> str:
    entries = []
    for name in sorted(path.parent.name for path in runs.ROOT.glob("data/*/provenance.json")):
        about = runs.load(name).provenance
        inputs = [f"`{file}` (SHA-256 `{digest}`)" for file, digest in about["inputs"].items()]
        versions = ", ".join(" ".join(pair) for pair in about["versions"].items())
        entries.append(
            f"(run-{name.replace('_', '-')})=\n### {name}\n\n{about['description']}\n\n"
            f"- Code: {{download}}`runs/{name}.py <../runs/{name}.py>`, run by "
            f"`{about['command']}` with seed {about['seed']}; it took {about['seconds']:,} s.\n"
            f"- Input: {'; '.join(inputs) or 'no public files'}.\n- Versions: {versions}.\n"
        )
    return "\n".join(entries)


def running_times() -> str:
    rows = []
    for name, exercises in chapters.lessons().items():
        cost = json.loads((chapters.EXECUTED / f"{name}.json").read_text())
        rows.append(
            (f"{{doc}}`{name}`", exercises, round(cost["seconds"]), round(cost["megabytes"]))
        )
    return _table("Chapter | Exercises | Seconds | Memory (MB)", rows)


def parameters() -> str:
    users: dict[tuple[str, ...], list[str]] = {}
    for model in bart.MODELS.values():
        for p in model.parameters:
            row = p.symbol, f"`{p.name}`", f"{p.label.capitalize()}. {p.meaning}"
            users.setdefault(row, []).append(f"`{model.name}`")
    rows = [(*row, ", ".join(models)) for row, models in users.items()]
    return _table("Symbol | In code | Meaning | Models", rows)


def timings() -> str:
    sections = []
    for name in ["bart", "foraging", "abc", "commands", "chapters"]:
        path = chapters.BOOK / "timings" / f"{name}.csv"
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        title = name.capitalize() if name in ("commands", "chapters") else f"`riskbook.{name}`"
        sections.append(f"## {title}\n\n{_table(' | '.join(header), rows)}\n")
    return "\n".join(sections)


TABLES = {
    "<!-- timings -->": timings,
    "<!-- parameters -->": parameters,
    "<!-- figure index -->": figure_index,
    "<!-- run index -->": run_index,
    "<!-- running times -->": running_times,
}
