from libc.stdint cimport int32_t

from fastwv._native.rows cimport Rows, WorkerMemory


ctypedef struct Slot:
    int32_t word
    int32_t uses  # places in the window that hold this word
    float size  # rows pooled into the vector
    bint held  # by a SubwordWindow, beyond those places
    float cutoff  # there, rows whose share is no more than this sit out the next update
    void *next_free


cdef enum:
    SLOT_FLOATS = 16  # a slot's vector starts one cache line after it, then comes its snapshot


cdef class Window(WorkerMemory):
    cdef Rows words
    cdef bint pools  # whether a slot's size can be other than 1
    cdef Py_ssize_t dim, stride, capacity, recent_mask
    cdef Slot *free
    cdef Slot **recent

    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef void set_rate(self, float rate) noexcept nogil
    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil
    cdef void prefetch(self, int32_t word) noexcept nogil
    cdef float *enter(self, int32_t word) noexcept nogil
    cdef void leave(self, float *vector) noexcept nogil


cdef class DirectWindow(Window):
    pass


cdef inline Slot *slot_of(float *vector) noexcept nogil:
    return <Slot *>(vector - <int>SLOT_FLOATS)


cdef inline float *vector_of(Slot *slot) noexcept nogil:
    return <float *>slot + <int>SLOT_FLOATS


cdef inline Slot *find_slot(Window window, int32_t word) noexcept nogil:
    """The word's slot if it has one, and otherwise that of another word or of none."""
    return window.recent[word & window.recent_mask]


cdef inline Slot *take_slot(Window window, int32_t word) noexcept nogil:
    cdef Slot *slot = window.free
    window.free = <Slot *>slot.next_free
    window.recent[word & window.recent_mask] = slot
    slot.word = word
    return slot


cdef inline void free_slot(Window window, Slot *slot) noexcept nogil:
    slot.word = -1
    slot.next_free = window.free
    window.free = slot
