"""Which rows each worker trains privately, and how often it merges them.

Private copies stop common rows from bouncing between cores, at a price: when W workers move a row
toward the same optimum, their changes must be damped, by up to W times, or they overshoot. A row
can afford damping in proportion to how much more training it gets than it needs. So the period
between merges follows from the row's count, and shrinks as workers are added.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Doubles, Ids
from fastwv.training.settings import Run

# One scored pair moves a row about this share of the way to its optimum, per unit of rate.
_CURVATURE = 0.3
# A row is well trained once the run could have taken it the whole way this many times.
_WAYS_NEEDED = 300
# In touches. A shorter period saves no traffic, and a longer one saves no more.
_SHORTEST_PERIOD = 4
_LONGEST_PERIOD = 128
_MOST_ROWS = 1024


@dataclass(frozen=True)
class HotRows:
    """The plan for one matrix, which every worker follows."""

    rows: Ids
    periods: Ids
    """Touches between two merges of each hot row."""
    slot_of: NDArray[np.uint16]
    """For every row of the matrix, 1 + its place in `rows`, or 0."""
    stiffness: float
    """The share of the way to its optimum that one touch moves a row, per unit of rate."""
    workers: int


def plan_hot_rows(
    touches: Doubles, pairs_per_touch: float, run: Run, workers: int, held: float = 0
) -> HotRows:
    """Choose from each row's expected `touches` in one epoch.

    `held` is the share of an epoch for which one touch keeps a row in a worker's window. A row
    that several windows hold at once is trained apart in each, so it must be damped even if
    privacy saves nothing.
    """
    stiffness = _CURVATURE * pairs_per_touch
    rate = max(run.first_rate, run.last_rate, 1e-9)
    candidates = _commonest(touches, 2**16 - 1)
    touches_each = touches[candidates]

    ways = stiffness * touches_each * run.epochs * (run.first_rate + run.last_rate) / 2
    damping = 1 + ways / _WAYS_NEEDED
    # A move of x is damped by (1 + workers * x) / (1 + x); this solves that for x.
    affordable_move = (damping - 1) / np.maximum(workers - damping, 1e-9)
    periods = np.minimum(affordable_move / (stiffness * rate), _LONGEST_PERIOD)
    periods = np.minimum(periods, touches_each / workers)

    worthwhile = periods >= _SHORTEST_PERIOD
    worthwhile[_MOST_ROWS:] = False
    hot = worthwhile | (touches_each * held * (workers - 1) > 1)
    slot_of = np.zeros(len(touches), np.uint16)
    slot_of[candidates[hot]] = np.arange(1, hot.sum() + 1)
    return HotRows(
        rows=candidates[hot].astype(np.int32),
        periods=np.maximum(periods[hot], 1).astype(np.int32),
        slot_of=slot_of,
        stiffness=stiffness,
        workers=workers,
    )


def _commonest(touches: Doubles, most: int) -> NDArray[np.intp]:
    """Up to `most` rows that are touched more than once, the commonest first."""
    rows = np.flatnonzero(touches > 1)
    if len(rows) > most:
        rows = rows[np.argpartition(-touches[rows], most)[:most]]
    return rows[np.argsort(-touches[rows], kind="stable")]
