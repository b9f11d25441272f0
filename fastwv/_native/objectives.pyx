"""The logistic losses. Each chooses output rows for a block's labels; the kernel does the rest."""

cimport cython
from libc.math cimport M_LN2, ceil
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastwv._native.bits cimport prefetch as prefetch_to_read
from fastwv._native.kernels cimport FWV_GROUP, FWV_PADDING, fwv_pair, fwv_prefetch_far
from fastwv._native.random cimport below, draw_alias, next_random, skipped
from fastwv._native.rows cimport queue_rows, touch_rows


cdef class Objective(WorkerMemory):
    """Trains blocks of input vectors to predict labels, which are ids of an output vocabulary."""

    def __init__(self, Rows outputs not None):
        self.outputs = outputs
        self.step.dim, self.step.frozen = outputs.dim, outputs.frozen

    def take_losses(self):
        """The loss since the last call, and the loss that zero weights would have had."""
        losses = self.loss, self.chance_loss
        self.loss = self.chance_loss = 0
        return losses

    cdef void restart(self, uint64_t seed) noexcept nogil:
        """Make all that is random from here on follow from `seed`."""

    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *labels, Py_ssize_t count
    ) noexcept nogil:
        """Queue the rows that predicting these labels will need."""

    cdef int open(self, const int32_t *labels, Py_ssize_t count, float pairs) except -1 nogil:
        """Take the labels of the next blocks, in which each will be predicted `pairs` times."""
        self.labels = labels
        return 0

    cdef void train(self, const Block *block) noexcept nogil:
        """Update the output rows, and leave each input's change in the block's errors."""


cdef inline void begin_step(Objective self, const Block *block, int first) noexcept nogil:
    """Point the kernel at the block's inputs from `first` on."""
    self.step.inputs = block.inputs + first * block.stride
    self.step.errors = block.errors + first * block.stride
    self.step.stride, self.step.accumulate = block.stride, block.accumulate
    self.step.rate, self.step.prefetches = block.rate, block.prefetches


cdef float *new_scratch(Objective self, Py_ssize_t own, Py_ssize_t shared) except NULL:
    cdef Py_ssize_t floats = (own + FWV_PADDING) * (FWV_PADDING + 1) + shared + FWV_PADDING
    return <float *>self.allocate(floats * sizeof(float))


cdef enum:
    MAX_WIDTH = 64  # noise words in one call of the kernel; later ones see those calls' updates
    MAX_OWN = MAX_HEIGHT * MAX_TARGETS + MAX_TARGETS
    NOISE_RING = 1024
    TABLE_PREFETCH_DISTANCE = 64
    LABEL_MARKS = 4096


