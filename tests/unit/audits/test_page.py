"""The audit's page, in a real browser."""

import json
import re

import polars as pl

from textfocus.audits import page as audit_page

OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def count(page):
    return int(page.inner_text("#count").split()[0])


def holding(result, word):
    return sum(word in row["text"].lower() for row in result.rows)


def test_markup_stays_text_and_nothing_overflows_a_phone(reviewed, open_page):
    page = open_page(reviewed.page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator(".row .text").first.inner_text() == reviewed.rows[0]["text"]
    assert page.locator("img, b").count() == 0
    assert "<b>model" in page.inner_text("main")
    assert "not explained: no text" in page.locator(".row").nth(1).inner_text()
    assert page.evaluate(OVERFLOW) == 0


def test_each_filter_shows_its_rows(reviewed, open_page):
    page = open_page(reviewed.page)
    assert count(page) == 304
    page.get_by_role("button", name="not bad", exact=True).click()
    assert count(page) == holding(reviewed, "not bad")
    assert page.locator(".row").first.locator(".found").all_inner_texts() == ["not", "bad"]
    page.click("button[type=reset]")
    page.select_option("[name=class]", "neg")
    assert count(page) == reviewed.predictions.filter(predicted="neg").height
    page.fill("[name=search]", "AWF")
    assert count(page) == holding(reviewed, "awful")
    page.locator("h3 [data-show]").click()
    assert count(page) == holding(reviewed, "great") > page.locator(".row").count()
    while page.is_visible("#more"):
        page.click("#more")
    assert page.locator(".row .tag").count() == holding(reviewed, "great")
    example = page.locator("[data-line]").first
    example.click()
    assert page.inner_text(".row").startswith(f"Row {example.inner_text()} ")


def test_a_word_is_reached_read_and_chosen_by_keyboard(reviewed, open_page):
    page = open_page(reviewed.page)
    page.fill("[name=search]", "#4")
    page.focus("button[type=reset]")
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text(".readout") == "awful +0.43"
    page.keyboard.press("Enter")
    assert count(page) == holding(reviewed, "awful")


def test_a_large_file_gets_a_stated_selection(audit, made_up, monkeypatch):
    monkeypatch.setattr(audit_page, "_MOST_BYTES", 20_000)
    result = audit(made_up.model(), made_up.reviews(300))
    html = result.page.read_text(encoding="utf-8")
    data = re.search(r'id="records">(.*?)</script>', html)[1]
    lines = [row["line"] for row in json.loads(data)]
    assert 15_000 < len(data) < 20_500
    assert f"holds {len(lines)} of the 300 rows" in html
    assert set(map(int, re.findall(r'data-line="(\d+)"', html))) <= set(lines)
    shown = " ".join(result.predictions.filter(pl.col("line").is_in(lines))["text"]).lower()
    assert all(word in shown for word in result.words.filter("confirmed")["word"])
