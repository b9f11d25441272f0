"""Inputs that are each the mean of their own row and of rows that they share, such as n-grams'.

Reading and updating twenty rows costs several times as much as training their mean. So a worker
trains the mean in place of the rows, and then adds its change to each of them. The mean of a
common input is kept, and renewed now and then. That of any other lasts for two stretches, so that
its rows are still in the cache when they are updated.

Inputs that share a row correct the same error apart, so each row takes a damped change.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastwv._native.bits cimport prefetch as prefetch_to_read
from fastwv._native.damping cimport merge_factor, waste
from fastwv._native.inputs cimport Inputs, make_room
from fastwv._native.kernels cimport fwv_rows
from fastwv._native.random cimport next_random
from fastwv._native.rows cimport (
    PrefetchQueue, Rows, find_rows, has_locks, lock_of, queue_rows, touch_rows,
)

import numpy as np


cdef enum:
    MAX_PREFETCHED_INPUTS = 256

# A row that an input repeats takes the change once, or "aaaa..." would diverge.
cdef float REPEATED = 1e30
# Added to the pending progress, so that such a row is left out at a rate of zero too.
cdef float TINY = 1e-10


@cython.final
cdef class FeatureLists:
    """Input i has the shared rows ``rows[starts[i] : starts[i + 1]]``; checked once, for all."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] rows
    cdef float[::1] loads  # for each entry of `rows`, the frequencies of its inputs added up
    cdef Py_ssize_t count, matrix_size, longest
    cdef readonly object row_frequencies

    def __init__(self, starts, rows, const double[::1] frequencies not None):
        self.starts, self.rows = starts, rows
        self.count, lengths = len(frequencies), np.diff(starts)
        whole = len(lengths) == self.count > 0 and starts[0] == 0 and lengths.sum() == len(rows)
        if not whole or lengths.min() < 0 or rows.min(initial=0) < 0:
            raise ValueError("the shared rows do not fit the inputs")
        self.matrix_size, self.longest = int(rows.max(initial=-1)) + 1, lengths.max()
        self.row_frequencies = np.zeros(self.matrix_size)
        self.loads = np.zeros(len(rows), np.float32)
        cdef double[::1] totals = self.row_frequencies
        cdef int32_t[::1] last_input = np.zeros(self.matrix_size, np.int32)
        cdef Py_ssize_t item
        cdef int64_t i
        with nogil:
            for item in range(self.count):
                for i in range(self.starts[item], self.starts[item + 1]):
                    if last_input[self.rows[i]] == item + 1:
                        self.loads[i] = REPEATED
                    else:
                        last_input[self.rows[i]] = <int32_t>item + 1
                        totals[self.rows[i]] += frequencies[item]
            for i in range(self.rows.shape[0]):
                self.loads[i] += <float>totals[self.rows[i]]


ctypedef struct Mean:
    float *vector  # followed by its snapshot, the mean as it was read
    int32_t id
    float size  # the rows in it, or 0 if they have yet to be read
    float pairs  # scored since then
    float period  # the pairs after which it is renewed, or 0 for a mean that is not kept


