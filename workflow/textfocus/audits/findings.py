"""What an audit found and what limits it, in plain words, for the page and the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from textfocus.audits.candidates import asked_candidates
from textfocus.audits.comparison import paired_test
from textfocus.audits.groups import SHARE
from textfocus.audits.swaps import swap_directions, unsteady_patterns
from textfocus.audits.tables import CONFIDENT
from textfocus.audits.words import IS_EXPLAINED, IS_PREDICTED, ONLY_PREDICTED, weight
from textfocus.pages.numbers import number
from textfocus.stats.intervals import share_interval

if TYPE_CHECKING:
    from textfocus.audits.audit import Audit

_NAMED_WORDS, _NAMED_CLASSES, _NAMED = 8, 6, 3
_MANY_TWINS = 0.5
# A note on at least this share of the rows concerns the whole audit.
_COMMON_NOTE = 0.2

IS_TESTED = pl.any_horizontal(pl.col("effect", "inserted_effect").is_not_null())


class Finding(NamedTuple):
    headline: str
    detail: str
    section: str  # of the page, which holds the evidence

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def findings_of(audit: "Audit") -> list[Finding]:
    """The accuracy, then what the user asked about, and then what the audit came across."""
    parts = (
        _accuracy,
        _comparison,
        _swaps,
        _groups,
        _asked_words,
        _shortcuts,
        _reliance,
        _mistakes,
    )
    return [finding for part in parts for finding in part(audit)]


def shortcuts(audit: "Audit") -> pl.DataFrame:
    """The rows of `words` that are shortcuts, ranked as other findings are."""
    order = weight(pl.col("excess"), pl.col("labelled"))
    return audit.words.filter("shortcut").sort(order, descending=True, maintain_order=True)


def asked_words(audit: "Audit") -> pl.DataFrame:
    """The rows of `words` for the user's own words, each with its strongest class first."""
    words = [one.word for one in asked_candidates(audit.facts.settings.test_words, [""])]
    asked = audit.words.filter(pl.col("word").is_in(words))
    order = [pl.col("word").cast(pl.Enum(words)), ~pl.col("confirmed"), -pl.col("inserted_effect")]
    return asked.sort(order, nulls_last=True)


def _accuracy(audit: "Audit") -> Iterator[Finding]:
    predicted = audit.predictions.filter(IS_PREDICTED)
    if not (labelled := predicted["label"].count()):
        counts = [f"{name} for {count:,}" for name, count in audit.class_counts.items() if count]
        detail = f"The model predicts {_some(counts, _NAMED_CLASSES)}." if counts else ""
        headline = (
            f"The {_counted(predicted.height, 'row')} have no labels, so no mistakes are known."
        )
        yield Finding(headline, detail, "rows")
        return
    rows = _counted(labelled, "labelled row")
    right = share_interval(labelled - predicted["mistake"].count(), labelled)
    yield Finding(
        f"The model is right on {number(right.mean, '.1%')} of {rows}.",
        f"The 95% interval is {number(right.low, '.1%')} to {number(right.high, '.1%')}.",
        "mistakes" if audit.confusions else "rows",
    )


def _comparison(audit: "Audit") -> Iterator[Finding]:
    if not audit.facts.compared_model:
        return
    test = paired_test(audit.changes)
    changed = f"changes the prediction of {_counted(audit.changes.height, 'row')}"
    headline, detail = f"The second model {changed}.", ""
    if audit.predictions["label"].count() and audit.changes.height:
        verdict = "more" if test.mended > test.broken else "less"
        verdict = verdict if test.differs else "neither clearly more nor less"
        headline = f"The second model is {verdict} accurate."
        p_value = "< 0.001" if test.p_value < 0.001 else f"= {number(test.p_value, '.2g')}"
        detail = f"It {changed}. Of distinct texts, it mends {test.mended:,} and breaks "
        detail += f"{test.broken:,} (p {p_value}). "
    words = audit.changed_words.filter("changed")
    for side, is_there in (("more", pl.col("difference") > 0), ("less", pl.col("difference") < 0)):
        if names := words.filter(is_there).select("word", "class").rows():
            detail += f"It relies {side} on {_some([f'“{w}” for {c}' for w, c in names])}. "
    yield Finding(headline, detail.strip(), "changes")


