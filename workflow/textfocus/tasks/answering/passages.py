"""Put each question's own passage among others, and let the model answer."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import with_progress
from textfocus.methods.groups import group_tokens
from textfocus.models.example import Answer, Example
from textfocus.tasks.answering.focus import OTHER, OWN
from textfocus.tasks.answering.gold import holds_gold
from textfocus.tasks.blocks import INTEGERS, MOSAIC, PREDICTED, Block
from textfocus.text.sentences import sentences

if TYPE_CHECKING:
    from textfocus.models.generative.answer_model import AnsweringModel
    from textfocus.models.generative.prompts import Prompt

# A mosaic's own columns. `groups` has each token's sentence, and `answer_parts` the answer's.
ASKED: dict[str, Any] = {
    "groups": INTEGERS,
    "question": pl.String,
    "answer": pl.String,
    "answer_ids": INTEGERS,
    "answer_parts": INTEGERS,
}

_BETWEEN = "\n\n"
_DRAWS = 30  # of other passages for one question, until a mosaic fits the model
_LOOKED_AT = 100  # passages for one draw
_ANSWERED_TOGETHER = 16

# Why a question has no mosaic. The word test removes half of a passage's sentences.
ONE_SENTENCE = "its passage is a single sentence"
TOO_LONG = "too long for the model"
NO_OTHERS = "too few passages of other articles lack its answer"


class Passage(NamedTuple):
    text: str
    article: str | None


class Laid(NamedTuple):
    """A question's mosaic, before the model has answered."""

    example: "Prompt"
    passages: list[Passage]
    own: int


def order_questions(rows: pl.DataFrame, seed: int, block_rows: int) -> pl.DataFrame:
    """Distinct questions, in the order of a seeded hash. One that recurs has all its answers."""
    answers = pl.col("answers").explode(empty_as_null=False).unique().sort()
    rows = rows.group_by("text", "question").agg(answers, pl.col("article").min())
    hashes = [stable_hash(seed, *row) for row in rows.select("text", "question").iter_rows()]
    rows = rows.with_columns(row=pl.Series(hashes, dtype=pl.Int64)).sort("row", "text")
    return rows.with_columns(label=None, block=pl.int_range(pl.len()) // block_rows)


def answer_of(mosaic: Mapping[str, Any]) -> Answer:
    return Answer(mosaic["answer"], tuple(mosaic["answer_ids"]), tuple(mosaic["answer_parts"]))


def answer_block(
    model: "AnsweringModel",
    rows: pl.DataFrame,
    index: int,
    passages: int,
    max_answer_tokens: int,
    seed: int,
) -> Block:
    """The mosaics of one block of all `rows`. `predicted` is `OWN` where the answer is right."""
    if "question" not in model.template.fields:
        raise TextFocusError("the template has no {question}. Add it where the question goes.")
    every = list(map(Passage._make, rows["text", "article"].unique(maintain_order=True).rows()))
    asked = rows.filter(block=index).to_dicts()
    outcomes = [
        (row, lay_out(model, row, every, passages, max_answer_tokens, seed)) for row in asked
    ]
    laid = [(row, one) for row, one in outcomes if isinstance(one, Laid)]
    batches = [laid[i : i + _ANSWERED_TOGETHER] for i in range(0, len(laid), _ANSWERED_TOGETHER)]
    started, examples = time.perf_counter(), []
    for batch in with_progress(batches, len(batches), "answering, batches"):
        examples += model.generate([one.example for _, one in batch], max_answer_tokens)
    seconds = time.perf_counter() - started
    columns = [_columns(*one, example) for one, example in zip(laid, examples, strict=True)]
    kinds = PREDICTED | {name: MOSAIC[name] for name in ("segments", "rows", "classes")} | ASKED
    unknown = model.tokenizer.unk_token_id
    notes = {
        "seconds": seconds,
        "passages": passages,
        "read": len(asked),
        "unread": [rows.filter(pl.col("block") > index).height],
        "dropped": Counter(one for _, one in outcomes if isinstance(one, str)),
        "unknown_tokens": sum(int((one.token_ids == unknown).sum()) for one in examples),
        "frame": model.frame.model_dump(),
    }
    return Block(pl.DataFrame(columns, schema=kinds), notes)


def lay_out(
    model: "AnsweringModel",
    row: Mapping[str, Any],
    every: list[Passage],
    count: int,
    max_answer_tokens: int,
    seed: int,
) -> Laid | str:
    """The first draw of other passages that fits the model whole, or why there is none."""
    own = Passage(row["text"], row["article"])
    if len(sentences(own.text)) < 2:
        return ONE_SENTENCE
    # Drawn once, so that the place does not depend on what fits.
    place, reason = stable_hash(seed, row["row"], "place") % count, NO_OTHERS
    longest = Answer("", (0,) * max_answer_tokens, ())
    for draw in range(_DRAWS if count > 1 else 1):
        others = _others(own, row["answers"], every, stable_hash(seed, row["row"], draw))
        passages = list(islice(others, count - 1))
        passages.insert(place, own)
        if len(passages) < count:
            break
        example = model.prompt(_BETWEEN.join(one.text for one in passages), row["question"])
        if model.tokens_left(replace(example, answer=longest)) < 0:
            reason = TOO_LONG
        elif divided := _divided(example, passages):
            return Laid(divided, passages, place)
    return reason


def _others(own: Passage, answers: list[str], every: list[Passage], seed: int) -> Iterator[Passage]:
    """In random order. One that holds the answer would be a right source too."""
    seen = {own.text}
    for place in np.random.default_rng(seed).choice(len(every), min(len(every), _LOOKED_AT), False):
        other = every[place]
        is_related = own.article is not None and other.article == own.article
        if not (is_related or other.text in seen or holds_gold(other.text, answers)):
            seen.add(other.text)
            yield other


def _divided(example: "Prompt", passages: list[Passage]) -> "Prompt | None":
    """With each token's sentence, as `explain` finds it, and passage. None if one has no token."""
    if not example.is_text.any():
        return None
    grouping = group_tokens(example, sentences, texts=(example.text,))[0]
    ends = list(accumulate(len(one.text) + len(_BETWEEN) for one in passages))
    owners = np.searchsorted(ends, [group.spans[-1][1] for group in grouping.groups])
    if len(set(owners.tolist())) < len(passages):
        return None
    segments = np.where(example.is_text, owners[grouping.of_token], -1)
    return replace(example, segments=segments, groups=grouping.of_token)


def _columns(row: Mapping[str, Any], laid: Laid, example: Example) -> dict[str, Any]:
    answer = example.answer or Answer("", (), ())
    assert example.groups is not None
    return {
        "row": row["row"],
        "text": example.text,
        "label": row["answers"][0],
        "label_index": OWN,
        "predicted": OWN if holds_gold(answer.text, row["answers"]) else OTHER,
        "token_ids": example.token_ids.tolist(),
        "starts": example.offsets[:, 0].tolist(),
        "ends": example.offsets[:, 1].tolist(),
        "segments": example.segments.tolist(),
        # Questions share passages, and the intervals must know of that.
        "rows": [stable_hash(one.text) for one in laid.passages],
        "classes": [OWN if place == laid.own else OTHER for place in range(len(laid.passages))],
        "groups": example.groups.tolist(),
        "question": row["question"],
        "answer": answer.text,
        "answer_ids": list(answer.token_ids),
        "answer_parts": list(answer.parts),
    }
