"""A few thousand words after subsampling, each with its window: what examples are made from."""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from fastwv._native.bits cimport prefetch
from fastwv._native.random cimport below, next_random
from fastwv._native.rows cimport enlarged


cdef enum:
    PREFETCH_DISTANCE = 48


ctypedef struct Sampler:
    const uint32_t *keep
    uint32_t last, vocabulary_size


@cython.final
cdef class Batch(WorkerMemory):
    def __init__(
        self, uint32_t vocabulary_size, const uint32_t[::1] keep not None, Py_ssize_t radius,
        bint shrink_windows, Py_ssize_t min_words, uint64_t seed,
    ):
        """A word survives subsampling by its chance in `keep`, whose last stands for all others.

        A sentence is left out if fewer than `min_words` of it survive.
        """
        if keep.shape[0] == 0 or vocabulary_size == 0 or not 0 <= radius <= INT32_MAX:
            raise ValueError("the vocabulary is empty, or the window is out of range")
        self.keep, self.radius, self.min_words = keep, radius, min_words
        self.vocabulary_size = vocabulary_size
        self.shrink_windows = shrink_windows and radius > 1
        self.restart(seed)

    cdef void restart(self, uint64_t seed) noexcept nogil:
        self.keep_random, self.radius_random = next_random(&seed), next_random(&seed)

    cdef void clear(self) noexcept nogil:
        self.count = self.word_count = self.tag_count = 0

    cdef int add_segment(
        self, Text text, int64_t sentence_begin, int64_t begin, int64_t sentence_end,
        const int32_t *tags, Py_ssize_t tag_count,
    ) except -1 nogil:
        """Add the segment that starts at token `begin`, with the context on both its sides."""
        cdef int64_t end = min(begin + SEGMENT_TOKENS, sentence_end)
        cdef Py_ssize_t radius = self.radius, before = min(radius, begin - sentence_begin)
        cdef Py_ssize_t most = before + (end - begin) + min(radius, sentence_end - end) + 1
        self.words = <int32_t *>enlarged(
            self, self.words, &self.word_capacity, self.word_count + most, sizeof(int32_t)
        )
        cdef int32_t *words = self.words
        cdef Sampler sampler = Sampler(
            &self.keep[0], <uint32_t>self.keep.shape[0] - 1, self.vocabulary_size
        )
        cdef uint64_t random = self.keep_random
        cdef Py_ssize_t first_centre = self.word_count + before, low = first_centre, high = low
        cdef int64_t token
        cdef uint32_t coming
        for token in range(begin, end):
            if token + PREFETCH_DISTANCE < text.length:
                coming = text.ids[token + PREFETCH_DISTANCE]
                prefetch(text.rows + min(coming, text.distinct_ids))
            high += keep_token(text, token, sampler, &random, words + high)
        cdef Py_ssize_t centres = high - first_centre
        while centres and end < sentence_end and high < first_centre + centres + radius:
            high += keep_token(text, end, sampler, &random, words + high)
            end += 1
        while centres and begin > sentence_begin and low > self.word_count:
            begin -= 1
            low -= keep_token(text, begin, sampler, &random, words + low - 1)
        self.keep_random = random
        self.kept_words += centres
        if centres == 0 or high - low < self.min_words:
            return 0

        self.word_count = high
        self.positions = <Position *>enlarged(
            self, self.positions, &self.capacity, self.count + centres, sizeof(Position)
        )
        cdef Position *position = self.positions + self.count
        cdef int32_t first_tag = <int32_t>self.tag_count
        cdef Py_ssize_t centre
        random = self.radius_random
        for centre in range(first_centre, first_centre + centres):
            if self.shrink_windows:
                radius = 1 + below(next_random(&random), <uint32_t>self.radius)
            position[0] = Position(
                <int32_t>max(centre - radius, low), <int32_t>centre,
                <int32_t>min(centre + radius + 1, high), first_tag,
            )
            position += 1
        self.radius_random = random
        self.count += centres

        if tag_count:
            self.tags = <int32_t *>enlarged(
                self, self.tags, &self.tag_capacity, first_tag + 1 + tag_count, sizeof(int32_t)
            )
            self.tags[first_tag] = <int32_t>tag_count
            memcpy(self.tags + first_tag + 1, tags, tag_count * sizeof(int32_t))
            self.tag_count += 1 + tag_count
        return 0


cdef inline bint keep_token(
    Text text, int64_t token, Sampler sampler, uint64_t *random, int32_t *word
) noexcept nogil:
    """Write a token's word and say whether it survives, without a branch to mispredict."""
    cdef uint32_t token_id = text.ids[token]
    cdef uint32_t row = text.rows[token_id] if token_id < text.distinct_ids else -1
    cdef uint32_t known = row < sampler.vocabulary_size
    word[0] = row
    return known & (<uint32_t>next_random(random) <= sampler.keep[min(row, sampler.last)])
