"""One worker's access to a shared matrix in deterministic training.

During a round the shared matrix is only read: a worker copies a row as it first touches it. Then
all workers merge, each the rows that fall to it, adding the workers' changes in a fixed order.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy

from fastwv._native.kernels cimport TO_WRITE, fwv_rows, prefetch_row
from fastwv._native.rows cimport Rows, damping


cdef enum:
    FIRST_ROOM = 4096
    PREFETCH_DISTANCE = 8


@cython.final
cdef class RoundRows(Rows):
    cdef int32_t *row_in  # each slot
    cdef Py_ssize_t used, room
    cdef float *before
    cdef PyObject **team
    cdef object failure

    def __init__(self, matrix, plan, locks=None):
        super().__init__(matrix, plan, locks, len(matrix))
        self.before = <float *>self.allocate(self.stride * sizeof(float))
        self.team = <PyObject **>self.allocate(plan.workers * sizeof(PyObject *))
        self.make_room(min(self.count, <Py_ssize_t>FIRST_ROOM))

    cdef int make_room(self, Py_ssize_t room) except -1:
        # The old block stays, since a step under way may still write to it. That loses a few
        # updates in the first round, and the same ones in every run.
        cdef float *copies = <float *>self.allocate((room + 1) * self.stride * sizeof(float))
        cdef int32_t *touches_left = <int32_t *>self.allocate((room + 1) * sizeof(int32_t))
        cdef int32_t *row_in = <int32_t *>self.allocate(
            (room + 1 + PREFETCH_DISTANCE) * sizeof(int32_t)
        )
        if self.used:
            memcpy(copies, self.copies, (self.used + 1) * self.stride * sizeof(float))
            memcpy(touches_left, self.touches_left, (self.used + 1) * sizeof(int32_t))
            memcpy(row_in, self.row_in, (self.used + 1) * sizeof(int32_t))
        self.copies, self.touches_left, self.row_in, self.room = copies, touches_left, row_in, room
        return 0

    cdef void grow(self) noexcept with gil:
        try:
            self.make_room(min(4 * self.room, self.count))
        except MemoryError as error:
            self.failure = error  # which `merge` raises
            self.release()

    cdef Py_ssize_t renew(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        if slot == 0:
            if self.used == self.room:
                self.grow()
            slot = self.used = self.used + 1
            self.slot_of[row], self.row_in[slot] = <int32_t>slot, <int32_t>row
            memcpy(self.copy_in(slot), self.shared + row * self.dim, self.dim * sizeof(float))
        self.touches_left[slot] = INT32_MAX
        return slot

    cdef inline float *copy_in(self, Py_ssize_t slot) noexcept nogil:
        return self.copies + slot * self.stride

    cdef inline float way_of(self, Py_ssize_t slot) noexcept nogil:
        return self.stiffness * self.rate * (INT32_MAX - self.touches_left[slot])

    def merge(self, team):
        """Merge this worker's share of the rows, once the whole `team` has ended its round."""
        if len(team) != self.workers:
            raise ValueError("the team is not the one that was planned")
        cdef RoundRows member
        cdef Py_ssize_t i, slot, size = len(team), me = team.index(self)
        for i, member in enumerate(team):
            if (member.count, member.dim) != (self.count, self.dim):
                raise ValueError("the team does not share one matrix")
            if member.failure is not None:
                raise member.failure
            self.team[i] = <PyObject *>member
        with nogil:
            for slot in range(1, self.used + 1):
                i = self.row_in[slot + PREFETCH_DISTANCE]
                prefetch_row(self.shared + i * self.dim, self.dim, TO_WRITE)
                self.merge_row(slot, me, size)

    cdef inline void merge_row(
        self, Py_ssize_t own_slot, Py_ssize_t me, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t i, slot, row = self.row_in[own_slot], copies = 0
        cdef float *shared = self.shared + row * self.dim
        cdef float all_ways = 0, factor = 1
        # The row falls to the first worker that has it, counting from one that the row picks.
        i = <unsigned>row % <unsigned>size
        while i != me:
            if (<RoundRows>self.team[i]).slot_of[row]:
                return
            i = i + 1 if i + 1 < size else 0
        for i in range(size):
            copies += (<RoundRows>self.team[i]).slot_of[row] != 0
        if copies == 1:
            memcpy(shared, self.copy_in(own_slot), self.dim * sizeof(float))
            return

        for i in range(size):
            slot = (<RoundRows>self.team[i]).slot_of[row]
            if slot:
                all_ways += (<RoundRows>self.team[i]).way_of(slot)
        cdef fwv_rows rows = fwv_rows(&shared, 1, &factor, 0)
        self.kernels.pool(self.before, self.before, &rows, self.dim)
        for i in range(size):
            slot = (<RoundRows>self.team[i]).slot_of[row]
            if slot:
                factor = damping(self, (<RoundRows>self.team[i]).way_of(slot), all_ways)
                self.kernels.spread(
                    (<RoundRows>self.team[i]).copy_in(slot), self.before, &rows, self.dim
                )

    def release(self):
        """Forget all copies, once the whole team has merged."""
        cdef Py_ssize_t slot
        for slot in range(1, self.used + 1):
            self.slot_of[self.row_in[slot]] = 0
        self.used = 0
