"""Press what a reader presses: by touch on a phone, and by keyboard on a laptop."""

import re
from urllib.parse import parse_qs, urlsplit
from zipfile import ZipFile

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

from riskbook import bart, foraging, runs
from riskbook.cli import main
from tools import chapters, record
from tools.browser import jupyter_lab

PHONE, LAPTOP = 390, 1280
# The game draws its burst points from the browser's own source of chance.
SEEDED = """(seed) => { crypto.getRandomValues = (numbers) => numbers.map(() => {
  seed = (seed * 48271) % 2147483647;
  return numbers instanceof BigUint64Array ? BigInt(seed) : seed;
}); }"""


def press(control):
    if control.page.viewport_size["width"] == PHONE:
        control.tap()
    else:
        control.press("Enter")


def saved(control, folder):
    with control.page.expect_download() as download:
        press(control)
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_on_a_phone_both_menus_open_and_lead_somewhere(visit):
    page = visit("book/task.html")
    page.locator(".secondary-toggle:visible").tap()
    page.locator("dialog[open]").get_by_role("link", name="Exercises").tap()
    expect(page.get_by_role("heading", name="Exercises")).to_be_in_viewport()
    expect(page.locator("dialog[open]")).to_have_count(0)
    page.locator(".primary-toggle:visible").tap()
    page.locator("dialog[open]").get_by_role("link", name="Glossary").tap()
    expect(page).to_have_url(re.compile("glossary.html"))


def test_on_a_laptop_both_menus_work_by_keyboard(visit):
    page = visit("book/task.html", LAPTOP)
    page.locator("#pst-secondary-sidebar").get_by_role("link", name="Exercises").press("Enter")
    expect(page.get_by_role("heading", name="Exercises")).to_be_in_viewport()
    glossary = page.locator(".bd-docs-nav").get_by_role(
        "link", name="Notation", include_hidden=True
    )
    page.locator(".primary-toggle:visible").press("Enter")
    expect(glossary).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").press("Enter")
    expect(glossary).to_be_in_viewport()
    glossary.press("Enter")
    expect(page).to_have_url(re.compile("notation.html"))


def test_a_solution_unfolds_at_a_tap_on_its_exercises_name(visit):
    page = visit("book/task.html")
    solution = page.locator(".solution").first
    title = solution.locator(".admonition-title")
    title.tap(position={"x": 200, "y": 15})
    expect(solution).not_to_have_class(re.compile("toggle-hidden"))
    assert "#" not in page.url and not title.locator("a").count()


def play_balloons(page, plans):
    """Plays to the end, and returns each balloon's pumps and outcome as the page announced them."""
    page.evaluate(SEEDED, page.viewport_size["width"])
    page.locator("balloon-game").evaluate("(game) => { game.session = game.fresh(); }")
    game, announced = page.locator("balloon-game"), []
    game.get_by_role("button", name="Pump").focus()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    boxes = {
        key: game.locator(name).bounding_box()
        for key, name in [("ArrowUp", ".pump"), ("ArrowDown", ".cash")]
    }
    for plan in plans:
        # Presses after a burst must not spill over to the next balloon.
        for key in ["ArrowUp"] * plan + ["ArrowDown"]:
            if page.viewport_size["width"] == PHONE:
                page.touchscreen.tap(boxes[key]["x"] + 20, boxes[key]["y"] + 20)
            else:
                page.keyboard.press(key)
        news = game.get_by_role("status").inner_text()
        announced.append([int(re.search(r"\d+", news)[0]), int("burst" in news)])
        page.clock.run_for(800)
    return announced


