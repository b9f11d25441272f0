"""Estimates with their 95% confidence intervals."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastwv.arrays import Counts, Doubles, Flags

_Z = 1.959963984540054
_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A value and the bounds of its interval; NaN where the items are too few to give one."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def share(right: Flags, clusters: Counts | None = None) -> Estimate:
    """The share of true flags, with Wilson's interval.

    Items of one cluster tend to succeed or fail together. They count as that number of
    independent items which would have the same variance (Kish's effective sample size).
    """
    if not len(right):
        return Estimate()
    value, count = float(right.mean()), float(len(right))
    if clusters is not None:
        variance = float(np.square(np.bincount(clusters, right - value)).sum()) / count**2
        effective = value * (1 - value) / variance if variance > 1e-15 else len(np.unique(clusters))
        count = min(count, effective)
    centre = value + _Z**2 / (2 * count)
    reach = _Z * math.sqrt(value * (1 - value) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return Estimate(value, max((centre - reach) / scale, 0), min((centre + reach) / scale, 1))


def pearson(x: Doubles, y: Doubles) -> Estimate:
    """Pearson's correlation, with Fisher's interval."""
    return _fisher(_correlation(x, y), len(x), 1)


def spearman(x: Doubles, y: Doubles) -> Estimate:
    """Spearman's correlation, with Fisher's interval at Bonett and Wright's (2000) variance."""
    value = _correlation(_ranks(x), _ranks(y))
    return _fisher(value, len(x), 1 + value**2 / 2)


def bootstrap(items: Counts, statistic: Callable[[Counts, Counts], float]) -> Estimate:
    """A statistic of the rows of `items`, with its percentiles over resamples of them.

    `statistic` is given the distinct rows, and how often each occurs.
    """
    kinds, counts = np.unique(items, axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(items), counts / len(items), _RESAMPLES)
    low, high = np.percentile([statistic(kinds, drawn) for drawn in draws], [2.5, 97.5])
    return Estimate(statistic(kinds, counts), float(low), float(high))


# These two stand in for scipy.stats, which takes as long to import as all five sets to score.
def _correlation(x: Doubles, y: Doubles) -> float:
    if len(x) < 2 or not (np.ptp(x) > 0 and np.ptp(y) > 0):
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])


def _ranks(values: Doubles) -> Doubles:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(values), np.nan, (np.cumsum(counts) - counts / 2)[places])


def _fisher(value: float, count: int, variance: float) -> Estimate:
    if count <= 3 or math.isnan(value):
        return Estimate(value)
    if abs(value) == 1:
        return Estimate(value, value, value)
    centre, reach = math.atanh(value), _Z * math.sqrt(variance / (count - 3))
    return Estimate(value, math.tanh(centre - reach), math.tanh(centre + reach))
