"""Split a count of mosaics into the ranges that attribution jobs compute."""

import re
from collections import defaultdict
from pathlib import Path


def shard_ranges(count: int, shard_size: int, folder: Path) -> list[range]:
    """Ranges that cover `count` mosaics, and that cross no multiple of `shard_size`.

    A short range that `folder` already holds is kept, so a larger count computes only the rest.
    """
    names = (re.fullmatch(r"(\d+)-(\d+)\.parquet", path.name) for path in folder.glob("*"))
    finished = defaultdict(list)
    for name in filter(None, names):
        finished[int(name[1])].append(int(name[2]))
    ranges, start = [], 0
    while start < count:
        limit = min(count, (start // shard_size + 1) * shard_size)
        fitting = [stop for stop in finished[start] if start < stop <= limit]
        ranges.append(range(start, max(fitting, default=limit)))
        start = ranges[-1].stop
    return ranges
