"""One worker's access to a weight matrix that all workers share.

Training is Hogwild (Niu et al., 2011): workers read and write the shared rows without locks.
The race is deliberate. Two updates seldom meet in one row, and when they do, part of one small
step is lost. The exception is hot rows, whose cache lines would bounce between cores: a worker
trains a private copy of each, and merges it after a set number of touches.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fastwv._native.kernels cimport active_kernels, fwv_rows, padded

import numpy as np

from fastwv.arrays import aligned_zeros


cdef class WorkerMemory:
    """State that one thread writes constantly, kept off the cache lines of every other."""

    def __cinit__(self):
        self._blocks = []
        self.kernels = active_kernels()

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Zeroed, aligned bytes that live as long as this object."""
        block = aligned_zeros(size // sizeof(float) + 1)
        self._blocks.append(block)
        return <void *><size_t>block.ctypes.data


@cython.final
cdef class Rows(WorkerMemory):
    def __init__(self, float[:, ::1] matrix not None, hot, locks=None):
        self.matrix = matrix
        self.count, self.dim = matrix.shape[0], matrix.shape[1]
        self.locks = np.ones(1, np.float32) if locks is None else locks
        self.slot_of, self.hot_rows, self.periods = hot.slot_of, hot.rows, hot.periods
        if self.slot_of.shape[0] != self.count or self.locks.shape[0] == 0:
            raise ValueError("the hot rows or locks do not fit the matrix")
        self.stiffness, self.workers = hot.stiffness, hot.workers
        self.stride = padded(self.dim)
        self.shared = &matrix[0, 0] if self.count else NULL

        # Slot 0 stands for every row that is not hot, so that touching a row needs no branch.
        cdef Py_ssize_t slot, slots = self.hot_rows.shape[0] + 1
        self.copies = <float *>self.allocate(slots * self.stride * sizeof(float))
        self.snapshots = <float *>self.allocate(slots * self.stride * sizeof(float))
        self.touches_left = <int32_t *>self.allocate(slots * sizeof(int32_t))
        for slot in range(slots):
            self.merge(slot)

    cdef void merge(self, Py_ssize_t slot) noexcept nogil:
        """Add a hot row's change to the shared row, and read that back."""
        if slot == 0:
            self.touches_left[0] = INT32_MAX
            return
        cdef float *shared = self.shared + self.hot_rows[slot - 1] * self.dim
        cdef float *copy = self.copies + slot * self.stride
        cdef float *snapshot = self.snapshots + slot * self.stride
        cdef int32_t period = self.periods[slot - 1]
        # Every worker has moved its copy about this share of the way to the same optimum. Small
        # moves add up; large ones would overshoot once for each worker, so they are damped until
        # all together make 1 + 1 / workers, safely below the 2 to pi / 2 that would oscillate.
        cdef float way = self.stiffness * self.rate * (period - self.touches_left[slot])
        cdef float factor = min((1 + 1 / self.workers) * (1 + way) / (1 + self.workers * way), 1)
        cdef fwv_rows row = fwv_rows(&shared, 1, &factor, 0)
        if way > 0:
            self.kernels.spread(copy, snapshot, &row, self.dim)
        factor = 1
        self.kernels.pool(copy, snapshot, &row, self.dim)
        self.touches_left[slot] = period

    def flush(self):
        """Merge every hot row, so that the shared matrix holds all of this worker's training."""
        cdef Py_ssize_t slot
        for slot in range(self.hot_rows.shape[0] + 1):
            self.merge(slot)
