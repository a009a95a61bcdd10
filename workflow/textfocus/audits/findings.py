"""A finished audit, and what it found in plain words, for the page and the terminal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
from pydantic import BaseModel

from textfocus.audits.classes import Classes
from textfocus.audits.tables import CONFIDENT, IS_MISTAKE
from textfocus.audits.words import IS_EXPLAINED

_NAMED_WORDS, _NAMED_CLASSES, _NAMED_PAIRS = 5, 6, 2
_MANY_TWINS = 0.5
_FEW_TEXTS = 200
# A note on at least this share of the rows concerns the whole audit.
_COMMON_NOTE = 0.2
# A word makes the findings if deleting it corrects so many more mistakes than a random one does.
_NOTABLE_CORRECTIONS = 3


class Facts(BaseModel):
    """How an audit was made."""

    model: dict[str, Any]
    data: dict[str, Any]
    classes: Classes
    method: dict[str, Any]
    method_title: str
    method_reason: str
    output_kind: str
    absent: str  # what the method does with an absent word
    has_probabilities: bool
    distinct_texts: int
    twin_share: float
    device: str
    packages: dict[str, str]


@dataclass(frozen=True)
class Audit:
    facts: Facts
    records: pl.DataFrame
    predictions: pl.DataFrame
    words: pl.DataFrame
    mistake_words: pl.DataFrame

    @cached_property
    def explained(self) -> pl.DataFrame:
        return self.predictions.filter(IS_EXPLAINED)

    @cached_property
    def tried(self) -> pl.DataFrame:
        return self.words.drop_nulls("effect")

    @cached_property
    def class_counts(self) -> dict[str, int]:
        """The classes that the model gave any row, the commonest first."""
        listed = self.records.select("class").filter(
            pl.col("class").is_in(self.facts.classes.names)
        )
        counts = listed.group_by("class").len().sort("len", "class", descending=[True, False])
        return dict(counts.iter_rows())

    @cached_property
    def confusions(self) -> dict[tuple[str, str], int]:
        """How often each class was predicted rather than each other, the commonest first."""
        counts = self.records.filter(IS_MISTAKE).group_by("class", "rather_than").len()
        ordered = counts.sort("len", "class", "rather_than", descending=[True, False, False])
        return {(predicted, true): count for predicted, true, count in ordered.iter_rows()}

    def words_behind(self, predicted: str, true: str) -> pl.DataFrame:
        return self.mistake_words.filter(
            pl.col("measured_texts") > 0, predicted=predicted, rather_than=true
        )

    def findings(self) -> list[str]:
        return [self._overview(), *self._reliance(), *self._mistakes()]

    def cautions(self) -> list[str]:
        """What limits the findings."""
        facts, cautions = self.facts, []
        if failed := self.predictions.height - self.explained.height:
            reason = self.predictions["error"].drop_nulls().mode().sort()[0]
            cautions.append(
                f"{_counted(failed, 'row')} could not be explained. The commonest reason: "
                f"{reason.rstrip('.')}. tables/predictions.csv gives each row's."
            )
        is_mostly_wrong = self.explained["mistake"].count() > self.explained["label"].count() / 2
        if is_mostly_wrong and facts.classes.kind != "multi-label":
            cautions.append(
                "The model disagrees with most labels. If they are matched to the wrong classes, "
                "pass --labels LABEL=CLASS,... (config key labels)."
            )
        if windowed := self.explained.filter(pl.col("windows") > 1).height:
            cautions.append(
                f"{_counted(windowed, 'row')} did not fit the model. Each was read in parts, "
                "called windows, and its output is the mean of theirs."
            )
        if repeats := self.explained.height - facts.distinct_texts:
            cautions.append(
                f"Earlier rows have the text of {_counted(repeats, 'row')}. The tests count each "
                "text once."
            )
        if facts.twin_share >= _MANY_TWINS:
            cautions.append(
                f"{facts.twin_share:.0%} of the texts differ from another in just one word, as "
                "templates' texts do. The effects and their intervals hold for these patterns, "
                "and may not for freely written text."
            )
        if facts.distinct_texts < _FEW_TEXTS:
            cautions.append(
                f"With {_counted(facts.distinct_texts, 'distinct text')}, only very frequent words "
                "can be tested. A word that is not confirmed may still matter."
            )
        return cautions + self._common_notes()

    def _overview(self) -> str:
        labelled = self.explained.drop_nulls("label")
        done = f"Explained {self.explained.height:,} of {_counted(self.predictions.height, 'row')}."
        if labelled.is_empty():
            return f"{done} They have no labels, so no mistakes are known."
        wrong = labelled["mistake"].count()
        return (
            f"{done} The model disagrees with the label on {wrong:,} of the {labelled.height:,} "
            f"labelled ones ({wrong / labelled.height:.1%})."
        )

    def _reliance(self) -> list[str]:
        confirmed = self.tried.filter("confirmed")
        if self.tried.is_empty():
            return ["No word is confirmed: none occurs in enough texts to be tested."]
        if confirmed.is_empty():
            return [f"No word is confirmed, of {self.tried.height:,} tested."]
        sentences = []
        for name in self.class_counts:
            if words := confirmed.filter(pl.col("class") == name)["word"].to_list():
                more = len(words) - _NAMED_WORDS
                rest = f" and {more} more" if more > 0 else ""
                sentences.append(f"The class {name} relies on {_quoted(words)}{rest}.")
        if (hidden := len(sentences) - _NAMED_CLASSES) > 0:
            sentences[_NAMED_CLASSES:] = [f"Further classes with confirmed words: {hidden}."]
        return sentences

    def _mistakes(self) -> list[str]:
        sentences = []
        for (predicted, true), count in list(self.confusions.items())[:_NAMED_PAIRS]:
            sentence = f"It predicts {predicted} rather than {true} on {_counted(count, 'row')}."
            is_notable = pl.col("corrected") - pl.col("corrected_by_random") >= _NOTABLE_CORRECTIONS
            words = self.words_behind(predicted, true).filter(is_notable).head(_NAMED_WORDS)
            if counts := [
                f"“{word}” ({corrected} of {texts})"
                for word, corrected, texts in words["word", "corrected", "measured_texts"].rows()
            ]:
                sentence += f" Deleting one word corrects rows that hold it: {', '.join(counts)}."
            sentences.append(sentence)
        if doubtful := int(self.predictions["check_label"].sum()):
            sentences.append(
                f"Labels to check: {doubtful:,}, where the model gives another class at least "
                f"{CONFIDENT:.0%}."
            )
        return sentences

    def _common_notes(self) -> list[str]:
        """Notes that differ only in their figures are one."""
        notes = (
            self.records.select("line", note="notes")
            .drop_nulls()
            .explode("note", empty_as_null=False)
        )
        # Their remedies are flags of `textfocus explain`.
        notes = notes.with_columns(pl.col("note").str.replace(r" Try .*", ""))
        kinds = notes.group_by(kind=pl.col("note").str.replace_all(r"[\d,.]+", "")).agg(
            pl.first("line", "note"), rows=pl.col("line").n_unique()
        )
        common = kinds.filter(pl.col("rows") >= _COMMON_NOTE * self.explained.height).sort("line")
        return [
            f"A warning on {_counted(rows, 'row')}, such as row {line}: {note}"
            for _, line, note, rows in common.iter_rows()
        ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _quoted(words: list[str]) -> str:
    return ", ".join(f"“{word}”" for word in words[:_NAMED_WORDS])
