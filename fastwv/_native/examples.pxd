from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from fastwv._native.batch cimport Batch
from fastwv._native.objectives cimport Block, Objective
from fastwv._native.rows cimport PrefetchQueue, WorkerMemory


cdef enum:
    TALLY_SIZE = 4096


# Neighbouring positions of a stretch, which have the same tags.
ctypedef struct Run:
    int32_t first, count  # among the stretch's positions
    int32_t first_word, word_count
    int32_t first_tag, tag_count


# The positions that are trained together, a run or more from each lane of the batch.
ctypedef struct Stretch:
    Py_ssize_t count, run_count, word_count, tag_count
    Py_ssize_t lane_length
    Run *runs
    int32_t *words  # of all the windows
    int32_t *tags
    int32_t *centre_words
    # For each position, places in `words`.
    int32_t *lows
    int32_t *centres
    int32_t *highs
    Py_ssize_t word_capacity, tag_capacity


cdef class Examples(WorkerMemory):
    cdef Objective objective, second_objective
    cdef Py_ssize_t height, lanes, length, width, stride
    cdef float pairs_per_label
    cdef int64_t predictions
    cdef char stopped
    cdef Block block
    cdef PrefetchQueue queue
    cdef Stretch stretches[2]
    cdef int32_t *in_order  # 0, 1, 2 and so on, for each position of a stretch
    cdef uint8_t tally[TALLY_SIZE]  # counts ids by their last bits, and is zero between uses

    cdef int check(self, Py_ssize_t words, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1
    cdef int train(self, Batch batch) except -1 nogil
    cdef Py_ssize_t lane_length(self, Batch batch, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    cdef int fill(
        self, Stretch *stretch, Batch batch, Py_ssize_t done, Py_ssize_t lane_size
    ) except -1 nogil
    cdef int add_run(
        self, Stretch *stretch, Batch batch, Py_ssize_t first, Py_ssize_t end
    ) except -1 nogil
    cdef void prefetch_labels(self, const int32_t *labels, Py_ssize_t count) noexcept nogil
    cdef int open_labels(self, const int32_t *labels, Py_ssize_t count, float pairs) except -1 nogil
    cdef int train_stretch(self, const Stretch *stretch, const Stretch *following) except -1 nogil
    cdef void prefetch(self, const Stretch *stretch) noexcept nogil


cdef inline bint is_stopped(Examples examples) noexcept nogil:
    return (<volatile char *>&examples.stopped)[0]


cdef inline void allow_prefetches(
    Examples examples, Py_ssize_t done, Py_ssize_t parts
) noexcept nogil:
    """Let the next blocks prefetch that share of the queue."""
    examples.queue.waiting.stop = <uint32_t>(examples.queue.count * done) // <uint32_t>parts


cdef inline void train_block(Examples examples) noexcept nogil:
    examples.block.accumulate = False
    examples.objective.train(&examples.block)
    if examples.second_objective is not None:
        examples.block.accumulate = True
        examples.second_objective.train(&examples.block)
