"""Choices in the address, in a real browser."""

import pytest

from textfocus.pages.render import link

WORD = "a&b=c #1+ 50%,é"
CONTENT = f"""
<input id="word" data-choice="word">
<input id="level" data-choice="level" type="range" max="3" value="1">
<select data-choice="show"><option value="">All<option>mistakes</select>
<input id="bad" data-choice="class" type="radio" name="class" value="0">
<input id="good" data-choice="class" type="radio" name="class" value="1" checked>
<input id="lime" data-choice="methods" type="checkbox" value="lime" checked>
<input id="shap" data-choice="methods" type="checkbox" value="shap">
<details id="more" data-choice="more"><summary>More</summary></details>
<a id="evidence" href="{link("rows", word=WORD, show=None)}">Evidence</a>
<output></output>
<p style="height: 3000px"></p>
<details><summary>Rows</summary><h2 id="rows">Rows</h2></details>
<script>
viewer.address.watch(["word", "level", "show", "class", "methods", "more"], (choices) => {{
  document.querySelector("output").value = Object.values(choices).join("|");
}});
</script>
"""
DEFAULTS = "|1||1|lime|closed"


@pytest.fixture
def page(page_with):
    return page_with(CONTENT)


def drawn(page):
    """What the page drew, which must be what its controls show."""
    shown = page.evaluate("""() => {
        const chosen = ["option", "[type=radio]", "[type=checkbox]"].map((kind) =>
            [...document.querySelectorAll(`${kind}:checked`)].map((each) => each.value));
        return [word.value, level.value, ...chosen, more.open ? "open" : "closed"].join("|");
    }""")
    assert page.inner_text("output") == shown
    return shown


def test_back_and_reload_keep_the_controls_and_the_content_together(page):
    seen = [drawn(page)]
    for step in (
        lambda: page.locator("#word").press_sequentially("good"),
        lambda: page.fill("#level", "3"),
        lambda: page.select_option("select", "mistakes"),
        lambda: page.check("#bad"),
        lambda: page.check("#shap"),
    ):
        step()
        seen.append(drawn(page))
    assert (seen[0], seen[-1]) == (DEFAULTS, "good|3|mistakes|0|lime,shap|closed")
    page.reload()
    for expected in reversed(seen[1:]):
        assert drawn(page) == expected
        page.go_back()
    assert drawn(page) == DEFAULTS


def test_a_link_makes_its_choices_keeps_the_others_and_can_be_shared(page):
    page.select_option("select", "mistakes")
    page.uncheck("#lime")
    page.click("#more summary")
    page.wait_for_url("**more=open")
    page.click("#evidence")
    shared, already_open = page.context.new_page(), page.context.new_page()
    shared.goto(page.url)
    already_open.goto(page.url.partition("#")[0])
    already_open.goto(page.url)
    for each in (page, shared, already_open):
        assert drawn(each) == f"{WORD}|1||1||open"
        assert 0 <= each.locator("#rows").bounding_box()["y"] < each.viewport_size["height"]
        assert each.evaluate("document.activeElement.id") == "rows"


def test_a_mistyped_address_shows_choices_that_exist(page):
    page.goto(page.url + "#nowhere&class=7&show=%E0%A4&level=99&other")
    assert drawn(page) == "|3||1|lime|closed"


def test_boxes_that_are_toggled_together_stay_so_after_a_reload(page_with):
    opened = "boxes => boxes.map((box) => box.open)"
    boxes = "<details data-choice=a></details><details data-choice=b open></details>"
    page = page_with(boxes + "<p>A long page." * 5000)
    page.locator("details").evaluate_all("boxes => boxes.forEach((box) => (box.open = !box.open))")
    page.wait_for_url("**a=open&b=closed")
    page.reload()
    assert page.locator("details").evaluate_all(opened) == [True, False]
