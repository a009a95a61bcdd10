"""The page, in a real browser."""

import re

import pytest

from made_up import made_up, phrase, regression, with_levels
from textfocus.explanations.explanation import PhraseValues
from textfocus.explanations.page import viewer_data
from textfocus.pages.render import render

IDLE = "Point at or tap"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture
def show(tmp_path, open_page):
    def page_of(explanation):
        html = explanation if isinstance(explanation, str) else explanation.to_html()
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        return open_page(tmp_path / "page.html")

    return page_of


def parts(page):
    return page.locator(".line .phrase")


def opacity(element):
    colour = element.evaluate("element => getComputedStyle(element).backgroundColor")
    return float(re.findall(r"[\d.]+", colour)[3])


def test_it_names_the_prediction_and_how_it_was_explained(show):
    made = {"model": "org/model", "parser": "spaCy (English)", "notes": ("Many UNK.",)}
    page = show(with_levels(**made))
    assert page.inner_text("h1") == "The model predicts good, with probability 87.5%"
    assert page.locator(".made dd").all_inner_texts() == [
        *("org/model", "GrammarSHAP", "spaCy (English)")
    ]
    assert page.inner_text(".warning") == "Many UNK."
    key = page.inner_text(".terms")
    for said in ("NP: noun phrase", "standard error", "add up to +2.00", "logit of good", "1,234 "):
        assert said in key


def test_the_slider_shows_each_level_on_one_colour_scale(show):
    explanation = with_levels()
    page, painted = show(explanation), {}
    assert page.locator(".tree .phrase").count() == sum(map(len, explanation.levels))
    for number, level in enumerate(explanation.levels):
        page.fill("input[type=range]", str(number))
        assert parts(page).all_inner_texts() == [each.text for each in level]
        assert page.locator(".line .interacts").count() == sum(each.interacts for each in level)
        painted[number] = opacity(parts(page).last)
    assert painted[0] == painted[2] < painted[1]  # their values are 2, 4 and 2


def test_the_readout_never_keeps_an_old_value(show):
    page = show(with_levels())
    parts(page).last.hover()
    assert page.inner_text(".readout") == (
        "+4.00 ± 0.05 for “not bad” (adjective phrase). Its parts sum to +2.50."
    )
    page.hover("h1")
    assert page.inner_text(".readout").startswith(IDLE)
    for control, event in [("input[type=range]", "input"), ("input:not(:checked)", "change")]:
        parts(page).last.focus()
        assert "not bad" in page.inner_text(".readout")
        page.locator(control).first.dispatch_event(event)
        assert page.inner_text(".readout").startswith(IDLE)


def test_the_class_switch_changes_every_value(show):
    page = show(with_levels())
    assert page.locator(".sides h3").all_inner_texts() == ["For good", "Against good"]
    assert page.locator(".top bdi").all_inner_texts() == ["not bad", "but", "thin"]
    page.get_by_label(re.compile("^bad")).check()
    assert page.locator(".top bdi").all_inner_texts() == ["thin", "not bad", "but"]
    assert "ADJP −4.00" in page.inner_text(".tree")
    assert "add up to −2.00" in page.inner_text(".terms")


def test_a_top_phrase_leads_to_its_level(show):
    page = show(with_levels())
    page.get_by_role("button", name="thin").click()
    assert page.input_value("input[type=range]") == "0"
    assert page.inner_text(".readout") == "−1.00 ± 0.01 for “thin”"


@pytest.mark.parametrize(
    "explanation", [regression("a b", [1.0, -2.0]), made_up("a b", explained=[1])]
)
def test_one_level_of_one_class_needs_no_controls(show, explanation):
    page = show(explanation)
    assert parts(page).all_inner_texts() == ["a", "b"]
    assert page.locator("input, .tree").count() == 0
    assert page.locator(".terms dt").all_inner_texts() == ["Value", "Sum", "Cost"]


