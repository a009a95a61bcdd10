"""The audit's steps that load no model: read the rows, and write the results."""

from pathlib import Path

import polars as pl

from textfocus.audits import schemas
from textfocus.audits.findings import Audit, Facts
from textfocus.audits.page import audit_page
from textfocus.audits.tables import prediction_table, word_table
from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_json, write_text
from textfocus.core.hashes import checksum
from textfocus.core.progress import log
from textfocus.data.every_row import read_every_row
from textfocus.pipeline.steps.fetch_data import locate_source
from textfocus.ranking.tasks import DataSource
from textfocus.report.tables import write_table


def fetch_rows(source: DataSource, mirror: str | None, rows: Path, data: Path) -> None:
    """Paths go to `data` alone, so that moving the file outdates no explanation."""
    paths = locate_source(source, mirror)
    # The hub marks rows without a label with -1, as in the test splits of GLUE.
    unlabelled = source.unlabelled or ("-1" if source.dataset else None)
    options = source.model_copy(update={"unlabelled": unlabelled})
    parts = [
        read_every_row(path, options, source.pair_column, source.ignore_labels)
        for path in paths.values()
    ]
    table = pl.concat(part.rows for part in parts).with_columns(line=pl.int_range(pl.len()) + 1)
    schemas.ROWS.write(table, rows, label_names=parts[0].label_names)
    notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))
    for notice in notices:
        log.warning("%s", notice)
    checksums = {name: checksum(path) for name, path in paths.items()}
    write_json(data, {"sha256": checksums, "how": parts[0].how, "notices": notices})


def write_audit(
    shards: list[Path],
    data: Path,
    plan: Path,
    effects: Path,
    mistake_words: Path,
    explanations: Path,
    predictions: Path,
    words: Path,
    mistakes: Path,
    summary: Path,
    page: Path,
) -> None:
    records = schemas.EXPLANATIONS.read_all(shards)
    if not records["error"].has_nulls():
        line, error = records.filter(pl.col("text") != "").select("line", "error").row(0)
        raise TextFocusError(
            f"no row could be explained. Row {line}: {error} If the cause has passed, "
            f"delete {shards[0].parent.resolve()}."
        )
    tested, [notes] = schemas.EFFECTS.read_with_notes([effects])
    facts = Facts(**read_json(plan), **notes, data=read_json(data))
    audit = Audit(
        facts,
        records,
        prediction_table(records),
        word_table(records, tested, facts.classes.names),
        schemas.MISTAKES.read(mistake_words),
    )
    schemas.EXPLANATIONS.write(records, explanations, **facts.model_dump(mode="json"))
    write_table(audit.predictions, predictions)
    write_table(audit.words, words)
    lines = pl.col("example_lines").cast(pl.List(pl.String)).list.join(" ")
    write_table(audit.mistake_words.with_columns(lines), mistakes)
    method = f"Method: {facts.method_title}. {facts.method_reason}"
    told = {"method": method, "findings": audit.findings(), "cautions": audit.cautions()}
    write_json(summary, told)
    write_text(page, audit_page(audit))
