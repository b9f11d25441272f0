"""One worker's walk through the corpus: subsample, slide a window, and hand it to the losses."""

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastwv._native.kernels cimport FWV_TILE_HEIGHT, fwv_rows, padded
from fastwv._native.objectives cimport Objective
from fastwv._native.random cimport below, next_random
from fastwv._native.rows cimport WorkerMemory
from fastwv._native.window cimport Window, slot_of

import numpy as np


cdef enum:
    # The rate falls in steps of gensim's batch, or a small corpus would learn less than there.
    RATE_STEP_TOKENS = 10000
    # Short sentences are gathered up to this many words, so that prefetching runs across them.
    BATCH_WORDS = 512
    # Rows are fetched in two stages: a line of each in a group of words, then all of one word's.
    REACH_DISTANCE = 16
    REACH_WORDS = 32
    PREFETCH_DISTANCE = 3


cdef class Worker(WorkerMemory):
    """Trains words. `documents.pyx` has the subclasses that add tags to the inputs."""

    def __init__(
        self, Window window not None, objectives, const uint32_t[::1] keep not None, settings,
        uint64_t seed, int tile_height=FWV_TILE_HEIGHT, Py_ssize_t pieces=1,
    ):
        """An output row is as long as this many `pieces` of a word's."""
        cdef Py_ssize_t width = pieces * window.dim
        self.window, self.keep = window, keep
        self.objective = objectives[0]
        self.second_objective = objectives[1] if len(objectives) > 1 else None
        shapes = {(window.words.count, width), (keep.shape[0], width)}
        shapes |= {((<Objective?>o).outputs.count, (<Objective>o).outputs.dim) for o in objectives}
        if len(shapes) > 1 or keep.shape[0] == 0:
            raise ValueError("the inputs, outputs and subsampling thresholds differ in shape")
        self.radius, self.tile_height = settings.window, min(max(tile_height, 1), FWV_TILE_HEIGHT)
        self.skip_gram, self.shrink_windows = settings.skip_gram, settings.shrink_windows
        self.average_context, self.divide_error = settings.average_context, settings.divide_error
        self.keep_random, self.radius_random = next_random(&seed), next_random(&seed)
        self.spans = <Span *>self.allocate(BATCH_WORDS * sizeof(Span))
        self.least_words, self.learning_inputs = 2, PY_SSIZE_T_MAX
        self.hidden_stride = padded(width - window.dim) + padded(window.dim)
        self.hidden = <float *>self.allocate(2 * self.hidden_stride * sizeof(float))

    def stop(self):
        """Make a `train` under way in another thread return at its next word."""
        self.stopped = True

    def train(self, piece, int64_t start, int64_t stop, schedule, int64_t done):
        """Train the segments that begin within tokens `start` to `stop` of the piece.

        `done` tokens of the schedule come before `start`. Returns the numbers of words that were
        kept and of predictions made.
        """
        cdef const int32_t[::1] ids = piece.ids, rows = piece.rows
        if not 0 <= start < stop <= ids.shape[0] or rows.shape[0] == 0:
            raise ValueError("the range of tokens does not fit the piece")
        first, last = np.searchsorted(piece.offsets, [start, stop - 1], side="right")
        cdef const int64_t[::1] offsets = piece.offsets[first - 1 : last + 1]
        if offsets[0] < 0 or not stop <= offsets[offsets.shape[0] - 1] <= ids.shape[0]:
            raise ValueError("the sentence offsets do not fit the piece")
        self.text = Text(&ids[0], &rows[0], <uint32_t>rows.shape[0])
        self.reserve(np.diff(offsets).max())
        cdef double first_rate = schedule.first_rate, fall = first_rate - schedule.last_rate
        cdef double tokens = schedule.tokens
        self.trained_words = self.predictions = 0

        cdef Py_ssize_t sentence, first_sentence = first - 1, spans = 0, words = 0
        cdef int64_t begin, end, stepped
        cdef Span *span
        with nogil:
            self.objective.begin()
            if self.second_objective is not None:
                self.second_objective.begin()
            for sentence in range(offsets.shape[0] - 1):
                begin, end = offsets[sentence], offsets[sentence + 1]
                if begin < start:
                    begin += (start - begin + SEGMENT_TOKENS - 1) // SEGMENT_TOKENS * SEGMENT_TOKENS
                while begin < min(end, stop):
                    span = self.spans + spans
                    if self.subsample(span, words, offsets[sentence], begin, end):
                        stepped = (done + begin - start) // RATE_STEP_TOKENS * RATE_STEP_TOKENS
                        span.rate = <float>(first_rate - fall * min(stepped / tokens, 1))
                        span.sentence = first_sentence + sentence
                        spans += 1
                        words = span.last
                    if words >= BATCH_WORDS:
                        self.train_batch(spans)
                        spans = words = 0
                    begin += SEGMENT_TOKENS
            self.train_batch(spans)
        return self.trained_words, self.predictions

    cdef int reserve(self, Py_ssize_t longest_sentence) except -1:
        # Sized by the text, since users ask for windows of millions to mean whole sentences.
        if self.extent >= min(self.radius, longest_sentence):
            return 0
        self.extent = min(self.radius, max(longest_sentence, 2 * self.extent))
        cdef Py_ssize_t span = 2 * self.extent + 1
        cdef Py_ssize_t size = BATCH_WORDS + SEGMENT_TOKENS + span + REACH_DISTANCE + REACH_WORDS
        self.words = <int32_t *>self.allocate(size * sizeof(int32_t))
        self.vectors = <float **>self.allocate(size * sizeof(float *))
        self.factors = <float *>self.allocate(span * sizeof(float))
        return self.window.reserve(span)

    cdef bint subsample(
        self, Span *span, Py_ssize_t first, int64_t sentence_begin, int64_t begin,
        int64_t sentence_end,
    ) noexcept nogil:
        """Put one segment in `words` from `first` on, and say whether it has a pair to train."""
        cdef int64_t token, end = min(begin + SEGMENT_TOKENS, sentence_end)
        span.begin = first + <Py_ssize_t>min(<int64_t>self.extent, begin - sentence_begin)
        cdef Py_ssize_t at = span.begin
        for token in range(begin, end):
            at += keep_token(self, token, self.words + at)
        span.end = at
        if span.end == span.begin:
            return False
        self.trained_words += span.end - span.begin

        while end < sentence_end and at < span.end + self.extent:
            at += keep_token(self, end, self.words + at)
            end += 1
        span.last = at
        at = span.begin
        while begin > sentence_begin and at > first:
            begin -= 1
            at -= keep_token(self, begin, self.words + at - 1)
        span.first = at
        return span.last - span.first >= self.least_words

    cdef void train_batch(self, Py_ssize_t spans) noexcept nogil:
        cdef Py_ssize_t i
        self.reached = 0
        for i in range(spans):
            if i == 0 or self.spans[i].rate != self.spans[i - 1].rate:
                self.set_rate(self.spans[i].rate)
            self.train_span(self.spans[i])

    cdef void set_rate(self, float rate) noexcept nogil:
        self.window.set_rate(rate)
        self.objective.set_rate(rate)
        if self.second_objective is not None:
            self.second_objective.set_rate(rate)

    cdef void train_span(self, Span span) noexcept nogil:
        cdef Py_ssize_t centre, radius = self.radius, low
        cdef Py_ssize_t entered = span.first, left = span.first
        for centre in range(span.begin, span.end):
            if (<volatile char *>&self.stopped)[0]:
                break
            if centre >= self.reached:
                self.window.reach(self.words + centre + REACH_DISTANCE, REACH_WORDS)
                self.objective.reach(self.words + centre + REACH_DISTANCE, REACH_WORDS)
                self.reached = centre + REACH_WORDS
            while left < centre - self.radius:
                self.window.leave(self.vectors[left])
                left += 1
            while entered < min(centre + self.radius + 1, span.last):
                self.window.prefetch(self.words[entered + PREFETCH_DISTANCE])
                self.vectors[entered] = self.window.enter(self.words[entered])
                entered += 1
            self.objective.prefetch(self.words[centre + PREFETCH_DISTANCE])
            if self.second_objective is not None:
                self.second_objective.prefetch(self.words[centre + PREFETCH_DISTANCE])

            if self.shrink_windows:
                radius = 1 + below(next_random(&self.radius_random), <uint32_t>self.radius)
            low = max(centre - radius, left)
            self.train_position(low, centre, min(centre + radius + 1, entered))
        while left < entered:
            self.window.leave(self.vectors[left])
            left += 1

    cdef void train_position(
        self, Py_ssize_t low, Py_ssize_t centre, Py_ssize_t high
    ) noexcept nogil:
        """Predict the word at `centre` from the others between `low` and `high`."""
        # The first word stands in the centre's place, which makes the context contiguous.
        cdef float *centre_vector = self.vectors[centre]
        self.vectors[centre] = self.vectors[low]
        Worker.train_context(self, self.vectors + low + 1, high - low - 1, self.words[centre])
        self.vectors[centre] = centre_vector

    cdef void train_context(self, float **context, Py_ssize_t count, int32_t word) noexcept nogil:
        if not self.skip_gram:
            train_pooled(self, context, count, word)
            return
        while count > self.tile_height:
            predict(self, context, self.tile_height, word)
            context += self.tile_height
            count -= self.tile_height
        predict(self, context, <int>count, word)


