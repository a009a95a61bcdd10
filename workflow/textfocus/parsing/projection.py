"""Projects a spaCy dependency parse to Penn-style phrases.

Each word heads a few nested phrases, which are yielded from the inside out. On a
non-projective parse some of them cross, and `nest` drops those.
"""

from collections.abc import Iterator

from spacy.tokens import Doc, Token

from textfocus.parsing.nesting import Phrase

_SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"}
_AUXILIARIES = {"aux", "auxpass"}
_COORDINATION = {"cc", "conj"}
_PREMODIFIERS = {"amod", "compound", "nmod", "nummod", "quantmod", "det", "predet"}
_FUNCTION_WORDS = {*_AUXILIARIES, "case", "cc", "mark", "neg", "preconj", "punct"}
_WH_TAGS = {"WDT", "WP", "WP$", "WRB"}
_LABELS = {"ADJ": "ADJP", "ADV": "ADVP", "ADP": "PP", "SCONJ": "PP", "INTJ": "INTJ"}
_CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"'}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}


def project(sentence: Doc) -> list[Phrase]:
    phrases = [_trimmed(sentence, phrase) for head in sentence for phrase in _headed_by(head)]
    phrases = list(dict.fromkeys([*phrases, *_parentheticals(sentence)]))
    last = len(sentence) - 1
    return _stretched(phrases, _trimmed(sentence, Phrase("S", 0, last)), last)


def _stretched(phrases: list[Phrase], outermost: Phrase, last: int) -> list[Phrase]:
    """Lets the outermost phrase take in the punctuation around it."""
    for index in reversed(range(len(phrases))):
        if phrases[index][1:] == outermost[1:]:
            return [*phrases[:index], *phrases[index + 1 :], Phrase(phrases[index].label, 0, last)]
    return phrases


def _headed_by(head: Token) -> Iterator[Phrase]:
    is_alone = head.n_lefts + head.n_rights == 0
    if is_alone and head.dep_ in _FUNCTION_WORDS | _PREMODIFIERS:
        return
    if head.dep_ == "prt":
        yield _whole(head, "PRT")
    elif head.dep_ in _PREMODIFIERS:
        yield from _premodifier(head)
    elif _heads_clause(head):
        yield from _clause(head)
    else:
        yield from _phrase(head)


def _heads_clause(head: Token) -> bool:
    if any(child.dep_ in _SUBJECTS | _AUXILIARIES for child in head.children):
        return True
    return head.pos_ in ("VERB", "AUX") and head.dep_ not in ("prep", "acomp")


def _premodifier(head: Token) -> Iterator[Phrase]:
    """A Penn noun phrase is flat, but for modifiers with a structure of their own."""
    if head.dep_ == "nummod":
        yield _whole(head, "QP")
    elif head.dep_ == "amod":
        yield _whole(head, "ADJP")
    elif any(child.tag_ == "HYPH" for child in head.children):
        yield _whole(head, "NML")


def _phrase(head: Token) -> Iterator[Phrase]:
    label = "PP" if head.dep_ in ("prep", "agent") else _LABELS.get(head.pos_, "NP")
    first, last = head.left_edge.i, _last_before_conjuncts(head)
    if label == "NP":
        yield Phrase(label, first, _last_of_base(head))
    if head.tag_ in _WH_TAGS:
        label = "WHADVP" if head.tag_ == "WRB" else "WHNP"
    yield Phrase(label, first, last)
    if head.dep_ != "conj":
        yield _whole(head, label)


def _last_of_base(noun: Token) -> int:
    """Where a noun phrase ends without the phrases that follow and modify it."""
    last = noun.i
    for child in noun.rights:
        if child.dep_ not in ("case", "nummod"):
            break
        last = child.right_edge.i
    return last


