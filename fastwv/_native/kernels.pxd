from libc.stdint cimport int32_t, uint64_t


# csrc/kernels.h documents each of these.
cdef extern from "kernels.h" nogil:
    enum:
        FWV_PADDING
        FWV_GROUP
        FWV_WINDOW_FLOATS
        FWV_RUN_CELLS
        FWV_MOST_CELLS

    ctypedef struct fwv_prefetches:
        float **rows
        Py_ssize_t next, stop, dim
        bint to_write

    ctypedef struct fwv_block:
        const float *inputs
        float *errors
        Py_ssize_t stride, dim
        int height
        bint accumulate, frozen
        float rate
        float **own
        const int32_t *own_ends
        const float *own_weights
        const float *own_positives
        float **shared
        int width
        const float *shared_weights
        float *scratch
        fwv_prefetches *prefetches

    ctypedef struct fwv_windows:
        float **rows
        const float *row_factors
        int row_count, common, first_centre, shift
        const int32_t *lows
        const int32_t *highs
        const float *window_factors
        int count
        float *vectors
        Py_ssize_t stride, dim
        float *scratch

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
        float (*train_block)(const fwv_block *block) noexcept nogil
        void (*copy_rows)(
            float *vectors, Py_ssize_t stride, const fwv_rows *rows, Py_ssize_t dim
        ) noexcept nogil
        void (*add_to_rows)(
            const float *vectors, Py_ssize_t stride, const fwv_rows *rows, Py_ssize_t dim
        ) noexcept nogil
        void (*pool_windows)(const fwv_windows *windows) noexcept nogil
        void (*spread_windows)(const fwv_windows *windows) noexcept nogil
        void (*pool)(float *sum, float *copy, const fwv_rows *rows, Py_ssize_t dim) noexcept nogil
        void (*spread)(
            const float *after, const float *before, const fwv_rows *rows, Py_ssize_t dim
        ) noexcept nogil
        void (*cosines)(
            const float *query, const float *rows, Py_ssize_t count, Py_ssize_t dim,
            float *cosines,
        ) noexcept nogil
        void (*train_cells)(fwv_glove *job, const uint64_t *cells, int count) noexcept nogil

    int fwv_pair(int input, int output, int width)
    void fwv_prefetch_far(const void *address)
    void fwv_prefetch_row(const float *row, Py_ssize_t dim)
    void fwv_prefetch_rows(fwv_prefetches *queue, Py_ssize_t count)


cdef const fwv_kernels *active_kernels() except NULL


cdef inline Py_ssize_t padded(Py_ssize_t dim) noexcept nogil:
    return (dim + FWV_PADDING - 1) // FWV_PADDING * FWV_PADDING
