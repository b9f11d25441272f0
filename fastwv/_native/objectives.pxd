from libc.stdint cimport int32_t, uint64_t

from fastwv._native.kernels cimport FWV_TILE_WIDTH, fwv_loss, fwv_tile
from fastwv._native.rows cimport Rows, WorkerMemory


cdef class Objective(WorkerMemory):
    cdef Rows outputs
    cdef fwv_tile tile
    cdef float *tile_outputs[FWV_TILE_WIDTH]
    cdef fwv_loss loss
    cdef double chance_loss
    cdef void (*train_tile)(const fwv_tile *tile) noexcept nogil

    cdef void begin(self) noexcept nogil
    cdef void restart(self, uint64_t seed) noexcept nogil
    cdef void set_rate(self, float rate) noexcept nogil
    cdef void reach(self, const int32_t *words, Py_ssize_t count) noexcept nogil
    cdef void prefetch(self, int32_t word) noexcept nogil
    cdef void step(self, float **inputs, int height, int32_t word) noexcept nogil
