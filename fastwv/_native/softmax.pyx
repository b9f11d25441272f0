"""The exact softmax over the whole output vocabulary."""

cimport cython
from libc.math cimport expf, log

from fastwv._native.blas cimport Matrix, matrix, multiply, transpose
from fastwv._native.objectives cimport Block, Objective, Targets
from fastwv._native.rows cimport Rows


cdef enum:
    # OpenBLAS starts threads of its own above this many products a call.
    SINGLE_THREAD_PRODUCTS = 262144
    STEP_HEIGHT = 8


@cython.final
cdef class FullSoftmax(Objective):
    cdef float *scores

    def __init__(self, Rows outputs not None):
        super().__init__(outputs)
        self.scores = <float *>self.allocate(STEP_HEIGHT * outputs.count * sizeof(float))

    cdef void train(self, const Block *block) noexcept nogil:
        cdef int first = 0
        while first < block.height:
            self.train_some(block, first, min(block.height - first, <int>STEP_HEIGHT))
            first += STEP_HEIGHT

    cdef void train_some(self, const Block *block, int first, int height) noexcept nogil:
        cdef int dim = <int>self.outputs.dim, count = <int>self.outputs.count
        cdef int size = max(1, SINGLE_THREAD_PRODUCTS // (height * dim))
        cdef int i, parts = (count + size - 1) // size, stride = <int>block.stride
        cdef Matrix inputs = matrix(block.inputs + first * block.stride, height, dim, stride)
        cdef Matrix errors = matrix(block.errors + first * block.stride, height, dim, stride)
        cdef Matrix outputs, steps
        for i in range(parts):
            outputs = self.output_part(i * size, size)
            steps = matrix(self.scores + i * size, height, outputs.rows, count)
            multiply(inputs, transpose(outputs), steps, False)
        for i in range(height):
            self.scores_to_steps(
                self.scores + <Py_ssize_t>i * count, &block.targets[first + i], block.rate
            )
        for i in range(parts):
            outputs = self.output_part(i * size, size)
            steps = matrix(self.scores + i * size, height, outputs.rows, count)
            multiply(steps, outputs, errors, i > 0 or block.accumulate)
            if not self.outputs.frozen:
                multiply(transpose(steps), inputs, outputs, True)

    cdef Matrix output_part(self, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
        cdef int dim = <int>self.outputs.dim, rows = <int>min(size, self.outputs.count - first)
        return matrix(self.outputs.shared + first * dim, rows, dim, dim)

    cdef void scores_to_steps(
        self, float *scores, const Targets *targets, float rate
    ) noexcept nogil:
        """Replace an input's scores by rate * (one-hot - softmax), summed over its labels."""
        cdef float highest = scores[0], factor
        cdef double total = 0
        cdef int j, count = <int>self.outputs.count
        for j in range(count):
            highest = max(highest, scores[j])
        for j in range(targets.count):
            self.loss += highest - scores[self.labels[targets.places[j]]]
        for j in range(count):
            # The floor keeps clear of subnormal steps.
            scores[j] = expf(max(scores[j] - highest, <float>-40))
            total += scores[j]
        factor = <float>(-rate * targets.count / total)
        for j in range(count):
            scores[j] *= factor
        for j in range(targets.count):
            scores[self.labels[targets.places[j]]] += rate
        self.loss += targets.count * log(total)
        self.chance_loss += targets.count * log(count)
