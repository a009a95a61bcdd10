"""Build one shard of mosaics from a design's pool."""

from pathlib import Path

from textfocus.ranking import schemas
from textfocus.ranking.layout import Layout
from textfocus.ranking.mosaics import mosaics_from_pools
from textfocus.ranking.pools import Block


def build_mosaics(
    pools: list[Path], design: Layout, seed: int, start: int, stop: int, output: Path
) -> None:
    blocks = [Block.read(path) for path in pools]
    table, notes = mosaics_from_pools(blocks, range(start, stop), design, seed)
    schemas.MOSAICS.write(table, output, **notes)
