"""Choose a data set's files when only its id is given."""

import re
from collections.abc import Iterable
from itertools import product

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import listed

# Held-out rows first. Validation comes before test, whose labels are often withheld.
_SPLITS = ("validation|valid|val|dev", "test", "train")
_DATA_FILE = re.compile(r"\.(parquet|csv|tsv|jsonl?|txt)(\.gz)?$")
# What tells shards apart, as in test-00000-of-00002-9a1f.parquet, test_001.csv or test/7.parquet.
_SHARD = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?|(?<![a-z\d])0\d{2,}(?=\.)|(?<=/)\d+(?=\.)")


def choose_split(dataset: str, files: Iterable[str]) -> list[str]:
    """Return the files of one split: validation, or else test, or else train."""
    candidates = sorted(file for file in files if _DATA_FILE.search(file))
    # A split is named by its files, or else by their folder.
    for part, split in product((-1, -2), _SPLITS):
        pattern = re.compile(rf"(?<![a-z])({split})(?![a-z])")
        if chosen := [f for f in candidates if pattern.search(f"/{f}".lower().split("/")[part])]:
            candidates = chosen
            break
    if len({_SHARD.sub("", file) for file in candidates}) != 1:
        raise TextFocusError(
            f"cannot tell which file of {dataset} to use. Name one with --file (config key file). "
            f"Candidates: {listed(candidates)}."
        )
    return candidates
