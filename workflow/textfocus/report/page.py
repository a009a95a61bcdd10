"""Gather a run's results into the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from textfocus import schemas
from textfocus.experiments import EXPERIMENTS
from textfocus.files import read_json
from textfocus.grammar.records import load_explanation
from textfocus.methods.registry import METHODS
from textfocus.report.examples import colour_mosaic
from textfocus.report.html import render
from textfocus.report.names import EXPLAINER_TITLES, with_titles
from textfocus.report.summary import describe_ranking
from textfocus.report.tables import read_table
from textfocus.report.viewer import viewer_data

_EXAMPLES = 2
_EXPLAINED_TEXTS = 4


class Results:
    """The files that the page may read, by their path within the results."""

    def __init__(self, folder: Path, files: Sequence[Path]):
        self._files = {path.relative_to(folder).as_posix(): path for path in files}

    def __getitem__(self, name: str) -> Path:
        return self._files[name]

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def under(self, folder: str) -> list[Path]:
        return [path for name, path in self._files.items() if name.startswith(f"{folder}/")]

    def rows(self, table: str) -> list[dict[str, Any]]:
        name = f"tables/{table}.csv"
        return read_table(self[name]).to_dicts() if name in self else []


def render_report(record: Path, files: Sequence[Path]) -> str:
    run, results = read_json(record), Results(record.parent, files)
    board = with_titles(read_table(results["tables/leaderboard.csv"]))
    tasks = [
        {"name": name, **facts, **_ranking(board.filter(task=name), facts["classes"], results)}
        for name, facts in run["tasks"].items()
        if name in board["task"]
    ]
    return render(
        "report.html",
        run=run,
        tasks=tasks,
        results=results,
        config=json.dumps(run["config"], indent=2, ensure_ascii=False),
        experiments=EXPERIMENTS,
        not_run=[name for name in EXPERIMENTS if f"tables/{name}.csv" not in results],
        explanations={
            task: _explanations(paths)
            for task in run["config"]["tasks"]
            if (paths := results.under(f"explanations/{task}/rows"))
        },
        methods=METHODS,
        explainer_titles=EXPLAINER_TITLES,
    )


def _explanations(paths: Sequence[Path]) -> dict[str, Any]:
    columns = [schemas.EXPLANATIONS.read(path)["explanation"][:_EXPLAINED_TEXTS] for path in paths]
    views = [viewer_data(list(map(load_explanation, row))) for row in zip(*columns, strict=True)]
    return {"views": views, "parser": schemas.EXPLANATIONS.notes(paths[0])["parser"]}


def _ranking(board: pl.DataFrame, classes: list[str], results: Results) -> dict[str, Any]:
    ranked, folder = board.to_dicts(), f"{board['task'][0]}/main"
    scores = {
        variant: schemas.SCORES.read(results[f"scores/{folder}/{variant}.parquet"])
        for variant in board["variant"]
    }
    mosaics = schemas.MOSAICS.read_all(results.under(f"mosaics/{folder}")).head(_EXAMPLES)
    examples: dict[int, list[dict[str, Any]]] = {}
    for row in ranked:
        shards = results.under(f"attributions/{folder}/{row['variant']}")
        explained = (
            schemas.ATTRIBUTIONS.read_all(shards)
            .join(mosaics, on="mosaic")
            .filter(pl.col("target") == pl.col("targets").list.first())
            .join(scores[row["variant"]], on=["mosaic", "target"])
            .sort("mosaic")
        )
        for mosaic in explained.iter_rows(named=True):
            target = mosaic["target"]
            examples.setdefault(mosaic["mosaic"], []).append(
                {
                    "title": row["title"],
                    "score": mosaic["textfocus"],
                    "target": classes[target],
                    "sentences": colour_mosaic(mosaic, target, mosaic["values"], classes),
                }
            )
    return {"ranked": ranked, "summary": describe_ranking(ranked, scores), "examples": examples}
