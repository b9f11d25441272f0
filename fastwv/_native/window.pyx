"""The input vectors of the words in one worker's window.

A word's row is copied once as the word enters the window; that private, padded vector is trained
in place, and its whole change is added to the row once as the word leaves. A repeated word shares
one vector, since separately trained copies would overshoot when their changes were added up.
"""

from fastwv._native.kernels cimport fwv_rows, padded
from fastwv._native.rows cimport fetch_row, find_row, lock_of, reach_rows, touch_row


cdef class Window(WorkerMemory):
    def __init__(self, Rows words not None, int recent_bits=11):
        """Two words whose last `recent_bits` agree only miss a chance to share a vector."""
        self.words, self.dim, self.stride = words, words.dim, padded(words.dim)
        self.recent_mask = (1 << recent_bits) - 1
        self.recent = <Slot **>self.allocate((self.recent_mask + 1) * sizeof(Slot *))
        cdef Slot *nothing = <Slot *>self.allocate(sizeof(Slot))
        nothing.word = -1
        cdef Py_ssize_t i
        for i in range(self.recent_mask + 1):
            self.recent[i] = nothing

    def flush(self):
        """Add to the rows whatever is held beyond the end of a sentence."""

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        """Make room for this many words at once."""
        if capacity <= self.capacity:
            return 0
        cdef Py_ssize_t i, floats = SLOT_FLOATS + 2 * self.stride
        cdef float *block = <float *>self.allocate(
            (capacity - self.capacity) * floats * sizeof(float)
        )
        for i in range(capacity - self.capacity):
            free_slot(self, <Slot *>(block + i * floats))
        self.capacity = capacity
        return 0

    cdef void set_rate(self, float rate) noexcept nogil:
        self.words.rate = rate

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        reach_rows(self.words, words, count)

    cdef void prefetch(self, int32_t word) noexcept nogil:
        fetch_row(self.words, find_row(self.words, word))

    cdef float *enter(self, int32_t word) noexcept nogil:
        cdef Slot *slot = find_slot(self, word)
        if slot.word != word:
            slot = take_slot(self, word)
            read(self, slot)
        slot.uses += 1
        return vector_of(slot)

    cdef void leave(self, float *vector) noexcept nogil:
        cdef Slot *slot = slot_of(vector)
        cdef float *row = touch_row(self.words, slot.word, 1)
        cdef float lock = lock_of(self.words, slot.word)
        cdef fwv_rows rows = fwv_rows(&row, 1, &lock, 0)
        self.kernels.spread(vector, vector + self.stride, &rows, self.dim)
        slot.uses -= 1
        if slot.uses:
            read(self, slot)
        else:
            free_slot(self, slot)


cdef class DirectWindow(Window):
    """Gives the rows themselves, for words that get too few steps to repay a copy. No locks."""

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        return 0

    cdef float *enter(self, int32_t word) noexcept nogil:
        return touch_row(self.words, word, 1)

    cdef void leave(self, float *vector) noexcept nogil:
        pass


cdef inline void read(Window window, Slot *slot) noexcept nogil:
    cdef float *row = find_row(window.words, slot.word)
    cdef float whole = 1
    cdef fwv_rows rows = fwv_rows(&row, 1, &whole, 0)
    window.kernels.pool(vector_of(slot), vector_of(slot) + window.stride, &rows, window.dim)
