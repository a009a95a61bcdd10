"""The TextFocus score: Equations 1 to 5 of Mariotti et al."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from textfocus.errors import TextFocusError

_KEPT_SHARE = 0.2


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


def sparsified(values: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Only the largest fifth of the text's values by magnitude, and any that tie with those."""
    sizes = np.abs(values)
    least = np.sort(sizes[is_text])[-max(1, round(_KEPT_SHARE * is_text.sum()))]
    return np.where(sizes >= least, values, 0)


def score_attributions(attributions: pl.DataFrame, mosaics: pl.DataFrame) -> pl.DataFrame:
    """Each row of `attributions`, with its scores and its mosaic's rows in place of its values."""
    rows = attributions.join(mosaics, on="mosaic", how="left", maintain_order="left")
    scores = []
    for values, segments, classes, target in rows.select(
        "values", "segments", "classes", "target"
    ).iter_rows():
        whole, sentences = np.array(values), np.array(segments)
        kinds = (whole, sparsified(whole, sentences >= 0))
        scores.append([text_focus(kind, sentences, np.equal(classes, target)) for kind in kinds])
    names = dict.fromkeys(("textfocus", "sparse_textfocus"), pl.Float64)
    columns = pl.DataFrame(scores, schema=names, orient="row")
    return attributions.drop("values").with_columns(*columns, rows["rows"])
