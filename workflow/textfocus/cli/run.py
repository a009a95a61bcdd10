"""Rank explanation methods on your model and data."""

import argparse
import re
from pathlib import Path
from typing import Any

from textfocus.cli.task import (
    add_task_arguments,
    answers_questions,
    check_methods,
    check_questions,
    choose_size,
    task_of,
    with_path,
)
from textfocus.core.errors import TextFocusError
from textfocus.methods.registry import (
    DEFAULT_METHODS,
    DEFAULTS_FOR_ANSWERS,
    DEFAULTS_WITHOUT_GRADIENTS,
    IMPORTED,
    METHODS,
    RESERVED,
)
from textfocus.ranking.arms import EVERY_CONTROL
from textfocus.ranking.tasks import is_own_model
from textfocus.report.commands import Invocation

_MOSAICS = 50
# Mosaics of passages are several times as long, so there are only as many as a verdict needs.
_PASSAGE_MOSAICS = 20
# Without --mosaics, the costly methods take a prefix, which keeps a run to minutes on a laptop.
_PREFIXES = {"integrated_gradients": 8, "occlusion": 8} | dict.fromkeys(
    ("gradient_shap", "lime", "kernel_shap", "partition_shap", "grammar_shap"), 5
)
# On short single inputs, or for a function, they can afford as many as a verdict needs.
_CHEAP_PREFIX = 20
_CHECKED_MOSAICS = 5
_BLOCK_ROWS = 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_task_arguments(parser)
    add = parser.add_argument
    add(
        "--data",
        required=True,
        help="a file or folder of texts, or a data set's id on the hub. For a generative model: a "
        "SQuAD file, or a table with context, question and answer",
    )
    add("--question-column", metavar="COLUMN", help="for a generative model; by default question")
    add("--answer-column", metavar="COLUMN", help="the gold answers; by default answer")
    add("--ignore-labels", action="store_true", help="use the model's confident predictions")
    add(
        "--methods",
        metavar="A,B",
        help=f"any of {', '.join(METHODS)}; your own, as module:function; or a Parquet file of "
        f"attributions. Default: {','.join(DEFAULT_METHODS)}; for module:name, "
        f"{','.join(DEFAULTS_WITHOUT_GRADIENTS)}; for questions, {','.join(DEFAULTS_FOR_ANSWERS)}",
    )
    add(
        "--mosaics",
        type=int,
        metavar="N",
        help=f"mosaics for every method. By default {_MOSAICS}, and fewer for the costly ones; "
        f"for questions, {_PASSAGE_MOSAICS}",
    )
    add(
        "--experiments",
        default="",
        metavar="A,B",
        help="further experiments, such as second_opinions. The report lists them all",
    )
    add(
        "--mosaic-size",
        type=int,
        metavar="N",
        help="texts in a mosaic. By default 4, or 1 for pairs and where most texts are too long. "
        "For questions, its passages: by default 3",
    )
    add("--min-accuracy", type=float, metavar="SHARE", help="stop below this; 0 never stops")
    add(
        "--export-mosaics", action="store_true", help="write the mosaics for another tool, and stop"
    )


def run(args: argparse.Namespace) -> None:
    from textfocus.cli.workflow import TASK, cores_to_use, run_workflow

    threads = cores_to_use(args.cores)
    if args.mosaics is not None and args.mosaics < 1:
        raise TextFocusError("--mosaics must be at least 1.")
    task = task_of(args, _MOSAICS if args.mosaics is None else args.mosaics)
    rank = _on_answers if answers_questions(task, args.mirror) else _on_classes
    config = {
        "results": ".",
        "seed": args.seed,
        "mirror": args.mirror and str(args.mirror.resolve()),
        "device": args.device,
        "threads": threads,
        "tasks": {TASK: task},
        **rank(task, args),
    }
    if further := [name.strip() for name in args.experiments.split(",") if name.strip()]:
        config["experiments"] = list(dict.fromkeys([*config.get("experiments", ()), *further]))
    run_workflow(config, args.out, args.export_mosaics, Invocation.of_textfocus(args.argv))


def _on_answers(task: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """Completes a task of questions, and gives the rest of its config."""
    size = task.pop("design").get("size")
    task["questions"] = {} if size is None else {"passages": size}
    task["mosaics"] = args.mosaics or _PASSAGE_MOSAICS
    check_questions(task, args.mirror)
    listed = ",".join(DEFAULTS_FOR_ANSWERS) if args.methods is None else args.methods
    methods = _methods(listed, {})
    checked = 0 if size == 1 else min(_CHECKED_MOSAICS, task["mosaics"])
    return {"shard_size": _PASSAGE_MOSAICS, "methods": methods, **_checks(methods, checked)}


def _on_classes(task: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """The same for a classifier."""
    size, is_short = choose_size(task, args.mirror, args.seed)
    task["design"], is_own = {"size": size}, is_own_model(task["model"])
    prefixes = _PREFIXES if args.mosaics is None else {}
    if is_own or (size == 1 and is_short):
        prefixes = dict.fromkeys(prefixes, _CHEAP_PREFIX)
    defaults = ",".join(DEFAULTS_WITHOUT_GRADIENTS if is_own else DEFAULT_METHODS)
    methods = _methods(defaults if args.methods is None else args.methods, prefixes)
    if is_own:
        named = [one["method"] for one in methods.values() if one["method"] != IMPORTED]
        check_methods(task["model"], named)
    # Single inputs need fewer rows than mosaics, and long ones are costly to classify.
    block_rows = _BLOCK_ROWS if size > 1 else _BLOCK_ROWS // 2
    checked = min(_CHECKED_MOSAICS, task["mosaics"]) if size > 1 and not is_own else 0
    rows = {"block_rows": block_rows, "lexicon_rows": block_rows}
    return {**rows, "methods": methods, **_checks(methods, checked)}


def _checks(methods: dict[str, dict[str, Any]], mosaics: int) -> dict[str, Any]:
    """Methods on fewer mosaics skip the randomised model, which would double their cost."""
    checked = [
        name
        for name, settings in methods.items()
        if settings["method"] != IMPORTED and not settings.get("mosaics")
    ]
    if not checked or not mosaics:
        return {}
    randomised = {"mosaics": mosaics, "other_methods": dict.fromkeys(checked, mosaics)}
    studies = {
        "method": checked[0],
        "randomised_model": randomised,
        "premise": {"mosaics": mosaics},
    }
    return {"experiments": ["randomised_model", "premise"], "studies": studies}


def _methods(listed: str, prefixes: dict[str, int]) -> dict[str, dict[str, Any]]:
    methods: dict[str, dict[str, Any]] = {}
    for method in filter(None, map(str.strip, listed.split(","))):
        if method in EVERY_CONTROL:
            continue
        name, settings = _method(method, prefixes)
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-") or "own"
        name += "_own" if name in RESERVED else ""
        if methods.setdefault(name, settings) != settings:
            raise TextFocusError(f"two of --methods would be called {name!r}. Rename one.")
    return methods


def _method(method: str, prefixes: dict[str, int]) -> tuple[str, dict[str, Any]]:
    if method.lower().endswith(".parquet"):
        path = Path(method).expanduser().resolve()
        return path.stem, {"method": IMPORTED, "file": str(path)}
    if ":" not in method:
        return method, {"method": method, "mosaics": prefixes.get(method)}
    return method.rpartition(":")[2], {"method": with_path(method, "--methods")}