cdef inline bint keep_token(Worker worker, int64_t token, int32_t *word) noexcept nogil:
    """Write a token's word and say whether it survives, without a branch to mispredict."""
    cdef uint32_t token_id = worker.text.ids[token]
    cdef uint32_t row = worker.text.rows[token_id] if token_id < worker.text.distinct_ids else -1
    cdef uint32_t known = row < worker.keep.shape[0]
    word[0] = row * known
    return known & (<uint32_t>next_random(&worker.keep_random) <= worker.keep[row * known])


cdef inline void train_pooled(
    Worker worker, float **context, Py_ssize_t count, int32_t word
) noexcept nogil:
    """CBOW: one flat mean or sum over all the rows of the context."""
    cdef Py_ssize_t i, dim = worker.window.dim
    cdef float *before = worker.hidden + worker.hidden_stride
    cdef float size = count
    if worker.window.pools:
        size = 0
        for i in range(count):
            size += slot_of(context[i]).size
    cdef float share = 1 / size, factor = share if worker.average_context else 1
    cdef fwv_rows rows = fwv_rows(context, count, &factor, 0)
    if worker.window.pools:
        rows.factors, rows.step = worker.factors, 1
        for i in range(count):
            worker.factors[i] = factor * slot_of(context[i]).size
    worker.kernels.pool(worker.hidden, before, &rows, dim)
    predict(worker, &worker.hidden, 1, word)
    factor = share if worker.divide_error else 1
    rows.count, rows.factors, rows.step = min(count, worker.learning_inputs), &factor, 0
    worker.kernels.spread(worker.hidden, before, &rows, dim)
