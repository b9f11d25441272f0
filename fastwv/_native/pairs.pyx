"""The loops that count pairs of neighbouring words. A pair's key is first id << 32 | second id."""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np


cpdef enum Kind:
    PLAIN = 0
    CONNECTOR = 1
    COMPOUND = 2  # It may hold the delimiter, or a part of it.


def neighbours(
    const int32_t[::1] ids, const int64_t[::1] ends, const uint8_t[::1] kinds, int64_t[::1] singles
):
    """Add the plain words to `singles`, and list the pairs. Sentences end before each of `ends`.

    Returns the keys of the plain pairs; the first and last token of each other pair, and of each
    compound word; and the number of tokens that are done with, since the last word of an unfinished
    sentence still awaits its neighbour.
    """
    cdef Py_ssize_t size = ids.shape[0], sentence, at = 0, end, left = -1, pairs = 0, others = 0
    cdef bint finished
    cdef uint8_t kind
    if size and not 0 <= np.min(ids) <= np.max(ids) < min(kinds.shape[0], singles.shape[0]):
        raise ValueError("an id has no kind or no count")
    keys, runs = np.empty(size, np.uint64), np.empty((2 * size, 2), np.int64)
    cdef uint64_t[::1] key = keys
    cdef int64_t[:, ::1] run = runs
    with nogil:
        for sentence in range(ends.shape[0] + 1):
            finished = sentence < ends.shape[0]
            end = min(ends[sentence], size) if finished else size
            left = -1
            while at < end:
                kind = kinds[ids[at]]
                if kind != CONNECTOR:
                    if kind == PLAIN:
                        singles[ids[at]] += 1
                    else:
                        run[others, 0] = run[others, 1] = at
                        others += 1
                    if left >= 0 and left == at - 1 and kinds[ids[left]] == PLAIN:
                        key[pairs] = <uint64_t>ids[left] << 32 | <uint64_t>ids[at]
                        pairs += 1
                    elif left >= 0:
                        run[others, 0], run[others, 1] = left, at
                        others += 1
                    left = at
                at += 1
    if left < 0:
        return keys[:pairs], runs[:others], size
    # The waiting word will come again, and be counted then.
    if kinds[ids[left]] == PLAIN:
        singles[ids[left]] -= 1
        return keys[:pairs], runs[:others], left
    runs = runs[:others]
    return keys[:pairs], runs[runs[:, 0] != left], left


def join_runs(
    const uint8_t[::1] data, const uint32_t[:, ::1] spans, const int64_t[:, :] runs,
    bytes delimiter not None,
):
    """The buffer and spans of each run's tokens, first to last, with `delimiter` between them."""
    cdef Py_ssize_t i, token, size = 0, gap = len(delimiter)
    cdef const char *between = delimiter
    joined_spans = np.empty((runs.shape[0], 2), np.uint32)
    cdef uint32_t[:, ::1] span = joined_spans
    for i in range(runs.shape[0]):
        if not 0 <= runs[i, 0] <= runs[i, 1] < spans.shape[0]:
            raise ValueError("a run lies outside the tokens")
        span[i, 0] = <uint32_t>size
        for token in range(runs[i, 0], runs[i, 1] + 1):
            if not spans[token, 0] <= spans[token, 1] <= data.shape[0]:
                raise ValueError("a token's span lies outside its buffer")
            size += spans[token, 1] - spans[token, 0] + gap
        span[i, 1] = <uint32_t>(size - gap)
    if size >> 31:
        raise OverflowError("over 2 GB of tokens at once")
    joined = np.empty(size, np.uint8)
    cdef uint8_t[::1] out = joined
    size = 0
    with nogil:
        for i in range(runs.shape[0]):
            for token in range(runs[i, 0], runs[i, 1] + 1):
                if spans[token, 1] > spans[token, 0]:
                    memcpy(&out[size], &data[spans[token, 0]], spans[token, 1] - spans[token, 0])
                size += spans[token, 1] - spans[token, 0]
                memcpy(&out[size], between, gap)
                size += gap
    return joined, joined_spans


