"""The report in a browser: in each of its states, on a phone, by keyboard and in the dark."""

import base64
import io
import re

import pytest
from PIL import Image

from made_up_results import Ranked, write_report

PHONE = {"width": 360, "height": 740}
STICKING_OUT = """() => [...document.querySelectorAll("main *")].filter((element) => {
    if (element.closest(".scroll.overflows")) return false;  // which says that it scrolls
    const {left, right} = element.getBoundingClientRect();
    const hides = getComputedStyle(element).overflowX != "visible";
    const is_cut = hides && element.scrollWidth > element.clientWidth + 1;
    return left < 0 || right > innerWidth || is_cut;
}).map((element) => element.outerHTML.slice(0, 80))"""
METHODS = {
    "lime": Ranked(0.905, 0.7, seconds=16, size=1.2),
    "deeplift_full": Ranked(0.9, 0.7, size=20),
    "gradient_shap": Ranked(0.82, 0.5, mosaics=1),
    "gradient": Ranked(0.5, -0.001, seconds=8e-6, size=0.003),
}
SEVERAL = {
    "reviews": ("classification", {"lime": Ranked(0.5, 0.1)}),
    "pairs": ("classification", {"lime": Ranked(None, 0.6)}),
    "answers": ("answering", {"occlusion": Ranked(0.9, 0.8)}),
}
FAILURES = {"reviews/main/mine": "your method raised KeyError in <explain> (mine.py, line 3)."}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """One has a winner. The other has a failed method, a task with no winner, and two more."""
    needs = {"phrase_evaluation": "set the trees."}
    one = {"reviews": ("classification", METHODS)}
    return {
        "winner": write_report(
            tmp_path_factory.mktemp("winner"), one, {}, needs, with_phrases=True
        ),
        "several": write_report(tmp_path_factory.mktemp("several"), SEVERAL, FAILURES),
    }


@pytest.fixture
def page(reports, open_page):
    return open_page(reports["winner"])


@pytest.fixture
def several(reports, open_page):
    return open_page(reports["several"])


def is_on_screen(locator):
    box, height = locator.bounding_box(), locator.page.viewport_size["height"]
    return round(box["y"]) >= 0 and box["y"] + min(box["height"], 40) <= height


def open_everything(page):
    names = page.evaluate("[...document.querySelectorAll('details')].map((d) => d.dataset.choice)")
    page.evaluate("(choices) => viewer.address.set(choices)", dict.fromkeys(names, "open"))
    assert page.locator("details:not([open])").count() == 0
    for _ in range(3):  # a table is measured in one frame, and stacked in the next
        page.evaluate("new Promise(requestAnimationFrame)")


def shown_methods(page):
    views = page.locator(".comparison .view:visible")
    return [view.get_attribute("data-method") for view in views.all()]


def test_the_first_screen_names_the_method_and_its_command(page):
    assert page.inner_text(".lead strong") == "Use Full DeepLIFT."
    command = page.locator("[data-step=explain]")
    assert command.inner_text() == (
        "textfocus explain --model owner/model --method deeplift_full 'Your text.'"
    )
    assert page.inner_text("[data-step=install]") == "pip install ."
    assert all(map(is_on_screen, [command, page.locator(".glossary")]))
    assert "and takes 16 times as long" in page.inner_text(".lead")
    assert all(page.locator(".board .reason").all_inner_texts())


def test_each_finding_links_to_its_evidence(page):
    page.set_viewport_size(PHONE)
    targets = []
    for finding in page.locator(".lead p").all():
        finding.locator("a").click()
        assert is_on_screen(page.locator(":focus"))
        targets.append(page.locator(":focus").get_attribute("id"))
    assert targets == ["row-reviews.deeplift_full", "distributions", "cost", "row-reviews.lime"]


def test_the_contents_lead_to_every_section(page):
    links = page.locator("nav a")
    assert links.all_inner_texts() == ["The verdict", *page.locator("h2").all_inner_texts()]
    links.get_by_text("Score against cost").press("Enter")
    assert is_on_screen(page.locator("h2#cost"))


@pytest.mark.parametrize("name", ["winner", "several"])
def test_on_a_phone_nothing_is_cut_off_and_all_is_readable(reports, open_page, name):
    page = open_page(reports[name])
    page.set_viewport_size(PHONE)
    open_everything(page)
    assert page.evaluate(STICKING_OUT) == []
    assert not re.search(r"\de[-−+]\d|[-−]0(\.0+)?(?![.\d])", page.inner_text(".ranking"))
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map((one) => one.id)")
    links = page.evaluate("[...document.links].map((one) => one.hash.slice(1)).filter(Boolean)")
    assert len(ids) == len(set(ids))
    assert {link for link in links if "&" not in link} <= set(ids)
    images = page.evaluate("[...document.images].map((i) => [i.src, i.width / i.naturalWidth])")
    assert len(images) >= 2
    for source, scale in images:
        chart = base64.b64decode(source.partition(",")[2]).decode()
        assert scale * min(map(float, re.findall(r'font-size="([\d.]+)', chart))) >= 10


def test_choices_survive_back_and_reload(page):
    assert shown_methods(page) == ["deeplift_full", "lime"]
    page.get_by_label("Gradient", exact=True).check()
    page.get_by_role("radio", name="Mosaic 1").check()
    page.get_by_text("More figures for each method").click()
    page.wait_for_url("**figures-reviews=open*")
    page.reload()
    assert shown_methods(page) == ["deeplift_full", "lime", "gradient"]
    assert page.locator("[data-mosaic='1']").is_visible()
    assert page.locator("#figures-reviews table").is_visible()
    page.go_back()
    page.go_back()
    assert shown_methods(page) == ["deeplift_full", "lime"]
    assert not page.get_by_label("Gradient", exact=True).is_checked()
    assert page.get_by_role("radio", name="Mosaic 0").is_checked()
    assert page.locator("[data-mosaic='0']").is_visible()


