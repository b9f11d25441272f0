"""How the changes that several replicas made to one row become one change.

Replicas that each move a row most of the way to its optimum must be averaged, or they overshoot;
small moves must be summed, or learning slows. Which of the two holds differs between the
directions of one row. The loss is steep along the few directions that most of the row's partners
share, and a hundred times flatter along the others, where meaning is learned. So each direction is
damped by its own curvature.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native import changes as native
from fastwv.arrays import Doubles, Floats, Ids

# The slope of the sigmoid at a typical score.
_SLOPE = 0.15
_STEEP_DIRECTIONS = 8
_POWER_STEPS = 2
# Merged at a time, so that they stay in the cache.
_FLOATS_AT_ONCE = 1 << 18


class Changes(NamedTuple):
    """Of a list of rows, the one at ``places[i]`` changed by ``scales[i] * steps[i]``."""

    places: Ids
    scales: Floats
    steps: NDArray[np.int8]

    @property
    def nbytes(self) -> int:
        """The bytes that sending these takes."""
        return sum(array.nbytes for array in self)


class Curvature(NamedTuple):
    """The share of the way to its optimum that one scored pair moves a row, per unit of rate."""

    directions: Floats
    """Orthonormal columns."""
    along: Floats
    """For each of the directions, and lastly for any other."""

    @classmethod
    def of(cls, partners: Floats) -> "Curvature":
        """From a fair sample of the vectors that the rows are scored against."""
        count, dim = partners.shape
        sample = partners.astype(np.float64)
        steep = min(_STEEP_DIRECTIONS, dim)
        basis = np.random.default_rng(0).standard_normal((dim, steep))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
        projected = sample @ basis
        moments, turn = np.linalg.eigh(projected.T @ projected)
        others = (np.vdot(sample, sample) - moments.sum()) / max(dim - steep, 1)
        along = np.append(moments, others).clip(0) * (_SLOPE / count)
        return cls((basis @ turn).astype(np.float32), along.astype(np.float32))


def merge(
    parts: Sequence[Changes], effort: Floats, curvature: Curvature, threads: int = 1
) -> Changes:
    """Merge each replica's changes to a list of rows.

    A row's `effort` is the rate times the pairs that all replicas together are expected to have
    scored with it.
    """
    dim = len(curvature.directions)
    size = max(_FLOATS_AT_ONCE // dim, 1)
    firsts = range(0, max(len(effort), 1), size)
    blocks = parallel.run(
        lambda first: _merge_block(parts, first, effort[first:][:size], curvature), firsts, threads
    )
    return Changes(*map(np.concatenate, zip(*blocks, strict=True)))


def _merge_block(
    parts: Sequence[Changes], first: int, effort: Floats, curvature: Curvature
) -> Changes:
    count, (directions, along) = len(effort), curvature
    total = np.zeros((count, len(directions)), np.float32)
    lengths, squares = np.zeros((2, count))
    for places, scales, steps in parts:
        span = slice(*places.searchsorted(np.array([first, first + count], np.int32)))
        rows = places[span] - first
        squared = native.add(total, rows, scales[span], steps[span])
        squares[rows] += squared
        lengths[rows] += np.sqrt(squared)

    factors = _damping(np.outer(effort, along), _contributors(lengths, squares))
    steep = total @ directions
    steep *= factors[:, :-1] - factors[:, -1:]
    total *= factors[:, -1:]
    total += steep @ directions.T
    places, scales, steps = native.pack(total, None, np.arange(count, dtype=np.int32))
    return Changes(places + first, scales, steps)


def _contributors(lengths: Doubles, squares: Doubles) -> Floats:
    """In effect, how many replicas changed each row: a word may occur in the shards of only one."""
    return np.maximum(lengths**2 / np.maximum(squares, 1e-300), 1).astype(np.float32)


def _damping(ways: Floats, replicas: Floats) -> Floats:
    """The factor on a sum of changes that makes it what one machine's change would have been.

    Steps that add up to x move a row 1 - e^-x of the way, and each replica took its share of them.
    """
    ways, shares = np.maximum(ways, 1e-9), 1 / replicas[:, None]
    return np.divide(shares * np.expm1(-ways), np.expm1(-ways * shares), dtype=np.float32)
