"""A finished audit: its tables, its findings and its page."""

import html
from functools import cached_property
from pathlib import Path

import polars as pl

from textfocus.audits import findings, schemas
from textfocus.audits.data import AuditData
from textfocus.audits.facts import AuditFacts
from textfocus.audits.groups import group_table
from textfocus.audits.options import TABLES
from textfocus.audits.page import audit_page
from textfocus.audits.schemas import Measurements
from textfocus.audits.tables import prediction_table, word_table
from textfocus.audits.words import IS_MISTAKE
from textfocus.core.files import write_json, write_text
from textfocus.core.tables import write_table
from textfocus.core.terminal import printable


class Audit:
    """What a model relies on across a file, and why it errs.

    `predictions`, `words`, `mistakes`, `groups`, `swaps`, `changes` and `changed_words` are polars
    frames, each with the content of the CSV table of its name. A table that was not asked for has
    no rows. `explanations` has every word's value. Printing an audit gives its findings, and a
    notebook shows its page.
    """

    def __init__(
        self, facts: AuditFacts, data: AuditData, records: pl.DataFrame, measured: Measurements
    ):
        names = facts.classes.names
        self.facts, self.explanations = facts, records
        self.predictions = prediction_table(records, measured.corrections, data.others)
        self.words = word_table(records, measured.effects, names)
        self.mistakes, self.corrections = measured.mistakes, measured.corrections
        self.groups = group_table(records, data.groups(facts.settings.by), names)
        self.swaps = measured.swaps
        self.changes, self.changed_words = measured.changes, measured.changed_words
        self._own_columns = self.predictions.columns[self.predictions.width - data.others.width :]

    @cached_property
    def findings(self) -> list[str]:
        """What the audit found, in plain words."""
        return list(map(str, findings.findings_of(self)))

    @cached_property
    def cautions(self) -> list[str]:
        """What limits the findings."""
        return list(findings.cautions_of(self))

    @cached_property
    def class_counts(self) -> dict[str, int]:
        """How many rows the model gives each class, the commonest first."""
        counts = dict(self.explanations["class"].value_counts().iter_rows())
        ordered = sorted(self.facts.classes.names, key=lambda name: -counts.get(name, 0))
        return {name: counts.get(name, 0) for name in ordered}

    @cached_property
    def confusions(self) -> dict[tuple[str, str], int]:
        """How often each class was predicted rather than each other, the commonest first."""
        counts = self.explanations.filter(IS_MISTAKE).group_by("class", "rather_than").len()
        ordered = counts.sort("len", "class", "rather_than", descending=[True, False, False])
        return {(predicted, true): count for predicted, true, count in ordered.iter_rows()}

    def to_html(self) -> str:
        """The audit's page, which works offline."""
        return audit_page(self)

    def save(self, folder: str | Path) -> None:
        """Write the page, the tables and the explanations as `textfocus audit` does."""
        folder, notes = Path(folder), self.facts.model_dump(mode="json")
        schemas.EXPLANATIONS.write(self.explanations, folder / "explanations.parquet", **notes)
        for name in TABLES:
            table: pl.DataFrame = getattr(self, name)
            # As text, the user's numbers keep all their digits.
            own = self._own_columns if name == "predictions" else []
            table = table.with_columns(table[column].cast(pl.String) for column in own)
            lists = pl.col(pl.List(pl.Int64), pl.List(pl.String)).cast(pl.List(pl.String))
            write_table(table.with_columns(lists.list.join(" ")), folder / f"tables/{name}.csv")
        told = {"method": self._method, "findings": self.findings, "cautions": self.cautions}
        write_json(folder / "audit/summary.json", told)
        write_text(folder / "audit.html", self.to_html())

    def __repr__(self) -> str:
        return "\n".join(map(printable, [self._method, *self.findings, *self.cautions]))

    def _repr_html_(self) -> str:
        page, style = html.escape(self.to_html()), "width: 100%; height: 42rem; border: 0"
        frame = f'iframe title="Audit" sandbox="allow-scripts" style="{style}"'
        return f'<{frame} srcdoc="{page}"></iframe>'

    @property
    def _method(self) -> str:
        return f"Method: {self.facts.method_title}. {self.facts.method_reason}"
