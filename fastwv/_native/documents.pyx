"""Workers for documents, whose tags are further inputs at every position (Le and Mikolov, 2014)."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from fastwv._native.kernels cimport FWV_TILE_HEIGHT, fwv_rows, padded
from fastwv._native.random cimport next_random
from fastwv._native.sgd cimport SEGMENT_TOKENS, Span, Text, Worker, predict
from fastwv._native.window cimport DirectWindow, Window

import numpy as np

SPAN_TOKENS = SEGMENT_TOKENS


cdef enum:
    SETTLING_DISTANCE = 20  # in words times their rates
    FEW_STEPS = 200
    MOST_PARTS = 4


@cython.final
cdef class UnusedWindow(DirectWindow):
    """For a model whose only inputs are tags."""

    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil:
        pass

    cdef void prefetch(self, int32_t word) noexcept nogil:
        pass

    cdef float *enter(self, int32_t word) noexcept nogil:
        return NULL


cdef class TaggedWorker(Worker):
    """Puts the vectors in the first `tag_count` of `inputs` before each position's context."""

    cdef bint uses_words
    cdef Py_ssize_t pieces  # of a concatenation, or 0
    cdef int32_t padding_word
    cdef float **inputs
    cdef Py_ssize_t tag_count, capacity

    def __init__(
        self, Window window not None, objectives, keep, settings, documents, seed, tile_height
    ):
        self.uses_words = not isinstance(window, UnusedWindow)
        self.pieces, self.padding_word = documents.pieces, documents.padding_word
        if self.pieces and not (
            self.uses_words and self.pieces > 2 * settings.window
            and 0 <= self.padding_word < window.words.count
        ):
            raise ValueError("the concatenation does not fit the window or the words")
        super().__init__(window, objectives, keep, settings, seed, tile_height, max(self.pieces, 1))
        self.least_words = 1
        if self.pieces or not self.uses_words:
            self.shrink_windows = False
        if not self.uses_words:
            self.radius, self.skip_gram = 1, True

    cdef int make_room(self, Py_ssize_t tags, Py_ssize_t longest_sentence) except -1:
        self.reserve(longest_sentence)
        self.window.reserve(2 * self.extent + 2)  # with the padding word
        if self.capacity < max(tags + 2 * self.extent, self.pieces):
            self.capacity = max(2 * (tags + 2 * self.extent), self.pieces)
            self.inputs = <float **>self.allocate(self.capacity * sizeof(float *))
        return 0

    cdef void train_position(
        self, Py_ssize_t low, Py_ssize_t centre, Py_ssize_t high
    ) noexcept nogil:
        cdef Py_ssize_t at, count = self.tag_count
        if self.pieces:
            self.train_concatenated(low, centre, high)
            return
        if self.uses_words:
            for at in range(low, high - 1):
                self.inputs[count] = self.vectors[at + (at >= centre)]
                count += 1
        self.train_context(self.inputs, count, self.words[centre])

    cdef void train_concatenated(
        self, Py_ssize_t low, Py_ssize_t centre, Py_ssize_t high
    ) noexcept nogil:
        """The tags and the whole window side by side, padded where the document ends."""
        cdef Py_ssize_t at, dim = self.window.dim, count = self.tag_count
        cdef float *before = self.hidden + self.hidden_stride
        cdef float *padding = NULL
        cdef float whole = 1
        cdef fwv_rows rows = fwv_rows(NULL, 1, &whole, 0)
        if high - low <= 2 * self.radius:
            padding = self.window.enter(self.padding_word)
        for at in range(centre - self.radius, centre + self.radius + 1):
            if at != centre:
                self.inputs[count] = self.vectors[at] if low <= at < high else padding
                count += 1
        # In rising order, since each piece is written with zeros behind it.
        for at in range(count):
            rows.rows = self.inputs + at
            self.kernels.pool(self.hidden + at * dim, before + at * dim, &rows, dim)
        predict(self, &self.hidden, 1, self.words[centre])
        for at in range(min(count, self.learning_inputs)):
            rows.rows = self.inputs + at
            self.kernels.spread(self.hidden + at * dim, before + at * dim, &rows, dim)
        if padding != NULL:
            self.window.leave(padding)


@cython.final
cdef class DocumentWorker(TaggedWorker):
    """Trains tags. Like a word in the window, a tag has a private vector for as long as a span."""

    cdef Window tags
    cdef const int32_t[::1] tag_rows
    cdef const int64_t[::1] tag_offsets

    def __init__(self, Window window not None, Window tags not None, *others):
        super().__init__(window, *others)
        if tags.dim != window.dim:
            raise ValueError("the tags and the words differ in size")
        self.tags = tags

    def train(self, piece, start, stop, schedule, done):
        """As `Worker.train`, for a piece with tags."""
        first, last = piece.offsets.searchsorted([start, stop - 1], "right").tolist()
        bounds = piece.tag_offsets[max(first - 1, 0) : last + 1]
        counts, rows = np.diff(bounds), piece.tag_rows[bounds[0] : bounds[len(bounds) - 1]]
        if (
            len(piece.tag_offsets) != len(piece.offsets) or bounds[0] < 0 or counts.min() < 1
            or len(rows) != counts.sum()
            or not 0 <= rows.min() <= rows.max() < self.tags.words.count
            or (self.pieces and (counts != self.pieces - 2 * self.radius).any())
        ):
            raise ValueError("the tags do not fit the piece or the model")
        self.tag_rows, self.tag_offsets = piece.tag_rows, piece.tag_offsets
        self.tags.reserve(counts.max())
        self.make_room(counts.max(), np.diff(piece.offsets[first - 1 : last + 1]).max())
        return Worker.train(self, piece, start, stop, schedule, done)

    cdef void set_rate(self, float rate) noexcept nogil:
        Worker.set_rate(self, rate)
        self.tags.set_rate(rate)

    cdef void train_span(self, Span span) noexcept nogil:
        cdef int64_t i, first = self.tag_offsets[span.sentence]
        self.tag_count = self.tag_offsets[span.sentence + 1] - first
        for i in range(self.tag_count):
            self.inputs[i] = self.tags.enter(self.tag_rows[first + i])
        Worker.train_span(self, span)
        for i in range(self.tag_count):
            self.tags.leave(self.inputs[i])


