"""The audit's page. It holds as many rows as keep it small and quick, and says which."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import polars as pl

from textfocus.audits import comparison, effects, findings, groups, insertion, mistakes
from textfocus.audits.edits import MOST_HOST_WORDS
from textfocus.audits.swaps import GAP, swap_directions, unsteady_patterns
from textfocus.audits.tables import CONFIDENT, IS_CONFIDENT, SHOWN_VALUES, with_corrections
from textfocus.audits.words import IS_EXPLAINED, IS_MISTAKE, holders, occurrences, texts_of
from textfocus.core.hashes import stable_hash
from textfocus.pages.highlights import pieces
from textfocus.pages.render import render

if TYPE_CHECKING:
    from textfocus.audits.audit import Audit

MOST_ROWS, _MOST_BYTES = 5000, 6_000_000
_MOST_CHARACTERS = 10_000  # of one text
_TEXTS_FOR_EACH_WORD = 20
_CONTEXT = 100  # characters on either side of a struck word
_SHOWN_CLASSES, _SHOWN = 100, 10  # the second holds for every other list
# The colour scale ends at this quantile of the rows' strongest words, so that a few extreme rows
# do not leave all others pale.
_SCALE_QUANTILE = 0.9


def audit_page(audit: "Audit") -> str:
    records = with_corrections(audit.explanations, audit.corrections).with_row_index("record")
    changes = audit.changes.select("line", "compared_predicted", "outcome")
    records = records.join(changes, on="line", how="left", maintain_order="left")
    records = records.with_columns(shown=SHOWN_VALUES, is_confident=IS_CONFIDENT)
    wrong = records.filter(IS_MISTAKE).sort("probability", descending=True, maintain_order=True)
    directions, patterns = swap_directions(audit.swaps), unsteady_patterns(audit.swaps)
    lists = {
        "surest": wrong.head(_SHOWN),
        "directions": directions.head(_SHOWN),
        "patterns": patterns.head(2 * _SHOWN),
        "changes": audit.changes.group_by("outcome").head(_SHOWN // 2).sort("outcome", "line"),
    }
    shown = {name: table.to_dicts() for name, table in lists.items()}
    shown["surest"] = [row | {"passages": _struck_through(row)} for row in shown["surest"]]
    named = [line for table in lists.values() for line in table["line"]]
    named += [line for lines in audit.mistakes["example_lines"] for line in lines]
    rows = _selection(audit, records, named)
    strongest = records.select(pl.col("shown").list.eval(pl.element().abs()).list.max())
    return render(
        "audit.html",
        audit=audit,
        facts=audit.facts,
        findings=findings.findings_of(audit),
        classes=[_class_section(audit, name) for name in list(audit.class_counts)[:_SHOWN_CLASSES]],
        shortcuts=findings.shortcuts(audit).to_dicts(),
        asked=findings.asked_words(audit).filter(findings.IS_TESTED).to_dicts(),
        pairs=[_pair_section(audit, *pair) for pair in list(audit.confusions)[:_SHOWN]],
        **shown,
        counts={"directions": directions.height, "patterns": patterns.height},
        paired_test=comparison.paired_test(audit.changes),
        changed_words=audit.changed_words.filter("changed").to_dicts(),
        rows=rows,
        shown_lines=len({row["line"] for row in rows}),
        scale=strongest.to_series().quantile(_SCALE_QUANTILE) or 1,
        largest_weight=audit.words["weight"].max() or 1,
        rules=_RULES,
    )


_RULES = {
    "confident": CONFIDENT,
    "false_discovery_rate": effects.FALSE_DISCOVERY_RATE,
    "gap": GAP,
    "group_level": groups.LEVEL,
    "host_words": MOST_HOST_WORDS,
    "hosts": insertion.HOSTS,
    "most_deleted": mistakes.MOST_DELETED,
    "share": groups.SHARE,
    "shown": _SHOWN,
}


def _class_section(audit: "Audit", name: str) -> dict[str, Any]:
    words = audit.words.filter(pl.col("class") == name)
    return {
        "name": name,
        "count": audit.class_counts[name],
        "confirmed": words.filter("confirmed").to_dicts(),
        "unconfirmed": words.filter(findings.IS_TESTED).remove("confirmed").to_dicts(),
    }


def _pair_section(audit: "Audit", predicted: str, true: str) -> dict[str, Any]:
    return {
        "predicted": predicted,
        "true": true,
        "count": audit.confusions[predicted, true],
        "words": audit.mistakes.filter(predicted=predicted, rather_than=true).to_dicts(),
    }


def _struck_through(record: Mapping[str, Any]) -> list[tuple[str, bool]]:
    """A mistake's texts in passages, each with whether it is a word that corrects the mistake."""
    passages, struck = [], record["correcting_words"] or ()
    words = list(zip(*(record[key] for key in ("words", "fields", "starts", "ends")), strict=True))
    for field, text in enumerate(texts_of(record)):
        position = 0
        for word, own, start, end in words:
            if own == field and word.lower() in struck:
                passages += [(_shortened(text[position:start]), False), (word, True)]
                position = end
        passages.append((_shortened(text[position:]), False))
        passages += [(" ¶ ", False)] if "pair" in record and not field else []
    return passages


