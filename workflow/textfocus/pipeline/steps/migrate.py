"""Give records to the costly results of a folder that was made without them.

Such a folder may mix several runs, so a result is taken over only where its files prove what it
was made from. The proof is in their timings, which no two jobs share: `run.json` names the model
and holds the seconds of its predictions, mosaics and scores repeat those, and scores repeat the
seconds of their attributions. All else is made anew, and that is cheap.
"""

from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_json
from textfocus.core.hashes import checksum, checksum_of_all
from textfocus.pipeline.behaviour import Behaviour
from textfocus.pipeline.digests import content_digest, model_digest
from textfocus.pipeline.jobs import RECORDS, Record, read_record
from textfocus.ranking import schemas
from textfocus.tasks.model_files import files_of_model

# A missing or damaged file proves nothing, so what rests on it is made anew.
_NO_PROOF = (TextFocusError, OSError, KeyError)


def migrate_folder(designs: dict[str, Any], marker: Path) -> None:
    """`designs` has each task's present design, which no stored file but `run.json` names."""
    results = marker.parents[1]
    with suppress(*_NO_PROOF):
        run = read_json(results / "run.json")
        for task, design in designs.items():
            with suppress(*_NO_PROOF):
                _adopt_fine_tuned_model(results, task, run)
            with suppress(*_NO_PROOF):
                if run["config"]["tasks"][task]["design"].items() <= design.items():
                    _adopt_attributions(results, task, run)
    write_json(marker, {})


def adopt_behaviour(results: Path, model_file: Path, behaviour: Behaviour) -> None:
    """Records from before there were probes take the model's behaviour as it is first measured."""
    name, digest = model_file.relative_to(results).as_posix(), content_digest(model_file)
    for file in list((results / RECORDS).rglob("*.json")):
        result = results / file.relative_to(results / RECORDS).with_suffix("")
        record = read_record(results, result)
        if record and record.inputs.get(name) == digest and name not in record.behaviour:
            known = record.behaviour | {name: behaviour}
            record.model_copy(update={"behaviour": known}).write(results, result)


def _adopt_attributions(results: Path, task: str, run: dict[str, Any]) -> None:
    facts, size = run["tasks"][task], run["config"]["shard_size"]
    blocks = sorted(results.glob(f"predictions/{task}/*.parquet"), key=lambda path: int(path.stem))
    timings = set(accumulate(schemas.PREDICTIONS.notes(block)["seconds"] for block in blocks))
    name = "fine_tuned.json" if "training" in facts["model"] else "model.json"
    model = {f"tasks/{task}/{name}": _digest_of_model(facts["model"])}
    for file in results.glob(f"attributions/{task}/*/*/[0-9]*-*.parquet"):
        with suppress(*_NO_PROOF):
            design, variant = file.parts[-3:-1]
            first = int(file.stem.partition("-")[0]) // size * size
            shard = f"mosaics/{task}/{design}/{first}-{first + size}.parquet"
            scored = results / f"scores/{task}/{design}/{variant}.parquet"
            table, [notes] = schemas.ATTRIBUTIONS.read_with_notes([file])
            scores, [score_notes] = schemas.SCORES.read_with_notes([scored])
            mosaics, [mosaic_notes] = schemas.MOSAICS.read_with_notes([results / shard])
            tallies = [one["tally"]["seconds"] for one in (facts, score_notes, mosaic_notes)]
            traced = table.join(scores, on=["mosaic", "target", "seconds"])
            traced = traced.join(mosaics, on=["mosaic", "rows"])
            if timings.issuperset(tallies) and traced.height == table.height:
                settings = {key: notes[key] for key in ("settings", "seed")}
                inputs = {shard: content_digest(results / shard), **model}
                _adopt(results, file, {"stage": 1, "method": 1}, settings, inputs)


def _adopt_fine_tuned_model(results: Path, task: str, run: dict[str, Any]) -> None:
    facts, given, folder = (
        run["tasks"][task],
        run["config"]["tasks"][task],
        results / "tasks" / task,
    )
    model, file = facts["model"], folder / "fine_tuned.json"
    rows, training_rows = folder / "rows.parquet", folder / "training_rows.parquet"
    if (
        read_json(file) == model
        and checksum(folder / "fine_tuned") == model["sha256"]
        and schemas.ROWS.notes(rows) == facts["data"]
        and training_rows.stat().st_mtime <= file.stat().st_mtime  # nothing else ties the two
    ):
        settings = {"settings": given["fine_tune"], "labels": given["labels"]}
        settings |= {"name": model["name"], "seed": run["seed"]}
        inputs = {f"tasks/{task}/{one.name}": content_digest(one) for one in (rows, training_rows)}
        inputs[f"tasks/{task}/model.json"] = _digest_of_model(model["training"]["base"])
        for result in (file, folder / "fine_tuned"):
            _adopt(results, result, {"stage": 1}, settings, inputs)


def _digest_of_model(model: dict[str, Any]) -> str:
    """The checksum of a local model once covered its subfolders too."""
    folder = Path(model["source"])
    if "training" not in model and folder.is_dir() and checksum(folder) == model.get("sha256"):
        model = model | {"sha256": checksum_of_all(files_of_model(model["source"]))}
    return model_digest(model)


def _adopt(results: Path, result: Path, version: Any, settings: Any, inputs: Any) -> None:
    if read_record(results, result) is None:
        digests: Any = {"sha256": checksum(result), "content": content_digest(result)}
        Record(version=version, settings=settings, inputs=inputs, **digests).write(results, result)
