"""A chapter as a notebook that reads as its page does, in Markdown that any viewer shows.

Numbers, citations and cross-references are filled in, and the build's checks are left out.
"""

import re
from ast import literal_eval
from collections.abc import Iterator
from functools import cache

from myst_nb.ext.glue import extract_glue_data_cell
from nbformat import NotebookNode, v4
from pybtex.database import parse_file
from sphinx.environment import BuildEnvironment

from tools import cells, chapters, layout

SOLUTION = re.compile(r"(?:```|:::)+\{solution-(start|end)\}.*?(?:```|:::)+", re.DOTALL)
DIRECTIVE = re.compile(
    r"(`{3,}|:{3,})\{([\w-]+)\} *([^\n]*)\n((?::[\w-]+:[^\n]*\n)*)(.*?)\1", re.DOTALL
)
ROLE = re.compile(r"\{([\w:]+)\}`([^`]*)`")
LOCAL_LINK = re.compile(r"\[([^\[\]]+)\]\((?!http)[\w#./-]+\)")
SETUP = """\
*From the book "Balloons and Robbers" (text CC BY 4.0, code MIT). The numbers in the text are those
of the book's own run, so they stay as they are when you change the code.*

*On Binder, everything is installed. Elsewhere this notebook needs Python 3.14 and the
book's `riskbook` package. Get {source}, and in that folder run `pip install -e ".[book]"` and then
`jupyter lab`.*"""
FOLDED = {"jupyter": {"source_hidden": True}}


def site_labels(env: BuildEnvironment) -> dict[str, str]:
    """What the site prints for each page, section, figure, table, equation and exercise."""
    labels = {name.removeprefix("book/"): title.astext() for name, title in env.titles.items()}
    labels |= {name: title for name, (_, _, title) in env.get_domain("std").labels.items()}
    formats = env.config.numfig_format | {"displaymath": "(%s)"}
    for kinds in env.toc_fignumbers.values():
        for kind, numbers in kinds.items():
            shown = [formats[kind] % ".".join(map(str, number)) for number in numbers.values()]
            names = [anchor.removeprefix("equation-") for anchor in numbers]
            labels |= zip(names, shown, strict=True)
    return labels


@cache
def works() -> dict[str, tuple[str, str]]:
    """Each reference's authors and year."""
    found = {}
    for key, entry in parse_file(chapters.BOOK / "references.bib").entries.items():
        first, *others = (" ".join(p.last_names).strip("{}") for p in entry.persons["author"])
        rest = " et al." if len(others) > 1 else "".join(f" and {name}" for name in others)
        found[key] = first + rest, entry.fields["year"]
    return found


def plain(text: str, labels: dict[str, str], numbers: dict[str, str]) -> str:
    """MyST as plain Markdown."""

    def role(match: re.Match) -> str:
        kind, target = match.groups()
        if kind.startswith("glue"):
            return numbers[target]
        if kind.startswith("cite"):
            cited = [works()[key.strip()] for key in target.split(",")]
            if kind == "cite:t":
                return "; ".join(f"{authors} ({year})" for authors, year in cited)
            return f"({'; '.join(map(', '.join, cited))})"
        words, *explicit = re.split(r"\s<", target)
        if kind == "term" or explicit:
            return words
        return f'"{labels.get(target, target)}"' if kind == "doc" else labels.get(target, target)

    def directive(match: re.Match) -> str:
        _, kind, title, options, body = match.groups()
        if label := re.search(r":(?:label|name): (\S+)", options):
            title = f"{labels.get(label[1], '')} {title}".strip()
        return f"**{title or kind.capitalize()}**\n\n{DIRECTIVE.sub(directive, body)}"

    text = re.sub(r"^\([\w-]+\)=\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\$\$ \(([\w-]+)\)", lambda m: f"\\tag{{{labels[m[1]][1:-1]}}}\n$$", text)
    return LOCAL_LINK.sub(r"\1", ROLE.sub(role, DIRECTIVE.sub(directive, text)))


def fold_solutions(shown: list[NotebookNode], keep: bool) -> Iterator[NotebookNode]:
    """Each solution becomes an empty cell for the answer and, if kept, one folded cell of text."""
    solution: list[str] | None = None
    for cell in shown:
        if cell.cell_type == "code":
            if solution is None:
                yield cell
            else:
                solution.append(f"```python\n{cell.source}\n```")
            continue
        # Splitting leaves text at the even places, and "start" or "end" between them.
        for place, piece in enumerate(SOLUTION.split(cell.source)):
            if place % 2 and piece == "start":
                solution = ["Solution (click to unfold)"]
                yield v4.new_code_cell("# Your answer")
            elif place % 2:
                if keep:
                    yield v4.new_markdown_cell("\n\n".join(solution), metadata=FOLDED)
                solution = None
            elif piece.strip() and solution is None:
                yield v4.new_markdown_cell(piece.strip())
            elif piece.strip():
                solution.append(piece.strip())


def _shown(executed: NotebookNode, labels: dict[str, str]) -> Iterator[NotebookNode]:
    for cell in executed.cells:
        tags = set(cell.metadata.get("tags", []))
        if cell.cell_type == "markdown":
            yield v4.new_markdown_cell(cell.source)
        elif "remove-cell" not in tags and (code := cells.visible(cell.source)):
            html = "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)
            named = [name for name, *_ in layout.CAPTIONED.findall(html) if name]
            code = "".join(f"# {labels[name]}\n" for name in named) + code
            figure = cell.metadata.get("mystnb", {}).get("figure")
            folded = tags & {"hide-input", "remove-input", "hide-cell"}
            if folded:
                code = f"# {'Draw the figure' if figure else 'Details'} (click to unfold)\n{code}"
            yield v4.new_code_cell(code, metadata=FOLDED if folded else {})
            if figure:
                yield v4.new_markdown_cell(f"**{labels[figure['name']]}.** {figure['caption']}")


def for_reader(name: str, labels: dict[str, str], source: str, *, solutions: bool) -> NotebookNode:
    """`source` says where the reader can get the book's source."""
    executed = chapters.executed(name)
    glued = [extract_glue_data_cell(cell) for cell in executed.cells if "outputs" in cell]
    numbers = {key: literal_eval(out.data["text/plain"]) for pairs in glued for key, out in pairs}
    shown = list(fold_solutions(list(_shown(executed, labels)), solutions))
    for cell in shown:
        if cell.cell_type == "markdown":
            # A solution's code is text by now, and must stay as it is.
            parts = re.split(
                r"(```python\n.*?\n```)", chapters.timed(name, cell.source), flags=re.S
            )
            parts[::2] = [plain(part, labels, numbers) for part in parts[::2]]
            cell.source = "".join(parts)
    shown.insert(1, v4.new_markdown_cell(SETUP.format(source=source)))
    for number, cell in enumerate(shown):
        cell.id = f"cell-{number}"
    return v4.new_notebook(cells=shown, metadata={"kernelspec": executed.metadata.kernelspec})
