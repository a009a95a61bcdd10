"""Rank explanation methods on your model and data."""

import argparse
import re
from pathlib import Path
from typing import Any

from textfocus.cli.inspect import add_read_options, read_options
from textfocus.core.errors import TextFocusError
from textfocus.methods.own import source_of
from textfocus.methods.registry import CONTROLS, IMPORTED, METHODS

_MOSAICS = 50
_DEFAULT_METHODS = "deeplift_full,gradient_x_activation,integrated_gradients,lime"
# Without --mosaics, the costly methods take a prefix, which keeps a run to minutes on a laptop.
_PREFIXES = {"integrated_gradients": 8, "occlusion": 8} | dict.fromkeys(
    ("gradient_shap", "lime", "kernel_shap", "partition_shap", "grammar_shap"), 5
)
_CHECKED_MOSAICS = 5
_BLOCK_ROWS = 400
_HUB_ID = re.compile(r"[\w.-]+/[\w.-]+")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz|zip)$", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True, help="a classifier's id on the Hugging Face hub, or its folder")
    add("--data", required=True, help="a labelled file or folder, or a data set's id on the hub")
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add(
        "--methods",
        default=_DEFAULT_METHODS,
        metavar="A,B",
        help=f"any of {', '.join(METHODS)}; your own, as module:function; or a Parquet file of "
        "attributions. Default: %(default)s",
    )
    add(
        "--mosaics",
        type=int,
        metavar="N",
        help=f"mosaics for every method. By default {_MOSAICS}, and fewer for the costly ones",
    )
    add("--labels", metavar="X=A,Y=B", help="each label of the data with the model's class")
    add(
        "--mosaic-size",
        type=int,
        default=4,
        metavar="N",
        help="texts in a mosaic: 2 for long texts",
    )
    add("--min-accuracy", type=float, metavar="SHARE", help="stop below this; 0 never stops")
    add(
        "--export-mosaics", action="store_true", help="write the mosaics for another tool, and stop"
    )
    add("--file", help="which file of a hub data set; by default its validation split")
    add("--mirror", type=Path, metavar="DIR", help="a folder that stands in for the hub")
    add("--trust-remote-code", action="store_true", help="run the Python code that a model brings")
    add("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    add("--cores", type=int, metavar="N", help="by default all")
    add("--seed", type=int, default=0)
    add_read_options(parser)


def run(args: argparse.Namespace) -> None:
    from textfocus.cli.running import TASK, available_cores, run_workflow

    for flag, count in (("--cores", args.cores), ("--mosaics", args.mosaics)):
        if count is not None and count < 1:
            raise TextFocusError(f"{flag} must be at least 1.")
    # Jobs run in the output folder, so every path is made absolute.
    model = Path(args.model).expanduser()
    if not model.is_dir() and args.model.startswith((".", "/", "~")):
        raise TextFocusError(f"there is no model folder {args.model!r}. Check the path.")
    task: dict[str, Any] = {
        "model": str(model.resolve()) if model.is_dir() else args.model,
        "trust_remote_code": args.trust_remote_code,
        "data": _data(args.data, args.file) | read_options(args).model_dump(exclude_none=True),
        "labels": _labels(args.labels),
        "min_accuracy": args.min_accuracy,
        "design": {"size": args.mosaic_size},
        "mosaics": _MOSAICS if args.mosaics is None else args.mosaics,
    }
    methods = _methods(args.methods, prefixes=_PREFIXES if args.mosaics is None else {})
    config = {
        "results": ".",
        "seed": args.seed,
        "mirror": args.mirror and str(args.mirror.resolve()),
        "device": args.device,
        "threads": args.cores or available_cores(),
        "block_rows": _BLOCK_ROWS,
        "lexicon_rows": _BLOCK_ROWS,
        "tasks": {TASK: task},
        "methods": methods,
        **_checks(methods, min(_CHECKED_MOSAICS, task["mosaics"])),
    }
    run_workflow(config, args.out, only_export=args.export_mosaics)


def _checks(methods: dict[str, dict[str, Any]], mosaics: int) -> dict[str, Any]:
    """Methods on a prefix skip the randomised model, which would double their cost."""
    checked = [
        name
        for name, settings in methods.items()
        if settings["method"] != IMPORTED and not settings.get("mosaics")
    ]
    if not checked:
        return {}
    randomised = {"mosaics": mosaics, "other_methods": dict.fromkeys(checked, mosaics)}
    studies = {
        "method": checked[0],
        "randomised_model": randomised,
        "premise": {"mosaics": mosaics},
    }
    return {"experiments": ["randomised_model", "premise"], "studies": studies}


def _data(data: str, file: str | None) -> dict[str, Any]:
    path = Path(data).expanduser()
    if data and path.exists():
        if file:
            raise TextFocusError("--file is for a data set on the hub. Give the file as --data.")
        return {"file": str(path.resolve())}
    if _HUB_ID.fullmatch(data) and not _FILE_NAME.search(data) and not data.startswith("."):
        return {"dataset": data, "file": file}
    raise TextFocusError(
        f"there is no file {data!r}. Check the path, or give a hub id as owner/name."
    )


def _labels(pairs: str | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs.split(",") if pairs else []:
        label, _, name = (part.strip() for part in pair.rpartition("="))
        if not label or not name or label in labels:
            raise TextFocusError(
                f"cannot use {pair!r} in --labels. Give each label once, as LABEL=CLASS,..."
            )
        labels[label] = name
    return labels


def _methods(listed: str, prefixes: dict[str, int]) -> dict[str, dict[str, Any]]:
    methods: dict[str, dict[str, Any]] = {}
    for method in filter(None, map(str.strip, listed.split(","))):
        if method in CONTROLS:
            continue
        name, settings = _method(method, prefixes)
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-") or "own"
        name += "_own" if name in CONTROLS else ""
        if methods.setdefault(name, settings) != settings:
            raise TextFocusError(f"two of --methods would be called {name!r}. Rename one.")
    return methods


def _method(method: str, prefixes: dict[str, int]) -> tuple[str, dict[str, Any]]:
    if method.lower().endswith(".parquet"):
        path = Path(method).expanduser().resolve()
        return path.stem, {"method": IMPORTED, "file": str(path)}
    module, colon, function = method.rpartition(":")
    if not colon:
        return method, {"method": method, "mosaics": prefixes.get(method)}
    source = source_of(method)
    if source is None:
        raise TextFocusError(f"there is no module {module!r}, here or installed. Check --methods.")
    # An installed module is found from anywhere, but one in this folder needs its path.
    if module.endswith(".py") or _is_here(source, module):
        module = str(source.resolve())
    return function, {"method": f"{module}:{function}"}


def _is_here(source: Path, module: str) -> bool:
    return source.with_suffix("").is_relative_to(Path.cwd().joinpath(*module.split(".")))
