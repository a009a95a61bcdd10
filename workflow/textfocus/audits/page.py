"""The audit's page. It holds as many rows as keep it small and quick, and says which."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

import polars as pl

from textfocus.audits.effects import FALSE_DISCOVERY_RATE, LEAST_EFFECT
from textfocus.audits.findings import Audit
from textfocus.audits.tables import CONFIDENT, IS_MISTAKE, IS_TO_CHECK, SHOWN_VALUES
from textfocus.audits.words import IS_EXPLAINED, holders, occurrences
from textfocus.core.hashes import stable_hash
from textfocus.pages.render import render
from textfocus.stats.sign_flips import FEWEST_DIFFERENCES

MOST_ROWS, _MOST_BYTES = 5000, 6_000_000
_MOST_CHARACTERS = 10_000  # of one text
_TEXTS_FOR_EACH_WORD = 20
_SHOWN_CLASSES, _SHOWN_PAIRS, _SHOWN_LABELS, _SHOWN_LEADS = 100, 10, 10, 10


def audit_page(audit: Audit) -> str:
    classes = [_class_section(audit, name) for name in list(audit.class_counts)[:_SHOWN_CLASSES]]
    pairs = [
        {
            "predicted": predicted,
            "true": true,
            "count": count,
            "words": audit.words_behind(predicted, true).to_dicts(),
        }
        for (predicted, true), count in list(audit.confusions.items())[:_SHOWN_PAIRS]
    ]
    doubtful = _most_confident(audit.records).head(_SHOWN_LABELS)
    rows = _selection(audit, doubtful, pairs)
    return render(
        "audit.html",
        audit=audit,
        facts=audit.facts,
        classes=classes,
        pairs=pairs,
        doubtful=doubtful.select("line", "text", "label", "class", "probability").to_dicts(),
        rows=rows,
        shown_lines=len({row["line"] for row in rows}),
        largest=audit.tried.select(pl.max_horizontal("effect", "effect_high").abs().max()).item(),
        confident=CONFIDENT,
        false_discovery_rate=FALSE_DISCOVERY_RATE,
        least_effect=LEAST_EFFECT,
        fewest_texts=FEWEST_DIFFERENCES,
        texts_for_each_word=_TEXTS_FOR_EACH_WORD,
    )


def _class_section(audit: Audit, name: str) -> dict[str, Any]:
    words = audit.words.filter(pl.col("class") == name)
    untested = words.filter(pl.col("effect").is_null(), pl.col("attribution") > 0)
    return {
        "name": name,
        "count": audit.class_counts[name],
        "confirmed": words.filter("confirmed").to_dicts(),
        "unconfirmed": words.drop_nulls("effect").remove("confirmed").to_dicts(),
        "untested": untested.head(_SHOWN_LEADS).to_dicts(),
    }


def _most_confident(records: pl.DataFrame) -> pl.DataFrame:
    numbered = records.with_row_index("record").filter(IS_TO_CHECK)
    return numbered.sort("probability", descending=True, maintain_order=True)


def _selection(
    audit: Audit, doubtful: pl.DataFrame, pairs: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """The records that fit, in the file's order."""
    chosen: dict[int, dict[str, Any]] = {}
    records, size = audit.records.with_columns(shown=SHOWN_VALUES), 0
    for place in _by_priority(audit, doubtful, pairs):
        if place not in chosen:
            row = _row(records.row(place, named=True))
            # A page spells each of <, >, & and ' in six characters.
            size += len(text := json.dumps(row)) + 5 * sum(map(text.count, "<>&'"))
            if size > _MOST_BYTES or len(chosen) == MOST_ROWS:
                break
            chosen[place] = row
    return [chosen[place] for place in sorted(chosen)]


def _by_priority(
    audit: Audit, doubtful: pl.DataFrame, pairs: list[dict[str, Any]]
) -> Iterator[int]:
    """The places of the records: those that the page names, and then one of each kind in turn."""
    records = audit.records
    numbered = records.with_row_index("record").select("record", "line", "rather_than", "error")
    examples = [line for pair in pairs for word in pair["words"] for line in word["example_lines"]]
    yield from doubtful["record"]
    yield from numbered.filter(IS_MISTAKE, pl.col("line").is_in(examples))["record"]
    lots = pl.Series([stable_hash(line, "page") for line in records["line"]])
    shuffled = numbered.sort(lots)
    kinds: list[Iterable[int]] = [
        _texts_of_words(audit),
        shuffled.filter(IS_MISTAKE)["record"],
        shuffled.remove(IS_EXPLAINED)["record"],
        shuffled["record"],
    ]
    yield from (place for turn in zip_longest(*kinds) for place in turn if place is not None)


def _texts_of_words(audit: Audit) -> list[int]:
    """A text of each word that the page lists, then a second of each, and so on."""
    untested = audit.words.filter(pl.col("effect").is_null(), pl.col("attribution") > 0)
    listed = pl.concat(
        [audit.tried, untested.filter(pl.int_range(pl.len()).over("class") < _SHOWN_LEADS)]
    )
    places: list[list[int]] = []
    for (is_phrase,), words in listed.group_by("is_phrase", maintain_order=True):
        found = occurrences(audit.records, phrases=bool(is_phrase))
        places += holders(found, words.select("class", "word"), _TEXTS_FOR_EACH_WORD).values()
    return [place for turn in zip_longest(*places) for place in turn if place is not None]


def _row(record: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("line", "label", "predicted", "class", "rather_than", "windows", "error")
    row = {key: record[key] for key in keys if record[key] is not None}
    if record["probability"] is not None:
        row["probability"] = round(record["probability"], 4)
    if record["output"] is not None:
        row["output"] = float(f"{record['output']:.3g}")
    if record["rather_than"] and (record["probability"] or 0) >= CONFIDENT:
        row["check"] = True
    texts = [record[name] for name in ("text", "pair") if name in record]
    return row | {"texts": [_pieces(record, field, text) for field, text in enumerate(texts)]}


def _pieces(record: Mapping[str, Any], field: int, text: str) -> list[Any]:
    """A gap, a word and its value, again and again, and a last gap.

    Offsets would not do: a browser counts characters otherwise than Python.
    """
    pieces, position = [], 0
    columns = (record[key] or () for key in ("fields", "starts", "ends", "shown"))
    for own, start, end, value in zip(*columns, strict=True):
        if own == field and position <= start and end <= _MOST_CHARACTERS:
            pieces += [text[position:start], text[start:end], float(f"{value:.2g}")]
            position = end
    cut = len(text) - _MOST_CHARACTERS
    ending = f" … ({cut:,} more characters are in the tables)" if cut > 0 else ""
    return [*pieces, text[position:_MOST_CHARACTERS] + ending]