def test_values_of_one_unit_share_a_colour_scale_with_a_key(page):
    page.get_by_label("Gradient", exact=True).check()
    views = page.locator(".comparison .view:visible").all()
    ends = [view.locator(".colour-key b").last.inner_text() for view in views]
    assert ends == ["+20.00", "+20.00", "+0.00300"]
    colours = [view.locator(".part").first.get_attribute("style") for view in views]
    assert colours[0] == colours[2] != colours[1]


def test_a_method_that_lacks_a_mosaic_says_so(page):
    page.get_by_label("GradientSHAP", exact=True).check()
    page.get_by_role("radio", name="Mosaic 1").check()
    assert page.get_by_text("GradientSHAP did not run on this mosaic.").is_visible()


def test_the_keyboard_reads_a_word_under_both_methods(page):
    page.locator(".comparison [type=checkbox]").last.focus()
    for key in ("Tab", "End", "Home"):
        page.keyboard.press(key)
    readouts = page.locator(".comparison .readout:visible").all_inner_texts()
    assert readouts == ["+20.00 for “Our”", "+1.20 for “Our”"]


def test_a_tap_reads_a_word(browser, reports):
    with browser.new_context(has_touch=True, viewport=PHONE, offline=True) as phone:
        page = phone.new_page()
        page.goto(reports["winner"].as_uri())
        view = page.locator(".comparison .highlighter").first
        view.locator(".part").last.tap()
        assert view.locator(".readout").inner_text() == "−20.00 for “it.”"
        assert is_on_screen(view.locator(".readout"))


@pytest.mark.parametrize("part", [".board", ".charts img"])
def test_the_dark_theme_reaches_tables_and_charts(page, part):
    def brightness(theme):
        page.emulate_media(color_scheme=theme)
        picture = Image.open(io.BytesIO(page.locator(part).first.screenshot())).convert("L")
        return picture.resize((1, 1)).getpixel((0, 0)), picture.getextrema()

    (light, _), (dark, (darkest, lightest)) = brightness("light"), brightness("dark")
    assert dark < 60 < 200 < light
    assert lightest - darkest > 150


def test_on_a_phone_leading_phrases_wrap_and_the_tree_says_that_it_scrolls(page):
    page.set_viewport_size(PHONE)
    leading = page.locator(".explanation .top bdi", has_text="forgot two dishes and blamed").first
    assert leading.inner_text().endswith("all evening")
    assert leading.bounding_box()["height"] > 30
    tree = page.locator(".explanation .scroll.overflows")
    assert "Scroll sideways" in tree.evaluate("(box) => getComputedStyle(box, '::before').content")


def test_a_click_on_a_row_of_partition_shap_moves_its_slider_and_label(page):
    panel = page.locator(".explanation .panel").last
    slider = panel.locator("[type=range]")
    slider.fill("0")
    assert panel.locator("output").inner_text().endswith("9 parts")
    panel.locator(".top", has_text="Our waiter forgot two dishes").click()
    assert (slider.input_value(), panel.locator(".part").count()) == ("1", 2)
    assert panel.locator("output").inner_text().endswith("2 parts")


def test_the_phrase_evaluation_has_a_command(page):
    page.get_by_text("phrase_evaluation", exact=True).first.click()
    fold = page.locator("#add-phrase_evaluation")
    assert "so that resources/trees/dev.txt exists" in fold.inner_text()
    assert fold.locator(".command").inner_text() == (
        "snakemake runtime phrase_evaluation all --cores 2 --config "
        "'grammar={sentiment_trees: {file: resources/trees/dev.txt, task: reviews}}'"
    )


def test_a_failed_method_has_its_cause_and_a_command(several):
    failure = several.locator(".failure")
    assert f"mine failed on reviews, and is left out: {FAILURES['reviews/main/mine']}" in (
        failure.inner_text()
    )
    assert failure.locator(".command").inner_text() == "snakemake --cores 2"
    assert is_on_screen(failure)


def test_several_tasks_have_their_verdicts_on_the_first_screen(several):
    several.set_viewport_size(PHONE)
    verdicts = several.locator(".overview li")
    assert verdicts.all_inner_texts() == [
        *("reviews: No method qualifies.", "pairs: Use LIME.", "answers: Use Occlusion.")
    ]
    assert is_on_screen(verdicts.last)
    verdicts.last.locator("a").click()
    assert is_on_screen(several.locator("#task-answers .lead"))


def test_without_a_winner_each_method_has_its_reason_and_none_a_command(several):
    task = several.locator("#task-reviews")
    assert task.locator(".lead span").all_inner_texts() == [
        "LIME is not named, since it does no better than the lexicon control on the word test "
        "(0.10 against 0.10)."
    ]
    assert task.locator(".named, .command").count() == 0


def test_each_task_is_spoken_of_in_its_own_words(several):
    assert "TextFocus" not in several.locator("#task-pairs").text_content()
    answers = several.locator("#task-answers")
    assert "when sentences are removed" in answers.inner_text()
    assert not re.search("Lexicon|class", answers.text_content())
    assert "--question 'Your question?'" in answers.locator("[data-step=explain]").inner_text()
    comparison = several.locator(".comparison").last
    assert "<i>Who forgot?" in comparison.inner_text()
    assert comparison.locator(".part").first.inner_text() == "Our waiter forgot two dishes."
