"""The machinery that turns chapters into a site and handouts."""

import ast
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from nbclient.exceptions import CellExecutionError
from nbformat import v4, writes

from tools import api, cells, chapters, downloads, listings, notebooks

HEADER = (chapters.BOOK / "task.md").read_text("utf-8").partition("\n# ")[0]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a one-cell chapter, "lesson", in a book of its own."""
    for name in ["ROOT", "BOOK", "EXECUTED", "CACHE"]:
        monkeypatch.setattr(chapters, name, tmp_path)
    path = tmp_path / "lesson.md"
    return lambda code, prose="": path.write_text(
        f"{HEADER}{prose}\n```{{code-cell}}\n{code}\n```\n"
    )


def test_outputs_last_until_code_or_inputs_change(write, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "rule.py").write_text("a = 1")
    write("print(6 * 7)")
    inputs = chapters.fingerprint(["lib"])
    chapters.store("lesson", *chapters.execute("lesson"), inputs)
    assert chapters.executed("lesson").cells[-1].outputs[0].text == "42\n"

    write("print(6 * 7)", prose="New words.")
    (tmp_path / "lib" / "__pycache__").mkdir()
    (tmp_path / "lib" / "__pycache__" / "rule.nbc").write_text("compiled")
    assert chapters.is_current("lesson", chapters.fingerprint(["lib"]))

    (tmp_path / "lib" / "rule.py").write_text("a = 2")
    assert not chapters.is_current("lesson", chapters.fingerprint(["lib"]))
    write("print(6 * 8)")
    assert not chapters.is_current("lesson", inputs)


def test_a_false_assertion_stops_a_chapter(write):
    write("assert 1 > 2")
    with pytest.raises(CellExecutionError):
        chapters.execute("lesson")


def test_sync_rewrites_only_a_notebook_that_is_out_of_step(write):
    write("1")
    assert [chapters.sync("lesson"), chapters.sync("lesson")] == [True, False]
    write("2")
    assert chapters.sync("lesson")


def test_every_page_is_in_the_table_of_contents():
    assert sorted(chapters.pages()) == sorted(page.stem for page in chapters.BOOK.glob("*.md"))


def test_a_solution_is_folded_or_dropped_and_leaves_room_for_an_answer():
    lesson = [
        v4.new_markdown_cell("Q1\n```{solution-start} a\n:class: dropdown\n```\nA1"),
        v4.new_code_cell("answer()"),
        v4.new_markdown_cell("A1 again\n```{solution-end}\n```\nQ2"),
        v4.new_code_cell("lesson()"),
    ]
    kept = [cell.source for cell in notebooks.fold_solutions(lesson, keep=False)]
    assert kept == ["Q1", "# Your answer", "Q2", "lesson()"]
    _, _, solution, *rest = notebooks.fold_solutions(lesson, keep=True)
    assert solution.source.endswith("A1\n\n```python\nanswer()\n```\n\nA1 again")
    assert solution.metadata.jupyter.source_hidden and len(rest) == 2


def test_notebooks_are_plain_markdown():
    text = "$$\nx\n$$ (e)\n```{exercise}\n:label: a\n"
    text += "Is {eq}`e` {glue:text}`n`? {term}`Odds <odd>` [here](label) {cite:p}`frey2017`\n```"
    shown = notebooks.plain(text, {"e": "(1.2)", "a": "Exercise 3"}, {"n": "7%"})
    prose = "Is (1.2) 7%? Odds here (Frey et al., 2017)"
    assert shown == f"$$\nx\n\\tag{{1.2}}\n$$\n**Exercise 3**\n\n{prose}\n"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("a = 1\n\n# why\nassert (\n    a\n)\npage.quote(a=a)", "a = 1"),
        ("for a in b:\n    assert a\nc = 2  # hidden\nchart", "chart"),
        ("for a in b:\n    print(a)\n    assert a", "for a in b:\n    print(a)"),
        ("def check(a):\n    assert a", "def check(a):\n    assert a"),
        (
            "!riskbook bart \\\n  --help\nassert 1\nprint('assert')",
            "!riskbook bart \\\n  --help\nprint('assert')",
        ),
    ],
)
def test_checks_are_taken_out_of_a_cell(source, shown):
    assert cells.visible(source) == shown


@pytest.mark.parametrize("name", chapters.lessons())
def test_what_a_reader_sees_needs_nothing_hidden(name):
    code = [cell for cell in chapters.read(name).cells if cell.cell_type == "code"]
    kept = [cell for cell in code if "remove-cell" not in cell.metadata.get("tags", [])]
    shown = v4.new_notebook(cells=[v4.new_code_cell(cells.visible(cell.source)) for cell in kept])
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821,S101"]
    options = ["--output-format", "concise", "--stdin-filename", "shown.ipynb"]
    found = subprocess.run([*ruff, *options], input=writes(shown), text=True, capture_output=True)
    assert not found.returncode, found.stdout


def test_a_figure_lists_the_seeds_that_fed_it(write):
    figure = "---\nmystnb: {figure: {name: f}}\nseeds: 20-22\n---\n"
    sources = [
        "import numpy as np\nfrom riskbook import runs",
        "from riskbook.foraging.game.chance import seeds",
        "a = []\nfor s in (1, 2):\n    a.append(np.random.default_rng(s))\nunused = seeds(9, 1)",
        "b = np.random.default_rng(7), [s for s in range(3)]",
        "c = runs.load('players'), seeds(4, 1), a",
        figure + "[s for s in c]",
    ]
    write("\n```\n```{code-cell}\n".join(sources))
    chapters.store("lesson", *chapters.execute("lesson"), "")
    [(_, used)] = listings.figures(chapters.read("lesson"), chapters.origins("lesson"))
    assert (listings.spans(used["seeds"]), used["runs"]) == ("1, 2, 4, 20–22", ["players"])


@pytest.mark.parametrize("module", ["bart", "foraging", "abc"])
def test_the_reference_has_every_public_name_and_each_says_what_it_is(module):
    entries = list(api.public(f"riskbook.{module}"))
    listed = {name.partition(".")[0] for name, *_ in entries}
    assert listed == set(import_module(f"riskbook.{module}").__all__)
    defined = [(name, node) for name, _, node in entries if hasattr(node, "name")]
    assert not [name for name, node in defined if not ast.get_docstring(node)]


def test_the_source_archive_holds_every_tracked_file():
    tracked = subprocess.run(["git", "ls-files"], cwd=chapters.ROOT, text=True, capture_output=True)
    if tracked.returncode or not tracked.stdout:
        pytest.skip("this is not a clone")
    offered = {path.relative_to(chapters.ROOT).as_posix() for path in downloads.source_files()}
    assert set(tracked.stdout.splitlines()) - offered == set()


@pytest.mark.parametrize(("found", "serves"), [("3.13.2", 0), ("3.14.0", 1), ("3.15.1", 0)])
def test_make_takes_only_the_python_that_the_lock_has_wheels_for(tmp_path, found, serves):
    (tmp_path / "python3").write_text(f"#!/bin/sh\necho Python {found}\n")
    (tmp_path / "python3").chmod(0o755)
    (tmp_path / "cat").symlink_to(shutil.which("cat"))
    (tmp_path / "grep").symlink_to(shutil.which("grep"))
    shutil.copy(chapters.ROOT / ".python-version", tmp_path)
    command = [shutil.which("make"), "-f", chapters.ROOT / "Makefile", ".venv/bin/python"]
    made = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True)
    assert (made.returncode == 0) == serves
    assert (b"pyenv install 3.14" in made.stdout) != serves