@cython.final
cdef class NegativeSampling(Objective):
    """Each input against its labels, and against noise words that the whole block shares.

    An input with n labels weights each of the N noise words by n * `negative` / N, so on average
    it meets `negative` of them for each label. A noise word does not count against itself.
    """

    cdef const uint32_t[:, ::1] noise
    cdef double negative, noise_share
    cdef int64_t uses
    cdef uint64_t random

    # Noise words are drawn ahead, by about as many as a stretch takes, to prefetch their rows.
    cdef int32_t ring[NOISE_RING]
    cdef int64_t drawn, taken, taken_before, block_start

    cdef float **label_rows
    cdef Py_ssize_t label_count, capacity
    # A block's label has `mark` at its last bits, which shows that most noise words are no label.
    cdef uint8_t marks[LABEL_MARKS]
    cdef uint8_t mark
    cdef bint all_marked

    cdef float *own[MAX_OWN]
    cdef int32_t own_ends[MAX_HEIGHT]
    cdef float ones[MAX_OWN]
    cdef float *shared[MAX_WIDTH]
    cdef float shared_weights[MAX_HEIGHT * MAX_WIDTH]
    cdef float lone_weights[MAX_TARGETS + MAX_WIDTH]
    cdef float lone_positives[MAX_TARGETS + MAX_WIDTH]

    def __init__(
        self, Rows outputs not None, const uint32_t[:, ::1] noise not None, int negative,
        plan, uint64_t seed,
    ):
        super().__init__(outputs)
        if noise.shape[0] != outputs.count or noise.shape[1] != 2:
            raise ValueError("the noise table does not fit the output rows")
        if negative < 1 or not plan.share > 0 or plan.uses < 1:
            raise ValueError("negative sampling needs noise words")
        self.noise, self.negative = noise, negative
        self.noise_share, self.uses = plan.share, plan.uses
        self.step.own, self.step.own_ends, self.step.shared = self.own, self.own_ends, self.shared
        self.step.shared_weights = self.shared_weights
        self.step.scratch = new_scratch(self, MAX_OWN, MAX_HEIGHT * MAX_WIDTH)
        cdef int i
        for i in range(MAX_OWN):
            self.ones[i] = 1
        self.restart(seed)

    cdef void restart(self, uint64_t seed) noexcept nogil:
        self.random = seed
        self.drawn = self.taken = self.taken_before = self.block_start = 0

    cdef inline void draw_until(self, int64_t end) noexcept nogil:
        cdef uint64_t random = self.random
        cdef uint64_t later = skipped(random, TABLE_PREFETCH_DISTANCE)
        cdef const uint32_t *table = &self.noise[0, 0]
        cdef uint32_t size = <uint32_t>self.noise.shape[0]
        cdef int64_t i
        for i in range(self.drawn, end):
            fwv_prefetch_far(table + 2 * <size_t>below(next_random(&later), size))
            self.ring[i & (NOISE_RING - 1)] = draw_alias(table, size, next_random(&random))
        self.random, self.drawn = random, max(self.drawn, end)

    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *labels, Py_ssize_t count
    ) noexcept nogil:
        cdef int64_t i, first = self.drawn
        if self.taken > self.taken_before:
            i = 2 * (self.taken - self.taken_before) + self.step.width
            self.draw_until(self.taken + min(i, NOISE_RING // 2))
            self.taken_before = self.taken
        while first < self.drawn:
            i = min(self.drawn - first, NOISE_RING - (first & (NOISE_RING - 1)))
            queue_rows(queue, self.outputs, self.ring + (first & (NOISE_RING - 1)), i)
            first += i
        queue_rows(queue, self.outputs, labels, count)

    cdef int open(self, const int32_t *labels, Py_ssize_t count, float pairs) except -1 nogil:
        if count > self.capacity:
            with gil:
                self.label_rows = <float **>self.allocate(
                    (2 * count + LISTED_AT_ONCE) * sizeof(float *)
                )
                self.capacity = 2 * count
        self.labels, self.label_count, self.all_marked = labels, count, False
        touch_rows(self.outputs, labels, count, pairs, self.label_rows)
        return 0

    cdef void train(self, const Block *block) noexcept nogil:
        cdef int i, targets = 0
        begin_step(self, block, 0)
        self.step.height = block.height
        for i in range(block.height):
            self.list_labels(&block.targets[i], self.own + targets)
            targets += block.targets[i].count
            self.own_ends[i] = targets
        self.mark_labels(block, targets)
        self.chance_loss += M_LN2 * targets * (1 + self.negative)

        cdef double wanted = self.negative * targets / block.height
        if block.height > 1:
            wanted *= self.noise_share
        cdef int64_t left = <int64_t>ceil(wanted)
        if left > 2 * FWV_GROUP and block.height > 1:  # The products are fastest in whole groups.
            left = (left + 1) // FWV_GROUP * FWV_GROUP
        cdef float weight = <float>(self.negative / left)
        if not block.continues:
            # Other inputs pass over only some of the last ones' noise words, and reuse the rest.
            if self.uses > 1 and self.taken - self.block_start <= NOISE_RING // 4:
                self.taken -= (self.taken - self.block_start) * (self.uses - 1) // self.uses
            self.block_start = self.taken
        while left:
            self.step.width = <int>min(left, <int64_t>MAX_WIDTH)
            left -= self.step.width
            self.take_noise(block, weight, targets)
            self.step.own_weights = self.step.own_positives = self.ones
            if block.height == 1:
                self.make_noise_own()
            self.loss += self.kernels.train_block(&self.step)
            if left:
                self.step.accumulate = True
                for i in range(block.height):
                    self.own_ends[i] = 0

    cdef inline void list_labels(self, const Targets *targets, float **rows) noexcept nogil:
        cdef const int32_t *places = targets.places
        cdef float **label_rows = self.label_rows
        cdef int i, done = 0
        if targets.count == 1:
            rows[0] = label_rows[places[0]]
            return
        # Parts of a fixed size list too much, but have no end that is hard to predict.
        while done < targets.count:
            for i in range(done, done + LISTED_AT_ONCE):
                rows[i] = label_rows[places[i]]
            done += LISTED_AT_ONCE

    cdef inline void mark_labels(self, const Block *block, int targets) noexcept nogil:
        """Mark the block's labels; or, if they are so many, all open ones, once for all blocks."""
        cdef const int32_t *labels = self.labels
        cdef const int32_t *places
        cdef uint8_t mark = self.mark + 1
        cdef Py_ssize_t i, t
        if self.all_marked:
            return
        self.mark, self.all_marked = mark, 4 * targets >= self.label_count
        if self.all_marked:
            for i in range(self.label_count):
                self.marks[labels[i] & (LABEL_MARKS - 1)] = mark
            return
        for i in range(block.height):
            places = block.targets[i].places
            for t in range(block.targets[i].count):
                self.marks[labels[places[t]] & (LABEL_MARKS - 1)] = mark

    cdef inline void take_noise(self, const Block *block, float weight, int targets) noexcept nogil:
        """List the next noise words, with a `weight` for each label of each input."""
        cdef int i, j, first = 0, width = self.step.width
        cdef float group[FWV_GROUP]
        cdef int32_t words[MAX_WIDTH]
        while first < block.height:
            for i in range(FWV_GROUP):
                group[i] = block.targets[first + i].count * weight * (first + i < block.height)
            for j in range(width):
                memcpy(self.shared_weights + first * width + j * FWV_GROUP, group, sizeof(group))
            first += FWV_GROUP
        self.draw_until(self.taken + width)
        for j in range(width):
            words[j] = self.ring[(self.taken + j) & (NOISE_RING - 1)]
            if self.marks[words[j] & (LABEL_MARKS - 1)] == self.mark:
                self.exclude_labels(block, j, words[j], weight)
        touch_rows(self.outputs, words, width, targets * weight, self.shared)
        self.taken += width

    cdef void exclude_labels(
        self, const Block *block, int column, int32_t word, float weight
    ) noexcept nogil:
        cdef int i, t, others
        for i in range(block.height):
            others = 0
            for t in range(block.targets[i].count):
                others += self.labels[block.targets[i].places[t]] != word
            self.shared_weights[fwv_pair(i, column, self.step.width)] = others * weight

    cdef inline void make_noise_own(self) noexcept nogil:
        """For a lone input, which would leave three quarters of a shared product empty."""
        cdef int j, labels = self.own_ends[0]
        for j in range(labels):
            self.lone_weights[j] = self.lone_positives[j] = 1
        for j in range(self.step.width):
            self.own[labels + j] = self.shared[j]
            self.lone_weights[labels + j] = self.shared_weights[j * FWV_GROUP]
            self.lone_positives[labels + j] = 0
        self.own_ends[0] += self.step.width
        self.step.width = 0
        self.step.own_weights, self.step.own_positives = self.lone_weights, self.lone_positives


cdef enum:
    CACHED_LEVELS = 9  # Nodes this near the root are visited so often that they stay in the cache.
    CACHED_NODES = 4096
    MAX_PREFETCHED_NODES = 64
    STEP_PAIRS = 96  # A step takes no further input past these, since every path meets the root.
    COPIED_NODES = 16  # A copy of a fixed size has no end that is hard to predict.


@cython.final
cdef class HierarchicalSoftmax(Objective):
    """The branches on the way to each label in a binary tree; a branch is 2 * node + outcome."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] branches
    cdef Py_ssize_t longest, capacity

    # The paths of the open labels, end to end.
    cdef Py_ssize_t *path_starts
    cdef int32_t *path_nodes
    cdef float **path_rows
    cdef float *path_outcomes

    cdef int32_t own_ends[MAX_HEIGHT]
    cdef float *outcomes

    def __init__(self, Rows outputs not None, paths):
        super().__init__(outputs)
        self.starts, self.branches, self.longest = paths.starts, paths.branches, paths.longest
        if (
            self.starts.shape[0] != outputs.count + 1
            or self.starts[outputs.count] != self.branches.shape[0]
        ):
            raise ValueError("the tree does not fit the output rows")
        cdef Py_ssize_t i, pairs = STEP_PAIRS + MAX_TARGETS * self.longest + COPIED_NODES
        cdef float *ones = <float *>self.allocate(pairs * sizeof(float))
        for i in range(pairs):
            ones[i] = 1
        self.outcomes = <float *>self.allocate(pairs * sizeof(float))
        self.step.own = <float **>self.allocate(pairs * sizeof(float *))
        self.step.own_ends = self.own_ends
        self.step.own_weights, self.step.own_positives = ones, self.outcomes
        self.step.scratch = new_scratch(self, pairs, 0)

    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *labels, Py_ssize_t count
    ) noexcept nogil:
        cdef int32_t nodes[MAX_PREFETCHED_NODES]
        cdef Py_ssize_t i, j, size
        cdef int64_t first
        if self.outputs.count <= CACHED_NODES:
            return
        for i in range(count):
            prefetch_to_read(&self.branches[0] + self.starts[labels[i]])
            prefetch_to_read(&self.branches[0] + self.starts[labels[i] + 1])
        for i in range(count):
            first = self.starts[labels[i]] + CACHED_LEVELS
            size = min(max(self.starts[labels[i] + 1] - first, 0), <int64_t>MAX_PREFETCHED_NODES)
            for j in range(size):
                nodes[j] = self.branches[first + j] >> 1
            queue_rows(queue, self.outputs, nodes, size)

    cdef int reserve(self, Py_ssize_t labels) except -1:
        cdef Py_ssize_t nodes = labels * self.longest + COPIED_NODES
        self.path_starts = <Py_ssize_t *>self.allocate((labels + 1) * sizeof(Py_ssize_t))
        self.path_nodes = <int32_t *>self.allocate(nodes * sizeof(int32_t))
        self.path_rows = <float **>self.allocate(nodes * sizeof(float *))
        self.path_outcomes = <float *>self.allocate(nodes * sizeof(float))
        self.capacity = labels
        return 0

    cdef int open(self, const int32_t *labels, Py_ssize_t count, float pairs) except -1 nogil:
        cdef Py_ssize_t i, length, at = 0, size = self.branches.shape[0]
        cdef int64_t first
        if count > self.capacity:
            with gil:
                self.reserve(2 * count)
        cdef int32_t *nodes = self.path_nodes
        cdef float *outcomes = self.path_outcomes
        for i in range(count):
            first = self.starts[labels[i]]
            length = self.starts[labels[i] + 1] - first
            if length <= COPIED_NODES and first + COPIED_NODES <= size:
                memcpy(nodes + at, &self.branches[first], COPIED_NODES * sizeof(int32_t))
            elif length:
                memcpy(nodes + at, &self.branches[first], length * sizeof(int32_t))
            at += length
            self.path_starts[i + 1] = at
        for i in range(at):
            outcomes[i] = nodes[i] & 1
            nodes[i] >>= 1
        touch_rows(self.outputs, self.path_nodes, at, pairs, self.path_rows)
        return 0

    cdef void train(self, const Block *block) noexcept nogil:
        cdef int i, t, first = 0
        cdef Py_ssize_t pairs = 0
        for i in range(block.height):
            for t in range(block.targets[i].count):
                pairs += self.list_path(block.targets[i].places[t], pairs)
            self.own_ends[i - first] = <int32_t>pairs
            if pairs >= STEP_PAIRS or i == block.height - 1:
                begin_step(self, block, first)
                self.step.height = i + 1 - first
                self.loss += self.kernels.train_block(&self.step)
                self.chance_loss += M_LN2 * pairs
                first, pairs = i + 1, 0

    cdef inline Py_ssize_t list_path(self, Py_ssize_t place, Py_ssize_t at) noexcept nogil:
        """Put an open label's path among the step's pairs, and return its length."""
        cdef Py_ssize_t done = 0, first = self.path_starts[place]
        cdef Py_ssize_t length = self.path_starts[place + 1] - first
        while done < length:
            memcpy(
                self.step.own + at + done, self.path_rows + first + done,
                COPIED_NODES * sizeof(float *),
            )
            memcpy(
                self.outcomes + at + done, self.path_outcomes + first + done,
                COPIED_NODES * sizeof(float),
            )
            done += COPIED_NODES
        return length
