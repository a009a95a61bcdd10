"""From answered questions to mosaics of passages: keep the right answers, in their order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.tasks.answering.focus import CLASSES, OWN
from textfocus.tasks.answering.passages import ASKED
from textfocus.tasks.blocks import IS_CORRECT, MOSAIC, Block

_LEAST_ACCURACY = 0.05
_PASSAGES = "--mosaic-size (config key questions.passages)"


def keep_right_answers(block: Block, least: float | None) -> Block:
    """A share of right answers below `least` is refused, before the whole file is tried."""
    rows, notes = block
    pool, least = rows.filter(IS_CORRECT), _LEAST_ACCURACY if least is None else least
    if least and rows.is_empty():
        raise _no_mosaic(notes["read"], notes["dropped"], notes)
    if pool.height < least * rows.height:
        question, gold, answer = rows.filter(~IS_CORRECT)["question", "label", "answer"].row(0)
        raise TextFocusError(
            f"only {pool.height:,} of the model's first {rows.height:,} answers hold the gold one. "
            f"To {question!r:.120} it said {answer!r:.120}, not {gold!r:.120}. Use a model for "
            "this language, shorter gold answers or another --template, or go on with "
            "--min-accuracy 0 (min_accuracy)."
        )
    tally = {
        "read": notes["read"],
        "classified": rows.height,
        "correct": pool.height,
        "in_pool": pool.height,
        "tokens": rows["token_ids"].list.len().sum(),
        "unknown_tokens": notes["unknown_tokens"],
        "seconds": notes["seconds"],
    }
    return Block(pool, notes | {"classes": [CLASSES[OWN]], "tally": tally})


def passage_mosaics(pools: Sequence[Block], indices: range) -> Block:
    """Mosaic k is the k-th question that the model answers rightly."""
    pool, notes = pl.concat(block.rows for block in pools), pools[0].notes
    tally, dropped = Counter[str](), Counter[str]()
    for block in pools:
        tally.update(block.notes["tally"])
        dropped.update(block.notes["dropped"])
    if wrong := tally["classified"] - tally["correct"]:
        dropped["the model's answer lacks the gold one"] = wrong
    if pool.is_empty():
        raise _no_mosaic(tally["read"], dropped, notes)
    mosaics = pool[[index % pool.height for index in indices]].with_columns(
        mosaic=pl.Series(indices), targets=pl.lit([OWN])
    )
    facts = {
        "classes": CLASSES,
        "classes_left_out": [],
        "labels": {},
        "substitutes": {},
        "tally": tally,
        "passages": notes["passages"],
        "dropped_questions": dropped,
        "design_notes": list(_design_notes(notes["passages"], pool.height, indices.stop)),
    }
    return Block(mosaics.select(*MOSAIC, *ASKED).cast(pl.Schema(MOSAIC)), facts)


def _design_notes(passages: int, usable: int, wanted: int) -> Iterator[str]:
    if passages == 1:
        yield "No passages are added to a context, so methods are judged by the word test alone."
    if usable < wanted:
        yield f"Only {usable:,} questions are usable. Any further mosaic repeats one of them."


def _no_mosaic(read: int, dropped: Mapping[str, int], notes: Mapping[str, Any]) -> TextFocusError:
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
    fewer = f", or lower {_PASSAGES} from {notes['passages']}" if notes["passages"] > 1 else ""
    return TextFocusError(
        f"none of the {read:,} questions read can be used ({reasons}). Give contexts of two or "
        f"more sentences that fit the model's {notes['frame']['max_tokens']:,} tokens{fewer}."
    )
