"""Trains the vectors of new documents, with every weight of the model frozen."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastwv._native.batch cimport SEGMENT_TOKENS, Batch, Text
from fastwv._native.examples cimport Examples, is_stopped
from fastwv._native.random cimport next_random
from fastwv._native.worker cimport Worker

import numpy as np


@cython.final
cdef class Inferrer(Worker):
    cdef uint64_t seed
    cdef float[:, ::1] tag_vectors
    cdef const int32_t[::1] tags
    cdef int32_t[::1] known
    cdef double settling_distance
    cdef int64_t few_steps, max_parts

    def __init__(
        self, Batch batch not None, Examples examples not None, float[:, ::1] tag_vectors not None,
        uint64_t seed, tuning,
    ):
        """The `examples` take their tags from `tag_vectors`, which every document reuses."""
        super().__init__(batch, [examples], tag_vectors.shape[0])
        self.check(self.tag_rows, self.tag_rows)
        self.tag_vectors, self.tags = tag_vectors, np.arange(self.tag_rows, dtype=np.int32)
        self.seed, self.known = seed, np.zeros(1, np.int32)
        self.settling_distance = tuning.SETTLING_DISTANCE
        self.few_steps, self.max_parts = tuning.FEW_STEPS, tuning.MAX_PASS_PARTS

    def infer(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] rows,
        float[:, ::1] vectors, int epochs, double first_rate, double last_rate,
    ):
        """Fill a row of `vectors` for each sentence of a piece, which may start at any offset."""
        cdef Py_ssize_t i, k, longest = 1, count = vectors.shape[0], dim = vectors.shape[1]
        if offsets.shape[0] != count + 1 or dim != self.tag_vectors.shape[1] or not len(rows):
            raise ValueError("the vectors do not fit the documents")
        for i in range(count):
            if not 0 <= offsets[i] <= offsets[i + 1] <= ids.shape[0]:
                raise ValueError("the sentence offsets do not fit the piece")
            longest = max(longest, <Py_ssize_t>(offsets[i + 1] - offsets[i]))
        if self.known.shape[0] < longest:
            self.known = np.empty(longest, np.int32)
        cdef Text text = Text(&self.known[0], &rows[0], <uint32_t>rows.shape[0], 0)
        cdef int64_t size
        with nogil:
            for i in range(count):
                size = self.start(text, ids, offsets[i], offsets[i + 1])
                self.fit(text, size, epochs, first_rate, last_rate)
                for k in range(dim):
                    vectors[i, k] = self.tag_vectors[0, k]

    cdef int64_t start(
        self, Text text, const int32_t[::1] ids, int64_t begin, int64_t end
    ) noexcept nogil:
        """Gather a document's known words, and return their number.

        They alone seed all that is random, so a document always gets the same vector.
        """
        cdef int64_t token, size = 0
        cdef uint64_t seed = self.seed
        cdef uint32_t token_id, row
        cdef Py_ssize_t i, k, dim = self.tag_vectors.shape[1]
        for token in range(begin, end):
            token_id = ids[token]
            row = text.rows[token_id] if token_id < text.distinct_ids else -1
            if row < self.batch.vocabulary_size:
                self.known[size] = token_id
                size += 1
                seed += row
                seed = next_random(&seed)
        self.batch.restart(next_random(&seed))
        self.examples.objective.restart(next_random(&seed))
        if self.examples.second_objective is not None:
            self.examples.second_objective.restart(next_random(&seed))
        # A random start is noise in the result, so it is just enough to tell the vector from that
        # of a document without known words.
        for i in range(self.tag_rows):
            for k in range(dim):
                self.tag_vectors[i, k] = <float>(
                    <int32_t>next_random(&seed) * 1e-12 / dim if size else 0
                )
        return size

    cdef int fit(
        self, Text text, int64_t size, int epochs, double first_rate, double last_rate
    ) except -1 nogil:
        cdef int64_t begin, turn
        cdef double mean = (first_rate + last_rate) / 2 if epochs > 1 else first_rate
        # A falling rate lets a vector settle near its optimum. One that cannot get that far is
        # just a sum of noisy steps, which is steadiest if they weigh the same.
        cdef double steepness = min(size * epochs * mean / self.settling_distance, 1)
        cdef double fall = steepness * (first_rate - last_rate) / max(epochs - 1, 1)
        # So few steps would be mostly noise, and cost little: they are split into smaller ones.
        cdef int64_t parts = min(1 + self.few_steps // max(size * epochs, 1), self.max_parts)
        cdef float rate
        for turn in range(epochs * parts if size else 0):
            rate = <float>((mean - fall * (turn // parts - (epochs - 1) / 2.0)) / parts)
            begin = 0
            while begin < size:
                if is_stopped(self.examples):
                    return 0
                self.add_segment(text, 0, begin, size, &self.tags[0], self.tag_rows, rate)
                begin += SEGMENT_TOKENS
            self.train_batch()
        return 0
