"""Run one phrase explainer on parsed texts, and time it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from textfocus.core.progress import timed, with_progress
from textfocus.experiments.phrases import EXPLAINERS
from textfocus.experiments.phrases.records import EXPLANATIONS, TEXTS, load_trees
from textfocus.explanations.records import dump_explanation
from textfocus.explanations.request import Request
from textfocus.explanations.run import explain_inputs
from textfocus.methods.shapley.partition_shap import masker_trees
from textfocus.methods.stream import load_method, settings_for
from textfocus.models.classifier import Classifier
from textfocus.models.wrappers import as_model
from textfocus.ranking.task_models import runtime_notes
from textfocus.text.words import plain_words


def explain_texts(
    classifier: Classifier,
    texts: Path,
    task: str,
    explainer: str,
    settings: dict[str, Any],
    seed: int,
    explanations: Path,
) -> None:
    """Write `explanations`, with each parsed text's explanation and what it cost.

    PartitionSHAP's levels are those of its own tree. The others' are those of the stored parse.
    """
    parsed, background, parser = read_texts(texts, settings.get("background_texts", 0))
    trees, uses_parse = dict(parsed.select("text", "trees").rows()), explainer != "partition_shap"
    title, method, keys = EXPLAINERS[explainer]
    given = {keys.get(key, key): value for key, value in settings.items()}
    chosen = settings_for(method, given | ({"background": background} if background else {}))
    model = as_model(classifier)
    request = Request(load_method(method), chosen, "phrase", plain_words, seed=seed, title=title)
    list(explain_inputs(model, [("a b c",)], request))  # shap compiles on first use: not timed
    if uses_parse:
        request = replace(request, parse=lambda text: load_trees(trees[text]), parser=parser)
    else:
        request = replace(request, parse=masker_trees)
    results = timed(next(explain_inputs(model, [(text,)], request)) for text in parsed["text"])
    results = with_progress(results, parsed.height, f"{task}/{explainer}")
    rows = [
        {
            "tokens": len(classifier.tokens.encode([explanation.text])[0].token_ids),
            "words": len(explanation.levels[0]),
            "seconds": seconds + (parse_seconds if uses_parse else 0),
            "model_calls": explanation.model_calls,
            "explanation": dump_explanation(explanation),
        }
        for (explanation, seconds), parse_seconds in zip(results, parsed["seconds"], strict=True)
    ]
    notes = {"settings": settings, "parser": parser, **runtime_notes(classifier)}
    EXPLANATIONS.write(pl.DataFrame(rows), explanations, **notes)


def read_texts(texts: Path, background_texts: int) -> tuple[pl.DataFrame, list[str], str]:
    """The parsed texts, the background set and the parser's name."""
    table, [notes] = TEXTS.read_with_notes([texts])
    background = table.filter(pl.col("trees").is_null())["text"].head(background_texts)
    return table.drop_nulls("trees"), background.to_list(), notes["parser"]
