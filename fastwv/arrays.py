"""Array types, and allocation on cache-line boundaries."""

import math
from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Key: TypeAlias = Hashable
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int32]
Counts: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# Two lines, since some processors fetch them in pairs.
ALIGNMENT = 128


def aligned_zeros(*shape: int) -> Floats:
    """A C-contiguous float32 array that shares no cache line with any other object."""
    size = math.prod(shape)
    block = np.zeros(size + 2 * ALIGNMENT // 4, np.float32)
    skip = -block.ctypes.data % ALIGNMENT // 4
    return block[skip : skip + size].reshape(shape)


def aligned_copy(array: Floats) -> Floats:
    """A copy, laid out as by `aligned_zeros`."""
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy
