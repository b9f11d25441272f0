"""Examples in which a whole window predicts its centre: CBOW, and Doc2Vec's DM."""

cimport cython
from libc.stdint cimport int32_t

from fastwv._native.batch cimport Batch
from fastwv._native.examples cimport (
    TALLY_SIZE, Examples, Run, Stretch, allow_prefetches, is_stopped, train_block,
)
from fastwv._native.inputs cimport Inputs
from fastwv._native.kernels cimport FWV_GROUP, FWV_PADDING, FWV_WINDOW_FLOATS, fwv_rows, fwv_windows
from fastwv._native.objectives cimport Targets
from fastwv._native.rows cimport lock_of, touch_rows


cdef class WindowExamples(Examples):
    """A subclass combines each window and its tags into one vector, and returns its error."""

    cdef Inputs words, tags
    cdef float max_overlap
    cdef Py_ssize_t spacing, capacity
    cdef float *vectors
    cdef float *errors
    cdef float **rows
    cdef float *row_factors

    def __init__(self, Inputs words not None, Inputs tags, objectives, plan, Py_ssize_t pieces):
        super().__init__(objectives, plan, pieces * words.rows.dim)
        if tags is not None and tags.rows.dim != words.rows.dim:
            raise ValueError("the tags and the words differ in size")
        self.words, self.tags, self.max_overlap = words, tags, plan.max_overlap
        self.spacing = (self.lanes * self.length + self.height - 1) // self.height
        if self.lanes not in (1, self.height):
            raise ValueError("the shape of the blocks is out of range")
        if pieces > 1:  # The last piece is written with zeros behind it.
            self.stride += 2 * FWV_PADDING
        cdef Py_ssize_t floats = (self.height + FWV_GROUP - 1) * self.spacing * self.stride
        self.vectors = <float *>self.allocate(2 * floats * sizeof(float))
        self.errors = self.vectors + floats

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        if self.words.rows.count != words or (most_tags if self.tags is None else not fewest_tags):
            raise ValueError("the inputs do not fit the words or the tags")
        return Examples.check(self, words, fewest_tags, most_tags)

    cdef int reserve(self, Py_ssize_t rows) except -1:
        self.rows = <float **>self.allocate(rows * sizeof(float *))
        self.row_factors = <float *>self.allocate(rows * sizeof(float))
        self.capacity = rows
        return 0

    cdef Py_ssize_t lane_length(self, Batch batch, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Windows that share words add up their steps from the same start, and would overshoot.

        A window's vector moves with each of its neighbours, and with each other window as far as
        their words are the same. The sum of these, its overlap, must stay within the limit.
        """
        cdef Py_ssize_t i, at, repeats = 0, context = 0, count = end - first
        for i in range(first, end):
            at = batch.words[batch.positions[i].centre] & (TALLY_SIZE - 1)
            repeats += self.tally[at]
            self.tally[at] += 1
            context += batch.positions[i].high - batch.positions[i].low - 1
        for i in range(first, end):
            self.tally[batch.words[batch.positions[i].centre] & (TALLY_SIZE - 1)] = 0
        cdef float window = <float>context / count
        cdef float shared = window * 2 * repeats / max(count * (count - 1), 1)
        if min(window, <float>count) + count * shared <= self.max_overlap:
            return count
        cdef float length = self.max_overlap / (1 + shared)
        if length > window:
            length = (self.max_overlap - window) / shared
        return min(max(<Py_ssize_t>length, 1), count)

    cdef void prefetch(self, const Stretch *stretch) noexcept nogil:
        self.prefetch_labels(stretch.centre_words, stretch.count)
        if self.words.rows.dim == self.width:  # The queue takes rows of one length.
            self.words.prefetch(&self.queue, stretch.words, stretch.word_count)
            if self.tags is not None:
                self.tags.prefetch(&self.queue, stretch.tags, stretch.tag_count)

    cdef int train_stretch(self, const Stretch *stretch, const Stretch *following) except -1 nogil:
        cdef Py_ssize_t i, offset, context = 0
        for i in range(stretch.count):
            context += stretch.highs[i] - stretch.lows[i] - 1
        self.words.open(
            stretch.words, stretch.word_count, self.pairs_per_label * context / stretch.word_count
        )
        if self.tags is not None:
            self.tags.open(
                stretch.tags, stretch.tag_count,
                self.pairs_per_label * stretch.count / stretch.run_count,
            )
        self.open_labels(stretch.centre_words, stretch.count, 1)
        self.prefetch(following)
        for i in range(stretch.run_count):
            self.combine(stretch, stretch.runs + i)

        cdef Py_ssize_t spacing = self.spacing if self.lanes == 1 else stretch.lane_length
        cdef Py_ssize_t blocks = min(spacing, stretch.count)
        self.block.stride = spacing * self.stride
        for offset in range(blocks):
            if is_stopped(self):
                return 0
            allow_prefetches(self, offset + 1, blocks)
            self.block.inputs = self.vectors + offset * self.stride
            self.block.errors = self.errors + offset * self.stride
            self.block.height, i = 0, offset
            while i < stretch.count:
                self.block.targets[self.block.height] = Targets(self.in_order + i, 1)
                self.block.height += 1
                i += spacing
            train_block(self)
        self.predictions += stretch.count

        for i in range(stretch.run_count):
            self.return_errors(stretch, stretch.runs + i)
        self.words.close(self.block.rate)
        if self.tags is not None:
            self.tags.close(self.block.rate)
        return 0

    cdef int combine(self, const Stretch *stretch, const Run *run) except -1 nogil:
        """Write the `vectors` of the run's positions."""
        return 0

    cdef int return_errors(self, const Stretch *stretch, const Run *run) except -1 nogil:
        """Add the `errors` of the run's positions to their words and tags."""
        return 0


@cython.final
cdef class CbowExamples(WindowExamples):
    """The vector is one flat mean or sum over all the rows of the window and the tags."""

    cdef bint average, divide_error
    cdef fwv_windows windows
    cdef float *sizes_before  # each row of a run
    cdef float *shares  # for each position, one over the rows in its window
    cdef float *ones

    def __init__(
        self, Inputs words not None, Inputs tags, objectives, plan, bint average, bint divide_error
    ):
        super().__init__(words, tags, objectives, plan, 1)
        self.average, self.divide_error = average, divide_error
        self.windows.stride, self.windows.dim = self.stride, self.width
        cdef Py_ssize_t i, count = self.lanes * self.length
        self.shares = <float *>self.allocate(2 * count * sizeof(float))
        self.ones = self.shares + count
        for i in range(count):
            self.ones[i] = 1

    cdef int reserve(self, Py_ssize_t rows) except -1:
        self.sizes_before = <float *>self.allocate((rows + 1) * sizeof(float))
        self.windows.scratch = <float *>self.allocate(
            (rows + 1) * FWV_WINDOW_FLOATS * sizeof(float)
        )
        return WindowExamples.reserve(self, rows)

    cdef int describe(self, const Stretch *stretch, const Run *run, bint to_read) except -1 nogil:
        """Describe the run's windows to the kernels, with the factors for reading or writing."""
        cdef int i, tags = run.tag_count
        cdef float *factors = self.words.sizes if to_read else self.words.locks
        if tags + run.word_count > self.capacity:
            with gil:
                self.reserve(2 * (tags + run.word_count))
        if tags:
            for i in range(tags):
                self.rows[i] = self.tags.vectors[run.first_tag + i]
                self.row_factors[i] = 1 if to_read else self.tags.locks[run.first_tag + i]
            for i in range(run.word_count):
                self.rows[tags + i] = self.words.vectors[run.first_word + i]
                self.row_factors[tags + i] = factors[run.first_word + i]
        self.windows.rows = self.rows if tags else self.words.vectors + run.first_word
        self.windows.row_factors = self.row_factors if tags else factors + run.first_word
        self.windows.common, self.windows.row_count = tags, tags + run.word_count
        self.windows.count, self.windows.shift = run.count, tags - run.first_word
        self.windows.first_centre = stretch.centres[run.first] + self.windows.shift
        self.windows.lows, self.windows.highs = stretch.lows + run.first, stretch.highs + run.first
        return 0

    cdef int combine(self, const Stretch *stretch, const Run *run) except -1 nogil:
        self.describe(stretch, run, True)
        cdef const float *sizes = self.windows.row_factors
        cdef float *before = self.sizes_before
        cdef float *shares = self.shares + run.first
        cdef float total = 0
        cdef int i, shift = self.windows.shift
        for i in range(self.windows.row_count):
            total += sizes[i]
            before[i + 1] = total
        for i in range(run.count):
            total = before[shift + self.windows.highs[i]] - before[shift + self.windows.lows[i]]
            shares[i] = 1 / max(total - sizes[self.windows.first_centre + i] + run.tag_count, 1)
        self.windows.window_factors = shares if self.average else self.ones
        self.windows.vectors = self.vectors + run.first * self.stride
        self.kernels.pool_windows(&self.windows)
        return 0

    cdef int return_errors(self, const Stretch *stretch, const Run *run) except -1 nogil:
        self.describe(stretch, run, False)
        if self.words.rows.frozen:
            self.windows.row_count = run.tag_count
        self.windows.window_factors = self.shares + run.first if self.divide_error else self.ones
        self.windows.vectors = self.errors + run.first * self.stride
        self.kernels.spread_windows(&self.windows)
        return 0


@cython.final
cdef class ConcatenatedExamples(WindowExamples):
    """The vector is the tags and the whole window side by side, padded where the document ends."""

    cdef Py_ssize_t radius, tag_count
    cdef int32_t padding_word

    def __init__(
        self, Inputs words not None, Inputs tags not None, objectives, plan, Py_ssize_t radius,
        Py_ssize_t tag_count, int32_t padding_word,
    ):
        if radius < 0 or tag_count < 1 or not 0 <= padding_word < words.rows.count:
            raise ValueError("the concatenation does not fit the window or the words")
        super().__init__(words, tags, objectives, plan, tag_count + 2 * radius)
        self.radius, self.tag_count, self.padding_word = radius, tag_count, padding_word
        self.reserve(tag_count + 2 * radius)

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        if not fewest_tags == most_tags == self.tag_count:
            raise ValueError("the tags do not fit the concatenation")
        return WindowExamples.check(self, words, fewest_tags, most_tags)

    cdef fwv_rows pieces(
        self, const Stretch *stretch, const Run *run, Py_ssize_t position, bint to_read
    ) noexcept nogil:
        cdef Py_ssize_t at, count = self.tag_count, centre = stretch.centres[position]
        cdef float pairs
        for at in range(count):
            self.rows[at] = self.tags.vectors[run.first_tag + at]
            self.row_factors[at] = self.tags.locks[run.first_tag + at]
        if self.words.rows.frozen and not to_read:
            return fwv_rows(self.rows, count, self.row_factors, 1)
        for at in range(centre - self.radius, centre + self.radius + 1):
            if at == centre:
                continue
            if stretch.lows[position] <= at < stretch.highs[position]:
                self.rows[count] = self.words.vectors[at]
                self.row_factors[count] = self.words.locks[at]
            else:
                pairs = 0 if to_read else self.pairs_per_label
                touch_rows(self.words.rows, &self.padding_word, 1, pairs, self.rows + count)
                self.row_factors[count] = lock_of(self.words.rows, self.padding_word)
            count += 1
        return fwv_rows(self.rows, count, self.row_factors, 1)

    cdef int combine(self, const Stretch *stretch, const Run *run) except -1 nogil:
        cdef Py_ssize_t i, dim = self.words.rows.dim
        cdef fwv_rows rows
        for i in range(run.first, run.first + run.count):
            rows = self.pieces(stretch, run, i, True)
            self.kernels.copy_rows(self.vectors + i * self.stride, dim, &rows, dim)
        return 0

    cdef int return_errors(self, const Stretch *stretch, const Run *run) except -1 nogil:
        cdef Py_ssize_t i, dim = self.words.rows.dim
        cdef fwv_rows rows
        for i in range(run.first, run.first + run.count):
            rows = self.pieces(stretch, run, i, False)
            self.kernels.add_to_rows(self.errors + i * self.stride, dim, &rows, dim)
        return 0
