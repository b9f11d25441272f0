cimport cython
from libc.stdint cimport int32_t, uint16_t

from fastwv._native.kernels cimport fwv_kernels, fwv_prefetch


cdef class WorkerMemory:
    cdef char _gap[128]
    cdef list _blocks
    cdef const fwv_kernels *kernels

    cdef void *allocate(self, Py_ssize_t size) except NULL


@cython.final
cdef class Rows(WorkerMemory):
    cdef float[:, ::1] matrix
    cdef const float[::1] locks
    cdef const uint16_t[::1] slot_of
    cdef const int32_t[::1] hot_rows
    cdef const int32_t[::1] periods
    cdef readonly Py_ssize_t count, dim
    cdef Py_ssize_t stride
    cdef float *shared
    cdef float *copies
    cdef float *snapshots
    cdef int32_t *touches_left
    cdef float rate, stiffness, workers

    cdef void merge(self, Py_ssize_t slot) noexcept nogil


cdef inline float *find_row(Rows rows, Py_ssize_t row) noexcept nogil:
    """Where this worker reads and writes a row."""
    cdef Py_ssize_t slot = rows.slot_of[row]
    # Indexed rather than branched on, since no predictor can guess which rows are hot.
    cdef float *places[2]
    places[0] = rows.shared + row * rows.dim
    places[1] = rows.copies + slot * rows.stride
    return places[slot != 0]


cdef inline float *touch_row(Rows rows, Py_ssize_t row, int touches) noexcept nogil:
    """`find_row` for a row about to be updated `touches` times; merges it first when due."""
    cdef Py_ssize_t slot = rows.slot_of[row]
    if rows.touches_left[slot] <= 0:
        rows.merge(slot)
    rows.touches_left[slot] -= touches
    return find_row(rows, row)


cdef inline void reach_rows(Rows rows, const int32_t *ids, Py_ssize_t count) noexcept nogil:
    """Fetch the first line of many rows together, so that their page-table walks overlap."""
    cdef Py_ssize_t i
    for i in range(count):
        fwv_prefetch(find_row(rows, ids[i]))


cdef inline float lock_of(Rows rows, Py_ssize_t row) noexcept nogil:
    """The factor on a row's updates: 0 freezes it."""
    cdef Py_ssize_t count = rows.locks.shape[0]
    if count == 1:
        return rows.locks[0]
    return rows.locks[row if row < count else row % count]
