"""The walk through a batch that every kind of example shares.

A batch is cut into lanes of equal size. A stretch takes the next few positions of each lane, and
is trained as several blocks, each of positions that lie apart. Meanwhile the rows of the following
stretch are prefetched. A subclass says what the inputs and the labels of a position are.
"""

from libc.string cimport memcpy

from fastwv._native.batch cimport Position
from fastwv._native.kernels cimport FWV_PADDING, fwv_prefetch_rows, padded
from fastwv._native.objectives cimport LISTED_AT_ONCE, MAX_HEIGHT
from fastwv._native.rows cimport PREFETCH_CAPACITY, enlarged


cdef class Examples(WorkerMemory):
    def __init__(self, objectives, plan, Py_ssize_t width):
        """The `width` is that of an input vector as the objectives see it."""
        self.objective = objectives[0]
        self.second_objective = objectives[1] if len(objectives) > 1 else None
        if len(objectives) > 2 or any([(<Objective?>o).outputs.dim != width for o in objectives]):
            raise ValueError("the inputs and the outputs differ in size")
        self.height, self.lanes, self.length = plan.height, plan.lanes, plan.lane_length
        if not (0 < self.height <= MAX_HEIGHT and 0 < self.lanes <= MAX_HEIGHT and self.length > 0):
            raise ValueError("the shape of the blocks is out of range")
        self.pairs_per_label = plan.pairs_per_label
        # An odd number of cache lines, so that a block's vectors do not compete for the same sets.
        self.width, self.stride = width, padded(width) | FWV_PADDING
        self.queue.waiting.rows = <float **>self.allocate(PREFETCH_CAPACITY * sizeof(float *))
        self.queue.waiting.dim = width
        self.queue.waiting.to_write = not self.objective.outputs.frozen
        self.block.prefetches = &self.queue.waiting

        cdef Py_ssize_t i, size = self.lanes * self.length
        cdef Stretch *stretch
        for i in range(2):
            stretch = &self.stretches[i]
            stretch.runs = <Run *>self.allocate(size * (sizeof(Run) + 4 * sizeof(int32_t)))
            stretch.centre_words = <int32_t *>(stretch.runs + size)
            stretch.lows = stretch.centre_words + size
            stretch.centres, stretch.highs = stretch.lows + size, stretch.lows + 2 * size
        self.in_order = <int32_t *>self.allocate((size + LISTED_AT_ONCE) * sizeof(int32_t))
        for i in range(size):
            self.in_order[i] = <int32_t>i

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        """Raise ValueError unless text with so many distinct words, and such tags, fits."""
        if self.objective.outputs.count != words or (
            self.second_objective is not None and self.second_objective.outputs.count != words
        ):
            raise ValueError("the outputs do not fit the words")
        return 0

    cdef int train(self, Batch batch) except -1 nogil:
        cdef Py_ssize_t done = 0, lane_size = (batch.count + self.lanes - 1) // self.lanes
        cdef Stretch *stretch = &self.stretches[0]
        cdef Stretch *following = &self.stretches[1]
        self.block.rate = batch.rate
        self.fill(following, batch, done, lane_size)
        self.prefetch(following)
        while following.count and not is_stopped(self):
            self.queue.waiting.stop = self.queue.count
            fwv_prefetch_rows(&self.queue.waiting, self.queue.count)
            self.queue.count = self.queue.waiting.next = self.queue.waiting.stop = 0
            stretch, following = following, stretch
            done += stretch.lane_length
            self.fill(following, batch, done, lane_size)
            self.train_stretch(stretch, following)
            self.objective.outputs.merge_due(batch.rate)
            if self.second_objective is not None:
                self.second_objective.outputs.merge_due(batch.rate)
        return 0

    cdef int train_stretch(self, const Stretch *stretch, const Stretch *following) except -1 nogil:
        """Open the stretch's inputs and labels, prefetch the following one's, train and close."""
        return 0

    cdef void prefetch(self, const Stretch *stretch) noexcept nogil:
        """Queue the rows that the stretch will need."""

    cdef Py_ssize_t lane_length(self, Batch batch, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """How many of a lane's next positions, from `first` to `end`, one stretch may take."""
        return end - first

    cdef int fill(
        self, Stretch *stretch, Batch batch, Py_ssize_t done, Py_ssize_t lane_size
    ) except -1 nogil:
        """Take the next positions of each lane, of which `done` have been taken before."""
        cdef Py_ssize_t lane, first, end, most = min(self.length, lane_size - done), length = most
        stretch.count = stretch.run_count = stretch.word_count = stretch.tag_count = 0
        for lane in range(self.lanes if most else 0):
            first = lane * lane_size + done
            if first + most <= batch.count:
                length = min(length, self.lane_length(batch, first, first + most))
        stretch.lane_length = length
        for lane in range(self.lanes):
            first = lane * lane_size + done
            end = min(first + length, batch.count)
            while first < end:
                first += self.add_run(stretch, batch, first, end)
        return 0

    cdef int add_run(
        self, Stretch *stretch, Batch batch, Py_ssize_t first, Py_ssize_t end
    ) except -1 nogil:
        """Add the positions from `first` for as long as they are a run, and return their number."""
        cdef const Position *positions = batch.positions + first
        cdef int32_t i, count = 1, low = positions.low, high = positions.high
        while (
            count < end - first and positions[count].centre == positions.centre + count
            and positions[count].tags == positions.tags
        ):
            low, high = min(low, positions[count].low), max(high, positions[count].high)
            count += 1
        cdef int32_t tag_count = batch.tags[positions.tags] if batch.tag_count else 0
        stretch.runs[stretch.run_count] = Run(
            <int32_t>stretch.count, count, <int32_t>stretch.word_count, high - low,
            <int32_t>stretch.tag_count, tag_count,
        )
        cdef int32_t shift = <int32_t>stretch.word_count - low
        cdef Py_ssize_t at = stretch.count
        for i in range(count):
            stretch.lows[at + i] = positions[i].low + shift
            stretch.centres[at + i] = positions[i].centre + shift
            stretch.highs[at + i] = positions[i].high + shift
        memcpy(stretch.centre_words + at, batch.words + positions.centre, count * sizeof(int32_t))

        at = stretch.word_count
        stretch.word_count += high - low
        stretch.words = <int32_t *>enlarged(
            self, stretch.words, &stretch.word_capacity, stretch.word_count, sizeof(int32_t)
        )
        memcpy(stretch.words + at, batch.words + low, (high - low) * sizeof(int32_t))
        if tag_count:
            at = stretch.tag_count
            stretch.tag_count += tag_count
            stretch.tags = <int32_t *>enlarged(
                self, stretch.tags, &stretch.tag_capacity, stretch.tag_count, sizeof(int32_t)
            )
            memcpy(stretch.tags + at, batch.tags + positions.tags + 1, tag_count * sizeof(int32_t))
        stretch.count += count
        stretch.run_count += 1
        return count

    cdef void prefetch_labels(self, const int32_t *labels, Py_ssize_t count) noexcept nogil:
        self.objective.prefetch(&self.queue, labels, count)
        if self.second_objective is not None:
            self.second_objective.prefetch(&self.queue, labels, count)

    cdef int open_labels(
        self, const int32_t *labels, Py_ssize_t count, float pairs
    ) except -1 nogil:
        self.objective.open(labels, count, pairs)
        if self.second_objective is not None:
            self.second_objective.open(labels, count, pairs)
        return 0
