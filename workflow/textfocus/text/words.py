"""The words of a text, in any language and with no parser, and the text without some of them."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from textfocus.text.tree import Node, Span

# These scripts put no spaces between words, so each character stands alone until a model's token
# joins it to its neighbours.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"(?:(?![{_UNSPACED}])\w)+"
_PLAIN_WORD = regex.compile(rf"{_LETTERS}|(?=\S)\X")
# Contractions, decimals, Hebrew abbreviations and line break tags stay in one piece.
_JOINER = r"""['’]|(?<=\d)[.,](?=\d)|(?<=\p{Hebrew})["״׳]"""
_WHOLE_WORD = regex.compile(rf"(?i:<br ?/?>)|{_LETTERS}(?:(?:{_JOINER}){_LETTERS})*|(?=\S)\X")
_CLOSING_MARK = regex.compile(r"[\p{Terminal_Punctuation}\p{Close_Punctuation}”…]")
_OPENING_MARK = regex.compile(r"[\p{Open_Punctuation}“¿¡]")


def plain_words(text: str) -> list[Node]:
    """Return each run of letters and each punctuation mark, so that `isn't` is three words."""
    return [Node("", *word.span()) for word in _PLAIN_WORD.finditer(text)]


def whole_words(text: str) -> list[Node]:
    """Return the words as a reader counts them, and each punctuation mark: `isn't` is one."""
    return [Node("", *word.span()) for word in _WHOLE_WORD.finditer(text)]


def remove_words(text: str, spans: Iterable[Span], mask: str | None = None) -> str:
    """Return the text with each span of characters replaced by `mask`, or else deleted.

    A deletion leaves the text as if those words had never been typed. One gap remains of those
    around them, a line break survives, and no two other words merge. The spans must not overlap.
    """
    edges = [0, *(edge for span in sorted(spans) for edge in span), len(text)]
    kept = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if mask is not None or len(kept) == 1:
        return (mask or "").join(kept)
    written: list[str] = []
    ending = ""  # the last characters that were written
    gaps: list[str] = []  # the white space since then, between the deleted words
    for piece in kept:
        if not (words := piece.strip()):
            gaps.append(piece)
            continue
        gaps.append(piece[: len(piece) - len(piece.lstrip())])
        gap = _one_gap(ending, tuple(gaps), words[:2]) if written else gaps[0]
        written += [gap, words]
        ending, gaps = (ending + gap + words[-2:])[-2:], [piece[len(piece.rstrip()) :]]
    return "".join([*written, gaps[-1]]) if written else ""


@lru_cache(maxsize=2**14)
def _one_gap(before: str, gaps: tuple[str, ...], after: str) -> str:
    """Choose the white space that takes the place of `gaps`, given the characters around them."""
    gap = max(gaps, key=lambda gap: (gap.count("\n"), gap != ""))
    closes = not gaps[-1] and _CLOSING_MARK.match(after)  # as in `Very good.` without `good`
    opens = not gaps[0] and _OPENING_MARK.match(before[-1])
    if gap and ("\n" in gap or not (closes or opens)):
        return gap
    # `good,bad` without its comma is not `goodbad`, nor is `3 km.5` without `km` a decimal.
    return " " * any(word.start < len(before) < word.end for word in whole_words(before + after))
