"""The TextFocus score: Equations 1 to 5 of Mariotti et al."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from textfocus.errors import TextFocusError


def text_focus(attributions: ArrayLike, segments: ArrayLike, is_target: ArrayLike) -> float | None:
    """The share of attribution whose sign agrees with its sentence's class, from 0 to 1.

    `attributions` has a value for each token. `segments` has each token's sentence, or -1 for a
    special token, which is left out. `is_target` says for each sentence whether it is of the
    explained class. Each sentence's sums are divided by its length. If every attribution is
    zero, the score is undefined, and the result is None.
    """
    values, sentences, wanted = _checked(attributions, segments, is_target)
    if not values.any():
        return None
    # Scaled first, so that extreme values neither overflow nor vanish.
    weights = np.abs(values) / np.abs(values).max() / np.bincount(sentences)[sentences]
    agrees = (values > 0) == wanted[sentences]
    right, wrong = weights[agrees].sum(), weights[~agrees].sum()
    return float(right / (right + wrong))


def _checked(
    attributions: ArrayLike, segments: ArrayLike, is_target: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = np.asarray(attributions, dtype=float)
    sentences, wanted = np.asarray(segments), np.asarray(is_target)
    if values.ndim != 1 or values.shape != sentences.shape:
        raise TextFocusError(
            "attributions and segments need one entry for each token, but their shapes are "
            f"{values.shape} and {sentences.shape}."
        )
    if (sentences < -1).any() or (sentences % 1).any():
        raise TextFocusError("segments must be sentence numbers from 0, or -1 for special tokens.")
    count = int(sentences.max(initial=-1)) + 1
    if wanted.shape != (count,) or not np.isin(wanted, (0, 1)).all():
        raise TextFocusError(f"is_target needs True or False for each of the {count} sentences.")
    is_text = sentences >= 0
    if not np.isfinite(values[is_text]).all():
        raise TextFocusError("attributions hold NaN or infinity. Check the method that made them.")
    return values[is_text], sentences[is_text].astype(int), wanted.astype(bool)


def score_attributions(attributions: pl.DataFrame, mosaics: pl.DataFrame) -> pl.DataFrame:
    """Each row of `attributions`, with its score in place of its values."""
    rows = attributions.join(mosaics, on="mosaic", how="left", maintain_order="left")
    scores = [
        text_focus(values, segments, np.equal(classes, target))
        for values, segments, classes, target in rows.select(
            "values", "segments", "classes", "target"
        ).iter_rows()
    ]
    return attributions.drop("values").with_columns(textfocus=pl.Series(scores, dtype=pl.Float64))
