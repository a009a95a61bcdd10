"""Which rows go into each mosaic. The Snakefile runs this too, so it needs no NumPy."""

import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from textfocus.core.hashing import stable_hash
from textfocus.ranking.layout import Layout


class Draw(NamedTuple):
    target: int
    members: list[tuple[int, int]]  # each text's class, and its place in that class's pool


def usable_classes(pool_sizes: Mapping[int, int], size: int) -> list[int]:
    return sorted(label for label, count in pool_sizes.items() if count >= size // 2)


def draw_mosaics(pool_sizes: Mapping[int, int], size: int, seed: int) -> Iterator[Draw]:
    """Mosaics 0, 1, 2 and so on, without end."""
    classes = usable_classes(pool_sizes, size)
    pools = {label: _Pool(pool_sizes[label], stable_hash(seed, label)) for label in classes}
    for index in itertools.count():
        target, labels = _labels(classes, size, seed, index)
        taken = {label: pools[label].take(count) for label, count in Counter(labels).items()}
        yield Draw(target, [(label, taken[label].pop()) for label in labels])


def blocks_needed(
    counts: Iterable[Mapping[str, Sequence[int]]], layout: Layout, seed: int, mosaics: int
) -> int:
    """How many blocks of rows settle the first mosaics.

    `counts` yields `pools.class_counts` for one block after another, and is read no further.
    """
    sizes: Counter[int] = Counter()
    for blocks, block in enumerate(counts, 1):
        sizes.update(dict(enumerate(block["kept"])))
        unread = dict(enumerate(block["unread"]))
        if has_enough(sizes, unread, layout.drawn_size, seed, layout.draws(mosaics)):
            return blocks
    raise ValueError("the counts ended before the unread rows did")


def has_enough(
    pool_sizes: Mapping[int, int], unread: Mapping[int, int], size: int, seed: int, mosaics: int
) -> bool:
    """Whether the first mosaics would stay the same if the unread rows joined the pools."""
    growing = [label for label, count in unread.items() if count]
    classes = usable_classes(pool_sizes, size)
    if not growing or not set(growing) <= set(classes):
        return not growing
    if len(classes) < 2:
        return True
    totals = _running_totals(tuple(classes), size, seed)
    for index in range(len(totals) - 1, mosaics):
        totals.append(totals[-1] + Counter(_labels(classes, size, seed, index)[1]))
    needed = totals[mosaics]
    return all(pool_sizes[label] >= needed[label] for label in growing)


@lru_cache(maxsize=16)
def _running_totals(classes: tuple[int, ...], size: int, seed: int) -> list[Counter[int]]:
    """Entry k has each class's texts in the first k mosaics. Kept, since every shard asks."""
    return [Counter()]


def _labels(classes: Sequence[int], size: int, seed: int, index: int) -> tuple[int, list[int]]:
    """A mosaic's target, and the class at each of its places."""
    target = classes[index % len(classes)]
    others = [label for label in classes if label != target]
    labels = [target] * (size // 2) + [
        others[stable_hash(seed, index, "other", slot) % len(others)] for slot in range(size // 2)
    ]
    return target, [labels[slot] for slot in _shuffled(size, seed, index)]


def _shuffled(count: int, *seed: int) -> list[int]:
    # By hash, since `random.shuffle` may change between Python releases.
    return sorted(range(count), key=lambda item: stable_hash(*seed, "order", item))


class _Pool:
    """Hands out each place once, in order. Once spent, it starts again in a new order."""

    def __init__(self, size: int, seed: int):
        self._size, self._seed = size, seed
        self._waiting = deque(range(size))
        self._rounds = itertools.count()

    def take(self, count: int) -> list[int]:
        taken = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        if len(taken) < count:
            order = _shuffled(self._size, self._seed, next(self._rounds))
            # Those just taken go last, so that no mosaic holds a text twice.
            self._waiting.extend(sorted(order, key=taken.__contains__))
            taken += [self._waiting.popleft() for _ in range(count - len(taken))]
        return taken