def find_delimiters(
    const uint8_t[::1] data, const uint32_t[:, ::1] spans, bytes delimiter not None
):
    """Where in `data` each token first holds `delimiter`, or else where the token stops."""
    cdef Py_ssize_t i, at, gap = len(delimiter)
    cdef const uint8_t *wanted = delimiter
    cdef const uint8_t *found
    places = np.array(spans[:, 1])
    cdef uint32_t[::1] place = places
    if gap == 0 or places.max(initial=0) > data.shape[0]:
        raise ValueError("the delimiter is empty, or a token's span lies outside its buffer")
    with nogil:
        for i in range(spans.shape[0]):
            at = spans[i, 0]
            while at + gap <= spans[i, 1]:
                found = <const uint8_t *>memchr(&data[at], wanted[0], spans[i, 1] - gap + 1 - at)
                if found == NULL:
                    break
                at = found - &data[0]
                if gap == 1 or memcmp(found, wanted, gap) == 0:
                    place[i] = <uint32_t>at
                    break
                at += 1
    return places


def count_sorted(uint64_t[::1] keys):
    """Move the distinct keys of a sorted array to its start, and return how often each occurs."""
    cdef Py_ssize_t i, distinct = 0
    ends = np.zeros(keys.shape[0] + 1, np.uint32)
    cdef uint32_t[::1] end = ends
    cdef uint64_t key, last = keys[0] if keys.shape[0] else 0
    if keys.shape[0] >> 32:
        raise OverflowError("too many keys at once")
    with nogil:
        for i in range(keys.shape[0]):
            key = keys[i]
            distinct += key != last
            keys[distinct] = last = key
            end[distinct + 1] = <uint32_t>(i + 1)
    return np.diff(ends[: distinct + 1 + (keys.shape[0] > 0)])


def add_known(
    const uint64_t[::1] keys, uint32_t[::1] counts, uint64_t[::1] new_keys, uint32_t[::1] new_counts
):
    """Add the counts of those `new_keys` that are among `keys`; both are sorted.

    The others move to the start of their arrays, and their number is returned. A count stops
    growing at 2**32 - 1.
    """
    cdef Py_ssize_t i, step, at = 0, size = keys.shape[0], unknown = 0
    cdef uint64_t key, total
    cdef bint known
    if counts.shape[0] != size or new_counts.shape[0] != new_keys.shape[0]:
        raise ValueError("the keys and counts differ in number")
    if size == 0:
        return new_keys.shape[0]
    with nogil:
        for i in range(new_keys.shape[0]):
            key = new_keys[i]
            # The next key is mostly near, and then found without a branch to mispredict.
            while at + 16 < size and keys[at + 15] < key:
                at += 16
            if at + 16 < size:
                for step in range(3, -1, -1):
                    at += (keys[at + (1 << step) - 1] < key) << step
            else:
                while at + 1 < size and keys[at] < key:
                    at += 1
            known = keys[at] == key
            total = <uint64_t>counts[at] + new_counts[i] * <uint64_t>known
            counts[at] = <uint32_t>min(total, <uint64_t>UINT32_MAX)
            new_keys[unknown], new_counts[unknown] = key, new_counts[i]
            unknown += not known
    return unknown


def insert_sorted(
    uint64_t[::1] keys, uint32_t[::1] counts, const uint64_t[::1] new_keys,
    const uint32_t[::1] new_counts,
):
    """Merge sorted keys into sorted `keys`, whose last ``len(new_keys)`` places are free."""
    cdef Py_ssize_t new = new_keys.shape[0], old = keys.shape[0] - new
    if old < 0 or counts.shape[0] != keys.shape[0] or new_counts.shape[0] != new:
        raise ValueError("the keys and counts differ in number")
    with nogil:
        while new:
            new -= 1
            while old and keys[old - 1] > new_keys[new]:
                old -= 1
                keys[old + new + 1], counts[old + new + 1] = keys[old], counts[old]
            keys[old + new], counts[old + new] = new_keys[new], new_counts[new]
