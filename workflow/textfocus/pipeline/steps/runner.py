"""Call a job's step with its arguments, save what it returns, and record what it made."""

import hashlib
import inspect
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from textfocus.core.files import read_json
from textfocus.core.hashes import checksum
from textfocus.core.store import read_header
from textfocus.pipeline.jobs import Job, Record
from textfocus.ranking.tasks import is_own_model, prompt_of


def run_job(job: Job) -> None:
    """A step names the arguments that it wants, and gets them with the types that it declares.

    For `task_model` it gets the input `model`, loaded, and for `classifier` the same as a
    `Classifier`. It may return tables and charts by the names of their outputs.
    """
    made_from = job.made_from()  # first, so that a file that changes meanwhile counts as changed
    module, _, function = job.step.rpartition(".")
    step = getattr(import_module(f"textfocus.{module}"), function)
    given: dict[str, Any] = (
        job.wildcards | job.inputs | job.outputs | job.settings | {"hardware": job.hardware}
    )
    wanted = inspect.signature(step).parameters
    arguments = {
        name: TypeAdapter(wanted[name].annotation).validate_python(value)
        for name, value in given.items()
        if name in wanted and wanted[name].kind is not inspect.Parameter.VAR_KEYWORD
    }
    if any(one.kind is one.VAR_KEYWORD for one in wanted.values()):
        arguments = job.settings | arguments
    for name in wanted.keys() & {"task_model", "classifier"}:
        from textfocus.ranking import task_models  # light jobs import no torch

        load = task_models.load_model if name == "task_model" else task_models.load_classifier
        arguments[name] = load(given["model"], job.hardware)
    for name, result in (step(**arguments) or {}).items():
        _save(result, job.outputs[name])
    for output in job.output_paths():
        record = Record(**made_from, sha256=checksum(output), content=content_digest(output))
        record.write(job.results, output)


def _save(result: Any, output: Path | list[Path]) -> None:
    from textfocus.report.charts import save_chart
    from textfocus.report.tables import write_table

    if isinstance(output, list):
        save_chart(result, output[0])
    else:
        write_table(result, output)


def content_digest(path: Path) -> str:
    """A checksum of what a model's job takes from a file, without its timings and paths."""
    if path.suffix == ".json" and "trust_remote_code" in (model := read_json(path)):
        return model_digest(model)
    header = read_header(path) if path.suffix == ".parquet" else {}
    if header.get("kind") in ("rows", "mosaics", "texts"):
        table = pl.read_parquet(path.read_bytes()).drop("seconds", strict=False)
        content = table.write_ndjson() + json.dumps(header["notes"].get("label_names") or None)
        return hashlib.sha256(content.encode()).hexdigest()
    return checksum(path)


def model_digest(model: dict[str, Any]) -> str:
    digest = (model.get("commit") or model["sha256"]) + (" with code" * model["trust_remote_code"])
    if is_own_model(model["source"]):  # one module may hold several
        digest += f" {model['source'].rpartition(':')[2]}"
    return f"{digest} {json.dumps(prompt)}" if (prompt := prompt_of(model)) else digest
