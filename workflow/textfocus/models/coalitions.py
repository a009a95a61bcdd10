"""The one evaluator of coalitions, for LIME and every Shapley estimator."""

import numpy as np

from textfocus.core.settings import Output
from textfocus.models.classifier import Classifier


def evaluate_coalitions(
    classifier: Classifier,
    token_ids: np.ndarray,
    present: np.ndarray,
    output: Output = "logit",
    replacement: int | np.ndarray | None = None,
) -> np.ndarray:
    """Coalitions × classes, where `present` is coalitions × tokens.

    Absent tokens are deleted, or take `replacement`: one id, or an id for each position.
    """
    if replacement is not None:
        return classifier.outputs(list(np.where(present, token_ids, replacement)), output)
    # A model with no special tokens, such as GPT-2, cannot read an empty sequence.
    sequences = [
        token_ids[row] if row.any() else np.array([classifier.tokens.special_id("sep")])
        for row in present
    ]
    return classifier.outputs(sequences, output)
