"""Gather one method's attributions, and score them."""

from pathlib import Path

from textfocus.ranking import schemas
from textfocus.ranking.focus import SCORED_COLUMNS, score_attributions


def score_mosaics(attributions: list[Path], mosaics: list[Path], output: Path) -> None:
    table = schemas.ATTRIBUTIONS.read_all(attributions)
    scores = score_attributions(table, schemas.MOSAICS.read_all(mosaics, SCORED_COLUMNS))
    scores = scores.with_columns(tokens=table["values"].list.len())
    runtimes = []
    for notes in map(schemas.ATTRIBUTIONS.notes, attributions):
        runtime = {key: notes[key] for key in ("device", "packages") if key in notes}
        if runtime and runtime not in runtimes:
            runtimes.append(runtime)
    schemas.SCORES.write(scores, output, runtimes=runtimes, **schemas.MOSAICS.notes(mosaics[-1]))
