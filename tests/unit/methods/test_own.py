"""One method of a user's, on every kind of model."""

import numpy as np
import polars as pl
import pytest
import torch

import textfocus
from random_generators import random_generator
from textfocus.core.errors import UserCodeError
from textfocus.methods.own import load_own
from tiny_models import random_model, values

TEXT = "A warm film. It is dull."
# A token that is only a space would be removed together with its neighbour.
UNSPACED = "Warm,dull."
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def leave_one_out(model, examples, settings):
    for example in examples:
        tokens = np.flatnonzero(example.is_text)
        present = np.arange(len(example.token_ids)) != np.append(-1, tokens)[:, None]
        outputs = model.bind(example).evaluate(present)[:, example.targets]
        yield example.pad_special((outputs[0] - outputs[1:]).T)


def saliency(model, examples, settings):
    for example in examples:
        subject = model.bind(example)
        words = subject.embed().requires_grad_()
        outputs = subject.forward(words)[0, list(example.targets)]
        slopes = [torch.autograd.grad(one, words, retain_graph=True)[0] for one in outputs]
        yield torch.cat(slopes).norm(dim=-1).numpy()


def lengths(texts):
    return [[len(text), text.count("warm")] for text in texts]


PROMPT = {"template": "Review: {text}\nMood:", "label_words": {"bad": "x", "good": "y"}}
KINDS = {
    "classifier": lambda: (random_model("bert"), TEXT, {}),
    "pair": lambda: (random_model("bert"), (TEXT, "dull"), {}),
    "function": lambda: (lengths, TEXT, {}),
    "prompted": lambda: (random_generator("llama"), UNSPACED, PROMPT),
    "answering": lambda: (
        random_generator("llama"),
        UNSPACED,
        {"question": "Why?", "answer": "So."},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_leaving_one_out_gives_what_occlusion_gives(kind):
    model, text, options = KINDS[kind]()
    own, ours = (
        textfocus.explain(model, text, method, unit="token", **options)
        for method in (leave_one_out, "occlusion")
    )
    assert any(values(own))
    assert values(own) == pytest.approx(values(ours), abs=1e-4)


@pytest.mark.parametrize("kind", ["prompted", "answering"])
def test_a_gradient_method_runs_on_a_generator(kind):
    model, text, options = KINDS[kind]()
    own, ours = (
        textfocus.explain(model, text, method, unit="token", **options)
        for method in (saliency, "gradient_l2")
    )
    assert values(own) == pytest.approx(values(ours), rel=1e-3)


@pytest.mark.parametrize("kind", ["function", "prompted"])
def test_it_is_ranked_as_occlusion_is(kind):
    model, _, options = KINDS[kind]()
    rows = pl.DataFrame({"text": ["warm", "dull", "so warm", "slow", "ok", "a b", "Z!", "warm?"]})
    mosaics = textfocus.build_mosaics(model, rows, 2, size=1, **options)
    own, ours = (
        textfocus.attribute(model, mosaics, method, **options)["values"].explode().to_list()
        for method in (leave_one_out, "occlusion")
    )
    assert any(own)
    assert own == pytest.approx(ours, abs=1e-4)


def test_a_function_is_sent_no_text_twice():
    sent = []
    textfocus.explain(lambda texts: sent.extend(texts) or lengths(texts), [TEXT] * 2, leave_one_out)
    assert len(sent) == len(set(sent)) > 8


@pytest.mark.parametrize(
    ("method", "member"),
    [(saliency, "embed"), (lambda model, *_: model.outputs([]), "outputs")],
)
def test_what_a_model_lacks_is_named(method, member):
    with pytest.raises(textfocus.TextFocusError, match=rf"uses `{member}`.*model\.bind"):
        textfocus.explain(lengths, TEXT, method)


@pytest.mark.parametrize("kind", [KeyError, AttributeError, RuntimeError])
def test_a_methods_exception_is_a_failure_that_tells_no_secret(kind):
    def failing(model, examples, settings):
        yield from ()
        raise kind("key=sk-FAKE")

    with pytest.raises(UserCodeError, match=f"failing raised {kind.__name__}") as caught:
        textfocus.explain(random_model("bert"), TEXT, failing)
    assert "sk-FAKE" not in str(caught.value)


def test_so_is_one_on_import(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # so that the path is restored
    (file := tmp_path / "mine.py").write_text("raise ImportError('key=sk-FAKE')")
    with pytest.raises(UserCodeError, match=r"raised ImportError") as caught:
        load_own(f"{file}:method")
    assert "sk-FAKE" not in str(caught.value)
    with pytest.raises(textfocus.TextFocusError, match="there is no module"):
        load_own(f"{tmp_path}/absent.py:method")
