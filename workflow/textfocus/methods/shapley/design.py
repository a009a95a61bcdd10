"""The surrogate's coalitions, each chosen for the variance that it removes from all levels' values.

The choice is made under a fixed kernel, so it needs no output of the model: a budget's coalitions
fill whole batches, and rounding cannot change them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from textfocus.methods.shapley.exact import all_coalitions, group_count, is_covered
from textfocus.methods.shapley.surrogate import JITTER, covariance, factor, value_covariance

# A level is enumerated if that takes at most this share of the budget.
_ENUMERATED_SHARE = 1 / 8
# About twice what is fitted to sentences. A rougher prior spreads the coalitions more widely.
_TOTAL_DECAY = 6.0
# A round adds a third to the pairs, within these limits.
_GROWTH, _FEWEST_IN_A_ROUND, _MOST_IN_A_ROUND = 1 / 3, 50, 1500
_CANDIDATES_FOR_EACH_PAIR, _MOST_CANDIDATES = 12, 3000
# Many candidates are equally good by symmetry, and rounding must not choose among them.
_TIE = 1e-6
# A sentence of about 70 words has so many values. With more, choosing takes too long.
_MOST_VALUES_TO_CHOOSE_FOR = 1000


def whole_levels(levels: Sequence[np.ndarray], budget: int) -> np.ndarray:
    """Return the pairs of the levels that the budget can enumerate. The first has all players."""
    players = len(levels[0])
    limit = budget if 2**players <= budget else _ENUMERATED_SHARE * budget
    small = [level for level in levels if 2 ** group_count(level) <= limit]
    every = [all_coalitions(group_count(level))[:, level] for level in small]
    grand = np.ones((1, players), dtype=bool)
    return np.vstack([grand, _new_pairs(np.vstack([grand, *every]), grand)])


def rounds(
    levels: Sequence[np.ndarray], pairs: np.ndarray, budget: int, seed: int
) -> Iterator[np.ndarray]:
    """Yield `pairs`, then ever longer extensions of it, until the budget or all pairs are spent."""
    rng = np.random.default_rng(seed)
    yield pairs
    while (room := budget // 2 - len(pairs)) > 0:
        sampled = [level for level in levels if not is_covered(level, pairs)]
        if not sampled:
            return
        count = int(np.clip(_GROWTH * len(pairs), _FEWEST_IN_A_ROUND, _MOST_IN_A_ROUND))
        drawn = _draw(sampled, min(_CANDIDATES_FOR_EACH_PAIR * count, _MOST_CANDIDATES), rng)
        new = _new_pairs(drawn, pairs)
        count = min(count, room, len(new))
        if sum(map(group_count, sampled)) <= _MOST_VALUES_TO_CHOOSE_FOR:
            new = new[most_informative(new, pairs, sampled, count)]
        yield (pairs := np.vstack([pairs, new[:count]]))


def most_informative(
    candidates: np.ndarray, known: np.ndarray, levels: Sequence[np.ndarray], count: int
) -> list[int]:
    """Return the places of `count` candidates. Each in turn most lowers the values' variance."""
    decays = np.full(known.shape[1], _TOTAL_DECAY / known.shape[1])
    lower = factor(known, decays)

    def whiten(with_known: np.ndarray) -> np.ndarray:
        return solve_triangular(lower, with_known, lower=True, check_finite=False)

    def with_values(pairs: np.ndarray) -> np.ndarray:
        return np.hstack([value_covariance(pairs, level, decays) for level in levels])

    # Given the known pairs: the candidates' covariance with each other, and with the values.
    seen = whiten(covariance(known, candidates, decays))
    mutual = covariance(candidates, candidates, decays) - seen.T @ seen
    shared = with_values(candidates).T - whiten(with_values(known)).T @ seen
    least = JITTER * lower[0, 0] ** 2
    doubts, learnt = mutual.diagonal().copy(), np.zeros((count, len(candidates)))
    chosen: list[int] = []
    for step in range(count):
        gains = np.einsum("vc,vc->c", shared, shared) / doubts.clip(min=least)
        gains[chosen] = -1
        chosen.append(best := int(np.argmax(gains >= (1 - _TIE) * gains.max())))
        spread = np.sqrt(max(doubts[best], least))
        learnt[step] = (mutual[best] - learnt[:step, best] @ learnt[:step]) / spread
        shared -= np.outer(shared[:, best] / spread, learnt[step])
        doubts -= learnt[step] ** 2
    return chosen


def _draw(levels: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` coalitions of these levels in random order, evenly over their sizes.

    Only a level's own coalitions can part what the next joins, so its share is what it adds to
    the next, in squared numbers of groups.
    """
    levels = sorted(levels, key=group_count)
    groups = np.array(list(map(group_count, levels)))
    shares = np.diff(groups**2, prepend=0) / groups[-1] ** 2
    drawn = []
    for level, size, draws in zip(levels, groups, rng.multinomial(count, shares), strict=True):
        places = rng.random((draws, size)).argsort(1)
        drawn.append((places < rng.integers(1, size, (draws, 1)))[:, level])
    return rng.permutation(np.vstack(drawn))


def _new_pairs(coalitions: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the distinct pairs that are not yet known, each by its side with the first player."""
    sides = np.vstack([known, coalitions == coalitions[:, :1]])
    first = np.unique(np.packbits(sides, axis=1), axis=0, return_index=True)[1]
    return sides[np.sort(first[first >= len(known)])]
