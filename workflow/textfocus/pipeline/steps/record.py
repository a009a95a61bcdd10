"""Record all that a run depended on."""

from pathlib import Path
from typing import Any

from textfocus import __version__
from textfocus.core.files import read_json, write_json
from textfocus.ranking import schemas


def record_run(
    config: dict[str, Any],
    snakemake: str,
    runs: list[dict[str, Any]],
    scores: list[Path],
    rows: list[Path],
    models: list[Path],
    mosaics: list[Path],
    output: Path,
) -> None:
    """`rows` and `models` have a file for each task, and `mosaics` for each ranked one."""
    tasks = {
        model.parent.name: {"model": read_json(model), "data": schemas.ROWS.notes(data)}
        for data, model in zip(rows, models, strict=True)
    }
    for shard in mosaics:
        tasks[shard.parents[1].name] |= schemas.MOSAICS.notes(shard)
    runtimes: list[dict[str, Any]] = []
    for run, path in zip(runs, scores, strict=True):
        for runtime in schemas.SCORES.notes(path)["runtimes"]:
            known = next((seen for seen in runtimes if runtime.items() <= seen.items()), None)
            if known is None:
                runtimes.append(known := {**runtime, "jobs": []})
            known["jobs"].append(f"{run['task']}/{run['variant']}")
    record = {"textfocus": __version__, "snakemake": snakemake, "seed": config["seed"]}
    write_json(output, {**record, "tasks": tasks, "runtimes": runtimes, "config": config})
