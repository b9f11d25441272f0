"""The losses. Each chooses output rows and labels for a word; the tile kernel does the rest."""

cimport cython
from libc.math cimport M_LN2
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastwv._native.bits cimport prefetch as prefetch_to_read, prefetch_far
from fastwv._native.kernels cimport FWV_TILE_HEIGHT, TO_STREAM, Intent, prefetch_row, take_loss
from fastwv._native.random cimport below, draw_alias, next_random
from fastwv._native.rows cimport fetch_line, fetch_row, find_row, reach_rows, touch_row

TILE_HEIGHT = FWV_TILE_HEIGHT


cdef class Objective(WorkerMemory):
    """Trains a few input vectors, at most a tile's height, to predict one word.

    Against frozen outputs, it trains one input at a time.
    """

    def __init__(self, Rows outputs not None):
        self.outputs = outputs
        self.tile.outputs = self.tile_outputs
        self.tile.dim = outputs.dim
        self.tile.loss = &self.loss
        self.train_tile = self.kernels.train_input if outputs.frozen else self.kernels.train_tile
        self.take_losses()

    def take_losses(self):
        """The loss since the last call, and the loss that zero weights would have had."""
        chance_loss, self.chance_loss = self.chance_loss, 0
        return take_loss(&self.loss), chance_loss

    cdef void begin(self) noexcept nogil:
        """Called before each stretch of training, since rows may have moved."""

    cdef void restart(self, uint64_t seed) noexcept nogil:
        """Make all that is random from here on follow from `seed`."""

    cdef void set_rate(self, float rate) noexcept nogil:
        self.tile.rate = rate
        self.outputs.rate = rate

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        pass

    cdef void prefetch(self, int32_t word) noexcept nogil:
        pass

    cdef void step(self, float **inputs, int height, int32_t word) noexcept nogil:
        pass


cdef inline void run_tile(Objective self, int width, unsigned labels) noexcept nogil:
    self.tile.width = width
    self.tile.labels = labels
    self.train_tile(&self.tile)
    self.chance_loss += M_LN2 * (self.tile.height * width)


cdef enum:
    DRAWS_AHEAD = 64
    CACHED_LEVELS = 9
    CACHED_ROWS = 1 << 14


