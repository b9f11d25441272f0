"""Examples in which one input vector predicts several labels: skip-gram, and Doc2Vec's DBOW."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t

from fastwv._native.examples cimport (
    TALLY_SIZE, Examples, Run, Stretch, allow_prefetches, is_stopped, train_block,
)
from fastwv._native.inputs cimport Inputs
from fastwv._native.kernels cimport fwv_rows
from fastwv._native.objectives cimport LISTED_AT_ONCE, MAX_HEIGHT, MAX_TARGETS, Targets
from fastwv._native.random cimport below, next_random
from fastwv._native.rows cimport enlarged


ctypedef struct Example:
    int32_t input  # its place among the open inputs
    Targets targets


cdef class SingleInputExamples(Examples):
    """A subclass lists a stretch's examples, and `train_listed` forms the blocks."""

    cdef Inputs inputs
    cdef int32_t targets_per_step, max_repeats
    cdef Example *listed
    cdef Py_ssize_t capacity

    def __init__(self, Inputs inputs not None, objectives, plan):
        super().__init__(objectives, plan, inputs.rows.dim)
        self.inputs, self.targets_per_step = inputs, plan.targets_per_step
        self.max_repeats = plan.max_repeats
        if not (0 < self.targets_per_step <= MAX_TARGETS and self.max_repeats > 0):
            raise ValueError("the shape of the blocks is out of range")
        self.block.stride = self.stride
        self.block.inputs = <float *>self.allocate(2 * MAX_HEIGHT * self.stride * sizeof(float))
        self.block.errors = self.block.inputs + MAX_HEIGHT * self.stride

    cdef inline int make_room(self, Py_ssize_t count) except -1 nogil:
        self.listed = <Example *>enlarged(self, self.listed, &self.capacity, count, sizeof(Example))
        return 0

    cdef void train_listed(
        self, const int32_t *ids, Py_ssize_t count, Py_ssize_t spacing
    ) noexcept nogil:
        """Train blocks of examples that are `spacing` apart. `ids` are those of the inputs."""
        cdef Py_ssize_t offset, first, end, at
        cdef int height
        spacing = min(spacing, count)
        for offset in range(spacing):
            allow_prefetches(self, offset + 1, spacing)
            end = offset
            while end < count:
                # An input that recurs would add up several steps from the same start, and
                # overshoot. So the block ends before that.
                first, height = end, 0
                while end < count and height < MAX_HEIGHT:
                    at = ids[self.listed[end].input] & (TALLY_SIZE - 1)
                    if self.tally[at] == self.max_repeats:
                        break
                    self.tally[at] += 1
                    end += spacing
                    height += 1
                for at in range(height):
                    self.tally[ids[self.listed[first + at * spacing].input] & (TALLY_SIZE - 1)] = 0
                self.train_examples(self.listed + first, height, spacing)

    cdef void train_examples(
        self, const Example *examples, int height, Py_ssize_t spacing
    ) noexcept nogil:
        """One block. If an input has many labels, it is trained in several steps."""
        cdef float *vectors[MAX_HEIGHT]
        cdef float locks[MAX_HEIGHT]
        cdef fwv_rows rows = fwv_rows(&vectors[0], 0, &locks[0], 1)
        cdef const Example *example
        cdef uint32_t step, steps, start, stop, most = 0
        cdef int i
        for i in range(height):
            most = max(most, <uint32_t>examples[i * spacing].targets.count)
            self.predictions += examples[i * spacing].targets.count
        steps = (most + self.targets_per_step - 1) // self.targets_per_step
        for step in range(steps):
            rows.count = 0
            for i in range(height):
                example = examples + i * spacing
                start, stop = 0, example.targets.count
                if steps > 1:
                    start, stop = share_of(stop, step, steps), share_of(stop, step + 1, steps)
                self.block.targets[rows.count] = Targets(
                    example.targets.places + start, stop - start
                )
                vectors[rows.count] = self.inputs.vectors[example.input]
                locks[rows.count] = self.inputs.locks[example.input]
                rows.count += stop > start
            self.block.height, self.block.continues = <int>rows.count, step > 0
            self.kernels.copy_rows(self.block.inputs, self.stride, &rows, self.width)
            train_block(self)
            self.kernels.add_to_rows(self.block.errors, self.stride, &rows, self.width)
            if is_stopped(self):
                return


