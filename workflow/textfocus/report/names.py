"""What readers see in place of config names."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from textfocus.methods.registry import METHODS

EXPLAINER_TITLES = {
    "grammar_shap": "GrammarSHAP",
    "additive_kernel_shap": "Additive KernelSHAP",
    "partition_shap": "PartitionSHAP",
    "grammar_shap_background": "GrammarSHAP, background set",
    "random": "Random order",
}


def method_title(row: Mapping[str, Any]) -> str:
    """`Integrated Gradients [UNK]`, or the variant's own name if it has one."""
    is_plain = row["variant"] == row["method"] and row["method"] in METHODS
    title = METHODS[row["method"]].title if is_plain else row["variant"]
    return f"{title} [{row['baseline'].upper()}]" if row["baseline"] else title


def with_titles(table: pl.DataFrame) -> pl.DataFrame:
    titles = [method_title(row) for row in table.iter_rows(named=True)]
    return table.with_columns(title=pl.Series(titles, dtype=pl.String))
