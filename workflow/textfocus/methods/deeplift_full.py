"""DeepLIFT with a rule for every operation, so that the values add up in any architecture."""

from collections.abc import Iterator, Sequence

from textfocus.methods.deeplift_passes import contributions
from textfocus.methods.interface import Attribution, Example
from textfocus.methods.options import FullDeepLiftSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.models.classifier import Classifier


def deeplift_full(
    classifier: Classifier, examples: Sequence[Example], settings: FullDeepLiftSettings
) -> Iterator[Attribution]:
    # A shortcut regroups the operations, which would move the attributions a little.
    classifier = classifier._without_shortcuts()
    for example in examples:
        path = BaselinePath(classifier, example, settings)
        values, change = contributions(path, path.input, path.baseline)
        yield path.attribution(per_token(values.transpose(0, 1)), change.cpu().numpy())
