import json
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from textfocus import Classifier, TextFocusError
from textfocus.data.files import read_table
from textfocus.models import network
from textfocus.models.base import Background
from textfocus.models.encoders import Encoder
from textfocus.models.wrappers import as_model
from tiny_models import ENCODERS, FAMILIES, example_of, random_model

TEXTS = ["A warm film.", "Dull", "The soup was watery and the bread stale.", "A cold film."]


def stock_logits(classifier, token_ids):
    ids = torch.tensor(token_ids, device=classifier.device)[None]
    return classifier.model(input_ids=ids).logits[0].cpu().numpy()


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_outputs_match_the_stock_model_text_by_text(family):
    model, tokenizer = random_model(family)
    classifier = Classifier(model, tokenizer, batch_tokens=30)
    sequences = [classifier.tokens.frame.wrap(ids) for ids, _ in classifier.tokens.encode(TEXTS)]
    expected = [stock_logits(classifier, tokenizer(text)["input_ids"]) for text in TEXTS]
    assert classifier.outputs(sequences) == pytest.approx(np.array(expected), abs=1e-4)
    assert classifier.outputs(sequences, "probability").sum(1) == pytest.approx(1)
    longest = np.full(classifier.tokens.frame.max_tokens, 7)
    assert np.isfinite(classifier.outputs([longest])).all()


def test_the_fast_path_matches_the_real_model(real_classifier):
    ids = real_classifier.tokenizer(TEXTS[2])["input_ids"]
    found = Encoder.of(real_classifier.model).logits(
        real_classifier.embed(np.array([ids])), None, None
    )
    assert found[0].cpu().numpy() == pytest.approx(stock_logits(real_classifier, ids), abs=1e-4)
    assert real_classifier.runner.encoder or real_classifier.device.type != "cpu"
    assert real_classifier.outputs([ids])[0] == pytest.approx(found[0].cpu().numpy(), abs=1e-4)


@pytest.fixture(scope="module", params=ENCODERS)
def deep_encoder(request):
    depth = {"n_layers" if request.param == "distilbert" else "num_hidden_layers": 3}
    model, tokenizer = random_model(request.param, **depth)
    generator = torch.Generator().manual_seed(0)
    for weights in model.requires_grad_(False).parameters():  # biases start as zero, scales as one
        weights += 0.1 * torch.randn(weights.shape, generator=generator)
    return Classifier(model, tokenizer, device="cpu")


@given(
    st.lists(st.lists(st.integers(2, 9), min_size=1, max_size=9), max_size=9), st.integers(1, 60)
)
def test_packed_batches_match_the_stock_model_and_keep_to_the_budget(
    deep_encoder, sequences, budget
):
    deep_encoder.runner.batch_tokens = budget
    with mock.patch.object(network, "packed_logits", wraps=network.packed_logits) as packed:
        found = deep_encoder.outputs(sequences)
    for logits, sequence in zip(found, sequences, strict=True):
        assert logits == pytest.approx(stock_logits(deep_encoder, sequence), abs=1e-4)
    batches = [[row for run in call.args[1] for row in run] for call in packed.call_args_list]
    assert sum(map(len, batches)) == len(sequences)
    assert all(len(batch) == 1 or sum(map(len, batch)) <= budget for batch in batches)


def test_a_fast_path_that_disagrees_is_not_used(monkeypatch):
    monkeypatch.setattr(Encoder, "logits", lambda self, words, *_: words[:, 0, :2])
    monkeypatch.setattr(
        network, "packed_logits", lambda _, runs: torch.ones(sum(map(len, runs)), 2)
    )
    classifier = Classifier(*random_model("distilbert"), device="cpu")
    expected = stock_logits(classifier, [2, 9, 3])
    assert classifier.outputs([np.array([2, 9, 3])])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("change", ["relu", "adapter", "one layer"])
def test_an_unusual_distilbert_gives_its_own_logits(change):
    settings = {"relu": {"activation": "relu"}, "one layer": {"n_layers": 1}}.get(change, {})
    model, tokenizer = random_model("distilbert", **settings)
    if change == "adapter":
        ffn = model.distilbert.transformer.layer[0].ffn
        ffn.lin1 = torch.nn.Sequential(ffn.lin1, torch.nn.Tanh())
    classifier = Classifier(model, tokenizer)
    expected = stock_logits(classifier, [2, 9, 3])
    assert classifier.outputs([np.array([2, 9, 3])])[0] == pytest.approx(expected, abs=1e-5)


