"""Phrases derived from the dependencies that a spaCy pipeline finds."""

from collections.abc import Iterator
from pathlib import Path

import spacy
from spacy.tokens import Doc

from textfocus.core.errors import TextFocusError
from textfocus.parsing.english_phrases import english_phrases
from textfocus.parsing.projection import project, subtree_phrases
from textfocus.parsing.segmenter import ParserInput, Segmenter
from textfocus.text.tree import Node


class SpacyParser:
    """Finds phrases by grouping each word with the words that depend on it."""

    def __init__(self, pipeline: str) -> None:
        """`pipeline` is an installed package's name, or a folder."""
        self._nlp = _load(pipeline)
        self.name = f"spaCy {Path(pipeline).resolve().name} (dependency-derived)"
        self.language: str | None = type(self._nlp).__name__
        # The English rules are written for the labels of spaCy's own English pipelines.
        labels = self._nlp.pipe_labels.get("parser", [])
        self._has_english_rules = self._nlp.lang == "en" and "pobj" in labels
        self._segmenter = Segmenter(None if self._has_english_rules else self._nlp.tokenizer)

    def parse(self, text: str) -> list[Node]:
        passages = self._segmenter.split(text)
        parses = self._nlp.pipe(map(self._document, passages))
        return [tree for pair in zip(passages, parses, strict=True) for tree in self._trees(*pair)]

    def _document(self, passage: ParserInput) -> Doc:
        forms = [word.form for word in passage.words]
        # Left to itself, the English model cuts lower-cased sentences at arbitrary places.
        starts = [index == 0 for index in range(len(forms))] if self._has_english_rules else None
        return Doc(self._nlp.vocab, forms, passage.spaces(), sent_starts=starts)  # type: ignore[arg-type]

    def _trees(self, passage: ParserInput, parse: Doc) -> Iterator[Node]:
        if self._has_english_rules:
            marks = {token.i for token in parse if token.dep_ == "punct"}
            yield passage.tree([t.tag_ for t in parse], project(parse, english_phrases, marks))
            return
        for span in parse.sents:
            sentence = span.as_doc()
            phrases = project(sentence, subtree_phrases, {t.i for t in sentence if t.is_punct})
            tags = [token.tag_ or token.pos_ or "X" for token in sentence]
            yield passage.part(span.start, span.end).tree(tags, phrases)


def _load(pipeline: str) -> spacy.Language:
    if not (spacy.util.is_package(pipeline) or Path(pipeline).is_dir()):
        raise TextFocusError(
            f"spaCy's pipeline {pipeline} is not installed. Run: python -m spacy download "
            f"{pipeline} (under conda: conda install -c conda-forge spacy-model-{pipeline})"
        )
    try:
        nlp = spacy.load(pipeline, exclude=["ner", "lemmatizer", "senter"])
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:200]
        raise TextFocusError(f"cannot load the spaCy pipeline {pipeline}: {cause}") from error
    if not any("token.dep" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
        raise TextFocusError(
            f"the spaCy pipeline {pipeline} has no dependency parser. Choose one that has, "
            "such as de_core_news_sm."
        )
    return nlp