def _clause(verb: Token) -> Iterator[Phrase]:
    starts, last_own = _verb_phrase_starts(verb), _last_before_conjuncts(verb)
    if verb.dep_ == "conj" and not _has_subject(verb):
        # The first conjunct yields the phrases that hold them all.
        yield from (Phrase("VP", start, last_own) for start in [*starts[:-1], verb.left_edge.i])
        return
    last_shared = _last_shared(verb)
    shares_auxiliaries = all(conjunct.tag_ == verb.tag_ for conjunct in _bare_conjuncts(verb))
    yield Phrase("VP", verb.i, last_own)
    for start in starts:
        yield Phrase("VP", start, last_shared if shares_auxiliaries else last_own)
    yield Phrase("VP", starts[-1], last_shared)
    if verb.dep_ != "acl" or _has_subject(verb) or len(starts) > 1:
        yield from _sentences(verb, last_shared)


def _sentences(verb: Token, last: int) -> Iterator[Phrase]:
    first = verb.left_edge.i
    opener = _subordinator(verb)
    inner_first = first if opener is None else opener.right_edge.i + 1
    yield Phrase("S", inner_first, last)
    if verb.dep_ != "conj":
        last = verb.right_edge.i
        yield Phrase("S", inner_first, last)
    if opener is not None or verb.dep_ == "relcl":
        yield Phrase("SBAR", first, last)
    yield from _spliced_clause(verb)


def _spliced_clause(verb: Token) -> Iterator[Phrase]:
    """The second half of "It is long, I liked it", whose first half spaCy calls a complement."""
    before = [child for child in verb.lefts if child.dep_ == "ccomp"]
    if before and _has_subject(verb):
        yield Phrase("S", before[-1].right_edge.i + 1, _last_shared(verb))


def _verb_phrase_starts(verb: Token) -> list[int]:
    """The verb, then each auxiliary up to the subject, leftwards."""
    starts = [verb.i]
    for child in reversed(list(verb.lefts)):
        if child.dep_ in _SUBJECTS:
            break
        if child.dep_ in _AUXILIARIES:
            starts.append(child.i)
    return starts


def _subordinator(verb: Token) -> Token | None:
    """The "because", "which" or "in whose" that opens a clause."""
    for child in verb.lefts:
        if child.dep_ == "mark" or any(token.tag_ in _WH_TAGS for token in _edges(child)):
            return child
        if child.dep_ in _SUBJECTS:
            break
    return None


def _edges(head: Token) -> tuple[Token, ...]:
    return () if _heads_clause(head) else (head.left_edge, head.right_edge)


def _has_subject(verb: Token) -> bool:
    return any(child.dep_ in _SUBJECTS for child in verb.children)


def _bare_conjuncts(verb: Token) -> list[Token]:
    return [child for child in verb.rights if child.dep_ == "conj" and not _has_subject(child)]


def _last_before_conjuncts(head: Token) -> int:
    last = head.i
    for child in head.rights:
        if child.dep_ in _COORDINATION:
            break
        last = child.right_edge.i
    return last


def _last_shared(verb: Token) -> int:
    """Where the last predicate of this verb's subject ends. spaCy chains conjuncts."""
    while conjuncts := _bare_conjuncts(verb):
        verb = conjuncts[-1]
    return _last_before_conjuncts(verb)


def _whole(head: Token, label: str) -> Phrase:
    return Phrase(label, head.left_edge.i, head.right_edge.i)


def _parentheticals(sentence: Doc) -> Iterator[Phrase]:
    opened = []
    for token in sentence:
        if token.text in ("(", "["):
            opened.append(token.i)
        elif token.text in (")", "]") and opened:
            yield Phrase("PRN", opened.pop(), token.i)


def _trimmed(sentence: Doc, phrase: Phrase) -> Phrase:
    """Lifts punctuation off both ends, but not a bracket or quote whose partner is inside."""
    label, first, last = phrase
    while first < last:
        if sentence[last].dep_ == "punct" and not _is_paired(sentence, last, first, last):
            last -= 1
        elif sentence[first].dep_ == "punct" and not _is_paired(sentence, first, first, last):
            first += 1
        else:
            break
    return Phrase(label, first, last)


def _is_paired(sentence: Doc, edge: int, first: int, last: int) -> bool:
    partner = (_CLOSERS if edge == first else _OPENERS).get(sentence[edge].text)
    return partner is not None and any(
        token.text == partner for token in sentence[first + 1 : last]
    )
