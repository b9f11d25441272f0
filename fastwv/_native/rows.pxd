cimport cython
from libc.stdint cimport int32_t

from fastwv._native.kernels cimport fwv_kernels, fwv_prefetches


cdef class WorkerMemory:
    cdef char _gap[128]
    cdef list _blocks
    cdef const fwv_kernels *kernels

    cdef void *allocate(self, Py_ssize_t size) except NULL
    cdef void *reallocate(
        self, void *old, Py_ssize_t *capacity, Py_ssize_t needed, Py_ssize_t size
    ) except NULL with gil


cdef inline void *enlarged(
    WorkerMemory memory, void *old, Py_ssize_t *capacity, Py_ssize_t needed, Py_ssize_t size
) except NULL nogil:
    """An array with the contents of `old`, and room for `needed` items of that `size`."""
    return old if needed < capacity[0] else memory.reallocate(old, capacity, needed, size)


ctypedef struct Copy:
    float *vector
    float pairs  # scored since the last merge
    float period  # the pairs after which it is due to be merged


cdef class Rows(WorkerMemory):
    cdef const float[:, ::1] matrix
    cdef bint frozen
    cdef const float[::1] locks
    cdef readonly Py_ssize_t count, dim
    cdef Py_ssize_t stride
    cdef float *shared
    cdef float curvature

    # A private copy has a slot. Slot 0 stands for every other row, so that no branch is needed.
    cdef int32_t *slot_of
    cdef Py_ssize_t slot_table_size  # no row from here on has a slot
    cdef Copy *copies

    cdef void count_pairs(self, const int32_t *ids, Py_ssize_t count, float pairs) noexcept nogil
    cdef void merge_due(self, float rate) noexcept nogil


@cython.final
cdef class HogwildRows(Rows):
    cdef const int32_t[::1] hot_rows
    cdef float workers, rate
    cdef int32_t *due
    cdef Py_ssize_t due_count

    cdef void merge(self, Py_ssize_t slot) noexcept nogil


cdef enum:
    PREFETCH_CAPACITY = 4096


# The rows that the next stretch of examples will need.
ctypedef struct PrefetchQueue:
    fwv_prefetches waiting
    Py_ssize_t count


cdef inline void find_rows(
    Rows rows, const int32_t *ids, Py_ssize_t count, float **found
) noexcept nogil:
    """List where this worker reads those rows."""
    cdef Py_ssize_t i, slot, dim = rows.dim, size = rows.slot_table_size
    cdef const int32_t *slot_of = rows.slot_of
    cdef const Copy *copies = rows.copies
    cdef float *shared = rows.shared
    cdef size_t is_shared
    if size == 0:
        for i in range(count):
            found[i] = shared + ids[i] * dim
        return
    for i in range(count):
        slot = slot_of[min(<Py_ssize_t>ids[i], size)]
        # A mask, since no predictor can guess which rows are hot. Slot 0 has a null vector.
        is_shared = -<size_t>(slot == 0)
        found[i] = <float *>(
            (<size_t>(shared + ids[i] * dim) & is_shared) | <size_t>copies[slot].vector
        )


cdef inline void touch_rows(
    Rows rows, const int32_t *ids, Py_ssize_t count, float pairs, float **found
) noexcept nogil:
    """List where this worker updates those rows, with each of which it will score `pairs`."""
    if rows.slot_table_size:
        rows.count_pairs(ids, count, pairs)
    find_rows(rows, ids, count, found)


cdef inline void queue_rows(
    PrefetchQueue *queue, Rows rows, const int32_t *ids, Py_ssize_t count
) noexcept nogil:
    """Have those rows prefetched that have no private copy, as far as the queue has room."""
    cdef Py_ssize_t i, queued = queue.count, dim = rows.dim, size = rows.slot_table_size
    cdef const int32_t *slot_of = rows.slot_of
    cdef float **waiting = queue.waiting.rows
    cdef float *shared = rows.shared
    for i in range(min(count, <Py_ssize_t>PREFETCH_CAPACITY - queued)):
        waiting[queued] = shared + ids[i] * dim
        queued += slot_of[min(<Py_ssize_t>ids[i], size)] == 0
    queue.count = queued


cdef inline bint has_locks(Rows rows) noexcept nogil:
    """Whether any row may take other than its whole updates."""
    return rows.locks.shape[0] > 1 or rows.locks[0] != 1


cdef inline float lock_of(Rows rows, Py_ssize_t row) noexcept nogil:
    """The factor on a row's updates: 0 freezes it."""
    cdef Py_ssize_t count = rows.locks.shape[0]
    if count == 1:
        return rows.locks[0]
    return rows.locks[row if row < count else row % count]
