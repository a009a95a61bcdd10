"""Attributions that never see the model, for a ranking to be read against."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log

import numpy as np
import polars as pl

from textfocus import schemas
from textfocus.hashing import stable_hash


def attribute_control(
    name: str, mosaics: pl.DataFrame, labelled: pl.DataFrame, seed: int
) -> pl.DataFrame:
    """`labelled` has the lexicon's rows, with their token ids and labels."""
    lexicon, rows = Lexicon(labelled), []
    for mosaic in mosaics.iter_rows(named=True):
        random = np.random.default_rng(stable_hash(seed, mosaic["mosaic"], name))
        for target in mosaic["targets"]:
            if name == "lexicon":
                values = lexicon.log_odds(mosaic["token_ids"], target, without=mosaic["rows"])
            else:
                values = random.standard_normal(len(mosaic["token_ids"])).tolist()
            values = np.where(np.less(mosaic["segments"], 0), 0, values).tolist()
            rows.append({"mosaic": mosaic["mosaic"], "target": target, "values": values})
    return pl.DataFrame(rows, schema=schemas.ATTRIBUTIONS.columns)


class Lexicon:
    """How much likelier a token is in the texts of one label than in the others."""

    def __init__(self, labelled: pl.DataFrame):
        columns = labelled.select("row", "label_index", "token_ids").iter_rows()
        self._texts = {row: (label, set(tokens)) for row, label, tokens in columns}
        self._counts = self._count(list(self._texts))

    def log_odds(self, tokens: Sequence[int], target: int, without: Sequence[int]) -> list[float]:
        """The explained texts are left out: a rare word would otherwise give its label away."""
        left_out = self._count([row for row in set(without) if row in self._texts])

        def split(token: int | None) -> tuple[int, int]:
            inside, anywhere = (
                self._counts[label, token] - left_out[label, token] for label in (target, None)
            )
            return inside, anywhere - inside

        texts, others = split(None)
        # Smoothed toward the labels' shares, so that an unseen token has no weight.
        prior = (texts + 1) / (texts + others + 2)
        return [
            log((1 + inside / (2 * prior)) / (1 + outside / (2 * (1 - prior))))
            for inside, outside in map(split, tokens)
        ]

    def _count(self, rows: Sequence[int]) -> Mapping[tuple[int | None, int | None], int]:
        """Texts by label and token. None stands for any."""
        return Counter(
            (key, token)
            for label, tokens in map(self._texts.__getitem__, rows)
            for key in (label, None)
            for token in (*tokens, None)
        )
