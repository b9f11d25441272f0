"""Places labels beside their points so that none covers another."""

import numpy as np

from fastwv.arrays import Counts, Doubles

# Right, left, above, below, then the diagonals.
_DIRECTIONS = np.array(
    [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)], np.float64
)
#: How far a label's edge may stand from its point, in typographic points.
GAPS = (4.0, 13.0, 24.0, 36.0)
_DOT_RADIUS = 2.5


def place(
    points: Doubles, sizes: Doubles, frame: Doubles, obstacles: Doubles
) -> tuple[Doubles, Doubles]:
    """Each label's centre as an offset from its point, and its gap; NaN where there is no room.

    Earlier labels choose first. `sizes` holds a width and a height for each of the first points,
    and `frame` the lower left and the upper right corner. A label avoids the points and the
    `obstacles` if it can.
    """
    gaps = np.repeat(GAPS, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(GAPS), 1))
    steps = directions * (gaps / np.linalg.norm(directions, axis=1))[:, np.newaxis]
    # Points along the line that ties a distant label to its point.
    ties = steps[:, np.newaxis] * np.linspace(0.2, 1, 6)[:, np.newaxis]
    offsets, chosen = np.full(sizes.shape, np.nan), np.full(len(sizes), np.nan)
    for i, half in enumerate(sizes / 2):
        candidates = steps + directions * half
        centres = (points[i] + candidates)[:, np.newaxis]
        placed = np.flatnonzero(~np.isnan(chosen))
        taken, halves = points[placed] + offsets[placed], sizes[placed] / 2
        inside = ((centres - half >= frame[0]) & (centres + half <= frame[1])).all(axis=(1, 2))
        free = inside & (_hits(centres, taken, half + halves) == 0)
        if not free.any():
            continue
        cost = (
            gaps
            + 40 * _hits(centres, points, half + _DOT_RADIUS)
            + 10 * np.minimum(_hits(centres, obstacles, half), 3)
            + 10 * _hits(points[i] + ties, taken, halves) * (gaps > GAPS[0])
        )
        best = np.where(free, cost, np.inf).argmin()
        offsets[i], chosen[i] = candidates[best], gaps[best]
        if gaps[best] > GAPS[0]:
            obstacles = np.concatenate([obstacles, points[i] + ties[best]])
    return offsets, chosen


def _hits(candidates: Doubles, others: Doubles, reach: Doubles) -> Counts:
    """For each candidate's points, how many times one is within `reach` of another on both axes."""
    across, up = (
        np.abs(candidates[..., axis, np.newaxis] - others[:, axis]) < reach[..., axis]
        for axis in (0, 1)
    )
    return np.asarray((across & up).sum(axis=(1, 2)))
