"""A kind of model from outside the package needs only what the top of models/base.py shows."""

import textwrap

import pytest

import textfocus
from textfocus.models import base
from tiny_models import values


@pytest.fixture
def length():
    example = base.__doc__[base.__doc__.index("    class Length") :].partition("\n\nThe")[0]
    names = {"Model": base.Model, "Subject": base.Subject}
    exec(textwrap.dedent(example), names)
    return names["Length"]()


def test_the_documented_model_is_explained(length):
    explanation = textfocus.explain(length, "a warm film", "occlusion")
    assert (explanation.output, explanation.baseline_output) == (11, 0)
    assert values(explanation) == [2, 5, 5]


def test_it_is_refused_what_it_lacks(length):
    for settings, cause in [
        ({"method": "deeplift_full"}, "needs gradients"),
        ({"output": "probability"}, "probabilities need"),
    ]:
        with pytest.raises(textfocus.TextFocusError, match=cause):
            textfocus.explain(length, "a warm film", **settings)
