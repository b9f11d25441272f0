"""Which rows each worker trains privately, and how often it merges them.

Private copies stop common rows from bouncing between cores, but go stale: the other workers, and
the rest of the model, move on. So all workers together may train only so many words between two
merges of a row, and a row is hot if one worker touches it several times within its share of those.
More workers and shorter runs therefore mean fewer hot rows, merged sooner.
"""

from dataclasses import dataclass

import numpy as np

from fastwv.arrays import Doubles, Ids
from fastwv.training.settings import Run

# One scored pair moves a row about this share of the way to its optimum, per unit of rate.
CURVATURE = 0.3
_MOST_STALE_WORDS = 16_000
_MOST_STALE_SHARE_OF_RUN = 0.001
# In touches. A shorter period saves no traffic, and a longer one saves no more.
_SHORTEST_PERIOD = 4
_LONGEST_PERIOD = 128
_MOST_ROWS = 2**16 - 1


@dataclass(frozen=True)
class HotRows:
    """The plan for one matrix, which every worker follows."""

    rows: Ids
    periods: Ids
    """Touches between two merges of each hot row."""
    stiffness: float
    """The share of the way to its optimum that one touch moves a row, per unit of rate."""
    workers: int
    reach: float
    """How many times the way to a row's optimum all workers' merges may go together."""


def stale_tokens(run: Run) -> float:
    """How many tokens all workers together may train between two merges of a row."""
    return min(_MOST_STALE_WORDS, _MOST_STALE_SHARE_OF_RUN * run.epochs * max(run.words, 1))


def plan_hot_rows(
    touches: Doubles,
    pairs_per_touch: float,
    run: Run,
    workers: int,
    held: float = 0,
    steady: bool = False,
) -> HotRows:
    """Choose from each row's expected `touches` in one epoch.

    `held` is the share of an epoch for which one touch keeps a row in a worker's window. A row
    that several windows hold at once is trained apart in each, so its changes must be damped by
    merging even if privacy saves nothing. `steady` trades speed of learning for less noise.
    """
    periods = touches * (stale_tokens(run) / max(run.words, 1) / workers)
    crowded = touches * held * (workers - 1) > 1
    rows = np.flatnonzero(((periods >= _SHORTEST_PERIOD) | crowded) & (workers > 1))
    rows = rows[np.argsort(-touches[rows], kind="stable")[:_MOST_ROWS]]
    return HotRows(
        rows=rows.astype(np.int32),
        periods=np.clip(periods[rows], 1, _LONGEST_PERIOD).astype(np.int32),
        stiffness=CURVATURE * pairs_per_touch,
        workers=workers,
        # Safely below the pi / 2 to 2 at which merges would oscillate.
        reach=0.9 if steady and workers > 1 else 1 + 1 / workers,
    )
