"""Put rows in the order in which they are classified and used."""

import polars as pl

from textfocus.core.hashes import stable_hash


def order_rows(
    rows: pl.DataFrame, seed: int, block_rows: int
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Distinct rows, ordered by a seeded hash of their text, and the counts of those dropped."""
    texts = [name for name in ("text", "pair") if name in rows]
    label = pl.col("label") if "label" in rows else pl.lit(None, pl.String)
    distinct = rows.select(*texts, label=label).unique()
    agreed = distinct.filter(pl.struct(texts).is_unique())
    dropped = {
        "duplicate": rows.height - distinct.height,
        "same text with different labels": distinct.height - agreed.height,
    }
    hashes = pl.Series(
        [stable_hash(seed, *row) for row in agreed[texts].iter_rows()], dtype=pl.Int64
    )
    ordered = with_blocks(agreed.with_columns(row=hashes).sort("row", "text"), block_rows)
    return ordered, {reason: count for reason, count in dropped.items() if count}


def with_blocks(rows: pl.DataFrame, block_rows: int) -> pl.DataFrame:
    """Number the blocks. Each has equally many rows of each label, so a rare one costs no more."""
    per_label = max(1, block_rows // max(1, rows["label"].n_unique()))
    return rows.with_columns(block=pl.int_range(pl.len()).over("label") // per_label)
