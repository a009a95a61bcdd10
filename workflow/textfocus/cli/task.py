"""The model and the data of `textfocus run` and `textfocus audit`, as a task of the config."""

import argparse
import re
from pathlib import Path
from statistics import median
from typing import Any

from textfocus.cli.inspect import add_read_options, read_options
from textfocus.cli.prompts import add_prompt_arguments, prompt_options
from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.core.settings import validated
from textfocus.methods.own import load_own_model, source_of
from textfocus.ranking.tasks import Design, Task, is_own_model

_HUB_ID = re.compile(r"[\w.-]+/[\w.-]+")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz|zip)$", re.IGNORECASE)
_DATA_FLAGS = ("pair_column", "ignore_labels", "question_column", "answer_column")
# Four texts of so many bytes fit into 512 tokens, so the tokenizer need not be loaded to know it.
_SURELY_SHORT = 126


def add_task_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that mean the same to both commands."""
    add = parser.add_argument
    add(
        "--model",
        required=True,
        help="an id on the Hugging Face hub, a folder, or a function or scikit-learn pipeline "
        "as module:name",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add("--pair-column", metavar="COLUMN", help="for a model of pairs: the second text's column")
    add("--labels", metavar="X=A,Y=B", help="each label of the data with the model's class")
    add("--file", help="which file of a hub data set; by default its validation split")
    add("--mirror", type=Path, metavar="DIR", help="a folder that stands in for the hub")
    add("--trust-remote-code", action="store_true", help="run the Python code that a model brings")
    add("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    add("--cores", type=int, metavar="N", help="by default all")
    add("--seed", type=int, default=0)
    add_prompt_arguments(parser)
    add_read_options(parser)


def task_of(args: argparse.Namespace, mosaics: int) -> dict[str, Any]:
    """Jobs run in the output folder, so every path is made absolute."""
    data = _data(args.data, args.file) | read_options(args).model_dump(exclude_none=True)
    data |= {key: value for key in _DATA_FLAGS if (value := getattr(args, key, None))}
    return {
        "model": _model(args.model),
        "trust_remote_code": args.trust_remote_code,
        **(prompt_options(args) if "template" in args else {}),
        "data": data,
        "labels": _labels(args.labels),
        "min_accuracy": args.min_accuracy,
        "design": {} if args.mosaic_size is None else {"size": args.mosaic_size},
        "mosaics": mosaics,
    }


def answers_questions(given: dict[str, Any], mirror: Path | None) -> bool:
    """Whether the task's model writes text, and no label words make a classifier of it."""
    from textfocus.data.hub import locate_model
    from textfocus.models.kinds import writes_text

    if given.get("label_words") or is_own_model(given["model"]):
        return False
    source, trusted = _mirrored(given["model"], mirror), given["trust_remote_code"]
    if not writes_text(locate_model(source, None, trusted, advise_mirror=True).folder):
        if given.get("template"):
            raise TextFocusError("--template is for a model that writes text. Leave it out.")
        return False
    if "{text}" in given.get("template", ""):
        raise TextFocusError("a template with {text} makes a classifier. Give --label-words too.")
    return True


def check_questions(given: dict[str, Any], mirror: Path | None) -> None:
    """Labelled texts are the likeliest mistake, and their remedy is not another column."""
    from textfocus.data.questions import read_questions
    from textfocus.pipeline.steps.fetch_data import locate_source

    data = validated(Task, given).data
    [path, *_] = locate_source(data, str(mirror) if mirror else None).values()
    try:
        read_questions(path, data, data.question_column, data.answer_column)
    except TextFocusError as error:
        raise TextFocusError(
            f"{error} This model writes text, so it needs a SQuAD file or the columns context, "
            "question and answer. To classify with it, give --template and --label-words."
        ) from None


def _mirrored(model: str, mirror: Path | None) -> str:
    return str(mirror / model) if mirror and (mirror / model).is_dir() else model


def choose_size(given: dict[str, Any], mirror: Path | None, seed: int) -> tuple[int, bool]:
    """The mosaic size for a task, and whether its texts are short."""
    from textfocus.pipeline.steps.fetch_data import read_source

    task = validated(Task, given)
    is_open = not given["design"] and task.design == Design() and not is_own_model(task.model)
    if task.design.size > 1 and not is_open:
        return task.design.size, False
    rows, _ = read_source(task.data, str(mirror) if mirror else None, seed, block_rows=1)
    parts = [rows[name].str.len_bytes() for name in ("text", "pair") if name in rows]
    if (is_short := median(map(sum, zip(*parts, strict=True))) <= _SURELY_SHORT) or not is_open:
        return task.design.size, is_short
    from textfocus.models.wrappers import as_model, load
    from textfocus.ranking.predictions import are_mostly_too_long

    source = _mirrored(task.model, mirror)
    loaded = load(source, trust_remote_code=task.trust_remote_code, device="cpu")
    model = as_model(loaded, template=task.template, label_words=task.label_words)
    if not are_mostly_too_long(model, rows, task.design.size):
        return task.design.size, False
    log.info("Most texts are too long for a mosaic of 4, so this run takes --mosaic-size 1.")
    return 1, False


def check_methods(model: str, methods: list[str]) -> None:
    """Refuse at once what a model of the user's own cannot do."""
    from textfocus.methods.stream import check_offers, load_method
    from textfocus.models.wrappers import as_model

    loaded = as_model(load_own_model(model))
    for method in methods:
        check_offers(loaded, load_method(method))


def with_path(reference: str, flag: str) -> str:
    """`module:name` as jobs find it: a module in this folder needs its path."""
    module, _, name = reference.rpartition(":")
    if (source := source_of(reference)) is None:
        raise TextFocusError(f"there is no module {module!r}, here or installed. Check {flag}.")
    is_here = source.with_suffix("").is_relative_to(Path.cwd().joinpath(*module.split(".")))
    return f"{source.resolve()}:{name}" if module.endswith(".py") or is_here else reference


def _model(model: str) -> str:
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder.resolve())
    if is_own_model(model):
        return with_path(model, "--model")
    if model.startswith((".", "/", "~")):
        raise TextFocusError(f"there is no model folder {model!r}. Check the path.")
    return model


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
