"""Character n-grams as fastText hashes them, and the rows that their buckets stand for."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastwv._native.bits cimport prefetch
from fastwv._native.kernels cimport active_kernels, fwv_kernels, fwv_rows, padded
from fastwv._native.random cimport below, next_random

import numpy as np


cdef enum:
    ROWS_AT_ONCE = 64


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef int32_t *hash_word(
    const uint8_t *word, Py_ssize_t size, int min_n, int max_n, uint32_t bucket, int32_t *out
) noexcept nogil:
    """Write the buckets of a word that stands between its < and >; return where they end."""
    cdef Py_ssize_t first, at
    cdef uint32_t value
    cdef int length
    for first in range(size):
        if continues(word[first]):
            continue
        value, length = 2166136261U, 0
        for at in range(first, size):
            # FNV-1a, but on signed bytes, as every published fastText model has it.
            value = (value ^ <uint32_t><int8_t>word[at]) * 16777619U
            if at + 1 < size and continues(word[at + 1]):
                continue
            length += 1
            if length >= min_n and (length > 1 or 0 < first < size - 1):
                out[0] = <int32_t>(value % bucket)
                out += 1
            if length == max_n:
                break
    return out


cdef inline Py_ssize_t most_ngrams(Py_ssize_t size, int min_n, int max_n) noexcept:
    return max(size - min_n + 1, 0) * max(min(max_n, size) - min_n + 1, 0)


def hash_words(list words not None, int min_n, int max_n, uint32_t bucket):
    """Starts and buckets: word w has ``buckets[starts[w] : starts[w + 1]]``."""
    cdef Py_ssize_t i, size, room = 1, count = len(words)
    starts_array = np.zeros(count + 1, np.int64)
    min_n = max(min_n, 1)
    if bucket == 0 or max_n < min_n:
        return starts_array, np.empty(0, np.int32)
    cdef int64_t[::1] starts = starts_array
    for i in range(count):
        size = starts[i + 1] = len(<bytes?>words[i]) + 2
        room += most_ngrams(size, min_n, max_n)
    cdef bytes text = b"<%b>" % b"><".join(words)
    cdef const uint8_t *word = text
    buckets_array = np.empty(room, np.int32)
    cdef int32_t[::1] buckets = buckets_array
    cdef int32_t *out = &buckets[0]
    with nogil:
        for i in range(count):
            size = starts[i + 1]
            out = hash_word(word, size, min_n, max_n, bucket, out)
            starts[i + 1] = out - &buckets[0]
            word += size
    return starts_array, buckets_array[: starts[count]]


@cython.final
cdef class BucketIndex:
    """Numbers distinct buckets in the order in which they come, up to `room` of them."""

    cdef int32_t[::1] slots  # 1 + a number, or 0; open addressing
    cdef int32_t[::1] numbered
    cdef Py_ssize_t count

    def __init__(self, Py_ssize_t room):
        self.slots = np.zeros(2 * room + 1, np.int32)
        self.numbered = np.empty(room + 1, np.int32)

    cdef inline int32_t *slot(self, int32_t bucket) noexcept nogil:
        cdef uint32_t size = <uint32_t>self.slots.shape[0]
        cdef uint32_t at = below(<uint64_t>bucket * 0x9E3779B97F4A7C15ULL, size)
        while self.slots[at] and self.numbered[self.slots[at] - 1] != bucket:
            at = at + 1 if at + 1 < size else 0
        return &self.slots[at]

    @property
    def buckets(self):
        """The bucket that has each number."""
        return np.array(self.numbered[: self.count], np.int32)

    def number(self, const int32_t[::1] buckets not None):
        """The number of each bucket; a new one gets the next."""
        result = np.empty(buckets.shape[0], np.int32)
        cdef int32_t[::1] numbers = result
        cdef int32_t *slot
        cdef Py_ssize_t i
        with nogil:
            for i in range(buckets.shape[0]):
                slot = self.slot(buckets[i])
                if slot[0] == 0:
                    if self.count + 1 == self.numbered.shape[0]:
                        raise ValueError("there are more buckets than the index has room for")
                    self.numbered[self.count] = buckets[i]
                    self.count += 1
                    slot[0] = <int32_t>self.count
                numbers[i] = slot[0] - 1
        return result


cdef void draw_row(float *row, Py_ssize_t dim, uint64_t seed, int32_t bucket) noexcept nogil:
    """A bucket's first value, uniform within 1 / dim. Saved models rely on this very recipe."""
    cdef uint64_t bits, state = seed + <uint64_t>bucket
    cdef float unit = <float>(1.0 / (32768.0 * dim))
    cdef Py_ssize_t i, j
    state = next_random(&state)
    for i in range(0, dim - 3, 4):
        bits = next_random(&state)
        for j in range(4):
            row[i + j] = <int16_t>(bits >> 16 * j) * unit
    bits = next_random(&state)
    for j in range(dim % 4):
        row[dim - dim % 4 + j] = <int16_t>(bits >> 16 * j) * unit


