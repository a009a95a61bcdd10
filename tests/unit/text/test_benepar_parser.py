import shutil

import pytest
import torch

from textfocus.core.errors import TextFocusError
from textfocus.parsing import load_parser

pytestmark = pytest.mark.filterwarnings("ignore:.*TreeCRF")

_TEXT = "The plot was very dull. This film has a good cast."


@pytest.fixture
def folder(toy_benepar_folder, tmp_path):
    return shutil.copytree(toy_benepar_folder, tmp_path / "models" / "benepar_en3")


def test_a_trained_model_finds_the_phrases_of_its_treebank(benepar_parser, bracket):
    trees = benepar_parser.parse(_TEXT)
    assert [bracket(tree, _TEXT) for tree in trees] == [
        "(S (NP The plot) (VP was (ADJP very dull)) .)",
        "(S (NP This film) (VP has (NP a good cast)) .)",
    ]
    tags = [node.label for node in trees[0].walk() if not node.children]
    assert tags == ["DT", "NN", "VBD", "RB", "JJ", "."]


def test_parses_inside_inference_mode(benepar_parser):
    expected = benepar_parser.parse(_TEXT)
    with torch.inference_mode():
        assert benepar_parser.parse(_TEXT) == expected


def test_a_long_sentence_is_cut_at_punctuation(benepar_parser):
    first = "the film was good " * 18 + ";"
    (tree,) = benepar_parser.parse(first + " the plot was dull" * 24)
    assert [child.end for child in tree.children] == [len(first), tree.end]


@pytest.mark.parametrize("name", ["benepar", "t5_benepar"])
def test_the_first_and_last_subwords_mark_start_and_stop(request, name):
    retokenizer = request.getfixturevalue(f"{name}_parser")._network.retokenizer
    assert (retokenizer.start_token_idx, retokenizer.stop_token_idx) == (0, -1)


def test_the_name_finds_the_model_in_nltk_data(folder, tmp_path, monkeypatch, benepar_parser):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path / "empty"), str(tmp_path)])
    parser = load_parser("benepar")
    assert parser.name == "benepar (benepar_en3)"
    assert parser.parse(_TEXT) == benepar_parser.parse(_TEXT)


def test_a_missing_model_names_the_command(tmp_path, monkeypatch):
    pytest.importorskip("benepar")
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    with pytest.raises(TextFocusError, match=r"python -m textfocus\.parsing\.benepar_parser"):
        load_parser("benepar")


def test_weights_saved_by_older_transformers(folder, benepar_parser):
    weights = torch.load(folder / "benepar_model.bin")
    weights["pretrained_model.embeddings.position_ids"] = torch.arange(512)[None]
    torch.save(weights, folder / "benepar_model.bin")
    assert load_parser(folder).parse(_TEXT) == benepar_parser.parse(_TEXT)


@pytest.mark.parametrize("name", ["config.json", "benepar_model.bin", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_a_damaged_folder_is_a_one_line_error(folder, name, damage):
    if damage == "missing":
        (folder / name).unlink()
    else:
        (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(TextFocusError, match="benepar model") as raised:
        load_parser(folder)
    assert "\n" not in str(raised.value)
