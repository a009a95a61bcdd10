"""Attributions that never see the model, for a ranking to be read against."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from textfocus.core.hashes import stable_hash

_ANY = -1  # a token that every text holds, and that so counts the texts


def control_values(
    name: str, mosaics: pl.DataFrame, labelled: pl.DataFrame, seed: int
) -> Iterator[np.ndarray]:
    """Targets × tokens for each mosaic. `labelled` has the rows that the lexicon counts."""
    lexicon = Lexicon(labelled) if name == "lexicon" else None
    columns = mosaics.select("mosaic", "targets", "rows", "classes", "token_ids", "segments")
    for mosaic, targets, texts, classes, token_ids, segments in columns.iter_rows():
        if lexicon:
            values = lexicon.log_odds(token_ids, targets, without=texts)
        elif name == "paint":
            # Each token gets its text's class, which is all that TextFocus asks for.
            is_target = np.equal.outer(targets, np.take(classes, segments, mode="clip"))
            values = np.where(is_target, 1.0, -1.0)
        else:
            random = np.random.default_rng(stable_hash(seed, mosaic, name))
            values = random.standard_normal((len(targets), len(token_ids)))
        values[:, np.less(segments, 0)] = 0
        yield values


class Lexicon:
    """How much likelier a token is in the texts of one label than in the others."""

    def __init__(self, labelled: pl.DataFrame):
        labelled = labelled.drop_nulls("label_index")  # without labels: the unsure predictions
        columns = labelled.select("row", "label_index", "token_ids").iter_rows()
        self._texts = {row: (label, np.unique([_ANY, *tokens])) for row, label, tokens in columns}
        labels = max(labelled["label_index"], default=0) + 1
        self._known = np.unique(
            np.concatenate([[_ANY], *(tokens for _, tokens in self._texts.values())])
        )
        # Texts by label and token. The last column is for unknown tokens, and stays empty.
        self._counts = np.zeros((labels, len(self._known) + 1), dtype=np.int32)
        for label, tokens in self._texts.values():
            self._counts[label, self._known.searchsorted(tokens)] += 1

    def log_odds(
        self, tokens: Sequence[int], targets: Sequence[int], without: Sequence[int]
    ) -> np.ndarray:
        """Targets × tokens. Without the explained texts, whose rare words give their label away."""
        asked = np.array([_ANY, *tokens])
        counts = self._counts[:, np.where(*_find(asked, self._known), -1)]
        for row in self._texts.keys() & without:
            label, own = self._texts[row]
            counts[label] -= _find(asked, own)[0]
        inside = np.equal.outer(targets, range(len(counts))) @ counts
        outside = counts.sum(0) - inside
        # Smoothed toward the labels' shares, so that an unseen token has no weight.
        prior = (inside[:, :1] + 1) / (counts[:, 0].sum() + 2)
        return np.log((1 + inside / (2 * prior)) / (1 + outside / (2 * (1 - prior))))[:, 1:]


def _find(wanted: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is there, and where."""
    places = ordered.searchsorted(wanted).clip(max=len(ordered) - 1)
    return ordered[places] == wanted, places