@cython.final
cdef class Inferrer(TaggedWorker):
    """Trains the vectors of new documents, with every weight of the model frozen."""

    cdef uint64_t seed
    cdef float *tag_vectors
    cdef int32_t[::1] known

    def __init__(self, DirectWindow window not None, objectives, keep, settings, documents, seed):
        super().__init__(window, objectives, keep, settings, documents, seed, FWV_TILE_HEIGHT)
        if self.skip_gram and self.uses_words:
            raise ValueError("frozen rows cannot be a tile's inputs")
        self.seed = seed
        self.tag_count = self.pieces - 2 * self.radius if self.pieces else 1
        self.learning_inputs = self.tag_count
        self.tag_vectors = <float *>self.allocate(self.tag_count * window.stride * sizeof(float))
        self.known = np.zeros(1, np.int32)

    def infer(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] rows,
        float[:, ::1] vectors, int epochs, double first_rate, double last_rate,
    ):
        """Fill a row of `vectors` for each sentence of a piece, which may start at any offset."""
        cdef Py_ssize_t i, k, longest = 1, count = vectors.shape[0]
        if offsets.shape[0] != count + 1 or vectors.shape[1] != self.window.dim or not len(rows):
            raise ValueError("the vectors do not fit the documents")
        for i in range(count):
            if not 0 <= offsets[i] <= offsets[i + 1] <= ids.shape[0]:
                raise ValueError("the sentence offsets do not fit the piece")
            longest = max(longest, <Py_ssize_t>(offsets[i + 1] - offsets[i]))
        self.make_room(self.tag_count, longest)
        if self.known.shape[0] < longest:
            self.known = np.empty(longest, np.int32)
        self.text = Text(&self.known[0], &rows[0], <uint32_t>rows.shape[0])
        with nogil:
            for i in range(count):
                self.fit(self.start(ids, offsets[i], offsets[i + 1]), epochs, first_rate, last_rate)
                for k in range(self.window.dim):
                    vectors[i, k] = self.tag_vectors[k]

    cdef int64_t start(self, const int32_t[::1] ids, int64_t begin, int64_t end) noexcept nogil:
        """Gather a document's known words, and return their number.

        They alone seed all that is random, so a document always gets the same vector.
        """
        cdef int64_t token, size = 0
        cdef uint64_t seed = self.seed
        cdef uint32_t token_id, row
        cdef Py_ssize_t i, k, dim = self.window.dim
        for token in range(begin, end):
            token_id = ids[token]
            row = self.text.rows[token_id] if token_id < self.text.distinct_ids else -1
            if row < self.keep.shape[0]:
                self.known[size] = token_id
                size += 1
                seed += row
                seed = next_random(&seed)
        self.keep_random, self.radius_random = next_random(&seed), next_random(&seed)
        self.objective.restart(next_random(&seed))
        if self.second_objective is not None:
            self.second_objective.restart(next_random(&seed))
        for i in range(self.tag_count):
            self.inputs[i] = self.tag_vectors + i * self.window.stride
            memset(self.inputs[i], 0, padded(dim) * sizeof(float))
            # A random start is noise in the result, so it is just enough to tell the vector
            # from that of a document without known words.
            for k in range(dim if size else 0):
                self.inputs[i][k] = <float>(<int32_t>next_random(&seed) * 1e-12 / dim)
        return size

    cdef void fit(
        self, int64_t size, int epochs, double first_rate, double last_rate
    ) noexcept nogil:
        cdef int epoch
        cdef int64_t begin, turn
        cdef double mean = (first_rate + last_rate) / 2 if epochs > 1 else first_rate
        # A falling rate lets a vector settle near its optimum. One that cannot get that far is
        # just a sum of noisy steps, which is steadiest if they weigh the same.
        cdef double steepness = min(size * epochs * mean / SETTLING_DISTANCE, 1)
        cdef double fall = steepness * (first_rate - last_rate) / max(epochs - 1, 1)
        # So few steps would be mostly noise, and cost little: they are split into smaller ones.
        cdef int parts = <int>min(1 + FEW_STEPS // max(size * epochs, 1), <int64_t>MOST_PARTS)
        for turn in range(<int64_t>epochs * parts if size else 0):
            epoch = <int>(turn // parts)
            self.spans.rate = <float>((mean - fall * (epoch - (epochs - 1) / 2.0)) / parts)
            begin = 0
            while begin < size:
                if (<volatile char *>&self.stopped)[0]:
                    return
                if self.subsample(self.spans, 0, 0, begin, size):
                    self.train_batch(1)
                begin += SEGMENT_TOKENS
