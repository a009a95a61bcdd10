from collections import Counter
from itertools import islice

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textfocus import TextFocusError
from textfocus.data.rows import order_rows
from textfocus.models.example import Frame
from textfocus.tasks.blocks import Block
from textfocus.tasks.classification.mosaics import build_mosaics, mosaics_from_pools
from textfocus.tasks.classification.pools import match_lengths
from textfocus.tasks.draws import draw_mosaics, has_enough
from textfocus.tasks.layout import Layout

FRAME = Frame(
    prefix=[101], between=[102], suffix=[102], special_ids={"pad": 0}, substitutes={}, max_tokens=64
)
FOUR = Layout(size=4, pool="correct", separator="sep")
SIZES = st.sampled_from([2, 4, 6])
POOLS = st.lists(st.integers(3, 20), min_size=2, max_size=5).map(lambda n: dict(enumerate(n)))


def first(count, *arguments):
    return list(islice(draw_mosaics(*arguments), count))


def pool_of(*texts_by_class):
    return pl.DataFrame(
        {
            "row": hash(text),
            "text": text,
            "label_index": label,
            "token_ids": [1000 + ord(character) for character in text],
            "starts": list(range(len(text))),
            "ends": list(range(1, len(text) + 1)),
        }
        for label, texts in enumerate(texts_by_class)
        for text in texts
    )


@given(POOLS, SIZES, st.integers(0, 99))
def test_half_are_of_the_target_and_no_text_is_reused_early(pools, size, seed):
    draws, used = first(10 * len(pools), pools, size, seed), Counter()
    for draw in draws:
        assert len(set(draw.members)) == size
        assert sum(label == draw.target for label, _ in draw.members) == size // 2
        used.update(draw.members)
        for label, count in pools.items():
            uses = [used[label, place] for place in range(count)]
            assert max(uses) - min(uses) <= 1
    assert set(Counter(draw.target for draw in draws).values()) == {10}


@given(POOLS, SIZES, st.integers(1, 12), st.data())
def test_enough_rows_means_that_more_rows_change_nothing(pools, size, count, data):
    read = {label: data.draw(st.integers(0, total)) for label, total in pools.items()}
    unread = {label: pools[label] - read[label] for label in pools}
    if has_enough(read, unread, size, 0, count):
        assert first(count, read, size, 0) == first(count, pools, size, 0)
    assert has_enough(pools, dict.fromkeys(pools, 0), size, 0, count)


def test_rows_are_read_only_as_far_as_needed():
    assert has_enough({0: 20, 1: 20}, {0: 999, 1: 999}, 4, 0, 10)
    assert not has_enough({0: 20, 1: 19}, {0: 999, 1: 999}, 4, 0, 10)


def test_the_target_is_equally_often_at_each_place():
    draws = first(2000, {0: 50, 1: 50}, 4, 0)
    for place in range(4):
        share = sum(draw.members[place][0] == draw.target for draw in draws) / len(draws)
        assert share == pytest.approx(0.5, abs=0.04)


def test_tokens_keep_their_segment_and_characters():
    pool = pool_of(["ab", "c😀"], ["d", "efg"])
    for mosaic in build_mosaics(pool, "np", FRAME, range(4), FOUR, 0).to_dicts():
        texts = mosaic["text"].split("\n")
        body = [[1000 + ord(character) for character in text] + [102] for text in texts]
        assert mosaic["token_ids"] == [101, *(token for tokens in body for token in tokens)]
        assert mosaic["classes"] == [int(text in ("d", "efg")) for text in texts]
        assert sorted(mosaic["targets"]) == [0, 1]
        columns = (mosaic[name] for name in ("token_ids", "segments", "starts", "ends"))
        for token, segment, start, end in zip(*columns, strict=True):
            assert (segment == -1) == (token < 1000)
            if segment >= 0:
                assert mosaic["text"][start:end] == chr(token - 1000)
                assert chr(token - 1000) in texts[segment]


def test_a_mosaic_does_not_depend_on_its_shard():
    pool = pool_of("abc", "def", "ghi")
    whole, part = (
        build_mosaics(
            pool, "xyz", FRAME, indices, Layout(size=2, pool="correct", separator="pad"), 3
        )
        for indices in (range(12), range(7, 10))
    )
    assert whole[7:10].equals(part)
    assert {(len(m["targets"]), m["token_ids"][2]) for m in whole.to_dicts()} == {(1, 0)}


def test_without_both_classes_a_mosaic_keeps_its_texts_and_first_target():
    both, own = (
        build_mosaics(pool_of("abc", "def"), "np", FRAME, range(5), layout, 0)
        for layout in (FOUR, FOUR.model_copy(update={"both_classes": False}))
    )
    assert own.equals(both.with_columns(pl.col("targets").list.head(1)))


def test_a_reversed_mosaic_has_the_same_texts_and_targets():
    drawn, reverse = (
        build_mosaics(pool_of("abc", "def"), "np", FRAME, range(5), layout, 0)
        for layout in (FOUR, FOUR.model_copy(update={"reverse": True}))
    )
    assert reverse["text"].equals(drawn["text"].str.reverse())
    assert reverse["targets"].equals(drawn["targets"])


def test_each_repeated_text_takes_every_size_and_separator():
    layout = FOUR.model_copy(update={"repeats": [(2, "sep"), (3, "pad")]})
    whole, part = (
        build_mosaics(pool_of("ab", "c"), "np", FRAME, indices, layout, 0)
        for indices in (range(6), range(3, 6))
    )
    assert whole["text"].str.replace_all("\n", "").to_list()[:4] == ["aa", "aaa", "cc", "ccc"]
    assert [ids[2] for ids in whole["token_ids"]] == [102, 0] * 3
    assert whole["targets"].to_list() == [[0], [0], [1], [1], [0], [0]]
    assert whole[3:].equals(part)


def test_matching_takes_the_nearest_unused_length_within_each_class():
    pool = pool_of(["a" * n for n in range(1, 11)], ["b" * n for n in (1, 2, 30)])
    matched = match_lengths(pool, pool_of(["x" * 12, "y" * 12, "z"], ["w" * 3]))
    assert matched["text"].to_list() == ["a" * 10, "a" * 9, "bb"]


def test_too_few_rows_gives_the_counts_and_the_setting():
    notes = {"classes": ["bad", "good"], "labels": {"0": "bad", "1": "good"}, "tally": {"read": 9}}
    pool = Block(pool_of("abc", "d"), notes | {"frame": FRAME.model_dump()})
    with pytest.raises(TextFocusError, match=r"bad: 3, good: 1.*Of 9 rows.*design\.size"):
        mosaics_from_pools([pool], range(1), FOUR, 0)


def test_row_order_ignores_the_file_and_drops_duplicates():
    rows = pl.DataFrame({"text": list("abcdefaab"), "label": list("000111001")})
    ordered, dropped = order_rows(rows, seed=0, block_rows=2)
    assert ordered.equals(order_rows(rows.reverse(), 0, 2)[0])
    assert ordered["text"].to_list() != order_rows(rows, 1, 2)[0]["text"].to_list()
    assert sorted(ordered["text"]) == list("acdef")
    assert dropped == {"duplicate": 2, "same text with different labels": 2}
    assert sorted(ordered.filter(block=0)["label"]) == ["0", "1"]