@cython.final
cdef class NegativeSampling(Objective):
    """The word against `negative` noise words, which all inputs of the step share.

    Fetching a random row costs more than scoring it, so each draw serves `uses` steps. Draws wait
    in a ring that the steps go round; every `uses`-th one that is passed is replaced, and its row
    then has a whole `lap` of steps to arrive in the cache.
    """

    cdef const uint32_t[:, ::1] noise
    cdef uint64_t random
    cdef int negative, uses
    cdef float **ring
    cdef int32_t *ring_words
    cdef Py_ssize_t ring_size, cursor, next_to_replace, passed
    cdef int32_t draws[DRAWS_AHEAD]
    cdef uint64_t next_bits[DRAWS_AHEAD]
    cdef int draws_left
    cdef Intent intent

    def __init__(
        self, Rows outputs not None, const uint32_t[:, ::1] noise not None, int negative, int uses,
        uint64_t seed, int lap=16,
    ):
        super().__init__(outputs)
        if noise.shape[0] != outputs.count or noise.shape[1] != 2 or not 0 < uses <= lap:
            raise ValueError("the noise table does not fit the output rows")
        self.noise, self.negative, self.uses = noise, negative, uses
        streams = uses <= 2 and outputs.count > CACHED_ROWS and not outputs.frozen
        self.intent = TO_STREAM if streams else outputs.intent
        # One more than a multiple of `uses`, so that each lap replaces other places.
        self.ring_size = <Py_ssize_t>negative * uses * (lap // uses) + 1
        self.ring = <float **>self.allocate(self.ring_size * sizeof(float *))
        self.ring_words = <int32_t *>self.allocate(self.ring_size * sizeof(int32_t))
        self.restart(seed)

    cdef void restart(self, uint64_t seed) noexcept nogil:
        cdef Py_ssize_t i
        self.random = seed
        self.cursor = self.next_to_replace = self.passed = self.draws_left = 0
        self.roll_ahead()
        for i in range(self.ring_size):
            self.draw(i)

    cdef void begin(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ring_size):
            self.ring[i] = touch_row(self.outputs, self.ring_words[i], 0)

    cdef inline void roll_ahead(self) noexcept nogil:
        """Choose the bits of the next batch of draws, and fetch the entries that they will read."""
        cdef int i
        for i in range(DRAWS_AHEAD):
            self.next_bits[i] = next_random(&self.random)
            prefetch_far(&self.noise[below(self.next_bits[i], self.noise.shape[0]), 0])

    cdef inline void draw(self, Py_ssize_t place) noexcept nogil:
        cdef int i
        if self.draws_left == 0:
            for i in range(DRAWS_AHEAD):
                self.draws[i] = draw_alias(
                    &self.noise[0, 0], self.noise.shape[0], self.next_bits[i]
                )
            self.roll_ahead()
            reach_rows(self.outputs, self.draws, DRAWS_AHEAD)
            self.draws_left = DRAWS_AHEAD
        self.draws_left -= 1
        self.ring_words[place] = self.draws[self.draws_left]
        self.ring[place] = touch_row(self.outputs, self.ring_words[place], self.uses)
        prefetch_row(self.ring[place], self.tile.dim, self.intent)

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        reach_rows(self.outputs, words, count)

    cdef void prefetch(self, int32_t word) noexcept nogil:
        fetch_row(self.outputs, find_row(self.outputs, word))

    cdef void step(self, float **inputs, int height, int32_t word) noexcept nogil:
        cdef float *target = touch_row(self.outputs, word, 1)
        cdef float *row
        cdef Py_ssize_t cursor = self.cursor
        cdef int _, width = 1
        cdef unsigned labels = 1
        self.tile.inputs, self.tile.height = inputs, height
        self.tile_outputs[0] = target
        for _ in range(self.negative):
            if width == FWV_TILE_WIDTH:
                run_tile(self, width, labels)
                width = labels = 0
            row = self.ring[cursor]
            cursor = cursor + 1 if cursor + 1 < self.ring_size else 0
            if row != target:
                self.tile_outputs[width] = row
                width += 1
        self.cursor = cursor
        if width:
            run_tile(self, width, labels)

        self.passed += self.negative
        while self.passed >= self.uses:
            self.passed -= self.uses
            self.draw(self.next_to_replace)
            self.next_to_replace += self.uses
            if self.next_to_replace >= self.ring_size:
                self.next_to_replace -= self.ring_size


@cython.final
cdef class HierarchicalSoftmax(Objective):
    """The branches on the way to the word in a binary tree; a branch is 2 * node + label."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] branches

    def __init__(
        self, Rows outputs not None, const int64_t[::1] starts not None,
        const int32_t[::1] branches not None,
    ):
        super().__init__(outputs)
        if starts.shape[0] != outputs.count + 1 or starts[outputs.count] != branches.shape[0]:
            raise ValueError("the tree does not fit the output rows")
        self.starts, self.branches = starts, branches

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        cdef int64_t j
        for i in range(count):
            prefetch_to_read(&self.branches[0] + self.starts[words[i]] + CACHED_LEVELS)
        for i in range(count):
            for j in range(self.starts[words[i]] + CACHED_LEVELS, self.starts[words[i] + 1]):
                fetch_line(self.outputs, find_row(self.outputs, self.branches[j] >> 1))

    cdef void prefetch(self, int32_t word) noexcept nogil:
        cdef int64_t i
        # Nodes nearer the root are visited so often that they stay in the cache.
        for i in range(self.starts[word] + CACHED_LEVELS, self.starts[word + 1]):
            fetch_row(self.outputs, find_row(self.outputs, self.branches[i] >> 1))

    cdef void step(self, float **inputs, int height, int32_t word) noexcept nogil:
        cdef int64_t first = self.starts[word], end = self.starts[word + 1]
        cdef int j, width
        cdef unsigned labels
        self.tile.inputs, self.tile.height = inputs, height
        while first < end:
            width = <int>min(end - first, <int64_t>FWV_TILE_WIDTH)
            labels = 0
            for j in range(width):
                self.tile_outputs[j] = touch_row(self.outputs, self.branches[first + j] >> 1, 1)
                labels |= (self.branches[first + j] & 1) << j
            run_tile(self, width, labels)
            first += width
