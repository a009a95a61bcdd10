"""Measure each phrase explainer on sentences whose phrases carry sentiment labels."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from textfocus.core.progress import with_progress
from textfocus.experiments.phrases.plausibility import agreement
from textfocus.experiments.phrases.probes import deletion_and_insertion, separator_share
from textfocus.experiments.phrases.records import load_explanation, load_trees
from textfocus.explanations.explanation import Explanation
from textfocus.parsing.levels import Hierarchy
from textfocus.pipeline.config import Hardware
from textfocus.pipeline.steps.explain import read_texts
from textfocus.pipeline.steps.loading import load_classifier
from textfocus.ranking import schemas
from textfocus.shapley.options import StudySettings


def measure_phrases(
    texts: Path,
    explanations: list[Path],
    model: Path,
    settings: StudySettings,
    positive_class: int,
    seed: int,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    classifier = load_classifier(model, hardware, threads)
    parsed, background = read_texts(texts, settings.background_texts)
    stored = {path.stem: schemas.EXPLANATIONS.read(path)["explanation"] for path in explanations}
    rows: list[tuple[int, str, str, float | None]] = []
    for index in with_progress(range(parsed.height), parsed.height, "measure phrases"):
        text, trees = parsed.select("text", "trees").row(index)
        token_ids, offsets = classifier.tokens.encode([text])[0]
        hierarchy = Hierarchy.build(load_trees(trees), offsets)
        explained = {name: load_explanation(records[index]) for name, records in stored.items()}
        found = deletion_and_insertion(classifier, token_ids, hierarchy, explained, seed + index)
        rows += [(index, name, *item) for name, values in found.items() for item in values.items()]
        rows += [(index, *row) for row in _agreements(hierarchy, explained, positive_class)]
        for name, others in (("grammar_shap", []), ("grammar_shap_background", background)):
            share = separator_share(classifier, token_ids, hierarchy, others, settings.output, seed)
            rows.append((index, name, "separator_share", share))
    table = pl.DataFrame(rows, schema=schemas.MEASURES.columns, orient="row")
    schemas.MEASURES.write(table, output)


def _agreements(
    hierarchy: Hierarchy, explained: dict[str, Explanation], positive_class: int
) -> Iterator[tuple[str, str, float | None]]:
    # The whole sentence is left out: its value says only whether the model is right.
    sentiments = {
        hierarchy.spans(group)[0]: int(group.label)
        for level in hierarchy.levels()[:-1]
        for group in level
    }
    for name, explanation in explained.items():
        for measure, value in agreement(explanation, sentiments, positive_class).items():
            yield name, measure, value
