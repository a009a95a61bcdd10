"""Highlighted text, as data and in a real browser."""

import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from textfocus.pages.highlights import largest_of, opacity, pieces

TEXTS = [{"label": "review", "pieces": [["well", 1.2], "-", ["made", -20.0], " ", ["U.S.", 0.0]]}]
COLOURS = """element => {
    const [own, root] = [element, document.documentElement].map((each) => getComputedStyle(each));
    return [own.color, own.backgroundColor, root.backgroundColor];
}"""


def drawing(*calls):
    """A script that appends a highlighter for each of `calls`, the source of its arguments."""
    appends = (
        f"document.querySelector('main').append(viewer.highlighter({{{x}}}));" for x in calls
    )
    return f"<script>const texts = {json.dumps(TEXTS)}; {''.join(appends)}</script>"


def channels(colour):
    return [float(each) for each in re.findall(r"[\d.]+", colour)]


@given(st.text("ab 😀", max_size=12), st.lists(st.tuples(*[st.integers(0, 12)] * 3), max_size=6))
def test_pieces_keep_every_character_and_the_sum(text, drawn):
    spans = [(min(a, b), max(a, b), value) for a, b, value in drawn]
    found = pieces(text, spans)
    assert "".join(each if isinstance(each, str) else each[0] for each in found) == text
    assert sum(each[1] for each in found if isinstance(each, list)) == sum(x for *_, x in spans)


def test_pieces_keep_line_breaks_and_spell_out_overrides():
    found = pieces("skip a\r\nb\u202e end", [(5, 6, -3), (8, 10, 2)], start=5, end=10)
    assert found == [["a", -3.0], "\n", [r"b\u202e", 2.0]]
    assert largest_of([{"pieces": found}, {"pieces": ["none"]}]) == 3


def test_the_browser_colours_by_pythons_curve(page_with):
    page = page_with(drawing("texts, largest: 10"))
    for part, value in zip(page.locator(".part").all(), [1.2, -20, 0], strict=True):
        red, _, blue, alpha = channels(part.evaluate(COLOURS)[1])
        assert alpha == pytest.approx(opacity(value, 10), abs=0.005)
        assert (blue > red) == (value > 0)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_strongest_colours_leave_the_text_legible(page_with, theme):
    def luminance(colour):
        linear = [((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in colour[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    page = page_with(drawing("texts, largest: 1"))
    page.emulate_media(color_scheme=theme)
    for part in page.locator(".part").all()[:2]:
        ink, (*colour, alpha), paper = map(channels, part.evaluate(COLOURS))
        assert (paper[0] < 128) == (theme == "dark")
        blend = [
            alpha * own + (1 - alpha) * below for own, below in zip(colour, paper, strict=False)
        ]
        darker, lighter = sorted(map(luminance, (ink, blend)))
        assert lighter / darker > 4.5  # WCAG's least contrast for text


def test_a_chart_turns_dark_with_the_page_and_keeps_its_hues(page_with):
    bars = "<rect width='20' height='9' fill='white'/><rect width='9' height='9' fill='blue'/>"
    chart = f"<svg xmlns='http://www.w3.org/2000/svg' width='20' height='9'>{bars}</svg>"
    page = page_with(f'<img src="data:image/svg+xml,{chart}">')
    page.emulate_media(color_scheme="dark")
    picture = Image.open(io.BytesIO(page.locator("img").screenshot())).convert("RGB")
    (red, _, blue), background = picture.getpixel((4, 4)), picture.getpixel((15, 4))
    assert max(background) < 40
    assert blue > red


def test_the_keys_read_each_value_under_every_highlighter_of_a_group(page_with):
    other = "texts: [{pieces: [['a', 1], ['b', 2]]}], largest: 20, group: 'one'"
    page = page_with(drawing("texts, largest: 20, group: 'one'", other))
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.locator(".readout").all_inner_texts() == ["−20.00 for “made”", "+2.00 for “b”"]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "a"


def test_a_click_shows_the_value_and_only_offers_the_action(page_with):
    action = (
        "(part) => viewer.make('a', {href: viewer.address.link('', {word: part.text})}, 'Rows')"
    )
    page = page_with(drawing(f"texts, largest: 20, action: {action}"))
    page.click(".part")
    assert page.inner_text(".readout") == "+1.20 for “well” Rows"
    assert "#" not in page.url
    page.click(".readout a")
    assert page.url.endswith("#&word=well")


@pytest.mark.parametrize(
    ("mark", "found"), [("'LL-m'", ["ll", "-", "m"]), ("'u.s.'", ["U.S."]), ("/e\\b/", ["e"])]
)
def test_matches_are_marked_across_parts(page_with, mark, found):
    page = page_with(drawing(f"texts, largest: 20, mark: {mark}"))
    assert page.locator("mark").all_inner_texts() == found
    assert page.text_content(".line") == "well-made U.S."


def test_what_is_too_wide_for_a_phone_is_stacked_or_says_that_it_scrolls(page_with):
    table = "<thead><tr><th>Name<th>Score</thead><tr><th>a<td class=number>" + "1 " * 40
    wide = "<p style='width: 700px'>chart</p>"
    page = page_with(
        f"<div class=scroll><table>{table}</table></div><div class=scroll>{wide}</div>"
    )
    assert page.locator(".stacked, .overflows").count() == 0
    page.set_viewport_size({"width": 360, "height": 640})
    page.wait_for_selector(".stacked td[data-label=Score]")
    assert page.inner_text(".overflows[tabindex='0']") == "chart"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