@cython.final
cdef class PooledInputs(Inputs):
    cdef Rows features
    cdef FeatureLists lists
    cdef float pending_pairs, pending_kept_pairs, workers, min_factor, rate
    cdef uint64_t random
    cdef float **listed
    cdef float *factors
    cdef int32_t *written

    cdef Mean *kept
    cdef Py_ssize_t kept_count, kept_table_size
    cdef int32_t *kept_number  # of each id, counting from 1
    cdef Mean **due
    cdef Py_ssize_t due_count

    # The other means wait in a ring, and are found through a table of their ids' last bits.
    cdef Mean *ring
    cdef Py_ssize_t ring_mask, oldest, newest, stretch_start
    cdef Mean **recent
    cdef Py_ssize_t recent_mask

    def __init__(
        self, Rows rows not None, Rows features not None, FeatureLists lists not None, plan,
        uint64_t seed,
    ):
        super().__init__(rows)
        self.features, self.lists, self.random = features, lists, seed
        self.pending_pairs, self.min_factor = plan.pending_pairs, plan.min_factor
        self.pending_kept_pairs, self.workers = plan.pending_kept_pairs, plan.workers
        cdef const int32_t[::1] ids = plan.kept
        cdef const float[::1] periods = plan.periods
        self.kept_count = ids.shape[0]
        self.kept_table_size = int(plan.kept.max()) + 1 if self.kept_count else 0
        if (
            features.dim != rows.dim or lists.count != rows.count
            or lists.matrix_size > features.count or self.kept_table_size > rows.count
            or periods.shape[0] != self.kept_count
        ):
            raise ValueError("the shared rows or the plan do not fit the inputs")
        self.listed = <float **>self.allocate((1 + lists.longest) * sizeof(float *))
        self.factors = <float *>self.allocate((1 + lists.longest) * sizeof(float))
        self.written = <int32_t *>self.allocate((1 + lists.longest) * sizeof(int32_t))
        self.kept_number = <int32_t *>self.allocate((self.kept_table_size + 1) * sizeof(int32_t))
        self.kept = self.new_means(self.kept_count + 1)
        self.due = <Mean **>self.allocate(self.kept_count * sizeof(Mean *))
        cdef Py_ssize_t i
        for i in range(self.kept_count):
            self.kept_number[ids[i]] = <int32_t>i + 1
            self.kept[i + 1].id, self.kept[i + 1].period = ids[i], periods[i]
        self.reserve(1)

    cdef Mean *new_means(self, Py_ssize_t count) except NULL:
        cdef Py_ssize_t i, floats = 2 * self.rows.stride
        cdef Mean *means = <Mean *>self.allocate(count * sizeof(Mean))
        cdef float *vectors = <float *>self.allocate(count * floats * sizeof(float))
        for i in range(count):
            means[i].vector, means[i].id = vectors + i * floats, -1
        return means

    cdef int reserve(self, Py_ssize_t capacity) except -1:
        self.write_ring(self.newest)
        # A table with a place for each id never gives one id two means.
        cdef Py_ssize_t i, vocabulary = 1 << int(self.rows.count).bit_length()
        cdef Py_ssize_t size = min(1 << int(2 * capacity).bit_length(), vocabulary)
        cdef Py_ssize_t places = min(16 * size, vocabulary)
        cdef Mean *ring = self.new_means(size)
        self.recent = <Mean **>self.allocate(places * sizeof(Mean *))
        self.ring, self.ring_mask, self.recent_mask = ring, size - 1, places - 1
        for i in range(places):
            self.recent[i] = self.kept  # whose id is -1
        return Inputs.reserve(self, capacity)

    def flush(self):
        cdef Py_ssize_t i
        self.due_count = 0
        with nogil:
            self.write_ring(self.newest)
            for i in range(1, self.kept_count + 1):
                if self.kept[i].pairs:
                    self.write(self.kept + i)
                self.kept[i].size = 0

    cdef inline Mean *find(self, int32_t item) noexcept nogil:
        """The input's mean if it has one, and otherwise that of another input or of none."""
        cdef Mean *places[2]
        cdef Py_ssize_t number = self.kept_number[min(<Py_ssize_t>item, self.kept_table_size)]
        places[0], places[1] = self.recent[item & self.recent_mask], self.kept + number
        return places[number != 0]

    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *ids, Py_ssize_t count
    ) noexcept nogil:
        # Each loop fetches what the next one reads, so that the cache misses overlap.
        cdef int32_t needed[MAX_PREFETCHED_INPUTS]
        cdef const int64_t *starts = &self.lists.starts[0]
        cdef Py_ssize_t i, size = min(self.due_count, <Py_ssize_t>MAX_PREFETCHED_INPUTS)
        cdef int64_t first, last
        cdef Mean *mean
        for i in range(size):
            needed[i] = self.due[i].id
        for i in range(min(count, <Py_ssize_t>MAX_PREFETCHED_INPUTS - size)):
            mean = self.find(ids[i])
            needed[size] = ids[i]
            size += mean.id != ids[i]
            prefetch_to_read(starts + ids[i])
        for i in range(size):
            first, last = starts[needed[i]], starts[needed[i] + 1]
            prefetch_to_read(&self.lists.rows[0] + first)
            prefetch_to_read(&self.lists.rows[0] + last)
            prefetch_to_read(&self.lists.loads[0] + first)
            prefetch_to_read(&self.lists.loads[0] + last)
        queue_rows(queue, self.rows, needed, size)
        for i in range(size):
            first, last = starts[needed[i]], starts[needed[i] + 1]
            queue_rows(queue, self.features, &self.lists.rows[0] + first, last - first)

    cdef int open(self, const int32_t *ids, Py_ssize_t count, float pairs) except -1 nogil:
        cdef Py_ssize_t i
        cdef Mean *mean
        make_room(self, count)
        self.stretch_start = self.newest
        for i in range(count):
            mean = self.find(ids[i])
            if mean.id != ids[i]:
                mean = self.ring + (self.newest & self.ring_mask)
                self.newest += 1
                self.recent[ids[i] & self.recent_mask] = mean
                mean.id = ids[i]
                self.read(mean)
            elif not mean.size:
                self.read(mean)
            if (mean.pairs < mean.period) & (mean.pairs + pairs >= mean.period):
                self.due[self.due_count] = mean
                self.due_count += 1
            mean.pairs += pairs
            self.vectors[i], self.sizes[i] = mean.vector, mean.size
        return 0

    cdef void close(self, float rate) noexcept nogil:
        cdef Py_ssize_t i
        self.rate = rate
        self.write_ring(self.stretch_start)
        for i in range(self.due_count):
            self.write(self.due[i])
            self.read(self.due[i])
        self.due_count = 0
        self.rows.merge_due(rate)
        self.features.merge_due(rate)

    cdef inline void write_ring(self, Py_ssize_t end) noexcept nogil:
        cdef Mean *mean
        while self.oldest < end:
            mean = self.ring + (self.oldest & self.ring_mask)
            self.write(mean)
            mean.id = -1
            self.oldest += 1

    cdef void read(self, Mean *mean) noexcept nogil:
        cdef int64_t first = self.lists.starts[mean.id]
        cdef Py_ssize_t count = self.lists.starts[mean.id + 1] - first
        find_rows(self.rows, &mean.id, 1, self.listed)
        find_rows(self.features, &self.lists.rows[0] + first, count, self.listed + 1)
        mean.size = count + 1
        cdef float share = 1 / mean.size
        cdef fwv_rows rows = fwv_rows(self.listed, count + 1, &share, 0)
        self.kernels.pool(mean.vector, mean.vector + self.rows.stride, &rows, self.rows.dim)

    cdef void write(self, Mean *mean) noexcept nogil:
        """Add the mean's change to each of its rows."""
        cdef int64_t first = self.lists.starts[mean.id]
        cdef Py_ssize_t i, size = 0, count = self.lists.starts[mean.id + 1] - first
        cdef const int32_t *features = &self.lists.rows[0] + first
        cdef const float *loads = &self.lists.loads[0] + first
        cdef float *factors = self.factors
        cdef float per_pair = self.features.curvature * self.rate
        cdef float own = per_pair * mean.pairs
        cdef float factor = merge_factor(own, self.workers * own if mean.period else own)
        cdef float pending = self.pending_kept_pairs if mean.period else self.pending_pairs
        pending = per_pair * pending + TINY
        touch_rows(self.rows, &mean.id, 1, factor * mean.pairs, self.listed)
        factors[0] = factor * lock_of(self.rows, mean.id)
        own /= waste(own)  # A shared row meets the mean's whole change, not each of its steps.
        for i in range(count):
            factors[i + 1] = merge_factor(own, max(pending * loads[i], own))
        # A small factor marks a row that every core uses. It takes fewer, larger changes instead.
        cdef float cutoff = self.min_factor * ((next_random(&self.random) >> 40) + 1) / (1 << 24)
        cdef float least = self.min_factor
        cdef int32_t *written = self.written
        for i in range(count):
            factor = factors[i + 1]
            written[size], factors[size + 1] = features[i], max(factor, least)
            size += factor >= cutoff
        if has_locks(self.features):
            for i in range(size):
                factors[i + 1] *= lock_of(self.features, written[i])
        touch_rows(self.features, written, size, mean.pairs, self.listed + 1)
        cdef fwv_rows rows = fwv_rows(self.listed, size + 1, factors, 1)
        self.kernels.spread(mean.vector, mean.vector + self.rows.stride, &rows, self.rows.dim)
        mean.pairs = 0
