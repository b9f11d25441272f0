cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastwv._native.rows cimport WorkerMemory


cdef enum:
    # A long sentence is read in segments of this many tokens, whose windows reach into their
    # neighbours. Segments depend on the sentence alone, so no result depends on how work is cut.
    SEGMENT_TOKENS = 1024
    BATCH_WORDS = 4096


# Token t is the word ``rows[ids[t]]``, unless that is -1 or the id is not below `distinct_ids`.
ctypedef struct Text:
    const int32_t *ids
    const int32_t *rows
    uint32_t distinct_ids
    int64_t length


# A word to train, and its window. The first three are places in the batch's `words`.
ctypedef struct Position:
    int32_t low, centre, high
    int32_t tags  # where its sentence's tags begin in the batch's `tags`, with their number


@cython.final
cdef class Batch(WorkerMemory):
    cdef const uint32_t[::1] keep
    cdef uint32_t vocabulary_size
    cdef Py_ssize_t radius, min_words
    cdef bint shrink_windows
    cdef uint64_t keep_random, radius_random
    cdef int64_t kept_words

    cdef float rate
    cdef Position *positions
    cdef int32_t *words
    cdef int32_t *tags
    cdef Py_ssize_t count, word_count, tag_count
    cdef Py_ssize_t capacity, word_capacity, tag_capacity

    cdef void restart(self, uint64_t seed) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef int add_segment(
        self, Text text, int64_t sentence_begin, int64_t begin, int64_t sentence_end,
        const int32_t *tags, Py_ssize_t tag_count,
    ) except -1 nogil
