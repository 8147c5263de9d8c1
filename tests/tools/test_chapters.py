"""The machinery that turns chapters into a site and handouts."""

import shutil
import subprocess

import pytest
from nbclient.exceptions import CellExecutionError
from nbformat import v4

from tools import chapters, handouts, listings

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


def test_handouts_keep_the_questions_and_lose_the_answers():
    cells = [
        v4.new_markdown_cell("Q1\n```{solution-start} a\n:class: dropdown\n```\nA1"),
        v4.new_code_cell("answer()"),
        v4.new_markdown_cell("A1 again\n```{solution-end}\n```\nQ2"),
        v4.new_code_cell("lesson()"),
    ]
    kept = [cell.source for cell in handouts.without_solutions(cells)]
    assert kept == ["Q1", "# Your answer", "Q2", "lesson()"]


def test_handouts_are_plain_markdown():
    text = "$$\nx\n$$ (e)\n```{exercise}\n:label: a\n"
    text += "Is {eq}`e` {glue:text}`n`? {term}`Odds <odd>`\n```"
    shown = handouts.plain(text, {"e": "(1.2)", "a": "Exercise 3"}, {"n": "7%"})
    assert shown == "$$\nx\n\\tag{1.2}$$\n**Exercise 3**\n\nIs (1.2) 7%? Odds\n"


def test_a_figure_is_traced_to_the_cells_that_feed_it():
    figure = {"mystnb": {"figure": {"name": "f"}}}
    sources = ["a = draw(seed=1)", "b = draw(seed=2)", "c = a + 1"]
    cells = [*map(v4.new_code_cell, sources), v4.new_code_cell("plot(c)", metadata=figure)]
    [(name, code)] = listings.figures(v4.new_notebook(cells=cells))
    assert (name, listings.SEED.findall(code)) == ("f", ["1"])


def test_make_says_how_to_get_python_when_none_is_new_enough(tmp_path):
    for name in ["python3", "python3.12", "python3.13"]:
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    command = [shutil.which("make"), "-f", chapters.ROOT / "Makefile", ".venv/bin/python"]
    made = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True)
    assert made.returncode and b"pyenv install 3.13" in made.stdout