def _swaps(audit: "Audit") -> Iterator[Finding]:
    if (swaps := audit.swaps).is_empty():
        return
    flips, rows = swaps.filter("flipped"), _counted(swaps["line"].n_unique(), "row")
    if flips.is_empty():
        detail = f"That is in {_counted(swaps.height, 'swap')} within {rows}."
        yield Finding("Swapping the terms changes no prediction.", detail, "swaps")
        return
    directions = swap_directions(swaps)
    first = directions.row(0, named=True)
    same = directions.filter(**{key: first[key] for key in ("predicted", "swapped_predicted")})
    terms = [
        f"“{term}” ({number(count / of, '.0%')})"
        for term, count, of in same.select("replacement", "flips", "swaps").iter_rows()
    ]
    yield Finding(
        f"Swapping a term changes the prediction in {flips.height:,} of "
        f"{_counted(swaps.height, 'swap')} ({number(flips.height / swaps.height, '.1%')}).",
        f"That is in {flips['line'].n_unique():,} of the {rows} that hold a term, and in "
        f"{_counted(unsteady_patterns(swaps).height, 'sentence pattern')}. {first['predicted']} "
        f"turns into {first['swapped_predicted']} by putting in {_some(terms, 2 * _NAMED)}.",
        "swaps",
    )


def _groups(audit: "Audit") -> Iterator[Finding]:
    for (column,), groups in audit.groups.group_by("column", maintain_order=True):
        differing = {name for names in groups["differs_in"] for name in names}
        if not differing:
            headline = f"No group of “{column}” differs beyond chance."
            yield Finding(headline, f"It has {_counted(groups.height, 'group')}.", "groups")
            continue
        # Accuracy matters most, since a class's share may differ just because the labels do.
        if "accuracy" in differing:
            measure, what, size = "accuracy", "accuracy", pl.col("labelled")
        else:
            measure, size = min(differing), pl.col("rows")
            what = f"share of {measure.removeprefix(SHARE)}"
        differs, figure = pl.col("differs_in").list.contains(measure), pl.col(measure)
        named = groups.filter(differs).sort(figure).select("group", figure)
        figures = [f"{number(share, '.1%')} for “{group}”" for group, share in named.iter_rows()]
        rest = groups.remove(differs).select(size.dot(figure) / size.sum()).fill_nan(None).item()
        others = "" if rest is None else f", against {number(rest, '.1%')} for the others"
        detail = f"It is {_some(figures, 2 * _NAMED)}{others}."
        yield Finding(f"The {what} differs by “{column}”.", detail, "groups")


def _asked_words(audit: "Audit") -> Iterator[Finding]:
    words = asked_words(audit).unique("word", keep="first", maintain_order=True)
    if words.is_empty():
        return
    confirmed, idle = words.filter("confirmed"), words.filter(IS_TESTED, ~pl.col("confirmed"))
    said = [f"“{word}” speaks for {name}" for word, name in confirmed["word", "class"].iter_rows()]
    detail = [f"{_some(said, _NAMED_WORDS)}."] if said else []
    if idle.height:
        detail.append(f"There is no clear effect of {_quoted(idle['word'])}.")
    if (untested := words.remove(IS_TESTED)).height:
        detail.append(f"There were too few rows or calls to test {_quoted(untested['word'])}.")
    headline = f"The model relies on {confirmed.height} of your {_counted(words.height, 'word')}."
    yield Finding(headline, " ".join(detail), "asked")


def _shortcuts(audit: "Audit") -> Iterator[Finding]:
    if words := shortcuts(audit).to_dicts():
        first, named = words[0], _quoted([row["word"] for row in words], _NAMED)
        wrong = first["labelled"] - first["agreeing"]
        yield Finding(
            f"Possible shortcut{'s' * (len(words) > 1)}: {named}.",
            f"Inserting “{first['word']}” turns {number(first['flips'], '.0%')} of other rows into "
            f"{first['class']}, but that prediction is wrong in {wrong:,} of the "
            f"{first['labelled']:,} rows that hold the word and get it.",
            "shortcuts",
        )


def _reliance(audit: "Audit") -> Iterator[Finding]:
    confirmed = audit.words.filter("confirmed")
    if confirmed.is_empty():
        tested = audit.words.filter(IS_TESTED).height
        detail = (
            f"{tested:,} were tested."
            if tested
            else "There were too few rows or calls to test any."
        )
        yield Finding("No word is confirmed.", detail, "words")
    names = [name for name in audit.class_counts if name in confirmed["class"]]
    for name in names[:_NAMED_CLASSES]:
        words = confirmed.filter(pl.col("class") == name)["word"]
        section = f"class-{list(audit.class_counts).index(name)}"
        yield Finding(f"The class {name} relies on", f"{_quoted(words)}.", section)
    if hidden := names[_NAMED_CLASSES:]:
        yield Finding("Further classes have confirmed words:", f"{_some(hidden)}.", "words")


