"""Run one phrase explainer on parsed texts, and time it."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from textfocus.core.progress import timed, with_progress
from textfocus.experiments.phrases.records import StoredParser, dump_explanation, dump_trees
from textfocus.explanations.explanation import Explanation
from textfocus.methods.baselines import PartitionShap, additive_kernel_shap
from textfocus.methods.explainer import GrammarSHAP
from textfocus.models.classifier import Classifier
from textfocus.parsing.tree import Node
from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.loading import load_classifier, runtime_notes
from textfocus.ranking import schemas
from textfocus.shapley.options import StudySettings

_WARM_UP = "a b c"


def explain_texts(
    texts: Path,
    model: Path,
    explainer: str,
    settings: StudySettings,
    seed: int,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    classifier = load_classifier(model, hardware, threads)
    parsed, background = read_texts(texts, settings.background_texts)
    trees = dict(parsed.select("text", "trees").iter_rows())
    trees.setdefault(_WARM_UP, dump_trees([Node("", start, start + 1) for start in (0, 2, 4)]))
    explain = _build(explainer, classifier, StoredParser(trees), background, settings, seed)
    explain(_WARM_UP)  # shap compiles parts of itself on first use, which is not to be timed
    name = f"{texts.parents[1].name}/{explainer}"
    results = with_progress(timed(map(explain, parsed["text"])), parsed.height, name)
    rows = [
        {
            "tokens": len(classifier.tokens.encode([explanation.text])[0].token_ids),
            "words": len(explanation.levels[0]),
            "seconds": seconds + (0 if explainer == "partition_shap" else parse_seconds),
            "model_calls": explanation.model_calls,
            "explanation": dump_explanation(explanation),
        }
        for (explanation, seconds), parse_seconds in zip(results, parsed["seconds"], strict=True)
    ]
    notes = {"parser": schemas.TEXTS.notes(texts)["parser"], **runtime_notes(classifier)}
    used = settings.model_dump(exclude_unset=True)
    schemas.EXPLANATIONS.write(pl.DataFrame(rows), output, settings=used, **notes)


def read_texts(texts: Path, background_texts: int) -> tuple[pl.DataFrame, list[str]]:
    """The parsed texts, and the background set."""
    table = schemas.TEXTS.read(texts)
    background = table.filter(pl.col("trees").is_null())["text"].head(background_texts)
    return table.drop_nulls("trees"), background.to_list()


def _build(
    name: str,
    classifier: Classifier,
    parser: StoredParser,
    background: list[str],
    settings: StudySettings,
    seed: int,
) -> Callable[[str], Explanation]:
    output = settings.output
    if name == "partition_shap":
        return PartitionShap(classifier, settings.partition_calls, output).explain
    if name == "additive_kernel_shap":
        samples = settings.kernel_samples
        return lambda text: additive_kernel_shap(
            classifier,
            text,
            parser.parse(text),
            background,
            samples=samples,
            output=output,
            seed=seed,
        )
    return GrammarSHAP(
        classifier,
        parser,
        budget=settings.budget,
        estimator=settings.estimator,
        output=output,
        background=background if name == "grammar_shap_background" else (),
        seed=seed,
    ).explain
