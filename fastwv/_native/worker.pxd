from libc.stdint cimport int32_t, int64_t

from fastwv._native.batch cimport Batch, Text
from fastwv._native.examples cimport Examples
from fastwv._native.rows cimport WorkerMemory


cdef class Worker(WorkerMemory):
    cdef Batch batch
    cdef Examples examples, second_examples
    cdef Py_ssize_t tag_rows

    cdef int check(self, Py_ssize_t fewest_tags, Py_ssize_t most_tags) except -1
    cdef int add_segment(
        self, Text text, int64_t sentence_begin, int64_t begin, int64_t sentence_end,
        const int32_t *tags, Py_ssize_t tag_count, float rate,
    ) except -1 nogil
    cdef int train_batch(self) except -1 nogil
