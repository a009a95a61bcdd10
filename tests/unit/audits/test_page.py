"""The audit's page, in a real browser."""

import json
import re
from functools import partial

import polars as pl
import pytest

from textfocus.audits import page as audit_page
from tiny_models import SAMPLE, random_model

OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
CUT_CELLS = "[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth)"


def count(page):
    return int(page.inner_text("#count").split()[0].replace(",", ""))


def holding(result, word):
    return sum(word in row["text"].lower() for row in result.rows)


def choose(page, name, value):
    control = page.locator(f"[data-choice={name}]")
    (control.fill if name in ("word", "search") else control.select_option)(value)


@pytest.fixture(scope="module")
def full(audit, made_up, tmp_path_factory):
    """An audit with every section, and markup in all that the user names."""
    rows = [row | {"<i>kind": f"<u>{n % 2}"} for n, row in enumerate(made_up.reviews(80))]
    second, folder = partial(made_up.sentiment, great=-2), tmp_path_factory.mktemp("full")
    asked = {"by": "<i>kind", "swap": "ba,great,+<s>", "test_words": "<q>", "compare": second}
    names = {"classes": ["<b>no", "yes"], "labels": {"neg": "<b>no", "pos": "yes"}}
    audit(rows, out=folder, **asked, **names)
    return folder / "audit.html"


def test_markup_stays_text_and_nothing_is_cut_on_a_phone(reviewed, full, open_page):
    for file in (full, reviewed.page):
        page = open_page(file)
        page.set_viewport_size({"width": 360, "height": 800})
        page.reload()
        assert page.evaluate(f"[{OVERFLOW}, {CUT_CELLS}.length]") == [0, 0]
        assert page.locator("img, u, s, q, :is(b, i):not(.colour-key *)").count() == 0
    assert page.locator(".row .line").first.inner_text() == reviewed.rows[0]["text"]


def test_each_finding_links_to_its_evidence(full, open_page):
    page = open_page(full)
    links = page.locator(".findings a").all()
    assert len(links) >= 9
    for link in links:
        link.click()
        assert f"#{page.evaluate('document.activeElement.id')}" == link.get_attribute("href")
    page.get_by_role("link", name=re.compile(r"^mends \d+")).click()
    assert count(page) == page.locator(".row", has_text="(mended)").count() > 0


def test_each_filter_shows_its_rows(reviewed, open_page):
    page = open_page(reviewed.page)
    assert count(page) == 305
    page.get_by_role("link", name="not bad", exact=True).click()
    assert count(page) == holding(reviewed, "not bad")
    page.click("#clear")
    choose(page, "predicted", "neg")
    assert count(page) == reviewed.predictions.filter(predicted="neg").height
    choose(page, "search", "AWF")
    assert count(page) == holding(reviewed, "awful")
    assert set(page.locator(".row mark").all_inner_texts()) == {"awf"}
    page.locator("td.number a[href*=pair0]").click()
    assert count(page) == holding(reviewed, "great") > page.locator(".row").count()
    while page.is_visible("#more"):
        page.click("#more")
    assert page.locator(".row", has_text="right without “great”").count() == count(page)
    example = page.locator(".examples li").first
    assert example.locator("del").all_inner_texts() == ["great"]
    example.locator("a").click()
    assert page.inner_text(".row").startswith(example.locator("a").inner_text() + " ")


def test_the_word_filter_finds_and_marks_words_of_several_parts(reviewed, open_page):
    page = open_page(reviewed.page)
    for word in ("well-made", "'s", "u.s.", "film's"):
        choose(page, "word", word)
        assert count(page) == 1
        assert "".join(page.locator(".row mark").all_inner_texts()).lower() == word
    choose(page, "word", "supe")
    assert count(page) == 0


def test_choices_survive_back_and_reload(reviewed, open_page):
    page = open_page(reviewed.page)
    page.get_by_role("link", name="awful", exact=True).click()
    choose(page, "show", "mistakes")
    assert count(page) == 0
    for move in (page.go_back, page.reload):
        move()
        assert count(page) == holding(reviewed, "awful")
        assert page.input_value("[data-choice=word]") == "awful"
        assert page.input_value("[data-choice=show]") == ""


def test_a_word_is_reached_read_and_chosen_by_keyboard(reviewed, open_page):
    page = open_page(reviewed.page)
    choose(page, "search", "#4")
    page.focus("#clear")
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text(".readout").startswith("+0.432 for “awful”")
    page.keyboard.press("Enter")
    assert count(page) == holding(reviewed, "awful")


def test_a_tap_shows_a_value_on_one_scale_and_keeps_the_list(reviewed, browser):
    options = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with browser.new_context(has_touch=True, is_mobile=True, offline=True, **options) as context:
        page = context.new_page()
        page.goto(reviewed.page.as_uri())
        page.locator(".row .part", has_text="awful").first.tap()
        assert count(page) == 305
        assert page.locator(".readout:not(.idle)").inner_text().startswith("+0.432 for “awful”")
        assert page.locator(".colour-key").count() == 1
        # Each is its row's strongest word.
        words = (page.locator(".row .part", has_text=word).first for word in ("awful", "bad"))
        assert len({word.evaluate("e => e.style.backgroundColor") for word in words}) == 2


def test_rows_in_windows_and_unexplained_rows_can_be_listed(audit, open_page, tmp_path):
    texts = [" ".join(text for text, _ in SAMPLE[:20]), "", "a fine film"]
    audit({"text": texts}, random_model("bert", max_position_embeddings=64), out=tmp_path)
    page = open_page(tmp_path / "audit.html")
    choose(page, "show", "windows")
    assert re.search(r"^Row 1 .* \d+ windows", page.inner_text("#list"))
    choose(page, "show", "errors")
    assert page.inner_text("#list").strip() == "Row 2 · not explained: empty row"


def test_over_five_thousand_rows_get_a_stated_selection(audit, open_page, tmp_path):
    rows = [{"text": f"good {n}", "label": "pos"} for n in range(5100)]
    rows[-1] = {"text": "awful", "label": "pos"}
    audit(rows, max_calls=5300, out=tmp_path)
    page = open_page(tmp_path / "audit.html")
    assert page.inner_text("#count") == "5,000 rows on this page"
    assert "holds 5,000 of the 5,100 rows" in page.inner_text("#selection")
    choose(page, "show", "mistakes")
    assert page.inner_text(".row").startswith("Row 5100 ")


def test_a_notebook_shows_the_page(reviewed, open_page, tmp_path):
    (file := tmp_path / "notebook.html").write_text(reviewed._repr_html_(), encoding="utf-8-sig")
    frame = open_page(file).frame_locator("iframe")
    frame.get_by_role("link", name="awful", exact=True).click()
    assert frame.locator("#count").inner_text() == f"{holding(reviewed, 'awful')} rows"


def test_a_page_keeps_to_its_size_and_to_the_rows_that_it_names(reviewed, monkeypatch):
    monkeypatch.setattr(audit_page, "_MOST_BYTES", 20_000)
    html = reviewed.to_html()
    data = re.search(r'id="records">(.*?)</script>', html)[1]
    lines = [row["line"] for row in json.loads(data)["rows"]]
    assert 15_000 < len(data) < 20_500
    assert set() < set(map(int, re.findall(r"search=%23(\d+)", html))) <= set(lines)
    shown = " ".join(reviewed.predictions.filter(pl.col("line").is_in(lines))["text"]).lower()
    assert all(word in shown for word in reviewed.words.filter("confirmed")["word"])
