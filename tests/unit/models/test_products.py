from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import textfocus
from textfocus import Classifier
from textfocus.methods.deeplift import full
from textfocus.models import products
from textfocus.models.products import fast_products, project
from tiny_models import ENCODERS, attribute, example_of, random_model

pytestmark = pytest.mark.skipif(
    not products.has_onednn_product(torch.float32), reason="no oneDNN kernel"
)


@pytest.fixture
def products_made(monkeypatch):
    """Tiny layers take the kernel too."""
    for name in ("_FEWEST_ROWS", "_FEWEST_WEIGHTS"):
        monkeypatch.setattr(products, name, 1)
    monkeypatch.setattr(products, "onednn_product", kernel := Mock(wraps=products.onednn_product))
    return kernel


@settings(max_examples=10)
@given(st.lists(st.integers(32, 500), min_size=1, max_size=3), st.booleans())
def test_products_and_gradients_equal_torchs(sizes, has_bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(300, 400, bias=has_bias).requires_grad_(False)
    with fast_products():
        for rows in sizes:
            hidden, slopes = (
                torch.randn(2, rows, 300, requires_grad=True),
                torch.randn(2, rows, 400),
            )
            both = project(layer, hidden), layer(hidden)
            torch.testing.assert_close(*both)
            torch.testing.assert_close(*(torch.autograd.grad(one, hidden, slopes) for one in both))


def test_a_batch_stays_whole_where_its_baseline_is_too_small_for_the_kernel(
    products_made, monkeypatch
):
    monkeypatch.setattr(products, "_FEWEST_ROWS", 20)
    monkeypatch.setattr(full, "contributions", passes := Mock(wraps=full.contributions))
    classifier = Classifier(*random_model("bert"), device="cpu")
    textfocus.attribute(classifier, ["a warm film"] * 9, "deeplift_full", baseline="unk")
    assert products_made.called
    assert passes.call_count == 1


@pytest.mark.parametrize("family", ENCODERS)
@pytest.mark.parametrize("method", ["occlusion", "integrated_gradients", "deeplift_full"])
def test_methods_give_what_the_stock_model_gives(family, method, products_made):
    classifier = Classifier(*random_model(family), device="cpu")
    example = example_of(classifier, "A warm film.", "Dull soup.")
    expected = attribute(method, classifier.without_fast_paths(), example).values
    products_made.reset_mock()
    found = attribute(method, classifier, example).values
    assert products_made.called
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