cdef inline uint32_t share_of(uint32_t count, uint32_t done, uint32_t parts) noexcept nogil:
    return <uint32_t>(<unsigned long long>count * done // parts)


@cython.final
cdef class SkipGramExamples(SingleInputExamples):
    """Each word predicts the other words of its window.

    A shrunk window belongs to the label, as in word2vec. If it belonged to the input, a rare word
    would see only a few windows of random widths, and get a noisier vector.
    """

    cdef uint32_t max_radius
    cdef uint64_t random
    cdef int32_t *radii
    cdef int32_t *places
    cdef Py_ssize_t radius_capacity, place_capacity

    def __init__(
        self, Inputs inputs not None, objectives, plan, uint32_t max_radius, uint64_t seed
    ):
        """Each label draws a radius up to `max_radius`; 0 means that windows are whole."""
        super().__init__(inputs, objectives, plan)
        self.max_radius, self.random = max_radius, seed

    cdef Py_ssize_t list_examples(self, const Stretch *stretch) except -1 nogil:
        """List an example for each position, and return the number of all their labels."""
        cdef Py_ssize_t i, first, count = 0
        cdef int32_t place, centre
        for i in range(stretch.count):
            count += stretch.highs[i] - stretch.lows[i]
        self.make_room(stretch.count)
        self.places = <int32_t *>enlarged(
            self, self.places, &self.place_capacity, count + LISTED_AT_ONCE, sizeof(int32_t)
        )
        self.radii = <int32_t *>enlarged(
            self, self.radii, &self.radius_capacity, stretch.word_count, sizeof(int32_t)
        )
        cdef int32_t *places = self.places
        cdef int32_t *radii = self.radii
        cdef uint64_t random = self.random
        cdef uint32_t most = self.max_radius
        for i in range(stretch.word_count):
            radii[i] = 1 + below(next_random(&random), most) if most else INT32_MAX
        self.random, count = random, 0
        for i in range(stretch.count):
            first, centre = count, stretch.centres[i]
            for place in range(stretch.lows[i], centre):
                places[count] = place
                count += radii[place] >= centre - place
            for place in range(centre + 1, stretch.highs[i]):
                places[count] = place
                count += radii[place] >= place - centre
            self.listed[i] = Example(<int32_t>i, Targets(places + first, <int32_t>(count - first)))
        return count

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        if self.inputs.rows.count != words or self.inputs.rows.frozen:
            raise ValueError("the inputs do not fit the words")
        return Examples.check(self, words, fewest_tags, most_tags)

    cdef void prefetch(self, const Stretch *stretch) noexcept nogil:
        self.prefetch_labels(stretch.words, stretch.word_count)
        self.inputs.prefetch(&self.queue, stretch.centre_words, stretch.count)

    cdef int train_stretch(self, const Stretch *stretch, const Stretch *following) except -1 nogil:
        cdef Py_ssize_t pairs = self.list_examples(stretch)
        if pairs == 0:  # Only documents have sentences of one word.
            return 0
        self.inputs.open(
            stretch.centre_words, stretch.count, self.pairs_per_label * pairs / stretch.count
        )
        self.open_labels(stretch.words, stretch.word_count, <float>pairs / stretch.word_count)
        self.prefetch(following)
        self.train_listed(
            stretch.centre_words, stretch.count, max(self.lanes * self.length // self.height, 1)
        )
        self.inputs.close(self.block.rate)
        return 0


@cython.final
cdef class TagExamples(SingleInputExamples):
    """Each tag of a document predicts the document's words, a few at a time."""

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        if fewest_tags < 1:
            raise ValueError("every document needs a tag")
        return Examples.check(self, words, fewest_tags, most_tags)

    cdef void prefetch(self, const Stretch *stretch) noexcept nogil:
        self.prefetch_labels(stretch.centre_words, stretch.count)
        self.inputs.prefetch(&self.queue, stretch.tags, stretch.tag_count)

    cdef int train_stretch(self, const Stretch *stretch, const Stretch *following) except -1 nogil:
        cdef Py_ssize_t i, count = 0, pairs = 0
        cdef int32_t tag, part, parts, start, stop
        cdef const Run *run
        for i in range(stretch.run_count):
            run = stretch.runs + i
            parts = (run.count + self.targets_per_step - 1) // self.targets_per_step
            self.make_room(count + <Py_ssize_t>parts * run.tag_count)
            pairs += <Py_ssize_t>run.count * run.tag_count
            for part in range(parts):
                start, stop = run.count * part // parts, run.count * (part + 1) // parts
                for tag in range(run.first_tag, run.first_tag + run.tag_count):
                    self.listed[count].input = tag
                    self.listed[count].targets = Targets(
                        self.in_order + run.first + start, stop - start
                    )
                    count += 1
        self.inputs.open(
            stretch.tags, stretch.tag_count, self.pairs_per_label * pairs / stretch.tag_count
        )
        self.open_labels(stretch.centre_words, stretch.count, <float>pairs / stretch.count)
        self.prefetch(following)
        self.train_listed(stretch.tags, count, max((count + self.height // 2) // self.height, 1))
        self.inputs.close(self.block.rate)
        return 0
