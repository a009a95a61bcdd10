"""What a job that runs a model depends on in a result: its content, and which model it is."""

import hashlib
import json
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.files import read_json
from textfocus.core.hashes import checksum
from textfocus.core.store import read_header
from textfocus.models.options import options_in
from textfocus.pipeline.behaviour import probes_file, read_probes
from textfocus.pipeline.versions import MODEL_VERSIONS
from textfocus.tasks.model_files import as_fetched, is_own_model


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


def model_identity(model_file: Path) -> str:
    """A key for whatever a model has computed, which changes with its files or its behaviour."""
    probes = read_probes(probes_file(model_file))
    return f"{content_digest(model_file)} {probes.identity if probes else ''}"


def model_digest(model: dict[str, Any]) -> str:
    """All in a model file that decides its outputs. A model that has only moved keeps it."""
    if "url" in model:
        options = {key: one for key, one in options_in(model).items() if key != "url"}
        return json.dumps([model["name"], model["served_as"], MODEL_VERSIONS["served"], options])
    digest = (model.get("commit") or model["sha256"]) + (" with code" * model["trust_remote_code"])
    if base := model.get("base"):
        digest += f" on {base.get('commit') or base['sha256']}"
    if is_own_model(model["source"]):  # one module may hold several
        digest += f" {model['source'].rpartition(':')[2]} {MODEL_VERSIONS['function']}"
    for sort in (model.get("task"), as_fetched(model).get("family")):
        if sort in MODEL_VERSIONS:
            digest += f" {MODEL_VERSIONS[sort]}"
    return f"{digest} {json.dumps(options)}" if (options := options_in(model)) else digest
