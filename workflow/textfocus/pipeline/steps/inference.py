"""The steps that run a task's model: classify rows, attribute mosaics, and fine-tune."""

from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.methods.registry import method_settings, without_defaults
from textfocus.methods.stream import load_method
from textfocus.models.base import Model
from textfocus.models.generative.answer_model import AnsweringModel
from textfocus.models.generative.prompted_classifier import PromptedClassifier
from textfocus.ranking import schemas, word_test
from textfocus.ranking.attributions import examples_of, run_method
from textfocus.ranking.contrasts import with_classes
from textfocus.ranking.passages import answer_block
from textfocus.ranking.pools import classify_block
from textfocus.ranking.task_models import Trainer, runtime_notes
from textfocus.ranking.tasks import Hardware, Questions, Training

_MOST_TESTED = 5000


def predict_block(
    task_model: Model,
    rows: Path,
    labels: dict[str, str],
    predictions: Path,
    block_rows: int,
    single: bool,
    block: int = 0,
    questions: Questions | None = None,
    seed: int = 0,
) -> None:
    """Classify one block of the rows, for mosaics or as `single` inputs, or answer `questions`."""
    table, [facts] = schemas.ROWS.read_with_notes([rows])
    if questions and isinstance(task_model, AnsweringModel):
        found = answer_block(task_model, table, block, questions, seed)
    elif questions:
        raise TextFocusError("this model classifies, and answers no `questions`. Leave that out.")
    else:
        names = facts.get("label_names")
        found = classify_block(task_model, table, labels, block, block_rows, single, names)
    if isinstance(task_model, PromptedClassifier):
        found.notes["frame"] |= _own_special_tokens(task_model)
    schemas.PREDICTIONS.write(found.rows, predictions, **found.notes, **runtime_notes(task_model))


def _own_special_tokens(model: PromptedClassifier) -> dict[str, Any]:
    """Its stand-ins serve only as a baseline. The report must count the tokenizer's real UNK."""
    ids = model.frame.special_ids | {"unk": model.generator.tokenizer.unk_token_id}
    return {"substitutes": {}, "special_ids": {k: one for k, one in ids.items() if one is not None}}


def attribute_mosaics(
    task_model: Model,
    mosaics: list[Path],
    settings: dict[str, Any],
    seed: int,
    task: str,
    variant: str,
    start: int,
    stop: int,
    attributions: Path,
) -> None:
    typed = method_settings(variant, without_defaults(settings))
    shard = _read_shard(mosaics, start, stop)
    method = load_method(typed.method)
    table = run_method(method, task_model, shard, typed, seed, f"{task}/{variant}")
    notes = {"settings": settings, "seed": seed, **runtime_notes(task_model)}
    schemas.ATTRIBUTIONS.write(table, attributions, **notes)


def remove_words(
    task_model: Model,
    mosaics: list[Path],
    masks: int,
    seed: int,
    start: int,
    stop: int,
    removals: Path,
) -> None:
    shard = _read_shard(mosaics, start, stop)
    examples = list(zip(shard["mosaic"], examples_of(shard), strict=True))
    table = word_test.remove_words(task_model, examples, masks, seed)
    schemas.REMOVALS.write(table, removals, seed=seed, **runtime_notes(task_model))


def _read_shard(mosaics: list[Path], start: int, stop: int) -> pl.DataFrame:
    return schemas.MOSAICS.read_all(mosaics).filter(pl.col("mosaic").is_between(start, stop - 1))


def fine_tune_model(
    model: Path,
    training_rows: Path,
    rows: Path,
    settings: Training,
    labels: dict[str, str],
    name: str,
    seed: int,
    hardware: Hardware,
    model_file: Path,
) -> None:
    """Train on the `training_rows` that are not among the task's own, and test on those."""
    held_out = schemas.ROWS.read(rows)
    seen = schemas.ROWS.read(training_rows).join(held_out, on="text", how="anti").sort("row")
    seen = seen[: settings.max_rows]
    if seen["label"].has_nulls() or held_out["label"].has_nulls():
        raise TextFocusError("`fine_tune` needs labels, in its own data and in the task's.")
    classes = settings.classes or sorted(seen["label"].unique())
    if seen["label"].n_unique() < 2:
        raise TextFocusError(
            f"{seen.height} training rows are left once the task's own texts are taken out, and "
            "they have fewer than two labels. Give `fine_tune.data` other rows than `data`."
        )
    seen, held_out = (
        with_classes(table, classes, labels, schemas.ROWS.notes(path).get("label_names"))
        for table, path in ((seen, training_rows), (held_out, rows))
    )
    recipe = settings.model_dump(include={"epochs", "learning_rate", "batch_size"})
    Trainer(model, classes, seed, hardware).train(
        seen.select("text", "label_index").rows(),
        held_out[:_MOST_TESTED],
        name,
        model_file,
        **recipe,
    )
