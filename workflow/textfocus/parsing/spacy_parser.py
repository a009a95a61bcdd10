"""Phrases derived from the dependencies that spaCy's small English model finds."""

import spacy
from spacy.tokens import Doc

from textfocus.core.errors import TextFocusError
from textfocus.parsing.projection import project
from textfocus.parsing.segmenter import Segmenter, Sentence
from textfocus.parsing.tree import Node

_MODEL = "en_core_web_sm"


class SpacyParser:
    name = f"spaCy {_MODEL} (dependency-derived)"

    def __init__(self) -> None:
        try:
            self._pipeline = spacy.load(_MODEL, exclude=["ner", "lemmatizer", "senter"])
        except OSError as error:
            raise TextFocusError(
                f"spaCy's model {_MODEL} is not installed. Run: python -m spacy download {_MODEL} "
                f"(under conda: conda install -c conda-forge spacy-model-{_MODEL})"
            ) from error
        self._segmenter = Segmenter()

    def parse(self, text: str) -> list[Node]:
        sentences = self._segmenter.split(text)
        parses = self._pipeline.pipe(map(self._document, sentences))
        return [
            sentence.tree([token.tag_ for token in parse], project(parse))
            for sentence, parse in zip(sentences, parses, strict=True)
        ]

    def _document(self, sentence: Sentence) -> Doc:
        forms = [word.form for word in sentence.words]
        # Left to itself, the model cuts lower-cased sentences at arbitrary places.
        starts = [index == 0 for index in range(len(forms))]
        return Doc(self._pipeline.vocab, forms, sentence.spaces(), sent_starts=starts)
