"""Open every page of the built site, with other hosts blocked. Run by `make test-site`."""

from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools import chapters
from tools.browser import serve

FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const faults = (label, found) => found.map((e) => `${label}: ${e.outerHTML.slice(0, 150)}`);
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, mjx-container").forEach((e) => e.remove());
  const markup = prose.textContent
    .match(/\\$\\$|\\$\\\\|\\\\[a-z]{3,}|\\{(glue|cite|numref|eq)\\b/g);
  return [
    ...faults("unrendered maths", all(".math").filter((e) => !e.querySelector("mjx-container"))),
    ...faults("bad maths", all("[data-mjx-error], mjx-container [fill=red]")),
    ...faults("no alt text", all("article img").filter((e) => !e.alt || e.alt.includes("_images"))),
    ...faults("broken image", all("article img").filter((e) => !e.naturalWidth)),
    ...(markup ?? []).map((text) => `raw markup: ${text}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ["scrolls sideways"] : []),
  ];
}"""


@pytest.fixture(scope="module")
def address():
    with serve(chapters.SITE) as served:
        yield served


@pytest.fixture
def visit(browser, address):
    """Opens a page at phone width, and afterwards fails on any error or outside request."""
    page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []

    def refuse(route):
        errors.append(f"asked another host for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))

    def go(path):
        page.goto(f"{address}/{path}")
        page.evaluate("window.MathJax?.startup?.promise.then(() => {})")
        expect(page.locator(".interactive:not(.live)")).to_have_count(0, timeout=30_000)
        return page

    yield go
    page.close()
    assert not errors


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def built(name):
    return chapters.SITE / "book" / f"{name}.html"


def pages_with(selector):
    return [name for name in chapters.pages() if parsed(built(name)).select_one(selector)]


@pytest.mark.parametrize("name", chapters.pages())
def test_page_renders(name, visit):
    assert visit(f"book/{name}.html").evaluate(FAULTS) == []


@pytest.mark.parametrize("name", chapters.pages())
def test_links_lead_somewhere(name):
    for link in parsed(built(name)).select("a[href]"):
        target = urlsplit(link["href"])
        if not target.scheme:
            path = (built(name).parent / unquote(target.path or built(name).name)).resolve()
            assert path.exists(), link
            assert not target.fragment or parsed(path).find(id=unquote(target.fragment)), link


@pytest.mark.parametrize("name", chapters.pages())
def test_charts_draw_something(name):
    page = parsed(built(name))
    images = [parsed(built(name).parent / i["src"]) for i in page.select("article img[src$=svg]")]
    for chart in images + page.select(".interactive"):
        marks = chart.select(".role-mark > :is(path[d], line, text, image)")
        assert marks, f"an empty chart in {name}"
        assert not any("NaN" in mark.get("d", "") for mark in marks)


@pytest.mark.parametrize("name", chapters.lessons())
def test_chapter_can_be_downloaded_and_has_folded_solutions(name):
    page = parsed(built(name))
    assert page.select_one(f"a[href$='_sources/book/{name}.ipynb']")
    assert len(page.select(".solution.dropdown")) == len(page.select(".exercise")) >= 3


def test_every_slider_changes_its_chart(visit):
    assert {"four-parameter", "par4", "eu"} <= set(pages_with(".interactive"))
    for name in pages_with(".interactive"):
        for figure in visit(f"book/{name}.html").locator(".interactive").all():
            for slider in figure.locator("input[type=range]").all():
                before, start = figure.locator("svg").inner_html(), slider.input_value()
                slider.press("End" if start == slider.get_attribute("min") else "Home")
                expect(figure.locator("svg")).not_to_have_js_property("innerHTML", before)
                assert figure.locator(".role-mark > path[d]").count()
                slider.fill(start)


def test_the_replay_plays(visit):
    replay = visit(f"book/{pages_with('.replay')[0]}.html").locator(".replay").first
    step = replay.locator("input[type=range]")
    start = step.input_value()
    replay.get_by_role("button", name="Play").click()
    expect(step).not_to_have_value(start)


def test_search_finds_a_chapter(visit):
    results = visit("search.html?q=aversion").locator("#search-results")
    expect(results.locator("a[href*='book/eu.html']").first).to_be_visible(timeout=30_000)
    expect(results).to_contain_text("Search finished", timeout=30_000)


def test_dark_mode_has_light_text_on_a_dark_ground(visit):
    page = visit("book/task.html")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    red = "(name) => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
    assert page.evaluate(red, "backgroundColor") < 60 < 180 < page.evaluate(red, "color")
