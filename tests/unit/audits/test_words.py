"""The words that an audit confirms, for models whose reasons are known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import audit_null
from textfocus.audits.deletions import delete
from textfocus.text.words import whole_words


def confirmed(result):
    return result.words.filter("confirmed").select("class", "word").rows()


def test_just_the_models_own_words_are_confirmed_strongest_first(reviewed):
    found = confirmed(reviewed)
    assert found[:2] == [("neg", "awful"), ("neg", "bad")]
    assert {word for _, word in found[2:]} == {"good", "great", "not", "bad", "not bad"}
    assert reviewed.words.filter("confirmed")["effect_low"].min() > 0


def test_the_effect_is_the_fall_in_probability_beyond_a_random_words(reviewed):
    [awful] = reviewed.words.filter(word="awful").to_dicts()
    assert awful["effect"] == pytest.approx(expit(3.1) - expit(0.1), abs=1e-5)
    assert awful["texts"] == sum("awful" in row["text"] for row in reviewed.rows)
    assert 0.3 < awful["measured_texts"] / awful["texts"] < 0.7


def test_neighbours_that_only_add_up_are_no_phrase(audit, made_up):
    rows = [row["text"].replace("Good", "good great") for row in made_up.reviews(200)]
    words = audit(made_up.model(), {"text": rows}, "lime").words
    [phrase] = words.filter(word="good great").to_dicts()
    assert phrase["effect_low"] > 0
    assert phrase["interaction"] == pytest.approx(0, abs=1e-6)
    assert not phrase["confirmed"]


def test_copies_of_a_text_are_no_evidence(audit, made_up):
    texts = [row["text"] for row in made_up.reviews(12)]
    copies = [
        text.upper() if n % 2 else text.replace(" ", " " * (n + 1))
        for n in range(20)
        for text in texts
    ]
    result = audit(made_up.model(), {"text": copies})
    assert confirmed(result) == []
    assert "the text of 228 rows" in result.told
    assert "With 12 distinct texts" in result.told


def test_templates_are_named_as_such(audit, made_up, reviewed):
    texts = [f"person{n} is {word}" for n in range(40) for word in ("good", "awful")]
    assert "100% of the texts differ from another" in audit(made_up.model(), {"text": texts}).told
    assert "differ from another" not in reviewed.told


def test_a_word_that_does_nothing_does_not_win_against_harmful_others(audit, made_up):
    def model(texts):
        logits = np.array([4 - 0.5 * text.count("x") for text in texts])
        return expit(np.column_stack([-logits, logits]))

    texts = [f"x{n} x{n + 1} idle x{n + 2}" for n in range(80)]
    [idle] = audit(made_up.model(model), {"text": texts}).words.filter(word="idle").to_dicts()
    assert idle["effect_low"] > 0.01
    assert not idle["confirmed"]


def test_the_budget_bounds_what_the_model_reads(audit, made_up):
    def words_read(budget):
        read = []
        model = made_up.model(lambda texts: read.extend(texts) or made_up.sentiment(texts))
        model.afresh = lambda: made_up.model()  # so that explaining is not counted
        assert confirmed(audit(model, {"text": texts}, budget=budget))
        return sum(len(text.split()) for text in read)

    texts = [row["text"] for row in made_up.reviews(400)]
    assert words_read(2000) < 2000 < words_read(300_000)


@pytest.mark.slow
def test_noise_is_rarely_confirmed():
    tables = [audit_null.tested_words("mild", seed) for seed in range(10)]
    assert min(table.height for table in tables) > 10
    assert sum((table["effect_low"] > 0).any() for table in tables) > 2
    assert sum(table["confirmed"].any() for table in tables) <= 1


def test_the_word_behind_the_mistakes_corrects_them(reviewed):
    count = sum("great" in row["text"] for row in reviewed.rows)
    first = reviewed.mistakes.row(0, named=True)
    assert [first[key] for key in ("predicted", "rather_than", "word")] == ["pos", "neg", "great"]
    assert (first["mistakes"], first["texts"]) == (count, count)
    assert (first["measured_texts"], first["corrected"], first["corrected_by_random"]) == (
        30,
        30,
        0,
    )
    assert all("great" in reviewed.rows[int(n) - 1]["text"] for n in first["example_lines"].split())
    assert not {"the", "."} & set(reviewed.mistakes["word"])
    assert reviewed.words.filter(pl.col("mistakes") == count)["word"][0] == "great"


@pytest.mark.parametrize(
    ("text", "word", "left"),
    [
        ("not bad at all", "bad", "not at all"),
        ("Very good.", "good", "Very."),
        ("Very good", "Very", "good"),
        ("good,bad", ",", "good bad"),
        ("good, bad", ",", "good bad"),
        ("很不好", "不", "很好"),
    ],
)
def test_a_deletion_leaves_a_text_as_it_would_be_typed(text, word, left):
    assert delete(text, [(text.index(word), text.index(word) + len(word))]) == left


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["ab", "c", "!", "-", "好"]),
            st.sampled_from(["", " ", "\n"]),
            st.booleans(),
        )
    )
)
def test_a_deletion_changes_no_other_word(pieces):
    text = "".join(word + gap for word, gap, _ in pieces)
    spans = [(word.start, word.end) for word in whole_words(text)]
    gone = [span for span, (_, _, is_gone) in zip(spans, pieces, strict=False) if is_gone]
    left = delete(text, gone)
    kept = [text[slice(*span)] for span in spans if span not in gone]
    assert [left[word.start : word.end] for word in whole_words(left)] == kept
