import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from textfocus import Classifier
from textfocus.models import products
from textfocus.models.products import fast_products, project
from tiny_models import ENCODERS, attribute, example_of, random_model

pytestmark = pytest.mark.skipif(
    not products.has_onednn_product(torch.float32), reason="no oneDNN kernel"
)


@pytest.fixture
def products_made(monkeypatch):
    """Tiny layers take the kernel too. The list has, for each product, whether it used a copy."""
    made, times = [], products._Matrix.times
    for name, value in {"FEWEST_ROWS": 1, "FEWEST_WEIGHTS": 1, "ROWS_BEFORE_COPYING": 30}.items():
        monkeypatch.setattr(products, f"_{name}", value)

    def noted(matrix, *arguments):
        product = times(matrix, *arguments)
        made.append(matrix._copy is not None)
        return product

    monkeypatch.setattr(products._Matrix, "times", noted)
    return made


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


def test_weights_that_change_between_two_uses_are_read_anew(products_made):
    layer, hidden = torch.nn.Linear(8, 8).requires_grad_(False), torch.randn(40, 8)
    for _ in range(2):
        with fast_products():
            torch.testing.assert_close(project(layer, hidden), layer(hidden))
        layer.weight.mul_(2)
    assert products_made == [True, True]


@pytest.mark.parametrize("family", ENCODERS)
@pytest.mark.parametrize("method", ["occlusion", "integrated_gradients", "deeplift_full"])
def test_methods_give_what_the_stock_model_gives(family, method, products_made):
    classifier = Classifier(*random_model(family), device="cpu")
    example = example_of(classifier, "A warm film.", "Dull soup.")
    expected = attribute(method, classifier.without_fast_paths(), example).values
    products_made.clear()
    found = attribute(method, classifier, example).values
    assert products_made
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
