"""Which rows go into each mosaic. The Snakefile runs this too, so it needs no NumPy."""

import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from textfocus.core.hashes import stable_hash
from textfocus.tasks.layout import Layout


class Draw(NamedTuple):
    target: int
    members: list[tuple[int, int]]  # each text's class, and its place in that class's pool


def usable_classes(pool_sizes: Mapping[int, int], size: int, paired: bool = False) -> list[int]:
    """With `paired` pools, the second half are the opposites of the first. Both must suffice."""
    usable = sorted(label for label, count in pool_sizes.items() if count >= max(1, size // 2))
    if not paired or size == 1:
        return usable
    return [label for label in usable if (label + len(pool_sizes) // 2) % len(pool_sizes) in usable]


def draw_mosaics(
    pool_sizes: Mapping[int, int], size: int, seed: int, paired: bool = False
) -> Iterator[Draw]:
    """Mosaics 0, 1, 2 and so on, without end."""
    if size == 1:
        outputs = len(pool_sizes) // (1 + paired)
        yield from (Draw(one[0] % outputs, [one]) for one in itertools.cycle(_in_turn(pool_sizes)))
    classes = usable_classes(pool_sizes, size, paired)
    pools = {label: _Pool(pool_sizes[label], stable_hash(seed, label)) for label in classes}
    for index in itertools.count():
        target, labels = _labels(classes, size, seed, index, paired)
        taken = {label: pools[label].take(count) for label, count in Counter(labels).items()}
        yield Draw(target, [(label, taken[label].pop()) for label in labels])


def _in_turn(pool_sizes: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Every row once, as its class and place: each class's first, then each one's second."""
    for place in range(max(pool_sizes.values())):
        yield from ((label, place) for label in sorted(pool_sizes) if place < pool_sizes[label])


def blocks_needed(
    counts: Iterable[Mapping[str, Any]], layout: Layout, seed: int, mosaics: int
) -> int:
    """How many blocks of rows settle the first mosaics.

    `counts` yields `pools.class_counts` for one block after another, and is read no further.
    """
    sizes: Counter[int] = Counter()
    for blocks, block in enumerate(counts, 1):
        sizes.update(dict(enumerate(block["kept"])))
        unread, paired = dict(enumerate(block["unread"])), block.get("paired", False)
        if has_enough(sizes, unread, layout.drawn_size, seed, layout.draws(mosaics), paired):
            return blocks
    raise ValueError("the counts ended before the unread rows did")


def has_enough(
    pool_sizes: Mapping[int, int],
    unread: Mapping[int, int],
    size: int,
    seed: int,
    mosaics: int,
    paired: bool = False,
) -> bool:
    """Whether the first mosaics would stay the same if the unread rows joined the pools."""
    growing = [label for label, count in unread.items() if count]
    if size == 1:
        drawn = list(itertools.islice(_in_turn(pool_sizes), mosaics))
        last = max((place for _, place in drawn), default=-1)
        return all(len(drawn) == mosaics and pool_sizes[label] > last for label in growing)
    if paired:
        # More rows are of no use to a pool whose opposite can never suffice.
        most = {label: pool_sizes[label] + unread[label] for label in unread}
        growing = [label for label in usable_classes(most, size, paired) if label in growing]
    classes = usable_classes(pool_sizes, size, paired)
    if not growing or not set(growing) <= set(classes):
        return not growing
    if len(classes) < 2:
        return True
    totals = _running_totals(tuple(classes), size, seed, paired)
    for index in range(len(totals) - 1, mosaics):
        totals.append(totals[-1] + Counter(_labels(classes, size, seed, index, paired)[1]))
    needed = totals[mosaics]
    return all(pool_sizes[label] >= needed[label] for label in growing)


@lru_cache(maxsize=16)
def _running_totals(
    classes: tuple[int, ...], size: int, seed: int, paired: bool
) -> list[Counter[int]]:
    """Entry k has each class's texts in the first k mosaics. Kept, since every shard asks."""
    return [Counter()]


def _labels(
    classes: Sequence[int], size: int, seed: int, index: int, paired: bool
) -> tuple[int, list[int]]:
    """A mosaic's target, and the class at each of its places."""
    place = index % (len(classes) // (1 + paired))
    target = classes[place]
    others = [label for label in classes if label != target]
    if paired:
        others = [classes[place + len(classes) // 2]]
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
