"""Penn-style phrases from the dependency labels of spaCy's English pipelines."""

from collections.abc import Iterator

from spacy.tokens import Token

from textfocus.parsing.projection import PHRASE_LABELS, subtree
from textfocus.text.tree import Bracket

_SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"}
_AUXILIARIES = {"aux", "auxpass"}
_COORDINATION = {"cc", "conj"}
_PREMODIFIERS = {"amod", "compound", "nmod", "nummod", "quantmod", "det", "predet"}
_FUNCTION_WORDS = {*_AUXILIARIES, "case", "cc", "mark", "neg", "preconj", "punct"}
_WH_TAGS = {"WDT", "WP", "WP$", "WRB"}


def english_phrases(head: Token) -> Iterator[Bracket]:
    """Yield the phrases that this word heads, from the inside out."""
    is_alone = head.n_lefts + head.n_rights == 0
    if is_alone and head.dep_ in _FUNCTION_WORDS | _PREMODIFIERS:
        return
    if head.dep_ == "prt":
        yield subtree(head, "PRT")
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


def _premodifier(head: Token) -> Iterator[Bracket]:
    """A Penn noun phrase is flat, but for modifiers with a structure of their own."""
    if head.dep_ == "nummod":
        yield subtree(head, "QP")
    elif head.dep_ == "amod":
        yield subtree(head, "ADJP")
    elif any(child.tag_ == "HYPH" for child in head.children):
        yield subtree(head, "NML")


def _phrase(head: Token) -> Iterator[Bracket]:
    label = "PP" if head.dep_ in ("prep", "agent") else PHRASE_LABELS.get(head.pos_, "NP")
    first, last = head.left_edge.i, _last_before_conjuncts(head)
    if label == "NP":
        yield Bracket(label, first, _last_of_base(head))
    if head.tag_ in _WH_TAGS:
        label = "WHADVP" if head.tag_ == "WRB" else "WHNP"
    yield Bracket(label, first, last)
    if head.dep_ != "conj":
        yield subtree(head, label)


def _last_of_base(noun: Token) -> int:
    """Find where a noun phrase ends without the phrases that follow and modify it."""
    last = noun.i
    for child in noun.rights:
        if child.dep_ not in ("case", "nummod"):
            break
        last = child.right_edge.i
    return last


def _clause(verb: Token) -> Iterator[Bracket]:
    starts, last_own = _verb_phrase_starts(verb), _last_before_conjuncts(verb)
    if verb.dep_ == "conj" and not _has_subject(verb):
        # The first conjunct yields the phrases that hold them all.
        yield from (Bracket("VP", start, last_own) for start in [*starts[:-1], verb.left_edge.i])
        return
    last_shared = _last_shared(verb)
    shares_auxiliaries = all(conjunct.tag_ == verb.tag_ for conjunct in _bare_conjuncts(verb))
    yield Bracket("VP", verb.i, last_own)
    for start in starts:
        yield Bracket("VP", start, last_shared if shares_auxiliaries else last_own)
    yield Bracket("VP", starts[-1], last_shared)
    if verb.dep_ != "acl" or _has_subject(verb) or len(starts) > 1:
        yield from _sentences(verb, last_shared)


def _sentences(verb: Token, last: int) -> Iterator[Bracket]:
    first = verb.left_edge.i
    opener = _subordinator(verb)
    inner_first = first if opener is None else opener.right_edge.i + 1
    yield Bracket("S", inner_first, last)
    if verb.dep_ != "conj":
        last = verb.right_edge.i
        yield Bracket("S", inner_first, last)
    if opener is not None or verb.dep_ == "relcl":
        yield Bracket("SBAR", first, last)
    yield from _spliced_clause(verb)


def _spliced_clause(verb: Token) -> Iterator[Bracket]:
    """Yield the second half of "It is long, I liked it". spaCy calls the first a complement."""
    before = [child for child in verb.lefts if child.dep_ == "ccomp"]
    if before and _has_subject(verb):
        yield Bracket("S", before[-1].right_edge.i + 1, _last_shared(verb))


def _verb_phrase_starts(verb: Token) -> list[int]:
    """Return the index of the verb, then that of each auxiliary leftwards up to the subject."""
    starts = [verb.i]
    for child in reversed(list(verb.lefts)):
        if child.dep_ in _SUBJECTS:
            break
        if child.dep_ in _AUXILIARIES:
            starts.append(child.i)
    return starts


def _subordinator(verb: Token) -> Token | None:
    """Find the "because", "which" or "in whose" that opens a clause."""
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
    """Find where the last predicate of this verb's subject ends. spaCy chains conjuncts."""
    while conjuncts := _bare_conjuncts(verb):
        verb = conjuncts[-1]
    return _last_before_conjuncts(verb)
