"""The interactive page in headless Chromium, cut off from every network."""

import shutil

import numpy as np
import pytest

from fastwv import KeyedVectors, plot

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium")
expect = playwright.expect

AWKWARD = ["</script><b>", "$x^$", "<!--<script>", "<i>&amp;'\"", "${script}", "日本語"]
WV = KeyedVectors(6)
WV.add_vectors(
    [*AWKWARD, *(f"word{i}" for i in range(30))], np.random.default_rng(0).normal(size=(36, 6))
)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def page(browser, tmp_path):
    path = tmp_path / "page.html"
    groups = {"<b>odd</b>": [*AWKWARD, "<u>unknown"], "plain": WV.index_to_key[6:]}
    plot.write_page(WV, path, groups, title="</title><b>title")
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri())
    settle(page)
    yield page
    assert page.locator("b, i, u").count() == 0
    assert (requests, errors) == ([path.as_uri()], [])
    page.close()


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def place_of(page, row):
    settle(page)
    x, y = page.evaluate(f"placeOf({row})")
    return x, y + page.locator("#map").bounding_box()["y"]


def test_names_stay_text(page):
    assert page.title() == "</title><b>title"
    expect(page.locator("#legend")).to_contain_text("<b>odd</b>")
    expect(page.locator("#note")).to_contain_text("No vector for: <u>unknown")
    assert page.evaluate("labels.length") > 25


def test_hovering_shows_a_word_and_its_neighbours(page):
    for row, word in enumerate(AWKWARD):
        page.mouse.move(*place_of(page, row))
        expected = [word, *(key for key, _ in WV.most_similar(word, topn=8))]
        expect(page.locator("#tip span:first-child")).to_have_text(expected)
    page.mouse.move(1, 100)
    expect(page.locator("#tip")).to_be_hidden()


def test_searching(page):
    for query, count, best in (("WORD2", 11, "word2"), ("</script>", 1, AWKWARD[0])):
        page.fill("#search", query)
        expect(page.locator("#status")).to_have_text(f"{count} of 36 words")
        expect(page.locator("#tip span").first).to_have_text(best)
    page.press("#search", "Enter")
    assert place_of(page, 0)[0] == page.viewport_size["width"] / 2
    page.fill("#search", "(.*")
    expect(page.locator("#status")).to_have_text("0 of 36 words")


def test_zooming_and_dragging(page):
    (x, y), other = place_of(page, 0), place_of(page, 1)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    assert place_of(page, 0) == pytest.approx((x, y), abs=2)
    assert place_of(page, 1)[0] - x == pytest.approx(2 * (other[0] - x), abs=2)
    page.mouse.down()
    page.mouse.move(x + 20, y + 10)
    page.mouse.up()
    assert place_of(page, 0) == pytest.approx((x + 20, y + 10), abs=3)
    page.click("#reset")
    assert place_of(page, 1) == other
