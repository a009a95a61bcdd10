"""The TextFocus score: Equations 1 to 5 of Mariotti et al."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from textfocus.core.errors import TextFocusError
from textfocus.tasks.blocks import SPARSE_SHARE


def text_focus(attributions: ArrayLike, segments: ArrayLike, is_target: ArrayLike) -> float | None:
    """The share of attribution whose sign agrees with its sentence's class, from 0 to 1.

    `attributions` has a value for each token. `segments` has each token's sentence, or -1 for a
    special token, which is left out. `is_target` says for each sentence whether it is of the
    explained class. Each sentence's sums are divided by its length. If every attribution is
    zero, the score is undefined, and the result is None.
    """
    values, sentences, wanted = _checked(attributions, segments, is_target)
    owners = np.zeros(len(values), dtype=int)
    score = _focus(values, sentences, wanted[sentences], owners, 1)[0, 0]
    return None if np.isnan(score) else float(score)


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
    return values[is_text], sentences[is_text].astype(int), wanted.astype(bool)


def score_rows(rows: pl.DataFrame) -> np.ndarray:
    """Rows × 2: both scores of each row of attributions, which is joined with its mosaic."""
    lengths, sizes = (rows[name].list.len().to_numpy() for name in ("segments", "classes"))
    values, segments, classes = (
        rows[name].explode(empty_as_null=False).to_numpy()
        for name in ("values", "segments", "classes")
    )
    is_text = segments >= 0
    owners = np.repeat(np.arange(rows.height), lengths)[is_text]
    sentences = (sizes.cumsum() - sizes).astype(int)[owners] + segments[is_text]
    is_target = classes[sentences] == rows["target"].to_numpy()[owners]
    return _focus(values[is_text].astype(float), sentences, is_target, owners, rows.height).T


def _focus(
    values: np.ndarray, sentences: np.ndarray, is_target: np.ndarray, owners: np.ndarray, rows: int
) -> np.ndarray:
    """2 × rows: the score, and the score of only the largest fifth of the values. NaN if undefined.

    The arrays have an entry for each token of all rows: its attribution, a number for its sentence
    that no other row uses, whether that sentence is of the explained class, and its row.
    """
    if not np.isfinite(values).all():
        raise TextFocusError("attributions hold NaN or infinity. Check the method that made them.")
    agrees, magnitudes = (values > 0) == is_target, np.abs(values)
    least, largest = _sparsity_limits(magnitudes, owners, rows)
    # Scaled first, so that extreme values neither overflow nor vanish.
    weights = magnitudes / np.where(largest, largest, 1)[owners] / np.bincount(sentences)[sentences]
    scores = np.full((2, rows), np.nan)
    for score, kept in zip(scores, (weights, weights * (magnitudes >= least[owners])), strict=True):
        right, total = (np.bincount(owners, part, rows) for part in (kept * agrees, kept))
        np.divide(right, total, out=score, where=total > 0)
    return scores


def _sparsity_limits(
    magnitudes: np.ndarray, owners: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the least and the greatest of its largest fifth."""
    counts = np.bincount(owners, minlength=rows)
    table = np.zeros((rows, max(1, counts.max())))
    table[np.arange(table.shape[1]) < counts[:, None]] = magnitudes
    table.sort()
    kept = np.maximum(1, np.round(SPARSE_SHARE * counts)).astype(int)
    return table[np.arange(rows), -kept], table[:, -1]
