"""Places labels beside their points so that none covers another."""

import numpy as np

from fastwv.arrays import Doubles

# Right, left, above, below, then the diagonals.
_DIRECTIONS = np.array(
    [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)], np.float64
)
#: How far a label's edge may stand from its point, in typographic points.
GAPS = (4.0, 13.0, 24.0)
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
    dots = np.concatenate([points, obstacles])
    offsets, chosen = np.full(sizes.shape, np.nan), np.full(len(sizes), np.nan)
    for i, half in enumerate(sizes / 2):
        candidates = steps + directions * half
        centres = (points[i] + candidates)[:, np.newaxis]
        placed = np.flatnonzero(~np.isnan(chosen))
        apart = np.abs(centres - (points[placed] + offsets[placed])) >= half + sizes[placed] / 2
        inside = (centres - half >= frame[0]) & (centres + half <= frame[1])
        free = apart.any(axis=2).all(axis=1) & inside.all(axis=(1, 2))
        if free.any():
            covered = (np.abs(centres - dots) < half + _DOT_RADIUS).all(axis=2)
            cost = 30 * covered[:, : len(points)].sum(axis=1) + covered.sum(axis=1) + gaps
            best = np.where(free, cost, np.inf).argmin()
            offsets[i], chosen[i] = candidates[best], gaps[best]
    return offsets, chosen
