from libc.stdint cimport int32_t, uint64_t

from fastwv._native.kernels cimport fwv_block, fwv_prefetches
from fastwv._native.rows cimport PrefetchQueue, Rows, WorkerMemory


cdef enum:
    MAX_HEIGHT = 32  # inputs in a block
    MAX_TARGETS = 16  # of one input in a block
    LISTED_AT_ONCE = 8


# What one input predicts, as places among the open labels. A list of more than one is followed
# by LISTED_AT_ONCE further places, which may be read.
ctypedef struct Targets:
    const int32_t *places
    int32_t count


ctypedef struct Block:
    float *inputs
    float *errors
    Py_ssize_t stride
    int height
    bint accumulate  # whether `errors` already hold those of another objective
    bint continues  # whether the last block had the same inputs, with other labels
    float rate
    fwv_prefetches *prefetches
    Targets targets[MAX_HEIGHT]


cdef class Objective(WorkerMemory):
    cdef Rows outputs
    cdef const int32_t *labels
    cdef double loss, chance_loss
    cdef fwv_block step

    cdef void restart(self, uint64_t seed) noexcept nogil
    cdef void prefetch(
        self, PrefetchQueue *queue, const int32_t *labels, Py_ssize_t count
    ) noexcept nogil
    cdef int open(self, const int32_t *labels, Py_ssize_t count, float pairs) except -1 nogil
    cdef void train(self, const Block *block) noexcept nogil
