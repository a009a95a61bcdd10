"""The uncertainty of a mean over mosaics, some of which hold the same texts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

_RESAMPLES = 2000
# Outside these sizes Student's t serves: below, resamples repeat, and above, the two agree.
_FEWEST_RESAMPLED, _MOST_RESAMPLED = 5, 2000
# A resample of tied scores has no spread, and would make an interval endless.
_LEAST_SPREAD = 1 / 3


class Uncertainty(NamedTuple):
    standard_error: float
    freedom: int

    @property
    def margin(self) -> float:
        return float(stdtrit(self.freedom, 0.975) * self.standard_error)


def uncertainty(values: np.ndarray, texts: np.ndarray) -> Uncertainty:
    """The standard error of the mean of two or more `values`. `texts` is mosaics × text ids.

    A value is taken as the sum of an effect of each of its texts, and noise. The two variances are
    those under which the squared residuals, by mosaic and summed by text, have their expected size.
    """
    count, size = texts.shape
    residuals = values - values.mean()
    _, columns, uses = np.unique(texts.ravel(), return_inverse=True, return_counts=True)
    by_mosaic, overlap = residuals @ residuals, uses @ uses / count
    if uses.max() == 1:
        return Uncertainty(float(np.sqrt(by_mosaic / (count - 1) / count)), count - 1)
    if (uses == count).all():
        return Uncertainty(np.inf, 1)
    holds = sparse.csr_array((np.ones(texts.size), (np.arange(texts.size) // size, columns)))
    together = holds.T @ holds
    by_text = np.square(holds.T @ residuals).sum()
    # The traces of the centred matrix of shared texts, and of its square.
    first = texts.size - overlap
    second = together.power(2).sum() - 2 * uses @ (together @ uses) / count + overlap**2
    # Where the two variances cannot be told apart, the texts get it all, which is the safer.
    of_text = by_mosaic / first
    if (determinant := second * (count - 1) - first**2) > 1e-9 * first**2:
        of_text = np.clip((by_text * (count - 1) - by_mosaic * first) / determinant, 0, of_text)
    noise = max(0, by_mosaic - of_text * first) / (count - 1)
    freedom = max(1, min(count - 1, len(uses) - 2))
    return Uncertainty(float(np.sqrt((of_text * overlap + noise) / count)), freedom)


def bootstrap_bounds(values: np.ndarray, texts: np.ndarray) -> tuple[float, float]:
    """The mean's 95% interval: as skewed as a studentised bootstrap, as wide as `uncertainty`."""
    count, mean, margin = len(values), values.mean(), uncertainty(values, texts).margin
    if not _FEWEST_RESAMPLED <= count <= _MOST_RESAMPLED or not np.ptp(values) or margin == np.inf:
        return float(mean - margin), float(mean + margin)
    resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, count))
    spreads = resamples.std(axis=1, ddof=1).clip(_LEAST_SPREAD * values.std(ddof=1))
    studentised = (resamples.mean(axis=1) - mean) / spreads * np.sqrt(count)
    low, high = mean - margin * np.quantile(studentised, [0.975, 0.025]) / stdtrit(count - 1, 0.975)
    return float(low), float(high)