def test_a_class_plays_the_balloons_and_one_command_fits_their_files(visit, tmp_path):
    folder, plans = tmp_path / "class", [5, 12, 20, 7, 15, 9] * 5
    for width in (PHONE, LAPTOP):
        page = visit("book/intro.html", width, fake_clock=True)
        expect(page.get_by_role("button", name="Cash out")).to_be_in_viewport()
        announced = play_balloons(page, plans)
        assert all(
            pumps == plan or burst for (pumps, burst), plan in zip(announced, plans, strict=True)
        )
        page.reload()
        data = bart.read(saved(page.get_by_role("button", name="Save my balloons"), folder))
        assert data[["pumps", "burst"]].to_numpy().tolist() == announced

        mine = record.script("players").measures(data).iloc[0]
        assert mine.notna().all() and mine["score"] == bart.summary(data)["adjusted_score"].item()
        for name, value in mine.items():
            text = page.locator(f"[data-measure={name}]").inner_text().replace("−", "-")
            shown, share = map(
                float, re.search(r"You have (-?[\d.]+).*about (\d+)%", text).groups()
            )
            assert shown == pytest.approx(value, abs=0.5 if name == "round" else 0.051)
            assert share == (runs.load("players")["percentiles"][name] < value - 1e-6).sum()

    out = tmp_path / "class-report"
    assert main(["bart", "fit", str(folder), "--out", str(out), "--seed", "1"]) == 0
    codes = {file.stem.removeprefix("balloons-") for file in folder.iterdir()}
    assert set(pd.read_csv(out / "eu" / "participants.csv")["participant"]) == codes
    assert len(codes) == 2 and (out / "report.html").exists()


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
def test_a_reader_forages_and_the_command_fits_the_file(width, visit, tmp_path):
    page = visit("book/foraging-game.html", width, fake_clock=True)
    game, touch = page.locator(".foraging-play"), page.context.new_cdp_session(page)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)

    def hold(arrow, steps):
        if width == PHONE:
            box = game.get_by_role("button", name=arrow).bounding_box()
            finger = [{"x": box["x"] + 20, "y": box["y"] + 20}]
            touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": finger})
            page.clock.run_for(200 * steps)
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            page.keyboard.down(f"Arrow{arrow.title()}")
            page.clock.run_for(200 * steps)
            page.keyboard.up(f"Arrow{arrow.title()}")

    for first, second in [("left", "down"), ("up", "right")]:
        game.evaluate("(game) => game.scrollIntoView({block: 'center', behavior: 'instant'})")
        press(game.get_by_role("button", name="Start"))
        hold(first, 6)
        hold(second, 4)
        page.clock.run_for(200 * 65)
        press(game.get_by_role("button", name="Next episode"))
    file = saved(game.get_by_role("button", name="Save episodes"), tmp_path)
    places = foraging.read(file).query("step == 12")[["x", "y"]]
    assert places.to_numpy().tolist() == [[16, 11], [4, 6]]
    assert main(["foraging", "fit", str(file), "--out", str(tmp_path / "mine")]) == 0
    assert (tmp_path / "mine" / "report.html").exists()


@pytest.mark.parametrize("name", chapters.lessons())
def test_notebooks_are_numbered_as_their_pages_and_hold_no_markup(name):
    page = (chapters.SITE / "book" / f"{name}.html").read_text("utf-8")
    number = int(re.search(r'<h1><span class="section-number">(\d+)', page)[1])
    with ZipFile(chapters.SITE / "downloads" / "handouts.zip") as archive:
        handout = archive.read(f"handouts/{number:02}-{name}.ipynb").decode()
    download = (chapters.SITE / "_sources" / "book" / f"{name}.ipynb").read_text("utf-8")
    assert "Solution (click" in download and "Solution (click" not in handout
    for notebook in (handout, download):
        cells = nbformat.reads(notebook, 4).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        assert not re.findall(r"\{[\w:]+\}`|```\{|:::|<!--|\b(?:fig|tab|eq|ex)-\w+-\w+", prose)
        assert "pip install" in prose


def test_in_jupyterlab_notebooks_have_numbers_and_no_open_solutions(browser, visit, tmp_path):
    page = visit("book/task.html", LAPTOP)
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.get_by_role("link", name=".ipynb").click()
    download.value.save_as(tmp_path / "task.ipynb")
    with ZipFile(chapters.SITE / "downloads" / "handouts.zip") as archive:
        (tmp_path / "01-task.ipynb").write_bytes(archive.read("handouts/01-task.ipynb"))

    with jupyter_lab(tmp_path) as address:
        for file, solutions in {"task.ipynb": 3, "01-task.ipynb": 0}.items():
            lab = browser.new_page(viewport={"width": 1200, "height": 8000})
            lab.goto(address(f"doc/tree/{file}"))
            notebook = lab.locator(".jp-Notebook:visible")
            expect(notebook).to_contain_text("Where does the plan settle", timeout=120_000)
            expect(notebook).to_contain_text("The best plan is 64 pumps")
            expect(notebook.get_by_text("Solution (click").locator("visible=true")).to_have_count(
                solutions
            )
            expect(notebook).not_to_contain_text("$$", use_inner_text=True)
            text = notebook.inner_text()
            assert "steady on average" not in text and "assert " not in text
            assert not notebook.locator(
                "[class*=text-yellow], [class*=text-red], .katex-error"
            ).count()
            if solutions:
                notebook.get_by_text("Solution (click").locator("visible=true").last.click()
                expect(notebook).to_contain_text("steady on average", use_inner_text=True)
            lab.close()


def test_a_binder_button_opens_the_readers_notebook(browser, address):
    """The theme's button, which this copy of the site may not have, points at the repository."""
    button = '<a id="binder" href="/v2/gh/a/b/main?urlpath=lab/tree/book/task.ipynb">'
    html = (chapters.SITE / "book" / "task.html").read_text("utf-8")
    page = browser.new_page()
    body = html.replace("</article>", f"{button}</a></article>")
    page.route("**/task.html", lambda route: route.fulfill(body=body, content_type="text/html"))
    page.goto(f"{address}/book/task.html")
    [path] = parse_qs(urlsplit(page.locator("#binder").get_attribute("href")).query)["urlpath"]
    page.close()
    assert parse_qs(urlsplit(path).query) == {"fromURL": [f"{address}/_sources/book/task.ipynb"]}
