"""Download a model or a parser. These steps run where there is internet."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_json
from textfocus.core.hashes import checksum_of_all
from textfocus.data.hub import locate_model
from textfocus.models.folder import base_of_adapter, family_of, files_of_checkpoint, float32_bytes
from textfocus.models.kinds import task_of_checkpoint
from textfocus.tasks.model_files import files_of_model, is_own_model


def fetch_model(
    name: str,
    source: str,
    revision: str | None,
    trust_remote_code: bool,
    model_file: Path,
    mirror: str | None = None,
    **options: Any,
) -> None:
    """Write the model file, which says which model it is and what its weights take in memory.

    A model from the hub is known by its commit, and a local one by the checksum of its files. An
    adapter's `base` is fetched and noted in the same way, and is looked for in the `mirror` first.
    A served model is known by the name that its server reports. `options` are the `ModelOptions`
    that were given.
    """
    model: dict[str, Any] = {"name": name, "source": source, "trust_remote_code": trust_remote_code}
    if "url" in options:
        model["served_as"] = _ask_server(options["url"], name, options.get("tokenizer"))
    elif is_own_model(source):
        if not (files := files_of_model(source)):
            raise TextFocusError(f"there is no module for the model {source!r}, here or installed.")
        model["sha256"] = checksum_of_all(files)
    else:
        earlier = _earlier(model_file)
        folder, identity = _fetch(source, revision, trust_remote_code, earlier)
        model |= identity | {"task": task_of_checkpoint(folder), "bytes": float32_bytes(folder)}
        if base := base_of_adapter(folder, mirror):
            folder, identity = _fetch(*base, trust_remote_code, earlier.get("base", {}))
            model["base"] = {"source": base[0], **identity}
            model["bytes"] += float32_bytes(folder)
        model["family"] = family_of(folder)
    write_json(model_file, model | options)


def _ask_server(url: str, name: str, tokenizer: str | None) -> dict[str, str]:
    """What decides a served model's outputs, beside its behaviour. A wrong key shows here."""
    from textfocus.models.served.endpoint import Endpoint
    from textfocus.models.served.trials import find_route

    route = find_route(Endpoint(url, name, tokenizer=tokenizer))
    return {"name": route.trial.model, "route": route.title}


def _earlier(model_file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return read_json(model_file)
    return {}


def _fetch(
    source: str, revision: str | None, with_code: bool, earlier: dict[str, Any]
) -> tuple[Path, dict[str, str]]:
    """The model's folder, and its commit or checksum.

    The `earlier` commit stays if the model's files are the same, so that an edit of its card on the
    hub reruns nothing.
    """
    folder, commit = locate_model(source, revision, with_code, advise_mirror=True)
    if not commit:
        return folder, {"sha256": checksum_of_all(files_of_model(source))}
    before = folder.with_name(earlier.get("commit", commit))  # the cache has a folder for each
    if commit not in (revision, before.name) and _contents(before) == _contents(folder):
        folder = before
    return folder, {"commit": folder.name}


def _contents(snapshot: Path) -> str:
    return checksum_of_all(file for file in files_of_checkpoint(snapshot) if file.suffix != ".md")


def fetch_parser(folder: Path) -> None:
    from textfocus.parsing.benepar_parser import download

    download(folder)
