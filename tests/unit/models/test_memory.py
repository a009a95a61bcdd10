import numpy as np
import pytest
import torch

import textfocus
from textfocus.data import BUNDLED_SAMPLE


def with_room_for(tokens, tiny_model):
    classifier = textfocus.Classifier.load(tiny_model, device="cpu", batch_tokens=500)
    calls = []

    def allocate(module, inputs, output):
        calls.append(1)
        # Only from the second call on, so that some results are already out.
        if len(calls) > 1 and output.shape[:-1].numel() > tokens:
            torch.empty(2**50)

    classifier.model.base_model.transformer.layer[0].sa_layer_norm.register_forward_hook(allocate)
    return classifier


@pytest.mark.parametrize("method", ["lime", "integrated_gradients"])
def test_running_out_of_memory_halves_the_batch_and_changes_no_result(
    method, tiny_model, tiny_classifier
):
    mosaics = textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 2)
    cramped = with_room_for(100, tiny_model)
    found, expected = (
        np.concatenate(textfocus.attribute(classifier, mosaics, method)["values"].to_list())
        for classifier in (cramped, tiny_classifier)
    )
    assert found == pytest.approx(expected, abs=1e-4)
    assert cramped.runner.batch_tokens <= 125


def test_a_text_that_cannot_fit_is_a_clear_error(tiny_model):
    with pytest.raises(textfocus.TextFocusError, match="out of memory on the smallest batch"):
        textfocus.attribute(with_room_for(1, tiny_model), ["a warm film"], "occlusion")
