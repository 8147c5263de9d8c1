"""Open every page of the built site, with other hosts blocked. Run by `make test-site`."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools import chapters

GRADES = ("agrees", "partly", "disagrees")
FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const faults = (label, found) => found.map((e) => `${label}: ${e.outerHTML.slice(0, 150)}`);
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, mjx-container").forEach((e) => e.remove());
  const markup = prose.textContent
    .match(/\\$\\$|\\$\\\\|\\\\[a-z]{3,}|\\{(glue|cite|numref|eq)\\b/g);
  const visible = (selector) => all(selector).filter((e) => e.checkVisibility());
  const width = (e) => e.getBoundingClientRect().width;
  const shrunk = (e) => width(e) < 0.75 * (e.naturalWidth ?? e.width.baseVal.value);
  const small = (e) => parseFloat(getComputedStyle(e).fontSize) < 12;
  const isBroken = (code) => {
    const texts = document.createTreeWalker(code, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
      for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) return true;
      }
    }
  };
  const scrolls = (e) => e.scrollWidth > e.clientWidth + 4;
  const hasSign = (e) => (e.closest("div.math") ?? e).previousElementSibling
    ?.matches(".scroll-sign:not([hidden])");
  const wide = ".scroller, .text_html, .pst-scrollable-table-container, div.math mjx-container";
  return [
    ...faults("shrunk", visible("article img, .interactive svg, mjx-container > svg")
      .filter(shrunk)),
    ...faults("small maths", visible("div.math mjx-container").filter(small)),
    ...faults("broken name", visible("article :is(code, th, td)").filter(isBroken)),
    ...faults("clipped caption", visible("caption, figcaption, .result-table > p")
      .filter((e) => e.getBoundingClientRect().right > innerWidth)),
    ...faults("scrolls without a sign", visible(wide).filter((e) => scrolls(e) && !hasSign(e))),
    ...faults("unrendered maths", all(".math").filter((e) => !e.querySelector("mjx-container"))),
    ...faults("bad maths", all("[data-mjx-error], mjx-container [fill=red]")),
    ...faults("no alt text", all("article img").filter((e) => !e.alt || e.alt.includes("_images"))),
    ...faults("broken image", all("article img").filter((e) => !e.naturalWidth)),
    ...(markup ?? []).map((text) => `raw markup: ${text}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ["scrolls sideways"] : []),
  ];
}"""


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def built(name):
    return chapters.SITE / "book" / f"{name}.html"


def pages_with(selector):
    return [name for name in chapters.pages() if parsed(built(name)).select_one(selector)]


@pytest.mark.parametrize("name", chapters.pages())
def test_page_renders(name, visit):
    page = visit(f"book/{name}.html")
    # Unfolded, so that what the solutions hold is measured too.
    page.evaluate("document.querySelectorAll('.solution .toggle-button').forEach((b) => b.click())")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        # The theme slides its sidebars, and until they stop a sign can be one frame behind.
        page.wait_for_function("document.getAnimations().every((a) => a.playState !== 'running')")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        assert page.evaluate(FAULTS) == [], width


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


@pytest.mark.parametrize("name", chapters.pages())
def test_no_check_is_shown(name):
    for code in parsed(built(name)).select(".cell_input"):
        assert not re.search(r"^\s*assert |page\.quote\(|# hidden", code.get_text(), re.MULTILINE)


@pytest.mark.parametrize("name", ["claims", "claims-foraging"])
def test_each_graded_claim_links_to_a_table_or_a_figure(name):
    rows = parsed(built(name)).select("article tbody tr")
    graded = [row for row in rows if row.select("td")[-1].get_text().strip("* ") in GRADES]
    assert graded
    for row in graded:
        links = [urlsplit(link["href"]) for link in row.select("a.internal")]
        ends = [
            parsed(built(name).parent / (to.path or built(name).name)).find(id=to.fragment)
            for to in links
        ]
        assert any(end and end.css.match("figure, table, .result-table") for end in ends), row.text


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
            for choices in figure.locator(".vega-bind-radio").all():
                before = figure.locator("svg").inner_html()
                choices.locator("input").first.check()
                expect(figure.locator("svg")).not_to_have_js_property("innerHTML", before)
                assert figure.locator(".role-mark > path[d]").count()


def test_the_replay_plays(visit):
    replay = visit("book/foraging-game.html").locator(".replay").first
    step = replay.get_by_role("slider", name="Step")
    replay.get_by_role("button", name="Play").tap()
    expect(step).not_to_have_value("0")


@pytest.mark.parametrize("name", ["foraging-mcts", "foraging-macro"])
def test_each_of_a_planners_sliders_changes_its_path(name, visit):
    replay = visit(f"book/{name}.html").locator(".replay").first
    for label in ("β", "τ", "K"):
        slider, paths = replay.get_by_role("slider", name=re.compile(f", {label}")), set()
        for key in ("Home", "End"):
            slider.press(key)
            paths.add(replay.locator("polyline").get_attribute("points"))
        assert len(paths) == 2, label


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("loss aversion", r"eu\.html|#term-loss-aversion"),
        ("bart.fit", r"manual-api\.html#bart\.fit$"),
    ],
)
def test_search_puts_the_right_page_first_and_quotes_prose(query, first, visit):
    results = visit(f"search.html?q={query}").locator("#search-results")
    expect(results).to_contain_text("Search finished", timeout=60_000)
    expect(results.locator("li a").first).to_have_attribute("href", re.compile(first))
    excerpts = results.locator("p.context").all_inner_texts()
    assert excerpts and not re.search(r"\\[a-z(]|alt\.Chart", " ".join(excerpts))


def test_dark_mode_has_light_text_on_a_dark_ground(visit):
    page = visit("book/task.html")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    red = "(name) => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
    assert page.evaluate(red, "backgroundColor") < 60 < 180 < page.evaluate(red, "color")
