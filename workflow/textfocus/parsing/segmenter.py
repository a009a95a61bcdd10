"""Split a text into words and sentences, in the same way for spaCy and benepar."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import spacy
from spacy.tokens import Doc

from textfocus.parsing.nested_phrases import Phrase, nest, parent_of
from textfocus.text.characters import (
    LINE_BREAK_LABEL,
    LINE_BREAK_TAG,
    is_visible,
    unescape,
)
from textfocus.text.tree import Node

# spaCy's own rules would split these, which pre-tokenised and lower-cased text is full of.
_WHOLE_WORDS = [
    *["n't", "'re", "'ve", "'ll", "'d", "'m", "``", "''"],
    *["mr.", "mrs.", "ms.", "dr.", "st.", "jr.", "prof.", "etc.", "u.s."],
    *["-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"],
]
_STRAIGHTENED = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "--", "—": "--", "…": "..."}
)
_BLANK_LINE = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_FULL_STOP = re.compile(r"[.!?。！？]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SOFT_HYPHEN, _JOINER = "\xad", "\u200d"


class Word(NamedTuple):
    """`form` is what a parser reads: visible characters only, in English with plain quotes."""

    form: str
    start: int
    end: int


class Sentence(NamedTuple):
    """Words to parse, and the `<br />` tags around them, which no parser has been trained on."""

    words: list[Word]
    tags_before: list[Node]
    tags_after: list[Node]

    def spaces(self) -> list[bool]:
        """Whether a gap follows each word."""
        return [word.end < following.start for word, following in pairwise(self.words)] + [False]

    def part(self, start: int, stop: int) -> "Sentence":
        """The words `start:stop`, with the tags that touch them."""
        after = self.tags_after if stop == len(self.words) else []
        return Sentence(self.words[start:stop], [] if start else self.tags_before, after)

    def tree(self, parts_of_speech: list[str], phrases: list[Phrase]) -> Node:
        tagged = zip(parts_of_speech, self.words, strict=True)
        root = nest([Node(tag, word.start, word.end) for tag, word in tagged], phrases)
        if not (self.tags_before or self.tags_after):
            return root
        label, children = (root.label, root.children) if root.children else ("S", (root,))
        return parent_of(label, [*self.tags_before, *children, *self.tags_after])


class Segmenter:
    def __init__(self, tokenizer: Callable[[str], Doc] | None = None) -> None:
        """By default, English rules find the words and the sentences.

        With another language's `tokenizer`, the text is cut only at blank lines and `<br />`, and
        the parser must find the sentences in each piece.
        """
        self._is_english = tokenizer is None
        self._tokenizer = tokenizer or _english_tokenizer()

    def split(self, text: str) -> list[Sentence]:
        sentences: list[Sentence] = []
        leading: list[Node] = []
        position = 0
        for tag in LINE_BREAK_TAG.finditer(text):
            sentences += self._sentences(text, position, tag.start())
            node = Node(LINE_BREAK_LABEL, *tag.span())
            (sentences[-1].tags_after if sentences else leading).append(node)
            position = tag.end()
        sentences += self._sentences(text, position, len(text))
        if sentences:
            sentences[0].tags_before.extend(leading)
        elif leading:
            return [Sentence([Word("*", tag.start, tag.end) for tag in leading], [], [])]
        return sentences

    def _sentences(self, text: str, start: int, end: int) -> Iterator[Sentence]:
        words = self._words(text, start, end)
        first = 0
        for stop in range(1, len(words) + 1):
            if (
                stop == len(words)
                or _BLANK_LINE.search(text, words[stop - 1].end, words[stop].start)
                or (self._is_english and _starts_sentence(text, words, first, stop))
            ):
                yield Sentence(words[first:stop], [], [])
                first = stop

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
    """Keeps accents, skin tones and the parts of a joined emoji with what they modify."""
    if gap:
        return gap in (_SOFT_HYPHEN, _JOINER)
    is_skin_tone = "\U0001f3fb" <= character <= "\U0001f3ff"
    return is_skin_tone or unicodedata.category(character).startswith("M")


def _starts_sentence(text: str, words: list[Word], first: int, index: int) -> bool:
    """Whether `words[index]` starts a new sentence after the one that began at `first`."""
    word = words[index]
    if (
        _closes(text, words, index)
        or _FULL_STOP.fullmatch(word.form)
        or word.form in (",", ";", ":")
    ):
        return False
    last = index - 1
    while last > first and _closes(text, words, last):
        last -= 1
    if last == first or not _FULL_STOP.fullmatch(words[last].form):
        return False
    # After an ellipsis, or `"Why?"`, only a capital shows that the sentence has ended.
    is_doubtful = last < index - 1 or words[last].form.endswith("..")
    return not (is_doubtful and word.form[0].islower())


def _closes(text: str, words: list[Word], index: int) -> bool:
    """Whether the word is a closing bracket or quote."""
    word = words[index]
    if word.form in (")", "]", "}") or text[word.start : word.end] in ("''", "”"):
        return True
    return word.form in ("'", '"') and words[index - 1].end == word.start
