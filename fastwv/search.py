"""Exact cosine search over the rows of a matrix.

Norms are taken in the same pass as the dot products, so no cache of them can go stale. A zero
row has cosine 0 with everything, and a row that holds NaN is never ranked.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastwv import parallel
from fastwv._native import ranking
from fastwv.arrays import Counts, Floats
from fastwv.machine import usable_cores

# Keeps 3CosMul's divisor from zero (Levy and Goldberg 2014).
COSMUL_EPSILON = 1e-6

# Added to squared norms, as in the kernel, so that a row too small to square scores near zero.
_TINY = 1e-36
# Scanning less than this takes no longer than starting a thread.
_VALUES_PER_THREAD = 1 << 21
# Blocks of rows, and of their scores, stay in the cache between the steps that use them.
_BLOCK_VALUES = 1 << 20
_QUERIES_AT_ONCE = 1024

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
    direction = _directions(np.asarray(query)[np.newaxis], vectors)[0]
    result = np.empty(len(vectors), np.float32)
    workers = min(_cores(), vectors.size // _VALUES_PER_THREAD) or 1
    share = -(-len(vectors) // workers)
    # Rows of another type or layout are converted a block at a time.
    step = share if _is_native(vectors) else _block_rows(vectors.shape[1])

    def scan(start: int) -> None:
        rows = slice(start, start + step)
        ranking.cosines(direction, _native(vectors[rows]), result[rows])

    starts = range(0, len(vectors), step or 1)
    if workers > 1:
        parallel.run(scan, starts, workers)
    else:
        for start in starts:
            scan(start)
    return result


def best(scores: Floats, count: int) -> tuple[Counts, Floats]:
    """The places of the `count` highest scores, and those scores, best first."""
    top_scores, top_rows = _empty_lists(1, min(count, len(scores)))
    ranking.keep_best(scores[np.newaxis], 0, top_scores, top_rows)
    order = np.lexsort((top_rows[0], -top_scores[0]))
    order = order[top_rows[0, order] >= 0]
    return top_rows[0, order], top_scores[0, order]


def nearest(vectors: NDArray[Any], queries: NDArray[Any], count: int) -> tuple[Counts, Floats]:
    """For each query, the `count` rows of highest cosine and their cosines, best first.

    Where too few rows can be ranked, a list ends in rows of -1.
    """
    directions = _directions(queries, vectors)
    top_scores, top_rows = _empty_lists(len(queries), min(count, len(vectors)))
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        group = slice(first, first + _QUERIES_AT_ONCE)
        for start, scores in _cosine_blocks(vectors, directions[group]):
            ranking.keep_best(scores, start, top_scores[group], top_rows[group])
    order = np.lexsort((top_rows, -top_scores))
    return np.take_along_axis(top_rows, order, 1), np.take_along_axis(top_scores, order, 1)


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


def _directions(queries: NDArray[Any], vectors: NDArray[Any]) -> Floats:
    if vectors.ndim != 2 or queries.shape[1:] != vectors.shape[1:]:
        raise ValueError(
            f"a query of shape {queries.shape[1:]} does not fit vectors of shape {vectors.shape}"
        )
    if not np.isfinite(queries).all():
        raise ValueError("the query's vector holds NaN or infinity")
    return _native(unit(queries.astype(np.float64)))


def _empty_lists(queries: int, count: int) -> tuple[Floats, Counts]:
    return np.full((queries, count), -np.inf, np.float32), np.full((queries, count), -1, np.int64)


def _block_rows(width: int) -> int:
    return max(_BLOCK_VALUES // max(width, 1) // 64, 1) * 64


def _is_native(array: NDArray[Any]) -> bool:
    return array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned


def _native(array: NDArray[Any]) -> Floats:
    return array if _is_native(array) else np.array(array, np.float32, order="C")
