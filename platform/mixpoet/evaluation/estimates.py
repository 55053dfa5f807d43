"""A figure with its 95% bootstrap interval."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RESAMPLES = 300


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: ArrayLike) -> "Estimate":
        low, high = np.percentile(np.asarray(resampled, dtype=float), [2.5, 97.5])
        return cls(float(value), float(low), float(high))

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    def share_of(self, whole: float) -> "Estimate":
        return Estimate(self.value / whole, *sorted((self.low / whole, self.high / whole)))


def resamples(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))


def bootstrap(values: ArrayLike, statistic: Callable[[np.ndarray], float] = np.mean) -> Estimate:
    """`values` has one row for each independent unit: a poem, or a keyword with all its poems."""
    rows = np.asarray(values)
    return Estimate.of(statistic(rows), [statistic(rows[drawn]) for drawn in resamples(len(rows))])


def macro_f1(truth: np.ndarray, said: np.ndarray) -> float:
    """Over the classes that occur in `truth`."""
    scores = [
        2 * ((truth == c) & (said == c)).sum() / ((truth == c).sum() + (said == c).sum()) for c in np.unique(truth)
    ]
    return float(np.mean(scores))
