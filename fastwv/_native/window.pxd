cimport cython
from libc.stdint cimport int32_t, int64_t

from fastwv._native.rows cimport Rows, WorkerMemory


ctypedef struct Slot:
    int32_t word
    int32_t uses  # places in the window that hold this word
    float size  # rows pooled into the vector
    void *next_free


cdef enum:
    SLOT_FLOATS = 16  # a slot's vector starts one cache line after it, then comes its snapshot


@cython.final
cdef class Window(WorkerMemory):
    cdef Rows words, ngrams
    cdef const int64_t[::1] ngram_starts
    cdef const int32_t[::1] ngram_rows
    cdef Py_ssize_t dim, stride, capacity
    cdef Slot *free
    cdef Slot **recent
    cdef float **rows
    cdef float *factors

    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef void set_rate(self, float rate) noexcept nogil
    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil
    cdef void prefetch(self, int32_t word) noexcept nogil
    cdef float *enter(self, int32_t word) noexcept nogil
    cdef void leave(self, float *vector) noexcept nogil
    cdef void read(self, Slot *slot) noexcept nogil
    cdef void write(self, Slot *slot) noexcept nogil


cdef inline Slot *slot_of(float *vector) noexcept nogil:
    return <Slot *>(vector - <int>SLOT_FLOATS)
