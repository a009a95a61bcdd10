from textfocus.text.tree import Bracket, Node, nest

_TEXT = "abcde"
_WORDS = [Node("X", index, index + 1) for index in range(len(_TEXT))]


def test_the_longer_of_two_crossing_phrases_is_dropped(bracket):
    tree = nest(_WORDS, [Bracket("LONG", 0, 2), Bracket("SHORT", 2, 3)])
    assert bracket(tree, _TEXT) == "(S a b (SHORT c d) e)"


def test_the_later_of_two_equal_phrases_is_the_parent(bracket):
    tree = nest(_WORDS, [Bracket("VP", 0, 4), Bracket("SQ", 0, 4), Bracket("NP", 4, 4)])
    assert bracket(tree, _TEXT) == "(SQ (VP a b c d (NP e)))"
