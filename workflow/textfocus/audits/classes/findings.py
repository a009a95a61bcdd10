"""What an audit finds of classes, and what limits that."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from textfocus.audits.classes.candidates import asked_candidates
from textfocus.audits.classes.tables import CONFIDENT
from textfocus.audits.classes.words import weight
from textfocus.audits.findings import accuracy, asked_findings
from textfocus.audits.records import IS_PREDICTED
from textfocus.pages.numbers import number
from textfocus.pages.prose import counted, quoted, some
from textfocus.tasks.auditor import Finding

if TYPE_CHECKING:
    from textfocus.audits.classes.audit import ClassAudit

_NAMED_WORDS, _NAMED_CLASSES, _NAMED = 8, 6, 3
_MANY_TWINS = 0.5

IS_TESTED = pl.any_horizontal(pl.col("effect", "inserted_effect").is_not_null())


def findings_of(audit: "ClassAudit") -> list[Finding]:
    """The accuracy, then what the user asked about, and then what the audit came across."""
    counts = [f"{name} for {count:,}" for name, count in audit.class_counts.items() if count]
    predicts = f"The model predicts {some(counts, _NAMED_CLASSES)}." if counts else ""
    parts = (asked_findings, _asked_words, _shortcuts, _reliance, _mistakes)
    return [accuracy(audit, "mistakes", predicts), *(one for part in parts for one in part(audit))]


def shortcuts(audit: "ClassAudit") -> pl.DataFrame:
    """The rows of `words` that are shortcuts, ranked as other findings are."""
    order = weight(pl.col("excess"), pl.col("labelled"))
    return audit.words.filter("shortcut").sort(order, descending=True, maintain_order=True)


def asked_words(audit: "ClassAudit") -> pl.DataFrame:
    """The rows of `words` for the user's own words, each with its strongest class first."""
    words = [one.word for one in asked_candidates(audit.facts.settings.test_words, [""])]
    asked = audit.words.filter(pl.col("word").is_in(words))
    order = [pl.col("word").cast(pl.Enum(words)), ~pl.col("confirmed"), -pl.col("inserted_effect")]
    return asked.sort(order, nulls_last=True)


def _asked_words(audit: "ClassAudit") -> Iterator[Finding]:
    words = asked_words(audit).unique("word", keep="first", maintain_order=True)
    if words.is_empty():
        return
    confirmed, idle = words.filter("confirmed"), words.filter(IS_TESTED, ~pl.col("confirmed"))
    said = [f"“{word}” speaks for {name}" for word, name in confirmed["word", "class"].iter_rows()]
    detail = [f"{some(said, _NAMED_WORDS)}."] if said else []
    if idle.height:
        detail.append(f"There is no clear effect of {quoted(idle['word'])}.")
    if (untested := words.remove(IS_TESTED)).height:
        detail.append(f"There were too few rows or calls to test {quoted(untested['word'])}.")
    headline = f"The model relies on {confirmed.height} of your {counted(words.height, 'word')}."
    yield Finding(headline, " ".join(detail), "asked")


def _shortcuts(audit: "ClassAudit") -> Iterator[Finding]:
    if words := shortcuts(audit).to_dicts():
        first, named = words[0], quoted([row["word"] for row in words], _NAMED)
        wrong = first["labelled"] - first["agreeing"]
        yield Finding(
            f"Possible shortcut{'s' * (len(words) > 1)}: {named}.",
            f"Inserting “{first['word']}” turns {number(first['flips'], '.0%')} of other rows into "
            f"{first['class']}, but that prediction is wrong in {wrong:,} of the "
            f"{first['labelled']:,} rows that hold the word and get it.",
            "shortcuts",
        )


def _reliance(audit: "ClassAudit") -> Iterator[Finding]:
    confirmed = audit.words.filter("confirmed")
    if confirmed.is_empty():
        tested = audit.words.filter(IS_TESTED).height
        detail = (
            f"The audit tested {counted(tested, 'word')}."
            if tested
            else "There were too few rows or calls to test any."
        )
        yield Finding("No word is confirmed.", detail, "words")
    names = [name for name in audit.class_counts if name in confirmed["class"]]
    for name in names[:_NAMED_CLASSES]:
        words = confirmed.filter(pl.col("class") == name)["word"]
        section = f"class-{list(audit.class_counts).index(name)}"
        yield Finding(f"The class {name} relies on", f"{quoted(words)}.", section)
    if hidden := names[_NAMED_CLASSES:]:
        yield Finding("Further classes have confirmed words:", f"{some(hidden)}.", "words")


def _mistakes(audit: "ClassAudit") -> Iterator[Finding]:
    if not audit.confusions:
        return
    [((predicted, true), count), *_] = audit.confusions.items()
    detail = [f"The commonest is {predicted} rather than {true}, on {counted(count, 'row')}."]
    if (sizes := audit.corrections["correcting_words"].list.len()).len():
        tried = "" if sizes.len() == sum(audit.confusions.values()) else " that were tried"
        larger = (
            f", and deleting a few corrects {more:,} more" if (more := sizes.gt(1).sum()) else ""
        )
        single = f"{sizes.eq(1).sum():,} of the {sizes.len():,}{tried}"
        detail.append(f"Deleting one word corrects {single}{larger}.")
    if confident := audit.predictions["confident_mistake"].sum():
        rows = counted(int(confident), "confident mistake")
        detail.append(f"In {rows}, it is at least {CONFIDENT:.0%} sure.")
    wrong = audit.predictions["mistake"].count()
    yield Finding(f"It makes a mistake on {counted(wrong, 'row')}.", " ".join(detail), "mistakes")
    pairs = audit.mistakes.group_by("predicted", "rather_than", maintain_order=True)
    for (predicted, true), words in list(pairs)[:_NAMED]:
        counts = _corrected(words.iter_rows(named=True))
        yield Finding(
            f"Some words cause {predicted} rather than {true}.",
            f"Deleting one corrects more of the mistakes that hold it than chance would: {counts}.",
            "mistakes",
        )


def _corrected(words: Iterable[Mapping[str, Any]]) -> str:
    counts = [f"“{w['word']}” ({w['corrected']} of {w['measured_texts']})" for w in words]
    return some(counts, 2 * _NAMED)


def cautions_of(audit: "ClassAudit") -> Iterator[str]:
    facts, table = audit.facts, audit.predictions
    predicted = table.filter(IS_PREDICTED)
    # With several labels, most rows can have some mistake.
    is_single = audit.explanations.height == table.height
    if is_single and predicted["mistake"].count() > predicted["label"].count() / 2:
        yield (
            "The model disagrees with most labels. If they are matched to the wrong classes, "
            "pass --labels LABEL=CLASS,... (config key labels)."
        )
    if repeats := predicted.height - facts.distinct_texts:
        yield f"Earlier rows have the text of {counted(repeats, 'row')}. Tests count each once."
    if facts.twin_share >= _MANY_TWINS:
        yield (
            f"{facts.twin_share:.0%} of the texts differ from another in just one word, as "
            "templates' texts do. The findings hold for these patterns, and may not for freely "
            "written text."
        )
