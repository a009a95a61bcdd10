"""Words and sentences by Unicode's properties, for any language and with no parser."""

import regex

from textfocus.text.tree import Node

# These scripts put no spaces between words, so each character stands alone until a model's token
# joins it to its neighbours.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"(?:(?![{_UNSPACED}])\w)+"
_PLAIN_WORD = regex.compile(rf"{_LETTERS}|(?=\S)\X")
# Contractions, decimals, Hebrew abbreviations and line break tags stay in one piece.
_JOINER = r"""['’]|(?<=\d)[.,](?=\d)|(?<=\p{Hebrew})["״׳]"""
_WHOLE_WORD = regex.compile(rf"(?i:<br ?/?>)|{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*|(?=\S)\X")

_ABBREVIATION = r"\b(?:\p{L}|(?i:mrs?|ms|dr|st|prof|vs|etc|bzw|ca|nr))\."
_CLOSERS = r"""["'\p{Close_Punctuation}\p{Final_Punctuation}“]*"""
_SENTENCE_END = regex.compile(
    rf"\p{{Sentence_Terminal}}(?<!{_ABBREVIATION}){_CLOSERS}(?=\s)"
    r"|[。！？]+[」』”）]*|\n\s*\n|(?i:<br ?/?>\s*)+"
)
_BLANK_LINE = regex.compile(r"\n\s*\n")
_TRIMMED = regex.compile(r"\S(?:.*\S)?", regex.DOTALL)


def plain_words(text: str) -> list[Node]:
    """Runs of letters and single punctuation marks: `isn't` is three."""
    return [Node("", *word.span()) for word in _PLAIN_WORD.finditer(text)]


def whole_words(text: str) -> list[Node]:
    """Words as a reader counts them, and single punctuation marks: `isn't` is one."""
    return [Node("", *word.span()) for word in _WHOLE_WORD.finditer(text)]


def sentences(text: str) -> list[Node]:
    return _split(text, _SENTENCE_END)


def paragraphs(text: str) -> list[Node]:
    """What stands between blank lines."""
    return _split(text, _BLANK_LINE)


def _split(text: str, end_of_part: regex.Pattern[str]) -> list[Node]:
    ends = [match.end() for match in end_of_part.finditer(text)]
    found = (
        _TRIMMED.search(text, start, end)
        for start, end in zip([0, *ends], [*ends, len(text)], strict=True)
    )
    return [Node("", *part.span()) for part in found if part]
