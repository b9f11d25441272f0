cimport cython
from libc.stdint cimport int32_t, int64_t

from fastwv._native.kernels cimport Intent, fwv_kernels, prefetch_line, prefetch_row


cdef class WorkerMemory:
    cdef char _gap[128]
    cdef list _blocks
    cdef const fwv_kernels *kernels

    cdef void *allocate(self, Py_ssize_t size) except NULL


cdef class Rows(WorkerMemory):
    cdef const float[:, ::1] matrix
    cdef bint frozen
    cdef Intent intent  # of prefetches
    cdef const float[::1] locks
    cdef readonly Py_ssize_t count, dim
    cdef Py_ssize_t stride
    cdef float *shared
    cdef float rate, stiffness, workers, reach

    # A private copy has a slot. Slot 0 stands for every other row, so that no branch is needed.
    cdef int32_t *slot_of
    cdef Py_ssize_t unlisted  # the first row from which on no row has a slot
    cdef float *copies
    cdef int32_t *touches_left

    cdef Py_ssize_t renew(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil


@cython.final
cdef class HogwildRows(Rows):
    cdef const int32_t[::1] hot_rows
    cdef const int32_t[::1] periods
    cdef float *snapshots
    cdef readonly int64_t merges
    cdef int64_t touches_granted  # to slot 0


cdef inline float *place_of(Rows rows, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
    # Indexed rather than branched on, since no predictor can guess which rows are hot.
    cdef float *places[2]
    places[0] = rows.shared + row * rows.dim
    places[1] = rows.copies + slot * rows.stride
    return places[slot != 0]


cdef inline float *find_row(Rows rows, Py_ssize_t row) noexcept nogil:
    """Where this worker reads a row."""
    return place_of(rows, row, rows.slot_of[min(row, rows.unlisted)])


cdef inline float *touch_row(Rows rows, Py_ssize_t row, int touches) noexcept nogil:
    """Where this worker is to update a row `touches` times."""
    cdef Py_ssize_t slot = rows.slot_of[min(row, rows.unlisted)]
    if rows.touches_left[slot] <= 0:
        slot = rows.renew(row, slot)
    rows.touches_left[slot] -= touches
    return place_of(rows, row, slot)


cdef inline float damping(Rows rows, float way, float all_ways) noexcept nogil:
    """The share to merge of a change that went `way` toward the row's optimum.

    Small moves add up. Large ones would overshoot once for each worker, so they are damped until
    all together go `rows.reach` times the way.
    """
    return min(rows.reach * (1 + way) / (1 + all_ways), <float>1)


cdef inline void fetch_line(Rows rows, const float *address) noexcept nogil:
    prefetch_line(address, rows.intent)


cdef inline void fetch_row(Rows rows, const float *row) noexcept nogil:
    prefetch_row(row, rows.dim, rows.intent)


cdef inline void reach_rows(Rows rows, const int32_t *ids, Py_ssize_t count) noexcept nogil:
    """Fetch the first line of many rows together, so that their page-table walks overlap."""
    cdef Py_ssize_t i
    for i in range(count):
        fetch_line(rows, find_row(rows, ids[i]))


cdef inline float lock_of(Rows rows, Py_ssize_t row) noexcept nogil:
    """The factor on a row's updates: 0 freezes it."""
    cdef Py_ssize_t count = rows.locks.shape[0]
    if count == 1:
        return rows.locks[0]
    return rows.locks[row if row < count else row % count]
