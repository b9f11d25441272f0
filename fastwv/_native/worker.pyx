"""One worker's walk through the corpus: it fills batches, and has their examples trained."""

from libc.stdint cimport uint32_t

from fastwv._native.batch cimport BATCH_WORDS, SEGMENT_TOKENS
from fastwv._native.examples cimport is_stopped

import numpy as np


cdef enum:
    # The rate falls in steps of gensim's batch, or a small corpus would learn less than there.
    RATE_STEP_TOKENS = 10000


cdef class Worker(WorkerMemory):
    def __init__(self, Batch batch not None, examples, Py_ssize_t tag_rows=0):
        """Each batch gives one or two kinds of `examples`. With `tag_rows`, pieces have tags."""
        self.batch, self.tag_rows = batch, tag_rows
        if not 0 < len(examples) <= 2 or None in examples:
            raise ValueError("a worker trains one or two kinds of examples")
        self.examples = examples[0]
        self.second_examples = examples[1] if len(examples) > 1 else None

    def stop(self):
        """Make a `train` under way in another thread return after its present step."""
        self.examples.stopped = True
        if self.second_examples is not None:
            self.second_examples.stopped = True

    def take_counts(self):
        """The words that were kept, and the predictions that were made, since the last call."""
        words, predictions = self.batch.kept_words, self.examples.predictions
        self.batch.kept_words = self.examples.predictions = 0
        if self.second_examples is not None:
            predictions += self.second_examples.predictions
            self.second_examples.predictions = 0
        return words, predictions

    def train(self, piece, int64_t start, int64_t stop, schedule, int64_t done):
        """Train the segments that begin within tokens `start` to `stop` of the piece.

        `done` tokens of the schedule come before `start`. The last words may be left in the
        batch, for the next call or for `finish`.
        """
        cdef const int32_t[::1] ids = piece.ids, rows = piece.rows
        if not 0 <= start < stop <= ids.shape[0] or rows.shape[0] == 0:
            raise ValueError("the range of tokens does not fit the piece")
        first, last = piece.offsets.searchsorted([start, stop - 1], "right").tolist()
        cdef const int64_t[::1] offsets = piece.offsets[first - 1 : last + 1], tag_offsets = None
        if offsets[0] < 0 or not stop <= offsets[offsets.shape[0] - 1] <= ids.shape[0]:
            raise ValueError("the sentence offsets do not fit the piece")
        cdef const int32_t[::1] tags = None
        if self.tag_rows:
            tags, tag_offsets = piece.tag_rows, self._checked_tag_offsets(piece, first - 1, last)
        else:
            self.check(0, 0)

        cdef Text text = Text(&ids[0], &rows[0], <uint32_t>rows.shape[0], ids.shape[0])
        cdef double first_rate = schedule.first_rate, fall = first_rate - schedule.last_rate
        cdef double tokens = schedule.tokens
        cdef Py_ssize_t sentence, tag_count = 0
        cdef const int32_t *own_tags = NULL
        cdef int64_t begin, end, stepped
        with nogil:
            for sentence in range(offsets.shape[0] - 1):
                begin, end = offsets[sentence], offsets[sentence + 1]
                if self.tag_rows:
                    own_tags = &tags[tag_offsets[sentence]]
                    tag_count = tag_offsets[sentence + 1] - tag_offsets[sentence]
                if begin < start:
                    begin += (start - begin + SEGMENT_TOKENS - 1) // SEGMENT_TOKENS * SEGMENT_TOKENS
                while begin < min(end, stop) and not is_stopped(self.examples):
                    stepped = (done + begin - start) // RATE_STEP_TOKENS * RATE_STEP_TOKENS
                    self.add_segment(
                        text, offsets[sentence], begin, end, own_tags, tag_count,
                        <float>(first_rate - fall * min(stepped / tokens, 1)),
                    )
                    begin += SEGMENT_TOKENS

    def finish(self):
        """Train the words that are left in the batch."""
        with nogil:
            self.train_batch()

    def _checked_tag_offsets(self, piece, first, end):
        bounds = piece.tag_offsets[first : end + 1]
        counts, rows = np.diff(bounds), piece.tag_rows[bounds[0] : bounds[len(bounds) - 1]]
        if (
            len(piece.tag_offsets) != len(piece.offsets) or bounds[0] < 0 or counts.min() < 1
            or len(rows) != counts.sum() or not 0 <= rows.min() <= rows.max() < self.tag_rows
        ):
            raise ValueError("the tags do not fit the piece or the model")
        self.check(counts.min(), counts.max())
        return bounds

    cdef int check(self, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1:
        self.examples.check(self.batch.vocabulary_size, fewest_tags, most_tags)
        if self.second_examples is not None:
            self.second_examples.check(self.batch.vocabulary_size, fewest_tags, most_tags)
        return 0

    cdef int add_segment(
        self, Text text, int64_t sentence_begin, int64_t begin, int64_t sentence_end,
        const int32_t *tags, Py_ssize_t tag_count, float rate,
    ) except -1 nogil:
        if rate != self.batch.rate or self.batch.word_count >= BATCH_WORDS:
            self.train_batch()
            self.batch.rate = rate
        return self.batch.add_segment(text, sentence_begin, begin, sentence_end, tags, tag_count)

    cdef int train_batch(self) except -1 nogil:
        if self.batch.count:
            self.examples.train(self.batch)
            if self.second_examples is not None:
                self.second_examples.train(self.batch)
        self.batch.clear()
        return 0
