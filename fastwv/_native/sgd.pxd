from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastwv._native.objectives cimport Objective
from fastwv._native.rows cimport WorkerMemory
from fastwv._native.window cimport Window


cdef enum:
    # A long sentence is trained in segments of this many tokens, whose windows reach into their
    # neighbours. Segments depend on the sentence alone, so no result depends on how work is cut.
    SEGMENT_TOKENS = 1024


ctypedef struct Text:
    const int32_t *ids
    const int32_t *rows
    uint32_t distinct_ids


# A segment after subsampling. Its words are begin to end; first to last adds their context.
ctypedef struct Span:
    Py_ssize_t first, begin, end, last
    Py_ssize_t sentence  # in the piece
    float rate


cdef class Worker(WorkerMemory):
    cdef Window window
    cdef Objective objective, second_objective
    cdef const uint32_t[::1] keep
    cdef Py_ssize_t radius
    cdef Py_ssize_t least_words  # that give a sentence something to train
    cdef Py_ssize_t learning_inputs  # those that are pooled after these are frozen
    cdef int tile_height
    cdef bint skip_gram, shrink_windows, average_context, divide_error
    cdef uint64_t keep_random, radius_random
    cdef int64_t trained_words, predictions
    cdef char stopped

    cdef Text text
    cdef Py_ssize_t extent  # the radius, or the longest sentence so far if that is less
    cdef Py_ssize_t reached
    cdef Span *spans
    cdef int32_t *words
    cdef float **vectors  # of the words in the window, by position
    cdef float *factors
    cdef float *hidden  # CBOW's pooled context, then its snapshot
    cdef Py_ssize_t hidden_stride

    cdef int reserve(self, Py_ssize_t longest_sentence) except -1
    cdef bint subsample(
        self, Span *span, Py_ssize_t first, int64_t sentence_begin, int64_t begin,
        int64_t sentence_end,
    ) noexcept nogil
    cdef void train_batch(self, Py_ssize_t spans) noexcept nogil
    cdef void set_rate(self, float rate) noexcept nogil
    cdef void train_span(self, Span span) noexcept nogil
    cdef void train_position(
        self, Py_ssize_t low, Py_ssize_t centre, Py_ssize_t high
    ) noexcept nogil
    cdef void train_context(self, float **context, Py_ssize_t count, int32_t word) noexcept nogil


cdef inline void predict(Worker worker, float **inputs, int height, int32_t word) noexcept nogil:
    worker.objective.step(inputs, height, word)
    if worker.second_objective is not None:
        worker.second_objective.step(inputs, height, word)
    worker.predictions += height
