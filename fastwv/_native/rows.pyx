"""One worker's access to a weight matrix that all workers share.

Training is Hogwild (Niu et al., 2011): workers read and write the shared rows without locks.
The race is deliberate. Two updates seldom meet in one row, and when they do, part of one small
step is lost. The exception is hot rows, whose cache lines would bounce between cores: a worker
trains a private copy of each, and merges it after a set number of scored pairs.
"""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from fastwv._native.damping cimport merge_factor
from fastwv._native.kernels cimport active_kernels, fwv_prefetch_row, fwv_rows, padded

import numpy as np

from fastwv.arrays import ALIGNMENT


cdef enum:
    COUNTED_AT_ONCE = 128


cdef class WorkerMemory:
    """State that one thread writes constantly, kept off the cache lines of every other."""

    def __cinit__(self):
        self._blocks = []
        self.kernels = active_kernels()

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Zeroed, aligned bytes that live as long as this object."""
        cdef size_t alignment = ALIGNMENT
        block = np.zeros(size + 2 * alignment, np.uint8)
        self._blocks.append(block)
        cdef unsigned char[::1] view = block
        return &view[0] + -<size_t>&view[0] % alignment

    cdef void *reallocate(
        self, void *old, Py_ssize_t *capacity, Py_ssize_t needed, Py_ssize_t size
    ) except NULL with gil:
        if needed > INT32_MAX // 4:  # Places in these arrays have 32 bits.
            raise MemoryError("windows of so many words cannot be trained: lower window")
        cdef void *new = self.allocate((2 * needed + 1) * size)
        if capacity[0]:
            memcpy(new, old, capacity[0] * size)
        capacity[0] = 2 * needed + 1
        return new


cdef class Rows(WorkerMemory):
    """A subclass decides which rows have private copies, and when those are merged."""

    def __init__(
        self, const float[:, ::1] matrix not None, plan, locks, Py_ssize_t slot_table_size,
        Py_ssize_t slots,
    ):
        if not (self.frozen or matrix.base.flags.writeable):
            raise ValueError("the matrix is read-only")
        self.matrix, self.curvature = matrix, plan.curvature
        self.count, self.dim = matrix.shape[0], matrix.shape[1]
        self.locks = np.ones(1, np.float32) if locks is None else locks
        if slot_table_size > self.count or self.locks.shape[0] == 0:
            raise ValueError("the hot rows or locks do not fit the matrix")
        self.stride = padded(self.dim)
        self.shared = <float *>&matrix[0, 0] if self.count else NULL
        self.slot_table_size = slot_table_size
        self.slot_of = <int32_t *>self.allocate((slot_table_size + 1) * sizeof(int32_t))
        self.copies = <Copy *>self.allocate((slots + 1) * sizeof(Copy))

    cdef void count_pairs(self, const int32_t *ids, Py_ssize_t count, float pairs) noexcept nogil:
        """Called before each of those rows is updated for so many `pairs`."""

    cdef void merge_due(self, float rate) noexcept nogil:
        """Called when the touched rows have been trained, at this rate."""


@cython.final
cdef class FrozenRows(Rows):
    """Rows that are only read, which may then be mapped from a file."""

    def __init__(self, matrix, plan, locks=None):
        self.frozen = True
        super().__init__(matrix, plan, locks, 0, 0)


@cython.final
cdef class HogwildRows(Rows):
    def __init__(self, matrix, plan, locks=None):
        # The curvature is that of the steepest direction, and damping slows all the others too. So
        # the merges may go 1 + 1 / W times the way, which is short of where they would oscillate.
        self.hot_rows, self.workers = plan.hot_rows, max(plan.workers / (1 + 1.0 / plan.workers), 1)
        cdef const float[::1] periods = plan.periods
        cdef Py_ssize_t i, slots = self.hot_rows.shape[0]
        super().__init__(matrix, plan, locks, int(plan.hot_rows.max()) + 1 if slots else 0, slots)
        if periods.shape[0] != slots:
            raise ValueError("the periods do not fit the hot rows")
        if not slots:
            return
        # Each copy is followed by its snapshot: the shared row as it was at the last merge.
        cdef float *vectors = <float *>self.allocate(2 * slots * self.stride * sizeof(float))
        self.due = <int32_t *>self.allocate((slots + 1) * sizeof(int32_t))
        for i in range(slots):
            self.slot_of[self.hot_rows[i]] = <int32_t>i + 1
            self.copies[i + 1] = Copy(vectors + 2 * i * self.stride, 0, periods[i])
        self.flush()

    cdef void count_pairs(self, const int32_t *ids, Py_ssize_t count, float pairs) noexcept nogil:
        cdef int32_t slots[COUNTED_AT_ONCE]
        cdef Py_ssize_t i, hot, first = 0, size = self.slot_table_size
        cdef Py_ssize_t due_count = self.due_count
        cdef const int32_t *slot_of = self.slot_of
        cdef Copy *copy
        cdef float before
        while first < count:
            # The hot ones are listed first, which needs no branch.
            hot = 0
            for i in range(first, min(first + COUNTED_AT_ONCE, count)):
                slots[hot] = slot_of[min(<Py_ssize_t>ids[i], size)]
                hot += slots[hot] != 0
            for i in range(hot):
                copy = self.copies + slots[i]
                before = copy.pairs
                copy.pairs = before + pairs
                self.due[due_count] = slots[i]
                due_count += (before < copy.period) & (copy.pairs >= copy.period)
            first += COUNTED_AT_ONCE
        self.due_count = due_count

    cdef void merge_due(self, float rate) noexcept nogil:
        cdef Py_ssize_t i
        self.rate = rate
        for i in range(self.due_count):
            fwv_prefetch_row(self.shared + self.hot_rows[self.due[i] - 1] * self.dim, self.dim)
        for i in range(self.due_count):
            self.merge(self.due[i])
        self.due_count = 0

    cdef void merge(self, Py_ssize_t slot) noexcept nogil:
        """Add a hot row's change to the shared row, and read that back."""
        cdef Copy *copy = self.copies + slot
        cdef float *shared = self.shared + self.hot_rows[slot - 1] * self.dim
        cdef float progress = self.curvature * self.rate * copy.pairs
        cdef float factor = merge_factor(progress, self.workers * progress)
        cdef fwv_rows rows = fwv_rows(&shared, 1, &factor, 0)
        if copy.pairs:
            self.kernels.spread(copy.vector, copy.vector + self.stride, &rows, self.dim)
        factor = 1
        self.kernels.pool(copy.vector, copy.vector + self.stride, &rows, self.dim)
        copy.pairs = 0

    def flush(self):
        """Merge every hot row, so that the shared matrix holds all of this worker's training."""
        cdef Py_ssize_t i
        self.due_count = 0
        with nogil:
            for i in range(self.hot_rows.shape[0]):
                self.merge(i + 1)
