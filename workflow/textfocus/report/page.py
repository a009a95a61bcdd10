"""Gather a run's results into the report."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from textfocus.core.tables import read_table
from textfocus.methods.registry import METHODS
from textfocus.pages.render import render
from textfocus.ranking import schemas
from textfocus.ranking.names import method_title
from textfocus.report.examples import colour_mosaic
from textfocus.report.outcome import Outcome

_EXAMPLES = 2


class NotRun(NamedTuple):
    """An experiment that the report lacks, with its command, or else with what it needs first."""

    name: str
    question: str | None
    command: str
    needs: str | None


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


def render_report(
    tasks: Sequence[Outcome],
    results: Results,
    sections: Mapping[str, Callable[[Results], dict[str, Any]] | None],
    not_run: Sequence[NotRun],
) -> str:
    """`sections` has the experiments' templates, each with what gives it further values, if any."""
    run = tasks[0].run
    shared = {"results": results, "methods": METHODS, "title": method_title}
    return render(
        "report.html",
        run=run,
        tasks=tasks,
        shown={task.name: _shown_mosaics(task, results) for task in tasks},
        config=json.dumps(run["config"], indent=2, ensure_ascii=False),
        sections=[
            render(template, **shared, **(values(results) if values else {}))
            for template, values in sections.items()
        ],
        not_run=not_run,
        **shared,
    )


def _shown_mosaics(task: Outcome, results: Results) -> dict[str, Any]:
    """The first mosaics as each method colours them, and the named method's lowest ones."""
    name, classes, spots = task.name, task.facts["classes"], task.verdict["weak_spots"]
    needed = [*range(_EXAMPLES), *(one["mosaic"] for one in (spots["mosaics"] if spots else ()))]
    mosaics = schemas.MOSAICS.read_mosaics(results.under(f"mosaics/{name}/main"), needed)

    def views(
        row: dict[str, Any], wanted: pl.DataFrame, shards: int | None
    ) -> list[dict[str, Any]]:
        """One method's attributions for the `wanted` mosaics and targets."""
        run, keys = f"{name}/main/{row['variant']}", ["mosaic", "target"]
        files = results.under(f"attributions/{run}")[:shards]
        explained = wanted.select(pl.col(keys).cast(pl.Int32))
        for table, on in (
            (schemas.ATTRIBUTIONS.read_mosaics(files, needed), keys),
            (
                schemas.SCORES.read(results[f"scores/{run}.parquet"]).select(*keys, "textfocus"),
                keys,
            ),
            (mosaics, keys[:1]),
        ):
            explained = explained.join(table, on=on, maintain_order="left")
        return [
            {
                "mosaic": one["mosaic"],
                "title": row["title"],
                "score": one["textfocus"],
                "target": classes[one["target"]],
                "question": one.get("question"),
                "answer": one.get("answer"),
                "sentences": colour_mosaic(one, one["target"], one["values"], classes),
            }
            for one in explained.iter_rows(named=True)
        ]

    first = mosaics.head(_EXAMPLES).select("mosaic", target=pl.col("targets").list.first())
    examples: dict[int, list[dict[str, Any]]] = {}
    for row in sorted(task.rows, key=lambda row: (not task.is_named(row), row["control"])):
        for view in views(row, first, _EXAMPLES):
            examples.setdefault(view["mosaic"], []).append(view)
    lowest = views(task.verdict["best"], pl.DataFrame(spots["mosaics"]), None) if spots else []
    lowest = [view | {"title": f"Mosaic {view['mosaic']}"} for view in lowest]
    return {"examples": examples, "lowest": lowest}
