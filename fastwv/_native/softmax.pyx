"""The exact softmax over the whole vocabulary."""

cimport cython
from libc.math cimport expf, log
from libc.stdint cimport int32_t

from fastwv._native.blas cimport Matrix, add_to_rows, gather, matrix, multiply, transpose
from fastwv._native.kernels cimport FWV_TILE_HEIGHT
from fastwv._native.objectives cimport Objective
from fastwv._native.rows cimport Rows


cdef enum:
    # OpenBLAS starts threads of its own above this many products a call.
    SINGLE_THREAD_PRODUCTS = 262144


@cython.final
cdef class FullSoftmax(Objective):
    cdef float *scores
    cdef float *copies
    cdef float *changes

    def __init__(self, Rows outputs not None):
        super().__init__(outputs)
        self.scores = <float *>self.allocate(FWV_TILE_HEIGHT * outputs.count * sizeof(float))
        self.copies = <float *>self.allocate(FWV_TILE_HEIGHT * outputs.dim * sizeof(float))
        self.changes = <float *>self.allocate(FWV_TILE_HEIGHT * outputs.dim * sizeof(float))

    cdef void step(self, float **inputs, int height, int32_t word) noexcept nogil:
        cdef int dim = <int>self.outputs.dim, count = <int>self.outputs.count
        cdef int size = max(1, SINGLE_THREAD_PRODUCTS // (height * dim))
        cdef int i, blocks = (count + size - 1) // size
        cdef Matrix copies = matrix(self.copies, height, dim, dim)
        cdef Matrix changes = matrix(self.changes, height, dim, dim)
        cdef Matrix outputs, steps
        gather(inputs, copies)
        for i in range(blocks):
            outputs = self.output_block(i * size, size)
            steps = matrix(self.scores + i * size, height, outputs.rows, count)
            multiply(copies, transpose(outputs), steps, False)
        for i in range(height):
            self.scores_to_steps(self.scores + <Py_ssize_t>i * count, count, word)
        for i in range(blocks):
            outputs = self.output_block(i * size, size)
            steps = matrix(self.scores + i * size, height, outputs.rows, count)
            multiply(steps, outputs, changes, i > 0)
            if not self.outputs.frozen:
                multiply(transpose(steps), copies, outputs, True)
        add_to_rows(changes, inputs)

    cdef Matrix output_block(self, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
        cdef int dim = <int>self.outputs.dim, rows = <int>min(size, self.outputs.count - first)
        return matrix(self.outputs.shared + first * dim, rows, dim, dim)

    cdef void scores_to_steps(self, float *scores, int count, int32_t word) noexcept nogil:
        """Replace one input's scores by rate * (one-hot - softmax), and add up its loss."""
        cdef float highest = scores[0], factor
        cdef double total = 0
        cdef int j
        for j in range(count):
            highest = max(highest, scores[j])
        self.loss.total += highest - scores[word]
        for j in range(count):
            # The floor keeps clear of subnormal steps.
            scores[j] = expf(max(scores[j] - highest, <float>-40))
            total += scores[j]
        factor = <float>(-self.tile.rate / total)
        for j in range(count):
            scores[j] *= factor
        scores[word] += self.tile.rate
        self.loss.total += log(total)
        self.chance_loss += log(count)
