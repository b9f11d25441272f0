"""The window of a model in which a word is the mean of its own row and its n-gram rows.

Fetching and updating a word's twenty rows costs several times as much as training its vector.
So the vector is held for a while after the word has left the window, where most occurrences then
find it. training/holding.py decides how long, and what share of a change each row takes.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastwv._native.bits cimport prefetch as prefetch_to_read
from fastwv._native.kernels cimport TO_STREAM, fwv_rows, prefetch_row
from fastwv._native.random cimport below, next_random
from fastwv._native.rows cimport Rows, find_row, touch_row
from fastwv._native.window cimport (
    Slot, Window, find_slot, free_slot, slot_of, take_slot, vector_of,
)

import numpy as np


cdef enum:
    QUEUE_ROWS = 2048
    MOST_REACHED = 32
    CROWD = 8  # pending changes at which a row counts as half crowded
    MOST_LEEWAY = 4
    HOLDS_AHEAD = 8  # about as far ahead as the words that `reach` is given


@cython.final
cdef class NgramLists:
    """Word w has the rows ``rows[starts[w] : starts[w + 1]]``; checked once, for all workers."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] rows
    cdef Py_ssize_t words, matrix_size, longest

    def __init__(self, starts, rows):
        self.starts, self.rows, self.words = starts, rows, len(starts) - 1
        lengths = np.diff(starts)
        whole = len(starts) > 1 and starts[0] == 0 and starts[self.words] == len(rows)
        if not whole or lengths.min() < 0 or rows.min(initial=0) < 0:
            raise ValueError("the n-grams do not fit the words")
        self.matrix_size, self.longest = int(rows.max(initial=-1)) + 1, lengths.max()

    def damped_shares(self, const double[::1] pending not None, int workers):
        """The share of a word's change for each of its rows: its own, then those of its n-grams.

        Each worker is expected to hold a change to word w that goes ``pending[w]`` of the way to
        an optimum. A row takes less of one change the more of the others are bound for it too.

        But a row is a small part of the mean, so the others count for less unless most of the
        word's rows are crowded, as with a common prefix. Without that leeway, the common n-grams,
        of which unseen words consist, would learn too little.
        """
        if pending.shape[0] != self.words:
            raise ValueError("the n-grams do not fit the words")
        result = np.zeros(self.words + self.rows.shape[0], np.float32)
        cdef float[::1] shares = result
        cdef double[::1] bound_for = np.zeros(self.matrix_size)
        cdef int32_t[::1] last_word = np.zeros(self.matrix_size, np.int32)
        cdef Py_ssize_t word, row
        cdef double others, crowded, weight
        cdef int64_t i
        with nogil:
            for word in range(self.words):
                for i in range(self.starts[word], self.starts[word + 1]):
                    row = self.rows[i]
                    if last_word[row] != word + 1:
                        last_word[row] = <int32_t>word + 1
                        bound_for[row] += workers * pending[word]
            last_word[:] = 0
            for word in range(self.words):
                shares[word + self.starts[word]] = <float>(1 / (1 + (workers - 1) * pending[word]))
                crowded = 0
                for i in range(self.starts[word], self.starts[word + 1]):
                    others = bound_for[self.rows[i]] - pending[word]
                    crowded += others / (others + <double>CROWD)
                crowded /= 1 + self.starts[word + 1] - self.starts[word]
                weight = max(crowded * crowded, 1 / <double>MOST_LEEWAY)
                for i in range(self.starts[word], self.starts[word + 1]):
                    row = self.rows[i]
                    # A row that a word repeats takes the change once, or "aaaa..." would diverge.
                    if last_word[row] != word + 1:
                        last_word[row] = <int32_t>word + 1
                        others = bound_for[row] - pending[word]
                        shares[word + 1 + i] = <float>(1 / (1 + weight * others))
        return result


