"""The input vectors of the words in one worker's window.

A word is a list of rows: its own, and any n-gram rows. They are averaged once as the word enters
the window; that private, padded vector is trained in place, and its whole change is added to each
row once as the word leaves. A repeated word shares one vector, since separately trained copies
would overshoot when their changes were added up.
"""

cimport cython

from fastwv._native.kernels cimport fwv_rows, padded, prefetch_row
from fastwv._native.rows cimport find_row, lock_of, reach_rows, touch_row

import numpy as np


cdef enum:
    RECENT_WORDS = 2048  # two words that collide here only miss a chance to share a vector


@cython.final
cdef class Window(WorkerMemory):
    def __init__(self, Rows words not None, Rows ngrams=None, ngram_starts=None, ngram_rows=None):
        self.words, self.ngrams = words, ngrams
        self.dim, self.stride = words.dim, padded(words.dim)
        cdef Py_ssize_t i, most_rows = 1
        if ngrams is not None:
            self.ngram_starts, self.ngram_rows = ngram_starts, ngram_rows
            if ngrams.dim != words.dim or len(ngram_starts) != words.count + 1:
                raise ValueError("the n-grams do not fit the words")
            most_rows += np.diff(ngram_starts).max()
        self.rows = <float **>self.allocate(most_rows * sizeof(float *))
        self.factors = <float *>self.allocate(most_rows * sizeof(float))
        self.recent = <Slot **>self.allocate(RECENT_WORDS * sizeof(Slot *))
        cdef Slot *nothing = <Slot *>self.allocate(sizeof(Slot))
        nothing.word = -1
        for i in range(RECENT_WORDS):
            self.recent[i] = nothing

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        """Make room for this many words at once."""
        if capacity <= self.capacity:
            return 0
        cdef Py_ssize_t i, floats = SLOT_FLOATS + 2 * self.stride
        cdef float *block = <float *>self.allocate(
            (capacity - self.capacity) * floats * sizeof(float)
        )
        cdef Slot *slot
        for i in range(capacity - self.capacity):
            slot = <Slot *>(block + i * floats)
            slot.next_free = self.free
            self.free = slot
        self.capacity = capacity
        return 0

    cdef void set_rate(self, float rate) noexcept nogil:
        self.words.rate = rate
        if self.ngrams is not None:
            self.ngrams.rate = rate

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        reach_rows(self.words, words, count)

    cdef void prefetch(self, int32_t word) noexcept nogil:
        cdef int64_t i
        prefetch_row(find_row(self.words, word), self.dim)
        if self.ngrams is not None:
            for i in range(self.ngram_starts[word], self.ngram_starts[word + 1]):
                prefetch_row(find_row(self.ngrams, self.ngram_rows[i]), self.dim)

    cdef float *enter(self, int32_t word) noexcept nogil:
        cdef Slot **recent = &self.recent[word & (RECENT_WORDS - 1)]
        cdef Slot *slot = recent[0]
        if slot.word != word:
            slot = recent[0] = self.free
            self.free = <Slot *>slot.next_free
            slot.word = word
            self.read(slot)
        slot.uses += 1
        return <float *>slot + <int>SLOT_FLOATS

    cdef void leave(self, float *vector) noexcept nogil:
        cdef Slot *slot = slot_of(vector)
        self.write(slot)
        slot.uses -= 1
        if slot.uses:
            self.read(slot)
        else:
            slot.word = -1
            slot.next_free = self.free
            self.free = slot

    cdef void read(self, Slot *slot) noexcept nogil:
        cdef float *vector = <float *>slot + <int>SLOT_FLOATS
        cdef Py_ssize_t i, count = 1
        cdef float share = 1
        self.rows[0] = find_row(self.words, slot.word)
        if self.ngrams is not None:
            for i in range(self.ngram_starts[slot.word], self.ngram_starts[slot.word + 1]):
                self.rows[count] = find_row(self.ngrams, self.ngram_rows[i])
                count += 1
            share /= count
        slot.size = count
        cdef fwv_rows rows = fwv_rows(self.rows, count, &share, 0)
        self.kernels.pool(vector, vector + self.stride, &rows, self.dim)

    cdef void write(self, Slot *slot) noexcept nogil:
        cdef float *vector = <float *>slot + <int>SLOT_FLOATS
        cdef Py_ssize_t i, count = 1
        self.rows[0] = touch_row(self.words, slot.word, 1)
        self.factors[0] = lock_of(self.words, slot.word)
        if self.ngrams is not None:
            for i in range(self.ngram_starts[slot.word], self.ngram_starts[slot.word + 1]):
                self.rows[count] = touch_row(self.ngrams, self.ngram_rows[i], 1)
                self.factors[count] = lock_of(self.ngrams, self.ngram_rows[i])
                count += 1
        cdef fwv_rows rows = fwv_rows(self.rows, count, self.factors, 1)
        self.kernels.spread(vector, vector + self.stride, &rows, self.dim)
