import random

import pytest

from textfocus.pages.numbers import number, probability, seconds, signed
from textfocus.pages.render import render

FORMS = [".3f", "+.2f", ",.0f", ",", "d", "g", ".2g", "+.3g", ",.2g", ".0%", ".1%", "+.1%"]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (-0.0001, ".2f", "0.00"),
        (-0.0, "+.3g", "0"),
        (-1.5, ".2f", "−1.50"),
        (0.125, "+.2f", "+0.13"),
        (8e-6, ".1g", "0.000008"),
        (3e-40, ".2g", "≈0"),
        (123456.0, ".2g", "120000"),
        (1234567, ",", "1,234,567"),
        (0.99996, ".1%", ">99.9%"),
        (0.004, ".0%", "<1%"),
        (1, ".0%", "100%"),
        (0, ".1%", "0.0%"),
        (None, ".3f", "–"),
        (float("nan"), ".3f", "–"),
    ],
)
def test_numbers_are_plain_and_true(value, form, shown):
    assert number(value, form) == shown


def test_a_probability_is_never_certain():
    assert list(map(probability, [0.0, 0.875, 1.0])) == ["<0.1%", "87.5%", ">99.9%"]


def test_digits_follow_the_scale():
    assert [signed(1e-4, 3.21e-4), signed(1e-4, 20)] == ["+0.000100", "0.00"]
    assert list(map(seconds, [8e-6, 0.256, 1234.5])) == ["0.000008", "0.26", "1,235"]


def test_the_browser_writes_what_python_writes(tmp_path, open_page):
    draw = random.Random(0)
    values = [0, -0.0, 1, -1, 0.5, 0.125, 1.005, 0.9995, 0.99949, 0.0005, 999.5, 1000, 0.001]
    values += [draw.uniform(-1, 1) * 10 ** draw.randint(-12, 9) for _ in range(300)]
    values += [round(draw.random(), 3) for _ in range(100)]
    (tmp_path / "page.html").write_text(render("base.html"), encoding="utf-8")
    written = open_page(tmp_path / "page.html").evaluate(
        """([values, forms]) => values.map((value) => [
            ...forms.map((form) => viewer.number(value, form)),
            viewer.probability(value), viewer.signed(value / 3, value),
        ])""",
        [values, FORMS],
    )
    for value, found in zip(values, written, strict=True):
        in_forms = [number(value, form) for form in FORMS]
        assert found == [*in_forms, probability(value), signed(value / 3, value)], value
