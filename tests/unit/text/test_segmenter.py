import pytest


@pytest.fixture(scope="module")
def split():
    pytest.importorskip("spacy")
    from textfocus.parsing.segmenter import Segmenter

    segmenter = Segmenter()
    return lambda text: [
        "|".join(text[word.start : word.end] for word in sentence.words)
        for sentence in segmenter.split(text)
    ]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("good. bad?! ok", ["good|.", "bad|?|!", "ok"]),
        ("Lund et al. saw Fig. 2. It shut", ["Lund|et|al|.|saw|Fig|.|2|.", "It|shut"]),
        ("1. Boil it\n- add rice", ["1|.|Boil|it", "-|add|rice"]),
        ("A title\n\nOne\nsentence", ["A|title", "One|sentence"]),
        ("Good<br /><br />bad", ["Good", "bad"]),
        ('"Why?" he asked. "Because." Fine', ['"|Why|?|"|he|asked|.', '"|Because|.|"', "Fine"]),
        ("slow ... but good ... Go", ["slow|...|but|good|...", "Go"]),
        ("mr. bean ca n't , we 're told .", ["mr.|bean|ca|n't|,|we|'re|told|."]),
        ("-lrb- `` a '' -rrb-", ["-lrb-|``|a|''|-rrb-"]),
        ("I don’t", ["I|do|n’t"]),
        ("👨‍👩‍👧 👍🏽 ❤️", ["👨‍👩‍👧|👍🏽|❤️"]),
        ("re\xadally\u200bgood", ["re\xadally|good"]),
    ],
)
def test_sentences_and_words(split, text, sentences):
    assert split(text) == sentences
