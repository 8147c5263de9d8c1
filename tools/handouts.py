"""Write student notebooks, in plain Markdown and without solutions, to _build/handouts.

Computed numbers, citations and cross-references are taken from the built site.
"""

import re
import shutil
from ast import literal_eval

import nbformat
from bs4 import BeautifulSoup
from myst_nb.ext.glue import extract_glue_data_cell
from nbformat import NotebookNode, v4
from pybtex.database import parse_file
from sphinx.util.inventory import InventoryFile

from tools import chapters

SOLUTION = re.compile(r"(?:```|:::)+\{solution-(start|end)\}.*?(?:```|:::)+", re.DOTALL)
DIRECTIVE = re.compile(
    r"(`{3,}|:{3,})\{(\w+)\} *([^\n]*)\n((?::[\w-]+:[^\n]*\n)*)(.*?)\1", re.DOTALL
)
ROLE = re.compile(r"\{([\w:]+)\}`([^`]*)`")


def without_solutions(cells: list[NotebookNode]) -> list[NotebookNode]:
    """The same cells, with an empty one in place of each solution."""
    kept, inside = [], False
    for cell in cells:
        if cell.cell_type == "code":
            kept += [] if inside else [cell]
            continue
        # Splitting leaves text at the even places, and "start" or "end" between them.
        for place, piece in enumerate(SOLUTION.split(cell.source)):
            if place % 2:
                inside = piece == "start"
                kept += [v4.new_code_cell("# Your answer")] if inside else []
            elif piece.strip() and not inside:
                kept.append(v4.new_markdown_cell(piece.strip()))
    return kept


def site_labels() -> dict[str, str]:
    """What the site prints for each page, figure, equation, exercise and reference."""
    with (chapters.SITE / "objects.inv").open("rb") as file:
        inventory = InventoryFile.load(file, "", lambda _, path: path)
    labels = {name.removeprefix("book/"): entry[3] for name, entry in inventory["std:doc"].items()}
    for name in chapters.pages():
        page = BeautifulSoup((chapters.SITE / "book" / f"{name}.html").read_bytes(), "html.parser")
        for number in page.select(
            "[id] > .eqno, figure .caption-number, .exercise .caption-number"
        ):
            owner = number.find_parent(["div", "figure"], id=True)["id"]
            labels[owner.removeprefix("equation-")] = number.get_text().strip("# ")
    for key, entry in parse_file(chapters.BOOK / "references.bib").entries.items():
        first, *others = (" ".join(p.last_names).strip("{}") for p in entry.persons["author"])
        rest = " et al." if len(others) > 1 else "".join(f" and {name}" for name in others)
        labels[key] = f"{first}{rest} ({entry.fields['year']})"
    return labels


def plain(text: str, labels: dict[str, str], numbers: dict[str, str]) -> str:
    """MyST as Markdown that any notebook viewer shows."""

    def role(match: re.Match) -> str:
        kind, target = match.groups()
        if kind.startswith("glue"):
            return numbers[target]
        if kind.startswith("cite"):
            works = "; ".join(labels[key.strip()] for key in target.split(","))
            return f"[{works}]" if kind == "cite:p" else works
        return (
            target.partition(" <")[0]
            if kind == "term"
            else labels.get(target, target.partition(" <")[0])
        )

    def directive(match: re.Match) -> str:
        _, kind, title, options, body = match.groups()
        if label := re.search(r":label: (\S+)", options):
            title = f"{labels[label[1]]} {title}".strip()
        return f"**{title or kind.capitalize()}**\n\n{body}"

    text = re.sub(r"^\([\w-]+\)=\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\$\$ \(([\w-]+)\)", lambda m: rf"\tag{{{labels[m[1]][1:-1]}}}$$", text)
    return ROLE.sub(role, DIRECTIVE.sub(directive, text))


def handout(name: str, labels: dict[str, str]) -> NotebookNode:
    glued = [extract_glue_data_cell(c) for c in chapters.executed(name).cells if "outputs" in c]
    numbers = {
        key: literal_eval(output.data["text/plain"]) for pairs in glued for key, output in pairs
    }
    cells = []
    for cell in without_solutions(chapters.read(name).cells):
        if cell.cell_type == "markdown":
            cells.append(v4.new_markdown_cell(plain(cell.source, labels, numbers)))
            continue
        cells.append(v4.new_code_cell(cell.source))
        if figure := cell.metadata.get("mystnb", {}).get("figure"):
            caption = f"**{labels[figure['name']]}.** {figure['caption']}"
            cells.append(v4.new_markdown_cell(plain(caption, labels, numbers)))
    return v4.new_notebook(
        cells=cells, metadata={"kernelspec": chapters.read(name).metadata.kernelspec}
    )


if __name__ == "__main__":
    folder, labels = chapters.ROOT / "_build" / "handouts", site_labels()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, name in enumerate(chapters.lessons(), start=1):
        nbformat.write(handout(name, labels), folder / f"{number:02}-{name}.ipynb")
    print(f"Wrote {len(chapters.lessons())} notebooks to {folder.relative_to(chapters.ROOT)}")
