import pytest

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import canonical_label, map_labels

SENTIMENT = ["NEGATIVE", "POSITIVE"]
THREE = ["negative", "neutral", "positive"]
GENERIC = ["LABEL_0", "LABEL_1"]
STARS = ["1", "2", "3", "4", "5"]


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        (" Very\xa0 Good ", "very good"),
        ("1.0", "1"),
        ("-1.00", "-1"),
        ("1.000000000000000000e+00", "1"),
        ("１", "1"),
        ("1.5", "1.5"),
        ("1e5", "1e5"),
    ],
)
def test_canonical_label(written, canonical):
    assert canonical_label(written) == canonical


@pytest.mark.parametrize(
    ("labels", "classes", "indices"),
    [
        (["positive", " Negative"], SENTIMENT, [1, 0]),
        (["pos", "neg"], THREE, [2, 0]),
        (["not spam", "spam"], ["spam", "NOT_SPAM"], [1, 0]),
        (["1", "0"], SENTIMENT, [1, 0]),
        (["1.0", "0.0"], GENERIC, [1, 0]),
        (["LABEL_1"], SENTIMENT, [1]),
        (["0", "2"], THREE, [0, 2]),
        (["1", "5"], STARS, [0, 4]),
        (["0", "1"], ["0", "1"], [0, 1]),
        (["-1", "1"], ["1", "-1"], [1, 0]),
    ],
)
def test_the_only_reading_is_taken(labels, classes, indices):
    assert map_labels(labels, classes) == dict(zip(labels, indices, strict=True))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "2"], SENTIMENT),
        (["1", "2"], THREE),
        (["0", "1"], THREE),
        (["-1", "1"], SENTIMENT),
        (["negative", "positive"], GENERIC),
        (["negative", "positive", "mixed"], SENTIMENT),
        (["1", "2"], STARS),
        (["0", "4"], STARS),
        (["0", "1"], ["1", "0"]),
        (["0", "positive"], SENTIMENT),
        (["other", "spam"], ["other", "other", "spam"]),
    ],
)
def test_doubt_shows_both_lists_and_the_flag(labels, classes):
    with pytest.raises(TextFocusError, match="--labels") as raised:
        map_labels(labels, classes)
    for names in (labels, classes):
        assert ", ".join(map(repr, names)) in str(raised.value)


@pytest.mark.parametrize(
    ("labels", "classes", "given", "indices"),
    [
        (["1", "2"], SENTIMENT, {"1": "negative", "2.0": "1"}, [0, 1]),
        (["0", "1"], SENTIMENT, {"0": "1", "1": "0"}, [1, 0]),
        (["bad", "awful", "positive"], SENTIMENT, {"Bad": "0", "awful": "LABEL_0"}, [0, 0, 1]),
        (["1", "2"], STARS, {"1": "1", "2": "2"}, [0, 1]),
        (["bad"], SENTIMENT, {"bad": "0", "good": "1"}, [0]),
    ],
)
def test_given_classes_win(labels, classes, given, indices):
    assert map_labels(labels, classes, given) == dict(zip(labels, indices, strict=True))


@pytest.mark.parametrize(
    ("classes", "given", "cause"),
    [
        (SENTIMENT, {"0": "1"}, "no class is given for '1'"),
        (SENTIMENT, {"0": "0", "one": "1"}, "no label 'one'"),
        (SENTIMENT, {"0": "0", "1": "2"}, "'2' does not name one class"),
        (SENTIMENT, {"0": "0", "0.0": "1"}, "two classes"),
        (STARS, {"0": "0", "1": "1"}, "'0' does not name one class"),
    ],
)
def test_faulty_given_classes(classes, given, cause):
    with pytest.raises(TextFocusError, match=cause):
        map_labels(["0", "1"], classes, given)


def test_minus_one_suggests_unlabelled():
    with pytest.raises(TextFocusError, match="--unlabelled -1"):
        map_labels(["-1", "0", "1"], SENTIMENT)


def test_message_stays_one_short_line():
    with pytest.raises(TextFocusError, match="970 more") as raised:
        map_labels([f"{number}\n" + "x" * 500 for number in range(1000)], SENTIMENT)
    assert "\n" not in str(raised.value)
    assert len(str(raised.value)) < 3500


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        (["NEGATIVE", "POSITIVE"], None, [1, 0]),
        (["negative", "neutral", "positive"], None, [2, 0]),
        (["LABEL_0", "LABEL_1"], None, [0, 1]),
        (["NEGATIVE", "POSITIVE"], {"0": "negative", "1": "positive"}, [0, 1]),
        (["bad", "positive"], {"neg": "bad"}, [1, 0]),
    ],
)
def test_the_files_own_names_count_before_its_numbers(classes, given, expected):
    found = map_labels(["0", "1"], classes, given, names={"0": "pos", "1": "neg"})
    assert [found["0"], found["1"]] == expected


def test_a_name_at_another_index_stops_the_mapping_by_index():
    with pytest.raises(TextFocusError, match=r"number 'pos' differently.*'0 \(pos\)'.*--labels"):
        map_labels(["0", "1"], ["bad", "positive"], names={"0": "pos", "1": "neg"})
