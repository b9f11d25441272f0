from libc.stdint cimport uint64_t

from fastwv._native.bits cimport prefetch, prefetch_far


# csrc/kernels.h documents each of these.
cdef extern from "kernels.h" nogil:
    enum:
        FWV_PADDING
        FWV_TILE_HEIGHT
        FWV_TILE_WIDTH
        FWV_RUN_CELLS
        FWV_MOST_CELLS

    ctypedef struct fwv_loss:
        double total

    ctypedef struct fwv_tile:
        float **inputs
        float **outputs
        int height
        int width
        unsigned labels
        float rate
        Py_ssize_t dim
        fwv_loss *loss

    ctypedef struct fwv_rows:
        float **rows
        Py_ssize_t count
        const float *factors
        Py_ssize_t step

    ctypedef struct fwv_row_state:
        pass

    ctypedef struct fwv_glove:
        float *words
        float *contexts
        fwv_row_state *word_states
        fwv_row_state *context_states
        Py_ssize_t dim, stride
        float rate, log_x_max, power
        double loss, loss_at_zero, weight

    ctypedef struct fwv_kernels:
        const char *name
        void (*train_tile)(const fwv_tile *tile) noexcept nogil
        void (*train_input)(const fwv_tile *tile) noexcept nogil
        void (*pool)(float *sum, float *copy, const fwv_rows *rows, Py_ssize_t dim) noexcept nogil
        void (*spread)(
            const float *after, const float *before, const fwv_rows *rows, Py_ssize_t dim
        ) noexcept nogil
        void (*cosines)(
            const float *query, const float *rows, Py_ssize_t count, Py_ssize_t dim,
            float *cosines,
        ) noexcept nogil
        void (*train_cells)(fwv_glove *job, const uint64_t *cells, int count) noexcept nogil

    void fwv_prefetch(const void *address)


cdef const fwv_kernels *active_kernels() except NULL
cdef double take_loss(fwv_loss *loss) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t dim) noexcept nogil:
    return (dim + FWV_PADDING - 1) // FWV_PADDING * FWV_PADDING


cdef enum Intent:
    TO_WRITE  # which takes the line from other cores
    TO_READ  # so that all cores can keep the line
    TO_STREAM  # among many that come from main memory


cdef inline void prefetch_line(const float *address, Intent intent) noexcept nogil:
    if intent == TO_WRITE:
        fwv_prefetch(address)
    elif intent == TO_READ:
        prefetch(address)
    else:
        prefetch_far(address)


cdef inline void prefetch_row(const float *row, Py_ssize_t dim, Intent intent) noexcept nogil:
    cdef Py_ssize_t offset
    for offset in range(0, dim - 1, 16):
        prefetch_line(row + offset, intent)
    prefetch_line(row + dim - 1, intent)
