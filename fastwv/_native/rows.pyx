"""One worker's access to a weight matrix that all workers share.

Training is Hogwild (Niu et al., 2011): workers read and write the shared rows without locks.
The race is deliberate. Two updates seldom meet in one row, and when they do, part of one small
step is lost. The exception is hot rows, whose cache lines would bounce between cores: a worker
trains a private copy of each, and merges it after a set number of touches.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int64_t

from fastwv._native.kernels cimport TO_READ, TO_WRITE, active_kernels, fwv_rows, padded

import numpy as np

from fastwv.arrays import ALIGNMENT


cdef class WorkerMemory:
    """State that one thread writes constantly, kept off the cache lines of every other."""

    def __cinit__(self):
        self._blocks = []
        self.kernels = active_kernels()

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Zeroed, aligned bytes that live as long as this object."""
        block = np.zeros(size + 2 * <size_t>ALIGNMENT, np.uint8)
        self._blocks.append(block)
        cdef unsigned char[::1] view = block
        return &view[0] + -<size_t>&view[0] % <size_t>ALIGNMENT


cdef class Rows(WorkerMemory):
    """A subclass decides which rows have private copies, and when those are merged."""

    def __init__(self, const float[:, ::1] matrix not None, plan, locks, Py_ssize_t unlisted):
        if not (self.frozen or matrix.base.flags.writeable):
            raise ValueError("the matrix is read-only")
        self.matrix, self.intent = matrix, TO_READ if self.frozen else TO_WRITE
        self.count, self.dim = matrix.shape[0], matrix.shape[1]
        self.locks = np.ones(1, np.float32) if locks is None else locks
        if unlisted > self.count or self.locks.shape[0] == 0:
            raise ValueError("the hot rows or locks do not fit the matrix")
        self.stiffness, self.workers, self.reach = plan.stiffness, plan.workers, plan.reach
        self.stride = padded(self.dim)
        self.shared = <float *>&matrix[0, 0] if self.count else NULL
        self.unlisted = unlisted
        self.slot_of = <int32_t *>self.allocate((unlisted + 1) * sizeof(int32_t))

    cdef Py_ssize_t renew(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        """Called when the row's slot has no touches left; returns the slot to use from now."""
        return slot


@cython.final
cdef class FrozenRows(Rows):
    """Rows that are only read, which may then be mapped from a file."""

    def __init__(self, matrix, plan, locks=None):
        self.frozen = True
        super().__init__(matrix, plan, locks, 0)
        self.copies = self.shared
        self.touches_left = <int32_t *>self.allocate(sizeof(int32_t))

    cdef Py_ssize_t renew(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        self.touches_left[0] = INT32_MAX
        return 0


@cython.final
cdef class HogwildRows(Rows):
    def __init__(self, matrix, plan, locks=None):
        super().__init__(matrix, plan, locks, int(plan.rows.max(initial=-1)) + 1)
        self.hot_rows, self.periods = plan.rows, plan.periods
        cdef Py_ssize_t slot, slots = self.hot_rows.shape[0] + 1
        self.copies = <float *>self.allocate(slots * self.stride * sizeof(float))
        self.snapshots = <float *>self.allocate(slots * self.stride * sizeof(float))
        self.touches_left = <int32_t *>self.allocate(slots * sizeof(int32_t))
        for slot in range(1, slots):
            self.slot_of[self.hot_rows[slot - 1]] = <int32_t>slot
            self.touches_left[slot] = self.periods[slot - 1]
        self.flush()

    cdef Py_ssize_t renew(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        """Add a hot row's change to the shared row, and read that back."""
        if slot == 0:
            self.touches_granted += <int64_t>INT32_MAX - self.touches_left[0]
            self.touches_left[0] = INT32_MAX
            return 0
        cdef float *shared = self.shared + row * self.dim
        cdef float *copy = self.copies + slot * self.stride
        cdef float *snapshot = self.snapshots + slot * self.stride
        cdef int32_t period = self.periods[slot - 1]
        cdef float way = self.stiffness * self.rate * (period - self.touches_left[slot])
        cdef float factor = damping(self, way, self.workers * way)
        cdef fwv_rows rows = fwv_rows(&shared, 1, &factor, 0)
        if way > 0:
            self.merges += 1
            self.kernels.spread(copy, snapshot, &rows, self.dim)
        factor = 1
        self.kernels.pool(copy, snapshot, &rows, self.dim)
        self.touches_left[slot] = period
        return slot

    @property
    def shared_touches(self):
        """Updates made straight to shared rows; `merges` counts those made through hot rows."""
        return self.touches_granted - self.touches_left[0]

    def flush(self):
        """Merge every hot row, so that the shared matrix holds all of this worker's training."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.hot_rows.shape[0]):
                self.renew(self.hot_rows[i], i + 1)
