import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus.pages.paragraphs import left_to_right, paragraphs_of, plain_paragraph

# Each character's left edge in a browser, which has the whole bidirectional algorithm.
LEFT_EDGES = """(text) => {
    const line = Object.assign(document.createElement("pre"), { dir: "auto", textContent: text });
    document.body.append(line);
    return [...text].map((_, index) => {
        const range = new Range();
        range.setStart(line.firstChild, index);
        range.setEnd(line.firstChild, index + 1);
        return range.getBoundingClientRect().left;
    });
}"""


def words_of(paragraph):
    return ["".join(run.text for run in word) for word in paragraph.words]


@given(st.lists(st.tuples(st.text("ab 1.,(אב好😀\n", max_size=40), st.none() | st.floats(-1, 1))))
def test_every_character_keeps_its_place_and_its_value(drawn):
    paragraphs = paragraphs_of([text if value is None else [text, value] for text, value in drawn])
    assert "\n".join("".join(words_of(each)) for each in paragraphs) == "".join(x for x, _ in drawn)
    runs = [run for each in paragraphs for word in each.words for run in word]
    assert [part and part.value for run in runs for part in run.parts] == [
        value for text, value in drawn for _ in text.replace("\n", "")
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("well-made, no?", ["well-made,", " ", "no?"]),
        ("「好看」。很好", ["「好", "看」。", "很", "好"]),
        ("👩\u200d🔬😀", ["👩\u200d🔬", "😀"]),
        ("x" * 70, ["x" * 30, "x" * 30, "x" * 10]),
    ],
)
def test_lines_break_where_the_script_allows(text, words):
    assert words_of(plain_paragraph(text)) == words


def test_runs_stand_in_the_order_of_a_browsers(page_with):
    page = page_with("")
    for text in (
        "He said שלום 12 עולם to us.",
        "המרק היה טעים, 3.5 כוכבים ב-New York 2 היום!",
        "מחיר: $5, 20% או 1,000.",
        "12 + 3 שלום, a - b?",
    ):
        runs = [run for word in plain_paragraph(text).words for run in word]
        ours = "".join(run.text[:: -1 if run.level % 2 else 1] for run in left_to_right(runs))
        placed = sorted(zip(page.evaluate(LEFT_EDGES, text), text, strict=True))
        assert ours == "".join(character for _, character in placed)