def test_the_keys_walk_through_both_texts_of_a_pair(show):
    page = show(made_up("😀 a", [1.0, 2.0, -3.0, 4.0], pair="b c", explained=[1]))
    assert page.locator(".line").all_inner_texts() == ["😀 a", "b c"]
    steps = {"Tab": "+1.00 for “😀”", "End": "+4.00 for “c”", "ArrowLeft": "−3.00 for “b”"}
    for key, said in steps.items():
        page.keyboard.press(key)
        assert page.inner_text(".readout") == said
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.className") == "top"
    assert page.inner_text(".readout").startswith(IDLE)


def test_it_fits_a_phone_and_answers_a_tap(browser, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(with_levels(model="x" * 90, notes=("y" * 90,)).to_html(), encoding="utf-8")
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    with browser.new_context(offline=True, **phone) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        parts(page).first.tap()
        assert page.inner_text(".readout").startswith("−1.02 for “thin plot” (noun phrase)")
        assert page.evaluate(OVERFLOW) == 0


def test_lines_break_and_run_as_typed(show):
    page = show(made_up("one two\r\nהמרק היה טעים!\nthree \u202efour five"))
    one, two, soup, _, tasty, three, four, five = (x.bounding_box() for x in parts(page).all())
    assert one["y"] == two["y"] < soup["y"] < three["y"]
    assert tasty["x"] < soup["x"]
    assert three["x"] < four["x"] < five["x"]
    assert parts(page).nth(6).inner_text() == r"\u202efour"


def test_users_text_stays_text(show):
    markup = "</script><script>alert(1)</script><img/src=x>"
    levels = [[phrase(markup, markup, 1.0, label=markup)]] * 2
    made = {"model": markup, "parser": markup, "absent": markup, "title": markup}
    page = show(made_up(markup, classes=["a", markup], notes=(markup,), levels=levels, **made))
    assert parts(page).all_inner_texts() == [markup]
    assert page.locator("img").count() == 0


def test_shared_characters_and_split_groups_are_written_once(show):
    spans = [((0, 1),), ((0, 1),), ((2, 3), (6, 7)), ((4, 5),)]
    level = [PhraseValues(0, each, "", [-1.0, 1.0], [0.0, 0.0]) for each in spans]
    page = show(made_up("🦔 a b c.", levels=[level]))
    assert page.text_content(".line") == "🦔 a b c."
    assert parts(page).count() == 5


def test_thousands_of_words_keep_the_readout_in_reach(show):
    page = show(made_up(" ".join(f"w{i}" for i in range(5000)), [i / 1000 for i in range(5000)]))
    page.locator(".top").first.click()
    assert page.inner_text(".readout") == "+5.00 for “w4999”"
    word, readout = parts(page).last.bounding_box(), page.locator(".readout").bounding_box()
    assert 0 < readout["y"] - word["y"] < 100
    assert page.evaluate("document.body.offsetHeight") < 1200


def test_explainers_stand_side_by_side_under_one_slider(show):
    flat = made_up("thin plot but not bad", title="Flat")
    view = viewer_data([with_levels(), flat])
    # Without its class, the page's viewer is drawn as within the report.
    html = render("explanation.html", view=view, facts=flat._facts)
    page = show(html.replace('<div class="explanation">', "<div>"))
    assert page.locator(".panel > strong").all_inner_texts() == ["GrammarSHAP", "Flat"]
    page.fill("input[type=range]", "2")
    assert [parts(panel).count() for panel in page.locator(".panel").all()] == [1, 5]


def test_a_notebooks_frame_fits_its_content(show):
    page = show(f"<!doctype html><meta charset=utf-8>{with_levels()._repr_html_()}")
    spare = """() => {
        const frame = document.querySelector("iframe");
        return Math.abs(frame.offsetHeight - frame.contentDocument.body.offsetHeight) <= 2;
    }"""
    page.wait_for_function(spare)
    before = page.locator("iframe").bounding_box()["height"]
    page.frame_locator("iframe").get_by_text("How to read this").click()
    page.wait_for_function(spare)
    assert page.locator("iframe").bounding_box()["height"] > before
