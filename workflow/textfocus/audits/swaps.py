"""Swap each term of a set for the others, and see which predictions change."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from textfocus.audits import schemas
from textfocus.audits.outcomes import AuditedModel, windows_of
from textfocus.audits.words import texts_of
from textfocus.core.errors import TextFocusError
from textfocus.data.labels import listed
from textfocus.models.base import Texts
from textfocus.text.words import whole_words

GAP = "___"  # stands for the term in a row's pattern


class Swap(NamedTuple):
    line: int
    term: str
    replacement: str
    texts: Texts
    swapped: Texts
    pattern: str


class _Terms:
    """A set of terms. They match as whole words in any case, and the longest match wins."""

    def __init__(self, given: Sequence[str]):
        self.every = [term.removeprefix("+").strip() for term in given]
        self.sought = sorted((t.strip() for t in given if t[0] != "+"), key=len, reverse=True)
        self._pattern = re.compile("|".join(f"({_whole(t)})" for t in self.sought), re.IGNORECASE)

    def held_by(self, texts: Texts) -> list[str]:
        matches = (match for text in texts for match in self._pattern.finditer(text))
        return list(dict.fromkeys(map(self._term_of, matches)))

    def replace(self, texts: Texts, term: str, replacement: str) -> Texts:
        def write(match: re.Match[str]) -> str:
            is_term = self._term_of(match) == term
            return _in_case_of(match[0], term, replacement) if is_term else match[0]

        return tuple(self._pattern.sub(write, text) for text in texts)

    def _term_of(self, match: re.Match[str]) -> str:
        return self.sought[(match.lastindex or 1) - 1]


def _whole(term: str) -> str:
    """The pattern of a term. In scripts without spaces, a word may start and end anywhere."""
    starts, ends = (len(whole_words(2 * edge)) == 1 for edge in (term[0], term[-1]))
    return r"(?<!\w)" * starts + r"\s+".join(map(re.escape, term.split())) + r"(?!\w)" * ends


def _in_case_of(found: str, term: str, replacement: str) -> str:
    """The replacement, changed in case as the row has changed the term."""
    if found == term:
        return replacement
    if found.islower():
        return replacement.lower()
    if found.isupper() and len(found) > 1:
        return replacement.upper()
    words = replacement.split(" ")
    capitals = len(words) if " " in found and found.istitle() else 1
    return " ".join([w[:1].upper() + w[1:] for w in words[:capitals]] + words[capitals:])


def list_swaps(rows: pl.DataFrame, sets: Sequence[Sequence[str]]) -> Iterator[Swap]:
    """Yield each row with each term that it holds replaced by each other term of its set.

    A term that no row holds is refused at the end, since it is most likely mistyped.
    """
    for terms in map(_Terms, sets):
        missing = set(terms.sought)
        for row in rows.select("line", pl.col("^text|pair$")).iter_rows(named=True):
            texts = texts_of(row)
            for term in terms.held_by(texts):
                missing.discard(term)
                pattern = "\n".join(terms.replace(texts, term, GAP))
                for other in (one for one in terms.every if one != term):
                    swapped = terms.replace(texts, term, other)
                    yield Swap(row["line"], term, other, texts, swapped, pattern)
        if missing:
            raise TextFocusError(
                f"no row holds {listed(sorted(missing))} as a whole word, so it cannot be swapped. "
                f"Check its spelling, or write +{min(missing)} to only put it in for the others."
            )


def measure_swaps(
    audited: AuditedModel, records: pl.DataFrame, swaps: Sequence[Swap]
) -> pl.DataFrame:
    """Return a row for each swap of a predicted row.

    `change` is that of the probability, or else the score, of the class that the row had.
    """
    first = records.drop_nulls("class").unique("line", keep="first")
    sides = {line: audited.classes.named(name) for line, name in first["line", "class"].iter_rows()}
    swaps = [swap for swap in swaps if swap.line in sides]
    distinct = {texts for swap in swaps for texts in (swap.texts, swap.swapped)}
    inputs = {texts: one for texts in distinct if (one := windows_of(audited.model, texts))}
    answers = audited.ask(inputs.values(), "swapping terms")
    outcomes = {texts: answers[one] for texts, one in inputs.items()}
    predicted = {texts: audited.predicted(outcome) for texts, outcome in outcomes.items()}
    rows = [
        (
            *(line, term, other, predicted[texts], predicted[swapped]),
            outcomes[swapped].support(sides[line]) - outcomes[texts].support(sides[line]),
            predicted[texts] != predicted[swapped],
            "\n".join(swapped),
            pattern,
        )
        for line, term, other, texts, swapped, pattern in swaps
        if texts in outcomes and swapped in outcomes
    ]
    table = pl.DataFrame(rows, schema=dict(schemas.SWAPS.columns), orient="row")
    return table.sort("line", maintain_order=True)


def swap_directions(swaps: pl.DataFrame) -> pl.DataFrame:
    """For each term put in, how often it turns each prediction into each other, most first.

    `swaps` counts all that put the term into a row of that prediction. `line` and `swapped_text`
    are of the flip with the largest change.
    """
    keys = ["replacement", "predicted"]
    flips = swaps.filter("flipped").sort("change", maintain_order=True)
    counted = flips.group_by(*keys, "swapped_predicted").agg(
        pl.first("line", "term", "swapped_text"), flips=pl.len()
    )
    table = counted.join(swaps.group_by(keys).len("swaps"), on=keys)
    return table.sort(-pl.col("flips").cast(int), *keys, "swapped_predicted")


def unsteady_patterns(swaps: pl.DataFrame) -> pl.DataFrame:
    """The patterns whose prediction depends on the term, those with the most flips first.

    `outcomes` lists each `predicted` with the `terms` that get it, the rarest prediction first.
    """
    flips = swaps.filter("flipped").group_by("pattern").agg(pl.min("line"), flips=pl.len())
    own = swaps.join(flips, on="pattern", how="semi")
    put_in = own.select("pattern", term="replacement", predicted="swapped_predicted")
    terms = pl.concat([own.select("pattern", "term", "predicted"), put_in]).unique()
    by_class = terms.group_by("pattern", "predicted").agg(terms=pl.col("term").sort())
    outcomes = by_class.sort(pl.col("terms").list.len(), "predicted").group_by("pattern")
    table = flips.join(outcomes.agg(outcomes=pl.struct("predicted", "terms")), on="pattern")
    return table.sort("flips", "line", "pattern", descending=[True, False, False])
