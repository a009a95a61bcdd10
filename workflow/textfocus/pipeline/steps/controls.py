"""A control's attributions. They need no model."""

from pathlib import Path

from textfocus.ranking import schemas
from textfocus.ranking.controls import CONTROLLED_COLUMNS, attribute_control


def run_control(
    name: str, mosaics: list[Path], labelled: Path, count: int, seed: int, output: Path
) -> None:
    table = schemas.MOSAICS.read_all(mosaics, CONTROLLED_COLUMNS).head(count)
    attributions = attribute_control(name, table, schemas.PREDICTIONS.read(labelled), seed)
    schemas.ATTRIBUTIONS.write(attributions, output, seed=seed)
