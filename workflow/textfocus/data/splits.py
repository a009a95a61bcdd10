"""Choose a data set's files when only its id is given."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import listed

# Held-out rows first. Validation comes before test, whose labels are often withheld.
_SPLITS = ("validation|valid|val|dev", "test", "train")
_DATA_FILE = re.compile(r"\.(parquet|csv|tsv|jsonl?|txt)(\.gz)?$")
_SHARD = re.compile(r"-\d+-of-\d+")


def choose_split(dataset: str, files: Iterable[str]) -> list[str]:
    """All shards of one split."""
    candidates = sorted(file for file in files if _DATA_FILE.search(file))
    for split in _SPLITS:
        pattern = re.compile(rf"(?<![a-z])({split})(?![a-z])")
        if chosen := [f for f in candidates if pattern.search(PurePosixPath(f.lower()).name)]:
            candidates = chosen
            break
    if len({_SHARD.sub("", file) for file in candidates}) != 1:
        raise TextFocusError(
            f"cannot tell which file of {dataset} to use. Name one with --file (config key file). "
            f"Candidates: {listed(candidates)}."
        )
    return candidates
