"""TextFocus for a mosaic of passages, of which one holds the answer and the rest are irrelevant."""

import numpy as np

CLASSES = ("own passage", "other passage")
OWN, OTHER = range(len(CLASSES))


def by_sentence(
    values: np.ndarray, segments: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's summed value, and its passage. The arguments have an entry for each token."""
    is_text = groups >= 0
    passages = np.zeros(groups.max() + 1, int)
    passages[groups[is_text]] = segments[is_text]
    return np.bincount(groups[is_text], values[is_text]), passages


def passage_focus(
    values: np.ndarray, segments: np.ndarray, groups: np.ndarray, own: int, kept_share: float = 1
) -> float | None:
    """The share of the sentences' positive values that lies in the passage `own`.

    Each passage's sum is divided by its tokens, so chance is one over the number of passages.
    Only the largest `kept_share` of the sentences count. None if no value is then positive.
    """
    sums, passages = by_sentence(values, segments, groups)
    least = np.sort(np.abs(sums))[-max(1, round(kept_share * len(sums)))]
    evidence = np.bincount(passages, np.where(sums >= least, sums, 0))
    densities = evidence / np.bincount(segments[segments >= 0])
    return float(densities[own] / densities.sum()) if densities.any() else None