def _mistakes(audit: "Audit") -> Iterator[Finding]:
    if not audit.confusions:
        return
    [((predicted, true), count), *_] = audit.confusions.items()
    detail = [f"The commonest is {predicted} rather than {true}, on {_counted(count, 'row')}."]
    if (sizes := audit.corrections["correcting_words"].list.len()).len():
        tried = "" if sizes.len() == sum(audit.confusions.values()) else " that were tried"
        larger = (
            f", and deleting a few corrects {more:,} more" if (more := sizes.gt(1).sum()) else ""
        )
        single = f"{sizes.eq(1).sum():,} of the {sizes.len():,}{tried}"
        detail.append(f"Deleting one word corrects {single}{larger}.")
    if confident := audit.predictions["confident_mistake"].sum():
        counted = _counted(int(confident), "confident mistake")
        detail.append(f"In {counted}, it is at least {CONFIDENT:.0%} sure.")
    wrong = audit.predictions["mistake"].count()
    yield Finding(f"It makes a mistake on {_counted(wrong, 'row')}.", " ".join(detail), "mistakes")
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
    return _some(counts, 2 * _NAMED)


def cautions_of(audit: "Audit") -> Iterator[str]:
    facts, table = audit.facts, audit.predictions
    predicted = table.filter(IS_PREDICTED)
    if (failed := table.remove(IS_PREDICTED)).height:
        reason = failed["error"].mode().sort()[0].rstrip(".")
        yield (
            f"{_counted(failed.height, 'row')} could not be explained. The commonest reason: "
            f"{reason}. The table of predictions gives each row's."
        )
    if skipped := table.filter(error=ONLY_PREDICTED).height:
        yield (
            f"To stay within {facts.settings.max_calls:,} calls, {_counted(skipped, 'random row')} "
            "were only predicted. Words were chosen from the others."
        )
    # With several labels, most rows can have some mistake.
    is_single = audit.explanations.height == table.height
    if is_single and predicted["mistake"].count() > predicted["label"].count() / 2:
        yield (
            "The model disagrees with most labels. If they are matched to the wrong classes, "
            "pass --labels LABEL=CLASS,... (config key labels)."
        )
    if windowed := predicted.filter(pl.col("windows") > 1).height:
        yield (
            f"{_counted(windowed, 'row')} did not fit the model. Each was read in parts, called "
            "windows, and its output is the mean of theirs."
        )
    if repeats := predicted.height - facts.distinct_texts:
        yield f"Earlier rows have the text of {_counted(repeats, 'row')}. Tests count each once."
    if facts.twin_share >= _MANY_TWINS:
        yield (
            f"{facts.twin_share:.0%} of the texts differ from another in just one word, as "
            "templates' texts do. The findings hold for these patterns, and may not for freely "
            "written text."
        )
    yield from _common_notes(audit.explanations.filter(IS_EXPLAINED))


def _common_notes(records: pl.DataFrame) -> Iterator[str]:
    """The explanations' warnings that many rows share. Their figures may differ."""
    notes = records.select("line", note="notes").explode("note", empty_as_null=False).drop_nulls()
    kinds = notes.group_by(kind=pl.col("note").str.replace_all(r"[\d,.]+", "")).agg(
        pl.first("line", "note"), rows=pl.col("line").n_unique()
    )
    common = kinds.filter(pl.col("rows") >= _COMMON_NOTE * records["line"].n_unique())
    for _, line, note, rows in common.sort("line", "note").iter_rows():
        yield f"A warning on {_counted(rows, 'row')}, such as row {line}: {note}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _quoted(words: Iterable[str], most: int = _NAMED_WORDS) -> str:
    return _some([f"“{word}”" for word in words], most)


def _some(items: Sequence[str], most: int = _NAMED) -> str:
    """The first items as a list in prose, and a count of the rest."""
    *first, last = [*items[:most], f"{len(items) - most:,} more"] if items[most:] else items
    return f"{', '.join(first)} and {last}" if first else last
