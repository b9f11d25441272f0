"""Making, growing and checking the weight arrays that models expose."""

from typing import Any

import numpy as np

from fastwv import parallel
from fastwv.arrays import Floats, Ids, aligned_copy, aligned_zeros

_FLOATS_PER_BLOCK = 1 << 19


def zero_rows(old: Floats | None, kept: int, rows: int, dim: int) -> Floats:
    """A matrix that starts with `kept` rows of `old`, and is zero from there."""
    matrix = aligned_zeros(rows, dim)
    if old is not None and kept:
        matrix[:kept] = checked("the weights", old, (kept, dim))
    return matrix


def random_rows(old: Floats | None, kept: int, rows: int, dim: int, seed: int | None) -> Floats:
    """As `zero_rows`, but uniform within 1/dim; a first matrix has exactly gensim's values."""
    matrix = zero_rows(old, kept, rows, dim)
    fresh = matrix[kept:]
    entropy = None if seed is None else [int(seed), kept] if kept else int(seed)
    seeds = np.random.SeedSequence(entropy)

    def fill(span: slice) -> None:
        # Each block takes up the one stream at its own place; a draw yields two floats.
        draws, odd = divmod(span.start * dim, 2)
        stream = np.random.Generator(np.random.PCG64(seeds).advance(draws))
        stream.random(odd, np.float32)
        block = stream.random(dtype=np.float32, out=fresh[span])
        block *= 2
        block -= 1
        block /= dim

    parallel.for_blocks(fill, fresh.shape, _FLOATS_PER_BLOCK)
    return matrix


def checked(name: str, array: Any, shape: tuple[int, ...]) -> Floats:
    """The array, if it is float32 of that shape."""
    if not isinstance(array, np.ndarray) or array.dtype != np.float32 or array.shape != shape:
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else repr(array)
        raise ValueError(
            f"{name} must be a float32 array of shape {shape} to fit the model, not {found}"
        )
    return array


def trainable(owner: object, name: str, shape: tuple[int, ...]) -> Floats:
    """The owner's array, checked. A read-only or strided one is replaced by a copy."""
    array = checked(name, getattr(owner, name), shape)
    if not array.flags.carray:
        array = aligned_copy(array)
        setattr(owner, name, array)
    return array


def locks(owner: object, name: str) -> Floats:
    """The owner's factors on each row's updates, as the kernels read them."""
    factors = np.ascontiguousarray(getattr(owner, name), np.float32)
    if factors.ndim != 1 or not len(factors) or not np.isfinite(factors).all():
        raise ValueError(f"{name} must be one finite number, or one for each row")
    return factors


def grown_locks(old: Floats, kept: int, rows: int) -> Floats:
    """Locks for a longer matrix: new rows are free, unless one lock covers every row."""
    if len(old) == 1:
        return old
    return np.concatenate([np.resize(old, kept), np.ones(rows - kept)], dtype=np.float32)


def frozen(old: Floats, rows: Ids, count: int) -> Floats:
    """Locks for `count` rows that also freeze `rows`."""
    factors = np.resize(old, count)
    factors[rows] = 0
    return factors