def _shortened(text: str) -> str:
    is_long = len(text) > 3 * _CONTEXT
    return f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}" if is_long else text


def _selection(audit: "Audit", records: pl.DataFrame, named: list[int]) -> list[dict[str, Any]]:
    """The records that fit, in the file's order. `named` are the lines that the page links to."""
    chosen: dict[int, dict[str, Any]] = {}
    size = 0
    for place in _by_priority(audit, records, named):
        if place not in chosen:
            row = _row(records.row(place, named=True))
            # A page spells each of <, >, & and ' in six characters.
            size += len(text := json.dumps(row)) + 5 * sum(map(text.count, "<>&'"))
            if size > _MOST_BYTES or len(chosen) == MOST_ROWS:
                break
            chosen[place] = row
    return [chosen[place] for place in sorted(chosen)]


def _by_priority(audit: "Audit", records: pl.DataFrame, named: list[int]) -> Iterator[int]:
    """The places of the records: those that the page names, and then one of each kind in turn."""
    yield from records.filter(pl.col("line").is_in(named))["record"]
    lots = pl.Series([stable_hash(line, "page") for line in records["line"]])
    shuffled = records.select("record", "rather_than", "error", "outcome").sort(lots)
    kinds: list[Iterable[int]] = [
        _texts_of_words(audit),
        shuffled.filter(IS_MISTAKE)["record"],
        shuffled.drop_nulls("outcome")["record"],
        shuffled.remove(IS_EXPLAINED)["record"],
        shuffled["record"],
    ]
    yield from _in_turn(kinds)


def _texts_of_words(audit: "Audit") -> Iterator[int]:
    """A text of each word that the page lists, then a second of each, and so on."""
    places: list[list[int]] = []
    tested = audit.words.filter(findings.IS_TESTED)
    for (is_phrase,), words in tested.group_by("is_phrase", maintain_order=True):
        found = occurrences(audit.explanations, phrases=bool(is_phrase))
        wanted = words.select("word").unique(maintain_order=True)
        places += holders(found, wanted, _TEXTS_FOR_EACH_WORD).values()
    return _in_turn(places)


def _in_turn(lists: Iterable[Iterable[int]]) -> Iterator[int]:
    return (item for turn in zip_longest(*lists) for item in turn if item is not None)


def _row(record: Mapping[str, Any]) -> dict[str, Any]:
    keys = ["line", "label", "predicted", "class", "rather_than", "windows", "error"]
    keys += ["correcting_words", "compared_predicted", "outcome"]
    row = {key: record[key] for key in keys if record[key] is not None}
    if record["probability"] is not None:
        row["probability"] = round(record["probability"], 5)
    elif record["output"] is not None:
        row["output"] = float(f"{record['output']:.3g}")
    if record["is_confident"]:
        row["is_confident"] = True
    return row | {"texts": [_pieces(record, *one) for one in enumerate(texts_of(record))]}


def _pieces(record: Mapping[str, Any], field: int, text: str) -> list[Any]:
    columns = (record[key] or () for key in ("fields", "starts", "ends", "shown"))
    spans = [
        (start, end, float(f"{value:.3g}"))
        for own, start, end, value in zip(*columns, strict=True)
        if own == field and end <= _MOST_CHARACTERS and value is not None
    ]
    cut = len(text) - _MOST_CHARACTERS
    ending = [f" … ({cut:,} more characters are in the tables)"] if cut > 0 else []
    return [*pieces(text, spans, end=_MOST_CHARACTERS), *ending]
