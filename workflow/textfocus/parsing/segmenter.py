"""Split a text into words and sentences, in the same way for spaCy and benepar."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import spacy
from spacy.tokens import Doc

from textfocus.parsing.characters import (
    LINE_BREAK_LABEL,
    LINE_BREAK_TAG,
    is_visible,
    unescape,
)
from textfocus.text.sentences import blocks, sentences
from textfocus.text.tree import Bracket, Node, nest, parent_of

# spaCy's own rules would split these, which pre-tokenised and lower-cased text is full of.
_WHOLE_WORDS = [
    *["n't", "'re", "'ve", "'ll", "'d", "'m", "``", "''"],
    *["mr.", "mrs.", "ms.", "dr.", "st.", "jr.", "prof.", "etc.", "u.s."],
    *["-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"],
]
_STRAIGHTENED = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "--", "—": "--", "…": "..."}
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SOFT_HYPHEN, _JOINER = "\xad", "\u200d"


class Word(NamedTuple):
    """A word of the text. A parser reads `form`: its visible characters, with plain quotes."""

    form: str
    start: int
    end: int


class ParserInput(NamedTuple):
    """The words that a parser reads at once: an English sentence, or a block in other languages.

    The `<br />` tags around them are kept apart, since no parser has been trained on those.
    """

    words: list[Word]
    tags_before: list[Node]
    tags_after: list[Node]

    def spaces(self) -> list[bool]:
        """Tell whether a gap follows each word."""
        return [word.end < following.start for word, following in pairwise(self.words)] + [False]

    def part(self, start: int, stop: int) -> "ParserInput":
        """Return the words `start:stop`, with the tags that touch them."""
        after = self.tags_after if stop == len(self.words) else []
        return ParserInput(self.words[start:stop], [] if start else self.tags_before, after)

    def tree(self, parts_of_speech: list[str], phrases: list[Bracket]) -> Node:
        """Build the tree of these words and tags from what a parser found."""
        tagged = zip(parts_of_speech, self.words, strict=True)
        root = nest([Node(tag, word.start, word.end) for tag, word in tagged], phrases)
        if not (self.tags_before or self.tags_after):
            return root
        label, children = (root.label, root.children) if root.children else ("S", (root,))
        return parent_of(label, [*self.tags_before, *children, *self.tags_after])


class Segmenter:
    def __init__(self, tokenizer: Callable[[str], Doc] | None = None) -> None:
        """By default, English rules find the words and the sentences.

        With another language's `tokenizer`, the text is cut only by its layout, and the
        parser must find the sentences in each piece.
        """
        self._is_english = tokenizer is None
        self._tokenizer = tokenizer or _english_tokenizer()

    def split(self, text: str) -> list[ParserInput]:
        """Return the pieces of the text that a parser is to read, in order."""
        found: list[ParserInput] = []
        leading: list[Node] = []
        position = 0
        for tag in LINE_BREAK_TAG.finditer(text):
            found += self._sentences(text, position, tag.start())
            node = Node(LINE_BREAK_LABEL, *tag.span())
            (found[-1].tags_after if found else leading).append(node)
            position = tag.end()
        found += self._sentences(text, position, len(text))
        if found:
            found[0].tags_before.extend(leading)
        elif leading:
            return [ParserInput([Word("*", tag.start, tag.end) for tag in leading], [], [])]
        return found

    def _sentences(self, text: str, start: int, end: int) -> Iterator[ParserInput]:
        split = sentences if self._is_english else blocks
        ends = [start + part.end for part in split(text[start:end])]
        for _, words in groupby(self._words(text, start, end), lambda w: bisect(ends, w.start)):
            yield ParserInput(list(words), [], [])

    def _words(self, text: str, start: int, end: int) -> list[Word]:
        spans: list[tuple[int, int]] = []
        for token in self._tokenizer("".join(map(_blanked, text[start:end]))):
            if token.is_space:
                continue
            first = start + token.idx
            joined = spans and _continues_word(text[spans[-1][1] : first], text[first])
            spans.append((spans.pop()[0] if joined else first, first + len(token)))
        return [Word(self._form(text[first:stop]), first, stop) for first, stop in spans]

    def _form(self, word: str) -> str:
        visible = "".join(map(_blanked, word)).replace(" ", "")
        return unescape(visible).translate(_STRAIGHTENED) if self._is_english else visible


def _english_tokenizer() -> Callable[[str], Doc]:
    tokenizer = spacy.blank("en").tokenizer
    spellings = {spelling for word in _WHOLE_WORDS for spelling in (word, word.upper())}
    tokenizer.rules |= {spelling: [{spacy.attrs.ORTH: spelling}] for spelling in spellings}
    return tokenizer


def _blanked(character: str) -> str:
    return _SURROGATE.sub("\ufffd", character) if is_visible(character) else " "


def _continues_word(gap: str, character: str) -> bool:
    """Keep accents, skin tones and the parts of a joined emoji with what they modify."""
    if gap:
        return gap in (_SOFT_HYPHEN, _JOINER)
    is_skin_tone = "\U0001f3fb" <= character <= "\U0001f3ff"
    return is_skin_tone or unicodedata.category(character).startswith("M")
