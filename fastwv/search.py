"""Exact cosine search over the rows of a matrix.

Norms are taken in the same pass as the dot products, so no cache of them can go stale. A zero
row has cosine 0 with everything, and a row that holds NaN is never ranked.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastwv import parallel
from fastwv._native import ranking
from fastwv.arrays import Counts, Floats
from fastwv.machine import usable_cores

#: Pairs of a row and its score, best first.
Ranking: TypeAlias = list[tuple[int, float]]

# Keeps 3CosMul's divisor from zero (Levy and Goldberg 2014).
COSMUL_EPSILON = 1e-6

# Added to squared norms, as in the kernel, so that a row too small to square scores near zero.
_TINY = 1e-36
# Scanning less than this takes no longer than starting a thread.
_VALUES_PER_THREAD = 2 << 20
# Blocks of rows, and of their scores, stay in the cache between the steps that use them.
_BLOCK_VALUES = 1 << 20
_QUERIES_AT_ONCE = 1024
# For fewer, a scan for each is faster.
_QUERIES_FOR_A_PRODUCT = 8

_cores = functools.cache(usable_cores)


def norms(vectors: NDArray[Any]) -> NDArray[Any]:
    """The length of each row, in at least single precision."""
    dtype = np.promote_types(vectors.dtype, np.float32)
    lengths: NDArray[Any] = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=dtype))
    return lengths


def unit(vectors: ArrayLike) -> NDArray[Any]:
    """A copy of one vector or of many, scaled to length 1. Zero vectors stay zero."""
    array = np.asarray(vectors)
    lengths = norms(array)[..., np.newaxis]
    scaled: NDArray[Any] = array / (lengths + (lengths == 0))
    return scaled


def cosines(vectors: NDArray[Any], query: ArrayLike) -> Floats:
    """The cosine of `query` with each row."""
    direction = _direction(query, vectors)
    result = np.empty(len(vectors), np.float32)
    shares = vectors.size // _VALUES_PER_THREAD
    if shares < 2 and _is_native(vectors):
        ranking.cosines(direction, vectors, result)
        return result
    workers = min(_cores(), shares) or 1
    # Rows of another type or layout are converted a block at a time.
    step = -(-len(vectors) // workers) if _is_native(vectors) else _block_rows(vectors.shape[1])

    def scan(start: int) -> None:
        rows = slice(start, start + step)
        ranking.cosines(direction, _native(vectors[rows]), result[rows])

    def for_the_workers() -> Iterator[int]:
        yield from range(step, len(vectors), step)
        scan(0)  # The calling thread takes a share too, which spares starting one more.

    with parallel.imap(scan, for_the_workers(), max(workers - 1, 1)) as scanned:
        list(scanned)
    return result


def best(scores: Floats, count: int) -> Ranking:
    """The `count` highest scores with their places. Of equal scores, the earlier comes first."""
    return ranking.best_of(scores, min(count, len(scores)))


def nearest(vectors: NDArray[Any], queries: Sequence[ArrayLike], count: int) -> list[Ranking]:
    """For each query, the `count` rows of highest cosine, through matrix products."""
    count = min(count, len(vectors))
    if len(queries) < _QUERIES_FOR_A_PRODUCT or count < 1:
        return [best(cosines(vectors, query), count) for query in queries]
    rankings = []
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        group = queries[first : first + _QUERIES_AT_ONCE]
        directions = np.stack([_direction(query, vectors) for query in group])
        top_scores = np.full((len(group), count), -np.inf, np.float32)
        top_rows = np.full((len(group), count), -1, np.int64)
        for start, scores in _cosine_blocks(vectors, directions):
            ranking.keep_best(scores, start, top_scores, top_rows)
        rankings += ranking.read_lists(top_scores, top_rows)
    return rankings


def complete_analogies(
    vectors: NDArray[Any], questions: Counts, labels: Counts, *, multiply: bool = False
) -> Counts:
    """For each question of rows (a, b, c), the label of the row that is to c as b is to a.

    Rows that share a label with a, b or c are no answer; -1 means that none is left. The score
    is 3CosAdd, or with `multiply` 3CosMul. Questions share their words, so the cosines are
    taken once a word, and only summed once a question.
    """
    words, places = np.unique(questions, return_inverse=True)
    places = places.reshape(questions.shape)
    # A word's score as the a of a question gets a row of its own, below those of all the words.
    subtracted, places[:, 0] = np.unique(places[:, 0], return_inverse=True)
    places[:, 0] += len(words)
    terms, barred = places.astype(np.int64), np.ascontiguousarray(labels[questions])
    top_scores = np.full(len(questions), -np.inf, np.float32)
    answers = np.full(len(questions), -1, np.int64)
    for start, scores in _cosine_blocks(vectors, _native(unit(vectors[words]))):
        against = scores[subtracted]
        if multiply:  # The product is highest where the sum of the logarithms is.
            scores = np.log(np.maximum((1 + scores) / 2, _TINY))
            against = np.log(np.maximum((1 + against) / 2, 0) + COSMUL_EPSILON)
        columns = labels[start : start + scores.shape[1]]
        table = np.concatenate([scores, -against])
        ranking.keep_best_answers(table, terms, barred, columns, top_scores, answers)
    return answers


def _cosine_blocks(vectors: NDArray[Any], directions: Floats) -> Iterator[tuple[int, Floats]]:
    """The first row of each block, and the cosines of its rows (columns) with each direction."""
    step = _block_rows(max(vectors.shape[1], len(directions)))
    for start in range(0, len(vectors), step):
        block = _native(vectors[start : start + step])
        with np.errstate(invalid="ignore", over="ignore"):
            scales = 1 / np.sqrt(np.einsum("ij,ij->i", block, block) + _TINY)
            if len(directions) > block.shape[1]:  # Scale whichever is smaller.
                scores = directions @ (block * scales[:, np.newaxis]).T
            else:
                scores = directions @ block.T
                scores *= scales
        yield start, scores


def _direction(query: ArrayLike, vectors: NDArray[Any]) -> Floats:
    vector = np.asarray(query, np.float64)
    if vectors.ndim != 2 or vector.shape != vectors.shape[1:]:
        raise ValueError(
            f"a query of shape {vector.shape} does not fit vectors of shape {vectors.shape}"
        )
    length = math.sqrt(vector.dot(vector))
    if not math.isfinite(length):
        raise ValueError("the query's vector holds NaN or infinity")
    return (vector / (length or 1)).astype(np.float32)


def _block_rows(width: int) -> int:
    return max(_BLOCK_VALUES // max(width, 1) // 64, 1) * 64


def _is_native(array: NDArray[Any]) -> bool:
    return array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned


def _native(array: NDArray[Any]) -> Floats:
    return array if _is_native(array) else np.array(array, np.float32, order="C")
