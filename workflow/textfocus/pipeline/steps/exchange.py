"""Export mosaics, and import the attributions that another tool made for them."""

from pathlib import Path

from textfocus.ranking import schemas
from textfocus.ranking.exchange import for_export, read_attributions


def export_mosaics(mosaics: list[Path], count: int, output: Path) -> None:
    table = for_export(schemas.MOSAICS.read_all(mosaics).head(count))
    schemas.EXPORT.write(table, output, classes=schemas.MOSAICS.notes(mosaics[0])["classes"])


def import_attributions(file: Path, mosaics: list[Path], count: int, output: Path) -> None:
    table = read_attributions(file, schemas.MOSAICS.read_all(mosaics).head(count))
    schemas.ATTRIBUTIONS.write(table, output, file=str(file))