def test_accuracy_on_sst2_validation(real_classifier, real_data):
    file = real_data / "hub/stanfordnlp/sst2/data/validation-00000-of-00001.parquet"
    rows, tokens = read_table(file).rows, real_classifier.tokens
    sequences = [tokens.frame.wrap(ids) for ids, _ in tokens.encode(rows["text"].to_list())]
    predicted = real_classifier.outputs(sequences).argmax(1)
    assert ((predicted == rows["label"].cast(int).to_numpy()).sum(), len(rows)) == (794, 872)


@pytest.mark.parametrize(
    ("family", "prefix", "between", "suffix"),
    [("bert", [2], [3], [3]), ("roberta", [0], [2, 2], [2]), ("gpt2", [], [0], [])],
)
def test_separators_come_from_the_tokenizer(family, prefix, between, suffix):
    frame = Classifier(*random_model(family)).tokens.frame
    assert (frame.prefix, frame.between, frame.suffix) == (prefix, between, suffix)
    assert frame.substitutes.get("mask") == ("<|end|>" if family == "gpt2" else None)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "gpt2"])
def test_special_tokens_in_a_text_stay_text(family):
    tokens = Classifier(*random_model(family)).tokens
    ids, offsets = tokens.encode(["a [SEP] [MASK] </s> <mask> <|end|> b"])[0]
    assert not set(ids) & set(tokens.tokenizer.all_special_ids)
    assert offsets[-1, 1] == len("a [SEP] [MASK] </s> <mask> <|end|> b")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_padded_batch_of_the_stock_model_agrees(family):
    model, tokenizer = random_model(family)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model.config.pad_token_id = tokenizer.pad_token_id
    classifier = Classifier(model, tokenizer, device="cpu")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    expected = model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"]).logits
    sequences = [classifier.tokens.frame.wrap(ids) for ids, _ in classifier.tokens.encode(TEXTS)]
    assert classifier.outputs(sequences) == pytest.approx(expected.numpy(), abs=1e-3)


def test_remote_code_runs_only_on_request(tmp_path):
    for part in random_model("bert"):
        part.save_pretrained(tmp_path)
    (tmp_path / "custom.py").write_text(
        "from transformers import BertConfig, BertForSequenceClassification\n"
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class Config(BertConfig): model_type = 'custom'\n"
        "class Model(BertForSequenceClassification): config_class = Config\n"
    )
    code = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "custom", "auto_map": code}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(TextFocusError, match="--trust-remote-code"):
        Classifier.load(tmp_path)
    assert not (tmp_path / "ran").exists()
    assert type(Classifier.load(tmp_path, trust_remote_code=True).model).__name__ == "Model"


def test_coalitions_delete_or_replace(tiny_classifier):
    subject = as_model(tiny_classifier).bind(example_of(tiny_classifier, "a warm film"))
    for removal, text in [
        ("deleted", "warm"),
        ("mask", "[MASK] warm [MASK]"),
        (Background("the dull soup"), "the warm soup"),
    ]:
        found = subject.evaluate(np.array([[1, 0, 1, 0, 1]], dtype=bool), removal, "logit")
        expected = stock_logits(tiny_classifier, tiny_classifier.tokenizer(text)["input_ids"])
        assert found[0] == pytest.approx(expected, abs=1e-5)


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    model, tokenizer = random_model("distilbert")
    model.base_model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(TextFocusError, match="DistilBertModel, which has no head"):
        Classifier.load(tmp_path)


def test_an_incomplete_folder_is_refused(tmp_path):
    with pytest.raises(TextFocusError, match="no model folder"):
        Classifier.load(tmp_path / "absent")
    with pytest.raises(TextFocusError, match="cannot load"):
        Classifier.load(tmp_path)
    random_model("distilbert")[0].save_pretrained(tmp_path)
    with pytest.raises(TextFocusError, match="tokenizer"):
        Classifier.load(tmp_path)
