"""Finds known phrases in sentences: greedily from the left, without overlap.

Words are numbered with the connectors first. The phrases form a trie, whose edges are kept in a
hash table: a first word's state is its own number, a connector leads to another state, and any
other word leads to the number of the phrase that it completes.
"""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .strings cimport (
    PyUnicode_CheckExact,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_COMPACT,
    PyUnicode_IS_COMPACT_ASCII,
    write_utf8,
)
from .token_table cimport GROUP, TokenTable

import numpy as np


cdef enum:
    SHORT = 32  # characters


@cython.final
cdef class Matcher:
    cdef dict words
    cdef TokenTable table
    cdef list phrases
    cdef int32_t connectors
    cdef int shift
    cdef uint64_t[::1] keys  # One more than an edge; zero in an empty slot.
    cdef int32_t[::1] targets
    cdef uint8_t[::1] marks  # Bits by hash, which stay in the cache and rule out most edges.

    def __init__(
        self, dict words not None, TokenTable table not None, int connectors, dict edges not None,
        list phrases not None,
    ):
        """`words` and `table` number the words alike. `edges` maps ``state << 32 | word`` to a
        state, or to a place in `phrases`.
        """
        self.words, self.table, self.connectors, self.phrases = words, table, connectors, phrases
        cdef int bits = (2 * len(edges) + 1).bit_length()
        self.shift = 64 - bits
        self.keys, self.targets = np.zeros(1 << bits, np.uint64), np.full(1 << bits, -1, np.int32)
        self.marks = np.zeros(1 << bits, np.uint8)
        cdef uint64_t edge, hashed
        cdef size_t slot
        for edge, target in edges.items():
            if <int32_t>edge >= connectors and not 0 <= target < len(phrases):
                raise ValueError("an edge leads to no phrase")
            hashed = hash_of(edge) >> (self.shift - 3)
            self.marks[hashed >> 3] |= 1 << (hashed & 7)
            slot = self.slot_of(edge)
            self.keys[slot], self.targets[slot] = edge + 1, target

    cdef inline size_t slot_of(self, uint64_t edge) noexcept nogil:
        cdef size_t slot = hash_of(edge) >> self.shift
        while self.keys[slot] and self.keys[slot] != edge + 1:
            slot = (slot + 1) & (self.keys.shape[0] - 1)
        return slot

    cdef inline int32_t follow(self, uint32_t state, uint32_t word) noexcept nogil:
        cdef uint64_t edge = <uint64_t>state << 32 | word
        cdef uint64_t hashed = hash_of(edge) >> (self.shift - 3)
        if not self.marks[hashed >> 3] >> (hashed & 7) & 1:
            return -1
        return self.targets[self.slot_of(edge)]

    cdef inline int32_t match(
        self, const int32_t *words, Py_ssize_t first, Py_ssize_t end, Py_ssize_t *last
    ) noexcept nogil:
        """The phrase from `first` to `last`, or -1. If more words could make one, `last` is `end`.
        """
        cdef int32_t state = words[first]
        cdef Py_ssize_t at = first + 1
        while at < end:
            state = self.follow(state, words[at])
            if state < 0 or words[at] >= self.connectors:
                last[0] = at
                return state
            at += 1
        last[0] = end
        return -1

    def find(self, const int32_t[::1] words, const int64_t[::1] ends):
        """The first token, last token and number of each phrase in sentences of numbered words.

        Also returns how many tokens are done with: an unfinished sentence may end within a phrase.
        """
        cdef Py_ssize_t size = words.shape[0], sentence, at = 0, end, last, count = 0
        cdef int32_t phrase
        cdef bint finished
        found = np.empty((size // 2, 3), np.int64)
        cdef int64_t[:, ::1] out = found
        with nogil:
            for sentence in range(ends.shape[0] + 1):
                finished = sentence < ends.shape[0]
                end = min(ends[sentence], size) if finished else size
                while at < end:
                    phrase = self.match(&words[0], at, end, &last)
                    if phrase >= 0:
                        out[count, 0], out[count, 1], out[count, 2] = at, last, phrase
                        count += 1
                        at = last
                    elif last == end and not finished:
                        break
                    at += 1
        return found[:count], at

    def join(self, sentence):
        """A new list of the tokens, with each phrase in the place of its words."""
        # A copy, since a token's own methods could change the list.
        cdef list tokens = list(sentence)
        cdef Py_ssize_t size = len(tokens), at, last, count = 0
        cdef int32_t phrase
        cdef int32_t *words = <int32_t *>PyMem_Malloc(size * sizeof(int32_t))
        if words == NULL:
            raise MemoryError
        try:
            for at in range(0, size, GROUP):
                self.number(tokens, at, min(size - at, <Py_ssize_t>GROUP), words + at)
            at = 0
            while at < size:
                phrase = self.match(words, at, size, &last)
                if phrase >= 0:
                    tokens[count] = self.phrases[phrase]
                    at = last
                elif count < at:
                    tokens[count] = tokens[at]
                at += 1
                count += 1
        finally:
            PyMem_Free(words)
        del tokens[count:]
        return tokens

    cdef int number(
        self, list tokens, Py_ssize_t first, Py_ssize_t count, int32_t *words
    ) except -1:
        """Short strings go through the table together, so that their cache misses overlap."""
        cdef uint8_t data[GROUP * 4 * SHORT + 16]
        cdef uint32_t spans[2 * GROUP]
        cdef uint8_t others[GROUP]
        cdef Py_ssize_t i, length, size = 0, other_count = 0
        cdef PyObject *token
        data[0] = spans[0] = 0  # Or compilers warn that they may be unset.
        for i in range(count):
            token = PyList_GET_ITEM(tokens, first + i)
            spans[2 * i] = <uint32_t>size
            length = SHORT + 1
            if PyUnicode_CheckExact(token) and PyUnicode_IS_COMPACT(token):
                length = PyUnicode_GET_LENGTH(token)
            if length > SHORT:
                others[other_count] = <uint8_t>i
                other_count += 1
            elif PyUnicode_IS_COMPACT_ASCII(token):
                memcpy(data + size, PyUnicode_DATA(token), length)
                size += length
            else:
                size = write_utf8(token, data + size) - data
            spans[2 * i + 1] = <uint32_t>size
        self.table.look_up_group(data, sizeof(data), spans, count, words, False)
        for i in range(other_count):
            words[others[i]] = self.words.get(tokens[first + others[i]], len(self.words))
        return 0


cdef inline uint64_t hash_of(uint64_t edge) noexcept nogil:
    return (edge ^ edge >> 29) * 0x9E3779B97F4A7C15ULL


def replace_runs(
    const uint32_t[:, ::1] spans, const int64_t[:, :] runs, const uint32_t[:, ::1] run_spans
):
    """`spans`, with each of `run_spans` in the place of its run's tokens, first to last."""
    cdef Py_ssize_t at = 0, run = 0, count = 0
    if run_spans.shape[0] != runs.shape[0]:
        raise ValueError("each run needs a span")
    result = np.empty((spans.shape[0], 2), np.uint32)
    cdef uint32_t[:, ::1] out = result
    with nogil:
        while at < spans.shape[0]:
            if run < runs.shape[0] and at == runs[run, 0]:
                out[count, 0], out[count, 1] = run_spans[run, 0], run_spans[run, 1]
                at = max(at, runs[run, 1])
                run += 1
            else:
                out[count, 0], out[count, 1] = spans[at, 0], spans[at, 1]
            at += 1
            count += 1
    return result[:count]
