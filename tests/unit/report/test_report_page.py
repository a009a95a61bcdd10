"""The report in a browser: on a phone, and by keyboard."""

import base64
import re

import polars as pl
import pytest

STICKING_OUT = """() => [...document.querySelectorAll("main *")].filter((element) => {
    const {left, right} = element.getBoundingClientRect();
    const hides = getComputedStyle(element).overflowX != "visible";
    const is_cut = hides && element.scrollWidth > element.clientWidth + 1;
    return left < 0 || right > innerWidth || is_cut;
}).map((element) => element.outerHTML.slice(0, 80))"""


@pytest.fixture
def page(finished, open_page):
    return open_page(finished.results / "report.html")


def test_on_a_phone_nothing_is_cut_off_and_charts_are_readable(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    page.locator("table.stacked").first.wait_for()
    assert page.evaluate(STICKING_OUT) == []
    images = page.evaluate("[...document.images].map((i) => [i.src, i.width / i.naturalWidth])")
    assert len(images) == 2
    for source, scale in images:
        chart = base64.b64decode(source.partition(",")[2]).decode()
        assert scale * min(map(float, re.findall(r'font-size="([\d.]+)', chart))) >= 10


def test_the_contents_lead_to_every_section(page):
    links = page.locator("nav a")
    assert links.all_inner_texts() == ["The verdict", *page.locator("h2").all_inner_texts()]
    links.get_by_text("Score against cost").press("Enter")
    assert 0 <= round(page.locator("h2#cost").bounding_box()["y"]) < 100


def test_two_methods_are_chosen_and_read_by_keyboard(page, finished):
    comparison = page.locator(".comparison").first
    comparison.locator("summary").focus()
    for label in comparison.locator("label").all():
        page.keyboard.press("Tab")
        if label.is_checked() != (label.inner_text() in ("LIME", "Random control")):
            page.keyboard.press("Space")
    left, right = views = comparison.locator(".view:visible").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    for view, variant in zip(views, ("lime", "random"), strict=True):
        [shard] = (finished.results / "attributions/reviews/main" / variant).iterdir()
        value = pl.read_parquet(shard)["values"][0][2]  # the second token after [CLS]
        token = view.locator(".token").nth(1).inner_text()
        assert view.locator("output").inner_text() == f"“{token}” {value:+.3g}".replace("-", "−")


def test_a_tap_reads_a_token(browser, finished):
    with browser.new_context(has_touch=True, viewport={"width": 390, "height": 844}) as phone:
        page = phone.new_page()
        page.goto((finished.results / "report.html").as_uri())
        token = page.locator(".token").nth(3)
        token.tap()
        assert page.inner_text("output").endswith(f"” {token.get_attribute('data-value')}")
        assert "pointed" in token.get_attribute("class")
