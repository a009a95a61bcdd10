"""The audit's steps that run the model: plan, explain a shard of rows, and test words."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textfocus.audits import rows as explaining
from textfocus.audits import schemas
from textfocus.audits.classes import Classes, classes_of
from textfocus.audits.effects import measure_effects
from textfocus.audits.guarding import guard
from textfocus.audits.mistakes import measure_mistakes
from textfocus.audits.words import distinct_texts, twin_share
from textfocus.core.errors import TextFocusError
from textfocus.core.files import write_json
from textfocus.core.hashes import stable_hash
from textfocus.core.progress import log
from textfocus.explanations.request import Request, make_request
from textfocus.methods.registry import IMPORTED
from textfocus.methods.stream import check_offers
from textfocus.models.base import Model
from textfocus.pipeline.steps.audit_method import choose_method
from textfocus.ranking.task_models import runtime_notes
from textfocus.ranking.tasks import read_model_file
from textfocus.text.words import whole_words

# Where a score counts as high is set on so many rows. Other models need only be seen to work.
_SAMPLE_ROWS, _TRIED_ROWS = 200, 8
# A shard of a gradient method, which takes DistilBERT some minutes on a CPU. For a method of
# many times `_CHEAP_PASSES`, it is that many times smaller.
_SHARD_CHARACTERS, _CHEAP_PASSES = 600_000, 10
_MOST_SHARD_ROWS = 10_000
# The mistakes' words get this share of the budget, beside what the classes' words get.
_MISTAKES_SHARE = 1 / 4


def plan_audit(
    task_model: Model,
    model: Path,
    rows: Path,
    task: str,
    labels: dict[str, str],
    shard_rows: int | None,
    seed: int,
    plan: Path,
    method: dict[str, Any] | None = None,
) -> None:
    """Refuse what cannot work while every finished shard is still untouched."""
    if task_model.head == "generative":
        raise TextFocusError(
            "an audit needs classes, and this model writes text. Make it a classifier with "
            "--template and --label-words (config keys template and label_words)."
        )
    table, [notes] = schemas.ROWS.read_with_notes([rows])
    usable = table.filter(pl.col("error").is_null())
    sample = _sample_outputs(guard(task_model), usable, seed)
    found = usable["label"].drop_nulls()
    classes = classes_of(task_model, sample, found, labels, notes["label_names"])
    facts, has_gradients = read_model_file(model), "gradients" in task_model.offers
    settings, reason = choose_method(method, facts, has_gradients, plan.parents[1], task)
    request = _request(settings, seed)
    check_offers(task_model, request.method)
    passes = request.method.entry.passes if has_gradients else 1
    affordable = explaining.rows_within(table, _SHARD_CHARACTERS / max(1, passes / _CHEAP_PASSES))
    size = shard_rows or min(affordable, _MOST_SHARD_ROWS)
    content = {
        "model": facts,
        "classes": classes.model_dump(exclude_none=True),
        "method": settings,
        "method_title": request.method.entry.title,
        "method_reason": reason,
        "output_kind": task_model.output_kind(request.settings.output),
        "absent": task_model.describe_removal(request.settings.removal),
        "shards": [(first, min(first + size, len(table))) for first in range(0, len(table), size)],
    }
    write_json(plan, content)
    log.info("Explaining %s rows with %s.", f"{table.height:,}", request.method.entry.title)


def _sample_outputs(model: Model, rows: pl.DataFrame, seed: int) -> np.ndarray:
    """Rows × outputs. A long text's first window stands for it."""
    gives_score = model.head == "regression" or len(model.classes) < 2
    inputs = {explaining.texts_of(row) for row in rows.iter_rows(named=True)}
    sample = sorted(inputs, key=lambda texts: stable_hash(seed, *texts))[:_SAMPLE_ROWS]
    outputs, failure = [], None
    for texts in sample:
        try:
            spans = model.fit(texts, windows=True, truncate=False)[0]
            parts = tuple(text[slice(*span)] for text, span in zip(texts, spans, strict=True))
            outputs.append(model.predict([model.read(parts, whole_words)])[0])
        except TextFocusError as error:
            failure = failure or error
        if len(outputs) == _TRIED_ROWS and not gives_score:
            break
    if failure and not outputs:
        raise failure
    return np.array(outputs)


def _request(settings: dict[str, Any], seed: int) -> Request:
    method = (given := dict(settings)).pop("method")
    if method == IMPORTED or given.get("randomise_model"):
        raise TextFocusError("audit.method: name a method that explains this model on new texts.")
    if method == "grammar_shap":
        given["level"] = 0  # an audit counts words
    return make_request(method, windows=True, seed=seed, **given)


def explain_rows(
    task_model: Model,
    rows: Path,
    classes: Classes,
    method: dict[str, Any],
    seed: int,
    start: int,
    stop: int,
    explanations: Path,
) -> None:
    shard, title = schemas.ROWS.read(rows)[start:stop], f"rows {start + 1:,} to {stop:,}"
    table = explaining.explain_rows(
        guard(task_model), shard, classes, _request(method, seed), title
    )
    schemas.EXPLANATIONS.write(table, explanations)
    log.info("Explained %s.", title)


def measure_words(
    task_model: Model,
    shards: list[Path],
    classes: Classes,
    words: int,
    budget: int,
    seed: int,
    effects: Path,
    mistakes: Path,
) -> None:
    guard(task_model)
    distinct = distinct_texts(schemas.EXPLANATIONS.read_all(shards), seed)
    table, has_probabilities = measure_effects(task_model, distinct, classes, words, budget)
    notes = {
        "has_probabilities": has_probabilities,
        "distinct_texts": distinct["lot"].n_unique(),
        "twin_share": twin_share(distinct),
    }
    schemas.EFFECTS.write(table, effects, **notes, **runtime_notes(task_model))
    found = measure_mistakes(task_model, distinct, classes, int(_MISTAKES_SHARE * budget))
    schemas.MISTAKES.write(found, mistakes)
