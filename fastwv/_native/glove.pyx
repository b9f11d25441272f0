"""One worker's walk through a tile of co-occurrence cells, in a fresh random order.

A tile is sorted, so neighbouring cells mostly share their word. It is cut into short runs of
those, which the kernel trains together, and the runs are shuffled.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport uint32_t, uint64_t

from fastwv._native.bits cimport prefetch
from fastwv._native.kernels cimport (
    FWV_MOST_CELLS,
    FWV_PADDING,
    FWV_RUN_CELLS,
    active_kernels,
    fwv_glove,
    fwv_kernels,
    fwv_row_state,
    padded,
)
from fastwv._native.random cimport below, next_random

import numpy as np


cdef enum:
    CELLS_AHEAD = 256
    RUNS_AHEAD = 16


def row_stride(Py_ssize_t dim):
    """The floats that a row of `dim` numbers takes up in a group."""
    return padded(dim)


@cython.final
cdef class TileWorker:
    cdef const fwv_kernels *kernels
    cdef Py_ssize_t dim
    cdef float log_x_max, power
    cdef uint32_t[::1] order
    cdef char stopped

    def __init__(self, Py_ssize_t dim, double x_max, double power):
        self.kernels = active_kernels()
        self.dim, self.log_x_max, self.power = dim, log(x_max), power
        self.order = np.empty(1, np.uint32)

    def stop(self):
        """Make a `train` under way in another thread, and every later one, return at once."""
        self.stopped = True

    def train(self, const uint64_t[::1] cells not None, words, contexts, float rate, uint64_t seed):
        """Take one step for each cell. `words` and `contexts` are pairs of rows and their states.

        Returns the loss, the loss that zero weights would have had, and the sum of the cells'
        weights.
        """
        cdef fwv_glove job
        cdef uint64_t word_count = self.locate(words, &job.words, &job.word_states)
        cdef uint64_t context_count = self.locate(contexts, &job.contexts, &job.context_states)
        job.dim, job.stride = self.dim, padded(self.dim)
        job.rate, job.log_x_max, job.power = rate, self.log_x_max, self.power
        job.loss = job.loss_at_zero = job.weight = 0

        cdef Py_ssize_t count = cells.shape[0], runs, first = 0, taken, size
        if self.order.shape[0] < count + RUNS_AHEAD:
            self.order = np.zeros(2 * count + RUNS_AHEAD, np.uint32)
        cdef uint32_t *order = &self.order[0]
        cdef uint64_t dealt[FWV_MOST_CELLS]
        with nogil:
            runs = find_runs(&cells[0], count, word_count, context_count, order) if count else 0
            shuffle(order, runs, seed)
            while first < runs and not (<volatile char *>&self.stopped)[0]:
                taken = min(runs - first, FWV_MOST_CELLS // FWV_RUN_CELLS)
                size = deal(&cells[0], count, order + first, taken, dealt)
                self.kernels.train_cells(&job, dealt, <int>size)
                first += taken
        if runs < 0:
            raise ValueError("the counts are damaged: a cell lies outside the vocabulary")
        return job.loss, job.loss_at_zero, job.weight

    cdef Py_ssize_t locate(self, group, float **rows, fwv_row_state **states) except -1:
        cdef float[:, ::1] matrix = group[0], beside = group[1]
        if not (
            0 < matrix.shape[0] == beside.shape[0]
            and matrix.shape[1] == padded(self.dim)
            and beside.shape[1] * sizeof(float) == sizeof(fwv_row_state)
        ):
            raise ValueError("a group's rows and states do not fit the vector size")
        rows[0], states[0] = &matrix[0, 0], <fwv_row_state *>&beside[0, 0]
        return matrix.shape[0]


cdef Py_ssize_t find_runs(
    const uint64_t *cells, Py_ssize_t count, uint64_t words, uint64_t contexts, uint32_t *starts
) noexcept nogil:
    """List where each run starts; return their number, or -1 if a cell is out of bounds."""
    cdef Py_ssize_t i, runs = 0
    cdef uint64_t word, previous = 1 << 16, place = 0, room = 0
    for i in range(count):
        prefetch(cells + i + <int>CELLS_AHEAD)
        word = cells[i] >> 48
        # Without branches, which no predictor could guess.
        place = (place + 1) % <uint64_t>FWV_RUN_CELLS & -<uint64_t>(word == previous)
        starts[runs] = <uint32_t>i
        runs += place == 0
        previous = word
        room |= (words - 1 - word) | (contexts - 1 - (cells[i] >> 32 & 0xFFFF))
    return -1 if room >> 63 else runs


cdef void shuffle(uint32_t *items, Py_ssize_t count, uint64_t seed) noexcept nogil:
    cdef Py_ssize_t i, other
    for i in range(1, count):
        other = below(next_random(&seed), <uint32_t>(i + 1))
        items[i], items[other] = items[other], items[i]


cdef Py_ssize_t deal(
    const uint64_t *cells, Py_ssize_t count, const uint32_t *starts, Py_ssize_t runs,
    uint64_t *dealt,
) noexcept nogil:
    """Lay out runs for the kernel, with fillers after a short one; return the size."""
    cdef Py_ssize_t run, start, k, size = runs * FWV_RUN_CELLS
    cdef uint64_t filler, cell, belongs
    for run in range(runs):
        start = starts[run + RUNS_AHEAD]
        prefetch(cells + start)
        prefetch(cells + start + <int>FWV_RUN_CELLS - 1)
        start = starts[run]
        filler = cells[start] >> 32 << 32
        for k in range(<Py_ssize_t>FWV_RUN_CELLS):
            cell = cells[start + k] if start + k < count else filler
            belongs = (cell ^ filler) >> 48 == 0
            dealt[run * FWV_RUN_CELLS + k] = filler ^ ((cell ^ filler) & -belongs)
    while size % FWV_PADDING:
        dealt[size] = 0
        size += 1
    return size
