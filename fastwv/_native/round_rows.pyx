"""One worker's access to a shared matrix in deterministic training.

During a round the shared matrix is only read: a worker copies a row as it first touches it. Then
all workers merge, each the rows that fall to it, adding the workers' changes in a fixed order.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fastwv._native.damping cimport merge_factor
from fastwv._native.kernels cimport fwv_prefetch_row, fwv_rows
from fastwv._native.rows cimport Copy, Rows


cdef enum:
    FIRST_CAPACITY = 4096
    PREFETCH_DISTANCE = 8


@cython.final
cdef class RoundRows(Rows):
    cdef int32_t *row_in  # each slot
    cdef Py_ssize_t used, capacity, workers
    cdef float rate
    cdef float *before
    cdef PyObject **team
    cdef object failure

    def __init__(self, matrix, plan, locks=None):
        super().__init__(matrix, plan, locks, len(matrix), 0)
        self.workers = plan.workers
        self.before = <float *>self.allocate(self.stride * sizeof(float))
        self.team = <PyObject **>self.allocate(self.workers * sizeof(PyObject *))
        self.reserve(min(self.count, <Py_ssize_t>FIRST_CAPACITY))

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        """Add slots. The present copies stay where they are, since a step may be using them."""
        cdef Py_ssize_t i, added = capacity - self.capacity
        cdef float *vectors = <float *>self.allocate(added * self.stride * sizeof(float))
        cdef Copy *copies = <Copy *>self.allocate((capacity + 1) * sizeof(Copy))
        cdef int32_t *row_in = <int32_t *>self.allocate(
            (capacity + 1 + PREFETCH_DISTANCE) * sizeof(int32_t)
        )
        memcpy(copies, self.copies, (self.capacity + 1) * sizeof(Copy))
        if self.used:
            memcpy(row_in, self.row_in, (self.used + 1) * sizeof(int32_t))
        for i in range(added):
            copies[self.capacity + 1 + i] = Copy(vectors + i * self.stride, 0, 0)
        self.copies, self.row_in, self.capacity = copies, row_in, capacity
        return 0

    cdef void grow(self) noexcept with gil:
        try:
            self.reserve(min(2 * self.capacity, self.count))
        except MemoryError as error:
            self.failure = error  # which `merge` raises
            self.release()

    cdef void count_pairs(self, const int32_t *ids, Py_ssize_t count, float pairs) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            if self.slot_of[ids[i]] == 0:
                self.add_copy(ids[i])
            self.copies[self.slot_of[ids[i]]].pairs += pairs

    cdef inline void add_copy(self, Py_ssize_t row) noexcept nogil:
        if self.used == self.capacity:
            self.grow()
        self.used += 1
        self.slot_of[row], self.row_in[self.used] = <int32_t>self.used, <int32_t>row
        self.copies[self.used].pairs = 0
        memcpy(
            self.copies[self.used].vector, self.shared + row * self.dim, self.dim * sizeof(float)
        )

    cdef void merge_due(self, float rate) noexcept nogil:
        self.rate = rate

    cdef inline float progress_of(self, Py_ssize_t slot) noexcept nogil:
        return self.curvature * self.rate * self.copies[slot].pairs

    def merge(self, team):
        """Merge this worker's share of the rows, once the whole `team` has ended its round."""
        if len(team) != self.workers:
            raise ValueError("the team is not the one that was planned")
        cdef RoundRows member
        cdef Py_ssize_t i, slot, me = team.index(self)
        for i, member in enumerate(team):
            if (member.count, member.dim) != (self.count, self.dim):
                raise ValueError("the team does not share one matrix")
            if member.failure is not None:
                raise member.failure
            self.team[i] = <PyObject *>member
        with nogil:
            for slot in range(1, self.used + 1):
                i = self.row_in[slot + PREFETCH_DISTANCE]
                fwv_prefetch_row(self.shared + i * self.dim, self.dim)
                self.merge_row(slot, me, self.workers)

    cdef inline void merge_row(
        self, Py_ssize_t own_slot, Py_ssize_t me, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t i, slot, row = self.row_in[own_slot], copies = 0
        cdef float *shared = self.shared + row * self.dim
        cdef float total_progress = 0, factor = 1
        # The row falls to the first worker that has it, counting from one that the row picks.
        i = <unsigned>row % <unsigned>size
        while i != me:
            if (<RoundRows>self.team[i]).slot_of[row]:
                return
            i = i + 1 if i + 1 < size else 0
        for i in range(size):
            copies += (<RoundRows>self.team[i]).slot_of[row] != 0
        if copies == 1:
            memcpy(shared, self.copies[own_slot].vector, self.dim * sizeof(float))
            return

        for i in range(size):
            slot = (<RoundRows>self.team[i]).slot_of[row]
            if slot:
                total_progress += (<RoundRows>self.team[i]).progress_of(slot)
        cdef fwv_rows rows = fwv_rows(&shared, 1, &factor, 0)
        self.kernels.copy_rows(self.before, 0, &rows, self.dim)
        for i in range(size):
            slot = (<RoundRows>self.team[i]).slot_of[row]
            if slot:
                factor = merge_factor((<RoundRows>self.team[i]).progress_of(slot), total_progress)
                self.kernels.spread(
                    (<RoundRows>self.team[i]).copies[slot].vector, self.before, &rows, self.dim
                )

    def release(self):
        """Forget all copies, once the whole team has merged."""
        cdef Py_ssize_t slot
        for slot in range(1, self.used + 1):
            self.slot_of[self.row_in[slot]] = 0
        self.used = 0
