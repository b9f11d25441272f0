"""Sentences held in NumPy arrays, such as random walks, read with no Python object per token."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastwv._native.packing import pack_integers
from fastwv.arrays import Counts
from fastwv.corpus.encoder import Chunk
from fastwv.corpus.lexicon import Codec, Packed

_CHUNK_TOKENS = 1 << 17


class Ragged:
    """Sentences of integers: sentence ``i`` is ``values[offsets[i]:offsets[i + 1]]``.

    The offsets rise from 0 to ``len(values)``, as in a CSR matrix or an Arrow list.
    """

    def __init__(self, values: ArrayLike, offsets: ArrayLike) -> None:
        self.values = integer_vector(values, "values")
        self.offsets = checked_offsets(offsets, len(self.values))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[int]]:
        return (self.values[start:stop].tolist() for start, stop in pairwise(self.offsets))


def integer_vector(values: ArrayLike, name: str) -> NDArray[Any]:
    """`values` as an array, which must have one dimension and hold integers."""
    array = np.asarray(values)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        raise TypeError(
            f"{name} must be a one-dimensional array of integers, "
            f"not of shape {array.shape} and type {array.dtype}"
        )
    return array


def checked_offsets(offsets: ArrayLike, size: int) -> Counts:
    """`offsets` as int64, which must cut `size` tokens into sentences."""
    array: Counts = np.require(integer_vector(offsets, "offsets"), np.int64, ["C", "A"])
    if not len(array) or array[0] != 0 or array[-1] != size or (array[1:] < array[:-1]).any():
        raise ValueError(
            f"offsets must start at 0, never fall, and end at the number of tokens, {size}"
        )
    return array


def fits_int64(array: NDArray[Any]) -> bool:
    """Whether `array` holds only integers that the native path can take."""
    if isinstance(array, np.ma.MaskedArray):
        return False
    if array.dtype.kind == "u" and array.itemsize == 8:
        return int(array.max(initial=0)) < 2**63
    return array.dtype.kind in "iu"


def matrix_chunks(matrix: NDArray[Any], codec: Codec) -> Iterator[Chunk]:
    """The chunks of an integer matrix whose rows are sentences."""
    height, width = matrix.shape
    step = max(1, _CHUNK_TOKENS // max(1, width))
    for first in range(0, height, step):
        rows = np.asarray(matrix[first : first + step])
        yield from integer_chunks(
            rows.reshape(-1), np.arange(1, len(rows) + 1, dtype=np.int64) * width
        )


def integer_chunks(values: NDArray[Any], ends: Counts) -> Iterator[Chunk]:
    """The chunks of integer tokens whose sentences end at `ends`."""

    def pack(start: int, stop: int, ends: Counts) -> Packed:
        return Packed(*pack_integers(np.require(values[start:stop], np.int64, ["C", "A"])), ends)

    return even_chunks(pack, len(values), ends)


def even_chunks(
    pack: Callable[[int, int, Counts], Packed], size: int, ends: Counts
) -> Iterator[Chunk]:
    """Cut `size` tokens into equal chunks, each made by ``pack(start, stop, its own ends)``."""
    first = 0
    for start in range(0, max(size, 1), _CHUNK_TOKENS):
        stop = min(start + _CHUNK_TOKENS, size)
        last = int(ends.searchsorted(stop, "right"))
        yield Chunk(partial(pack, start, stop, ends[first:last] - start))
        first = last
