"""The input vectors of a stretch of examples. `pooled_inputs.pyx` has those made of many rows."""

from fastwv._native.rows cimport has_locks, lock_of, queue_rows, touch_rows


cdef class Inputs(WorkerMemory):
    """Gives each id of an input vocabulary a vector, which here is simply its row."""

    def __init__(self, Rows rows not None):
        self.rows = rows

    def flush(self):
        """Add to the rows whatever is held beyond the end of a stretch."""

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        """Make room for this many open ids."""
        self.vectors = <float **>self.allocate(capacity * (sizeof(float *) + 2 * sizeof(float)))
        self.locks = <float *>(self.vectors + capacity)
        self.sizes = self.locks + capacity
        cdef Py_ssize_t i
        for i in range(capacity):
            self.locks[i] = self.sizes[i] = 1
        self.capacity = capacity
        return 0

    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *ids, Py_ssize_t count
    ) noexcept nogil:
        """Queue the rows that opening these ids will read."""
        queue_rows(queue, self.rows, ids, count)

    cdef int open(self, const int32_t *ids, Py_ssize_t count, float pairs) except -1 nogil:
        """Find the ids' vectors, which are then trained in place, for so many `pairs` each."""
        cdef Py_ssize_t i
        make_room(self, count)
        touch_rows(self.rows, ids, count, pairs, self.vectors)
        if has_locks(self.rows):
            for i in range(count):
                self.locks[i] = lock_of(self.rows, ids[i])
        return 0

    cdef void close(self, float rate) noexcept nogil:
        """Called when the open vectors have been trained, at this rate."""
        self.rows.merge_due(rate)
