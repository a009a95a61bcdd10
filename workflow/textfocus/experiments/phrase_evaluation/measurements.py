"""Measure each phrase explainer on sentences whose phrases carry sentiment labels."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from textfocus.core.progress import with_progress
from textfocus.experiments.phrase_evaluation.plausibility import agreement
from textfocus.experiments.phrase_evaluation.probes import deletion_and_insertion, separator_share
from textfocus.experiments.phrases import GrammarSettings
from textfocus.experiments.phrases.explainers import read_texts
from textfocus.experiments.phrases.records import EXPLANATIONS, load_trees
from textfocus.explanations.explanation import Explanation
from textfocus.explanations.records import load_explanation
from textfocus.models.classifier import Classifier
from textfocus.models.wrappers import as_model
from textfocus.ranking import schemas
from textfocus.text.levels import Hierarchy
from textfocus.text.words import plain_words


def measure_phrases(
    classifier: Classifier,
    texts: Path,
    explanations: list[Path],
    settings: GrammarSettings,
    positive_class: int,
    seed: int,
    measures: Path,
) -> None:
    model = as_model(classifier).variant(settings.precision, None)
    parsed, background, _ = read_texts(texts, settings.background_texts)
    stored = {path.stem: EXPLANATIONS.read(path)["explanation"] for path in explanations}
    rows: list[tuple[int, str, str, float | None]] = []
    for index in with_progress(range(parsed.height), parsed.height, "measure phrases"):
        text, trees = parsed.select("text", "trees").row(index)
        example = model.read((text,), plain_words)
        subject = model.bind(example)
        hierarchy = Hierarchy.build(load_trees(trees), example.offsets[example.is_text])
        explained = {name: load_explanation(records[index]) for name, records in stored.items()}
        found = deletion_and_insertion(subject, hierarchy, explained, seed + index)
        rows += [(index, name, *item) for name, values in found.items() for item in values.items()]
        rows += [(index, *row) for row in _agreements(hierarchy, explained, positive_class)]
        for name, others in (("grammar_shap", []), ("grammar_shap_background", background)):
            share = separator_share(subject, hierarchy, others, settings.output, seed)
            rows.append((index, name, "separator_share", share))
    table = pl.DataFrame(rows, schema=schemas.MEASURES.columns, orient="row")
    schemas.MEASURES.write(table, measures)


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
