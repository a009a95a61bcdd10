"""DeepLIFT with a rule for every operation, so that the values add up in any architecture."""

from collections.abc import Iterator, Sequence

from textfocus.methods.attribution import Attribution
from textfocus.methods.deeplift_passes import contributions
from textfocus.methods.options import FullDeepLiftSettings
from textfocus.methods.path import BaselinePath, per_token
from textfocus.models.tokenized import TokenSubject


def deeplift_full(
    subjects: Sequence[TokenSubject], settings: FullDeepLiftSettings
) -> Iterator[Attribution]:
    for subject in subjects:
        # A fast path regroups the operations, which would move the attributions a little.
        path = BaselinePath(subject.without_fast_paths(), settings)
        values, change = contributions(path, path.input, path.baseline)
        yield path.attribution(per_token(values.transpose(0, 1)), change.cpu().numpy())
