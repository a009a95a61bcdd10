"""An arm of a study, read from its scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from textfocus.ranking import schemas
from textfocus.stats.statistics import Interval, mosaic_means, score_interval


class Arm(BaseModel, frozen=True):
    task: str
    model: str
    design: str
    variant: str
    method: str
    baseline: str | None
    randomised: bool
    mosaics: int
    group: str = ""
    setting: str = ""
    paired: bool = True
    file: Path

    def scores(self) -> pl.DataFrame:
        # A run that serves several studies holds as many mosaics as the largest needs.
        return schemas.SCORES.read(self.file).filter(pl.col("mosaic") < self.mosaics)

    def means(self) -> pl.Series:
        return mosaic_means(self.scores())["textfocus"]

    def interval(self) -> Interval:
        return score_interval(self.scores())

    def labels(self) -> dict[str, Any]:
        """The first columns of its row in a table."""
        keys = ("task", "model", "method", "baseline", "variant", "group", "setting", "mosaics")
        return {key: getattr(self, key) for key in keys}


def grouped(arms: Iterable[Arm]) -> list[list[Arm]]:
    """The arms that are compared with each other. A group ends where its first setting recurs."""
    groups: list[list[Arm]] = []
    for arm in arms:
        first = groups[-1][0] if groups else None
        if first is None or arm.group != first.group or arm.setting == first.setting:
            groups.append([])
        groups[-1].append(arm)
    return groups


def table_of(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)
