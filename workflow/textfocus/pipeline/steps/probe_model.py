"""Measure a model's behaviour on a few rows, and check in each job that it is still that model."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.core.errors import RunError, TextFocusError
from textfocus.core.files import write_json
from textfocus.core.hashes import checksum, checksum_of_all, stable_hash
from textfocus.core.progress import log
from textfocus.models.base import Model
from textfocus.pipeline.behaviour import Behaviour, Probes, probes_file, read_probes
from textfocus.pipeline.steps.migrate import adopt_behaviour
from textfocus.ranking.task_models import runtime_notes
from textfocus.tasks.model_files import files_of_model, is_own_model, read_model_file
from textfocus.tasks.registry import task_of_model

# Any change to a network's weights moves every output. A function may change for a few words only.
_NETWORK_ROWS, _FUNCTION_ROWS = 4, 64
# These place or label a row, and do not reach the model.
_NOT_READ = ("row", "block", "line", "label", "article", "error")


def probe_model(
    task_model: Model,
    model: Path,
    rows: Path,
    results: Path,
    packages: str,
    probes: Path,
    most_rows: int = _FUNCTION_ROWS,
) -> None:
    """The probes are the rows of the lowest hash, so most stay when a file is edited or grows."""
    table = pl.read_parquet(rows.read_bytes()).filter(pl.col("text").str.strip_chars() != "")
    table = table.drop(_NOT_READ, strict=False)
    by_hash = {_key(row): row for row in table.iter_rows(named=True)}
    count = most_rows if is_own_model(read_model_file(model)["source"]) else _NETWORK_ROWS
    chosen = [by_hash[key] for key in sorted(by_hash)[:count]]
    behaviour, earlier = _measure(task_model, chosen), read_probes(probes)
    if earlier is None:
        adopt_behaviour(results, model, behaviour)
    if earlier and earlier.behaviour.agrees_with(behaviour):
        identity = earlier.identity
        if earlier.rows == chosen and earlier.behaviour.device == behaviour.device:
            behaviour = earlier.behaviour  # or small steps could add up unnoticed
    else:
        identity = f"{stable_hash(behaviour.model_dump_json()):x}"
        if earlier and earlier.rows == chosen:
            log.info("The model gives other outputs than before, so its results are made anew.")
    found = Probes(rows=chosen, behaviour=behaviour, identity=identity, packages=packages)
    write_json(probes, found.model_dump())


def check_unchanged(model: Model, model_file: Path) -> None:
    """Refuse a loaded model that is not the one of `model_file`, by its files or its behaviour.

    A function's files are left out, since it may write to some of them, such as a cache.
    """
    facts, file = read_model_file(model_file), probes_file(model_file)
    is_same = True
    if "training" in facts:
        is_same = checksum(Path(facts["source"])) == facts["sha256"]
    elif "sha256" in facts and not is_own_model(facts["source"]):
        is_same = checksum_of_all(files_of_model(facts["source"])) == facts["sha256"]
    if is_same and (probes := read_probes(file)):
        # Only a difference is worth the calls that show whether it is noise.
        measures = (_measure(model, probes.rows, calls) for calls in (1, 2))
        if not (is_same := any(map(probes.behaviour.agrees_with, measures))):
            file.unlink(missing_ok=True)  # so that the next run measures it anew
    if not is_same:
        raise RunError(
            f"the model {facts['name']} has changed while this run was using it. Run again, "
            "once it stays as it is."
        )


def _measure(model: Model, rows: list[dict[str, Any]], calls: int = 2) -> Behaviour:
    """Each row's outputs become one number, by a fixed direction to which no class is square."""
    outputs = np.array([_outputs(model.afresh(), rows) for _ in range(calls)])
    is_read = np.isfinite(outputs).all(axis=(0, 2))
    direction = np.cos(2 * np.arange(outputs.shape[2]))
    numbers = outputs[:, is_read] @ (direction / np.linalg.norm(direction))
    keys = [_key(row) for row, read in zip(rows, is_read, strict=True) if read]
    return Behaviour(
        outputs=dict(zip(keys, numbers.mean(axis=0).tolist(), strict=True)),
        scale=np.abs(outputs[:, is_read]).max(initial=0),
        noise=np.sqrt(np.square(numbers[0] - numbers[-1]).sum() / max(1, len(keys))),
        device=runtime_notes(model)["device"],
    )


def _outputs(model: Model, rows: list[dict[str, Any]]) -> np.ndarray:
    """Rows × outputs, with NaN for a row that the model refuses."""
    probe = partial(task_of_model(model).probe, model)
    with suppress(TextFocusError):
        return probe(rows) if rows else np.empty((0, 1))
    found = {}
    for index, row in enumerate(rows):
        with suppress(TextFocusError):
            [found[index]] = probe([row])
    refused = np.full(max(map(len, found.values()), default=1), np.nan)
    return np.array([found.get(index, refused) for index in range(len(rows))])


def _key(row: dict[str, Any]) -> str:
    return f"{stable_hash(json.dumps(row, sort_keys=True)):016x}"[-8:]
