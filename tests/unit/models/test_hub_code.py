"""No code comes from the hub unless the model's own revision pins it."""

import json
from unittest import mock

import pytest
from transformers import AutoModelForSequenceClassification

from textfocus import Classifier, TextFocusError, explain
from textfocus.data.hub import locate_model
from textfocus.models.trainer import new_classifier
from tiny_models import random_model

CODE = """
from transformers import BertConfig, BertForSequenceClassification
class Config(BertConfig): model_type = "borrowed"
class Model(BertForSequenceClassification): config_class = Config
"""


@pytest.fixture
def folder(tmp_path):
    for part in random_model("bert"):
        part.save_pretrained(tmp_path)
    return tmp_path


def update(file, **keys):
    file.write_text(json.dumps(json.loads(file.read_text()) | keys, indent=2))


def test_code_of_another_repository_is_refused_and_the_remedy_works(folder):
    classes = {"AutoConfig": "code.Config", "AutoModelForSequenceClassification": "o/r--code.Model"}
    update(config := folder / "config.json", model_type="borrowed", auto_map=classes)
    with pytest.raises(TextFocusError, match=r"repository o/r, .* delete 'o/r--' in its config"):
        Classifier.load(folder, trust_remote_code=True)
    (folder / "code.py").write_text(CODE)
    config.write_text(config.read_text().replace("o/r--", ""))
    assert type(Classifier.load(folder, trust_remote_code=True).model).__name__ == "Model"


def test_explain_takes_a_revision_and_trust_as_the_command_does(folder):
    classes = {"AutoConfig": "code.Config", "AutoModelForSequenceClassification": "code.Model"}
    update(folder / "config.json", model_type="borrowed", auto_map=classes)
    (folder / "code.py").write_text(CODE)
    located = locate_model(str(folder), None, True)
    with mock.patch("textfocus.models.checkpoints.locate_model", return_value=located) as locate:
        assert explain("org/model", "a film", revision="v2", trust_remote_code=True).levels
        locate.assert_called_once_with("org/model", "v2", True)


@pytest.mark.parametrize(
    "classes", [["o/r--code.Slow", None], {"AutoTokenizer": [None, "o/r--a.B"]}]
)
def test_a_tokenizers_code_is_refused_too_but_only_if_it_would_run(folder, classes):
    update(folder / "tokenizer_config.json", auto_map=classes)
    with pytest.raises(TextFocusError, match=r"'o/r--' in its tokenizer_config\.json"):
        Classifier.load(folder, trust_remote_code=True)
    assert Classifier.load(folder).classes == ["LABEL_0", "LABEL_1"]


def test_hub_kernels_are_off_for_loading_and_training(folder):
    """Their default depends on the release of transformers, so the argument itself is checked."""
    auto = AutoModelForSequenceClassification
    with mock.patch.object(auto, "from_pretrained", wraps=auto.from_pretrained) as load:
        models = [Classifier.load(folder).model, new_classifier(folder, "tiny", ["a", "b"], 0)[0]]
    assert [call.kwargs["use_kernels"] for call in load.call_args_list] == [False, False]
    assert not any(model.train().use_kernels for model in models)
