"""Turn a spaCy dependency parse into phrases.

Each word heads a few nested phrases. On a non-projective parse some of them cross, and `nest`
drops those.
"""

from collections.abc import Callable, Iterator

from spacy.tokens import Doc, Token

from textfocus.text.tree import Bracket

# By the head's universal part of speech.
PHRASE_LABELS = {"ADJ": "ADJP", "ADV": "ADVP", "ADP": "PP", "SCONJ": "PP", "INTJ": "INTJ"}
_NOUNS = ("NOUN", "PROPN", "PRON")
_CLOSERS = dict(zip('([{"„“（《「', ')]}"“”）》」', strict=True))
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}


def project(
    sentence: Doc, phrases_of: Callable[[Token], Iterator[Bracket]], punctuation: set[int]
) -> list[Bracket]:
    """Return the phrases that `phrases_of` gives for each word of the sentence.

    `punctuation` holds the indices of the marks that are trimmed from the ends of a phrase.
    """
    found = [_trimmed(sentence, one, punctuation) for head in sentence for one in phrases_of(head)]
    phrases, last = list(dict.fromkeys([*found, *_parentheticals(sentence)])), len(sentence) - 1
    return _stretched(phrases, _trimmed(sentence, Bracket("S", 0, last), punctuation), last)


def subtree_phrases(head: Token) -> Iterator[Bracket]:
    """Yield the phrases that this word heads, from the inside out, in any language.

    They follow from the tree's shape and the universal parts of speech, not from its labels.
    """
    dependents = [child for child in head.children if not child.is_punct]
    if head.pos_ in _NOUNS and (dependents or head.head.pos_ not in _NOUNS or head.head == head):
        first, last = head.left_edge.i, head.right_edge.i
        # Universal Dependencies hangs a preposition under its noun.
        has_preposition = any(child.pos_ == "ADP" and child.i == first for child in dependents)
        start = first + has_preposition
        if start < head.i:
            yield Bracket("NP", start, head.i)
        yield Bracket("NP", start, last)
        if has_preposition:
            yield subtree(head, "PP")
    elif dependents and head.pos_ in ("VERB", "AUX"):
        if dependents[-1].i > head.i:
            yield Bracket("VP", head.i, head.right_edge.i)
        if dependents[0].i < head.i:
            yield subtree(head, "S")
    elif dependents:
        yield subtree(head, PHRASE_LABELS.get(head.pos_, "XP"))


def subtree(head: Token, label: str) -> Bracket:
    """Return the phrase of a word and all that depends on it."""
    return Bracket(label, head.left_edge.i, head.right_edge.i)


def _stretched(phrases: list[Bracket], outermost: Bracket, last: int) -> list[Bracket]:
    """Let the outermost phrase take in the punctuation around it."""
    for index in reversed(range(len(phrases))):
        if phrases[index][1:] == outermost[1:]:
            return [*phrases[:index], *phrases[index + 1 :], Bracket(phrases[index].label, 0, last)]
    return phrases


def _parentheticals(sentence: Doc) -> Iterator[Bracket]:
    opened = []
    for token in sentence:
        if token.text in ("(", "["):
            opened.append(token.i)
        elif token.text in (")", "]") and opened:
            yield Bracket("PRN", opened.pop(), token.i)


def _trimmed(sentence: Doc, phrase: Bracket, punctuation: set[int]) -> Bracket:
    """Lift punctuation off both ends, but not a bracket or quote whose partner is inside."""
    label, first, last = phrase
    while first < last:
        if last in punctuation and not _is_paired(sentence, last, first, last):
            last -= 1
        elif first in punctuation and not _is_paired(sentence, first, first, last):
            first += 1
        else:
            break
    return Bracket(label, first, last)


def _is_paired(sentence: Doc, edge: int, first: int, last: int) -> bool:
    partner = (_CLOSERS if edge == first else _OPENERS).get(sentence[edge].text)
    return partner is not None and any(
        token.text == partner for token in sentence[first + 1 : last]
    )