@cython.final
cdef class BucketRows:
    """Reads any bucket's row: a stored one, or else the one that the seed gives it."""

    cdef const float[:, ::1] rows
    cdef BucketIndex index  # None if row b is bucket b
    cdef uint64_t seed
    cdef Py_ssize_t dim
    cdef const fwv_kernels *kernels

    def __init__(self, const float[:, ::1] rows not None, buckets, uint64_t seed):
        self.kernels = active_kernels()
        self.rows, self.dim, self.seed = rows, rows.shape[1], next_random(&seed)
        if buckets is not None:
            self.index = BucketIndex(len(buckets))
            self.index.number(buckets)
            if not self.index.count == len(buckets) == rows.shape[0]:
                raise ValueError("the n-gram rows and their buckets do not pair up")

    cdef inline float *find(self, int32_t bucket, float *spare) noexcept nogil:
        cdef int32_t row = bucket if self.index is None else self.index.slot(bucket)[0] - 1
        if 0 <= row < self.rows.shape[0]:
            return <float *>&self.rows[row, 0]
        draw_row(spare, self.dim, self.seed, bucket)
        return spare

    def take(self, const int32_t[::1] buckets not None, float[:, ::1] out not None):
        """Write each bucket's row to `out`."""
        if out.shape[0] != buckets.shape[0] or out.shape[1] != self.dim:
            raise ValueError("the output does not fit the buckets")
        cdef Py_ssize_t i
        cdef float *row
        with nogil:
            for i in range(buckets.shape[0]):
                row = self.find(buckets[i], &out[i, 0])
                if row != &out[i, 0]:
                    memcpy(&out[i, 0], row, self.dim * sizeof(float))

    def changed(self):
        """For a full table, whether each row differs from the one that the seed gives."""
        result = np.empty(self.rows.shape[0], bool)
        cdef uint8_t[::1] differs = result.view(np.uint8)
        cdef float[::1] first = np.empty(self.dim + 1, np.float32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.rows.shape[0]):
                draw_row(&first[0], self.dim, self.seed, <int32_t>i)
                differs[i] = memcmp(&first[0], &self.rows[i, 0], self.dim * sizeof(float)) != 0
        return result

    def average(
        self, const int64_t[::1] starts not None, const int32_t[::1] buckets not None,
        const float[:, ::1] own, float[:, ::1] out not None,
    ):
        """Write each word's mean of its buckets' rows, and of its `own` row if there are such."""
        cdef Py_ssize_t word, words = out.shape[0], dim = self.dim
        cdef bint has_own = own is not None
        if starts.shape[0] != words + 1 or out.shape[1] != dim:
            raise ValueError("the n-gram rows do not fit the vectors")
        if has_own and (own.shape[0] != words or own.shape[1] != dim):
            raise ValueError("the words' own rows do not fit the vectors")
        for word in range(words):
            if not 0 <= starts[word] <= starts[word + 1] <= buckets.shape[0]:
                raise ValueError("the n-grams do not fit the words")
        cdef float[::1] spare = np.empty(self.spare_floats(), np.float32)
        cdef const int32_t *first = &buckets[0] if buckets.shape[0] else <int32_t *>&spare[0]
        with nogil:
            for word in range(words):
                self.mean(
                    first + starts[word], starts[word + 1] - starts[word],
                    &own[word, 0] if has_own else NULL, &out[word, 0], &spare[0],
                )

    def average_one(self, bytes word not None, int min_n, int max_n, uint32_t bucket):
        """`hash_words` and `average` for one word, without their fixed costs."""
        cdef bytes text = b"<" + word + b">"
        min_n = max(min_n, 1)
        cdef Py_ssize_t room = most_ngrams(len(text), min_n, max_n) if bucket else 0
        cdef Py_ssize_t spare_floats = self.spare_floats()
        result = np.empty(self.dim, np.float32)
        cdef float[::1] out = result
        cdef float *spare = <float *>PyMem_Malloc((spare_floats + room) * sizeof(float))
        if spare == NULL:
            raise MemoryError
        cdef int32_t *buckets = <int32_t *>(spare + spare_floats)
        if room:
            room = hash_word(text, len(text), min_n, max_n, bucket, buckets) - buckets
        self.mean(buckets, room, NULL, &out[0], spare)
        PyMem_Free(spare)
        return result

    cdef inline Py_ssize_t spare_floats(self) noexcept:
        return (ROWS_AT_ONCE + 2) * padded(self.dim) + 1

    cdef void mean(
        self, const int32_t *buckets, Py_ssize_t size, const float *own, float *out, float *spare
    ) noexcept nogil:
        cdef Py_ssize_t i, count = own != NULL, dim = self.dim, stride = padded(self.dim)
        cdef float *total = spare + ROWS_AT_ONCE * stride
        cdef float *rows[ROWS_AT_ONCE]
        cdef float shares[ROWS_AT_ONCE]
        cdef float share = <float>1 / max(size + count, 1)
        cdef fwv_rows pooled = fwv_rows(&rows[0], 0, &shares[0], 1)
        rows[0], shares[0] = <float *>own, share
        for i in range(size + 1):
            if count == ROWS_AT_ONCE or i == size:
                pooled.count = count
                self.kernels.pool(total, total + stride, &pooled, dim)
                memcpy(out, total, dim * sizeof(float))
                rows[0], shares[0], count = out, 1, 1
            if i < size:
                rows[count], shares[count] = self.find(buckets[i], spare + count * stride), share
                prefetch(rows[count])
                prefetch(rows[count] + dim // 2)
                prefetch(rows[count] + dim - 1)
                count += 1
