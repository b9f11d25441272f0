from libc.stdint cimport int32_t

from fastwv._native.rows cimport PrefetchQueue, Rows, WorkerMemory


cdef class Inputs(WorkerMemory):
    cdef Rows rows
    cdef Py_ssize_t capacity

    # For each id that is open: its vector, the factor on its changes, and the rows in its mean.
    cdef float **vectors
    cdef float *locks
    cdef float *sizes

    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *ids, Py_ssize_t count
    ) noexcept nogil
    cdef int open(self, const int32_t *ids, Py_ssize_t count, float pairs) except -1 nogil
    cdef void close(self, float rate) noexcept nogil


cdef inline int make_room(Inputs inputs, Py_ssize_t count) except -1 nogil:
    if count > inputs.capacity:
        with gil:
            inputs.reserve(2 * count)
    return 0
