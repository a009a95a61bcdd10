import pytest

from textfocus.parsing import load_parser


@pytest.fixture(scope="session")
def spacy_parser():
    pytest.importorskip("en_core_web_sm")
    return load_parser("spacy")


@pytest.fixture(scope="session")
def german_parser(tmp_path_factory):
    """A spaCy pipeline that has learnt two sentences by heart, with labels of its own."""
    spacy = pytest.importorskip("spacy")
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("de")
    nlp.add_pipe("morphologizer")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    heads = [1, 2, 2, 2, 5, 2, 2, 8, 8, 11, 11, 8, 8]
    example = spacy.training.Example.from_dict(
        nlp.make_doc("Der Film war z.B. sehr lang. Er endet am 3. Mai."),
        {
            "heads": heads,
            "deps": ["ROOT" if head == index else "von" for index, head in enumerate(heads)],
            "pos": [
                "DET",
                "NOUN",
                "AUX",
                "ADV",
                "ADV",
                "ADJ",
                "PUNCT",
                "PRON",
                "VERB",
                "ADP",
                "ADJ",
                "NOUN",
                "PUNCT",
            ],
        },
    )
    optimizer = nlp.initialize(lambda: [example])
    for _ in range(40):
        nlp.update([example], sgd=optimizer)
    nlp.to_disk(folder := tmp_path_factory.mktemp("spacy") / "german")
    return load_parser(folder)


@pytest.fixture(scope="session")
def toy_benepar_folder(tmp_path_factory):
    pytest.importorskip("benepar")
    from train_benepar import train_toy

    return train_toy(tmp_path_factory.mktemp("benepar") / "toy")


@pytest.fixture(scope="session")
def benepar_parser(toy_benepar_folder):
    return load_parser(toy_benepar_folder)


@pytest.fixture(scope="session")
def t5_benepar_parser(tmp_path_factory):
    """A barely trained stand-in for benepar_en3, which is built on T5."""
    pytest.importorskip("benepar")
    from transformers import T5Config, T5Model, T5Tokenizer

    from train_benepar import toy_treebank, train

    encoder, folder = tmp_path_factory.mktemp("t5"), tmp_path_factory.mktemp("benepar")
    pieces = ["<pad>", "</s>", "<unk>", *"▁abcdefghijklmnopqrstuvwxyz."]
    T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(encoder)
    config = T5Config(
        vocab_size=len(pieces), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2
    )
    T5Model(config).save_pretrained(encoder)
    return load_parser(train(toy_treebank()[:16], folder, str(encoder), epochs=1))


@pytest.fixture(scope="session")
def bracket():
    """Writes a tree as "(S (NP It) works)": phrases with their labels, words bare."""

    def write(node, text):
        if not node.children:
            return text[node.start : node.end]
        return f"({node.label} {' '.join(write(child, text) for child in node.children)})"

    return write