@cython.final
cdef class SubwordWindow(Window):
    cdef Rows ngrams
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] ngram_rows
    cdef const float[::1] shares
    cdef float least_share
    cdef uint64_t random
    cdef float **rows
    cdef float *factors

    # A ring with a place for each word that enters: the slot whose hold began there, or no_hold.
    cdef Slot **holds
    cdef Slot no_hold
    cdef Py_ssize_t duration, now, room, room_left

    # Rows that will soon be needed. A few are fetched with each word, beside its arithmetic.
    cdef float *queue[QUEUE_ROWS]
    cdef Py_ssize_t queued, fetched, rows_per_word

    def __init__(
        self, Rows words not None, Rows ngrams not None, NgramLists lists not None, holding,
        uint64_t seed,
    ):
        super().__init__(words, min(16, int(words.count).bit_length()))
        self.ngrams, self.starts, self.ngram_rows = ngrams, lists.starts, lists.rows
        self.shares, self.least_share, self.random = holding.shares, holding.least_share, seed
        fits = ngrams.dim == words.dim and lists.words == words.count
        if not fits or lists.matrix_size > ngrams.count:
            raise ValueError("the n-gram rows do not fit the words")
        if self.shares.shape[0] != words.count + lists.rows.shape[0] or holding.room < 0:
            raise ValueError("the holding does not fit the words")
        self.pools = True
        cdef Py_ssize_t most_rows = 1 + lists.longest
        self.rows = <float **>self.allocate(most_rows * sizeof(float *))
        self.factors = <float *>self.allocate(most_rows * sizeof(float))
        self.duration = max(holding.duration, 1)
        self.room = self.room_left = holding.room
        self.holds = <Slot **>self.allocate(self.duration * sizeof(Slot *))
        cdef Py_ssize_t i
        for i in range(self.duration):
            self.holds[i] = &self.no_hold

    def flush(self):
        cdef Py_ssize_t _
        with nogil:
            for _ in range(self.duration):
                self.tick()

    cdef void set_rate(self, float rate) noexcept nogil:
        self.words.rate = self.ngrams.rate = rate

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        return Window.reserve(self, capacity + self.room)

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        """Queue the rows of those words that have no slot, and of the holds that end meanwhile."""
        # Each loop fetches what the next one reads, so that the cache misses overlap.
        cdef Slot *ending[MOST_REACHED]
        cdef Slot *slots[2 * MOST_REACHED]
        cdef int32_t needed[2 * MOST_REACHED]
        cdef Py_ssize_t i, size = 0, queued = 0, due = (self.now + HOLDS_AHEAD) % self.duration
        cdef int64_t first, end
        count = min(count, <Py_ssize_t>MOST_REACHED)
        for i in range(count):
            ending[i] = self.holds[due]
            due = due + 1 if due + 1 < self.duration else 0
            prefetch_to_read(ending[i])
            prefetch_to_read(find_slot(self, words[i]))
        for i in range(count):
            needed[size], slots[size] = ending[i].word, ending[i]
            size += ending[i] != &self.no_hold
            needed[size], slots[size] = words[i], NULL
            size += find_slot(self, words[i]).word != words[i]
        for i in range(size):
            prefetch_to_read(&self.starts[needed[i]])
        for i in range(size):
            first, end = self.starts[needed[i]], self.starts[needed[i] + 1]
            prefetch_to_read(&self.ngram_rows[0] + first)
            prefetch_to_read(&self.ngram_rows[0] + end)
            if slots[i] != NULL:
                prefetch_to_read(&self.shares[needed[i] + first])
                prefetch_to_read(&self.shares[needed[i] + end])
        for i in range(size):
            if queued + self.starts[needed[i] + 1] - self.starts[needed[i]] >= QUEUE_ROWS:
                continue
            if slots[i] == NULL:
                queued += self.list_rows(needed[i], self.queue + queued)
            else:
                queued += self.list_updates(slots[i], self.queue + queued)
        self.queued, self.fetched, self.rows_per_word = queued, 0, queued // count + 1

    cdef inline Py_ssize_t list_rows(self, int32_t word, float **rows) noexcept nogil:
        cdef int64_t first = self.starts[word]
        cdef Py_ssize_t i, count = self.starts[word + 1] - first, dim = self.dim
        cdef float *ngrams = self.ngrams.shared
        cdef const int32_t *numbers = &self.ngram_rows[0] + first
        rows[0] = find_row(self.words, word)
        if self.ngrams.unlisted:
            for i in range(count):
                rows[i + 1] = find_row(self.ngrams, numbers[i])
        else:
            for i in range(count):
                rows[i + 1] = ngrams + numbers[i] * dim
        return count + 1

    cdef inline Py_ssize_t list_updates(self, Slot *slot, float **rows) noexcept nogil:
        """List the rows that take the slot's change this time, with their shares in `factors`."""
        cdef const float *shares = &self.shares[slot.word + self.starts[slot.word]]
        cdef float *factors = self.factors
        cdef float cutoff = slot.cutoff, least = self.least_share
        cdef Py_ssize_t i, count = 0
        for i in range(self.list_rows(slot.word, rows)):
            rows[count] = rows[i]
            factors[count] = max(shares[i], least)
            count += shares[i] > cutoff
        return count

    cdef inline void touch_updates(self, Slot *slot) noexcept nogil:
        """Have those rows copied, where the shared ones must not be written."""
        cdef int64_t i, first = self.starts[slot.word]
        touch_row(self.words, slot.word, 1)
        for i in range(first, self.starts[slot.word + 1]):
            if self.shares[slot.word + 1 + i] > slot.cutoff:
                touch_row(self.ngrams, self.ngram_rows[i], 1)

    cdef void prefetch(self, int32_t word) noexcept nogil:
        prefetch_row(vector_of(find_slot(self, word)), self.dim, TO_STREAM)
        cdef Slot *ending = self.holds[self.now + 3 if self.now + 3 < self.duration else 0]
        if ending != &self.no_hold:
            prefetch_row(vector_of(ending), 2 * self.stride, TO_STREAM)
        cdef Py_ssize_t i, end = min(self.fetched + self.rows_per_word, self.queued)
        for i in range(self.fetched, end):
            prefetch_row(self.queue[i], self.dim, TO_STREAM)
        self.fetched = end

    cdef float *enter(self, int32_t word) noexcept nogil:
        self.tick()
        cdef Slot *slot = find_slot(self, word)
        if slot.word != word:
            slot = take_slot(self, word)
            self.read(slot)
        if not slot.held and self.room_left:
            self.room_left -= 1
            self.holds[self.now], slot.held = slot, True
        slot.uses += 1
        return vector_of(slot)

    cdef void leave(self, float *vector) noexcept nogil:
        cdef Slot *slot = slot_of(vector)
        slot.uses -= 1
        if not slot.held:
            self.write(slot)

    cdef inline void tick(self) noexcept nogil:
        """Move on by one word, and end the hold that began a whole ring ago."""
        self.now = self.now + 1 if self.now + 1 < self.duration else 0
        cdef Slot *slot = self.holds[self.now]
        if slot != &self.no_hold:
            self.room_left += 1
            self.holds[self.now], slot.held = &self.no_hold, False
            self.write(slot)

    cdef inline void read(self, Slot *slot) noexcept nogil:
        cdef Py_ssize_t count = self.list_rows(slot.word, self.rows)
        cdef float share = <float>1 / count
        cdef fwv_rows rows = fwv_rows(self.rows, count, &share, 0)
        slot.size = count
        slot.cutoff = self.least_share * below(next_random(&self.random), 1 << 24) / (1 << 24)
        self.kernels.pool(vector_of(slot), vector_of(slot) + self.stride, &rows, self.dim)

    cdef void write(self, Slot *slot) noexcept nogil:
        """Add the slot's change to its rows; then free it, or renew it if it is in the window."""
        if self.words.unlisted:
            self.touch_updates(slot)
        cdef Py_ssize_t count = self.list_updates(slot, self.rows)
        cdef fwv_rows rows = fwv_rows(self.rows, count, self.factors, 1)
        self.kernels.spread(vector_of(slot), vector_of(slot) + self.stride, &rows, self.dim)
        if slot.uses:
            self.read(slot)
        else:
            free_slot(self, slot)
