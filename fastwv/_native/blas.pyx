"""The one door to BLAS, and the tile step of the `blas` kernel set."""

from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport sgemm

from fastwv._native.kernels cimport (
    FWV_SCORE_STRIDE,
    FWV_TILE_HEIGHT,
    active_kernels,
    fwv_tile,
    padded,
)


cdef void multiply(Matrix a, Matrix b, Matrix product, bint accumulate) noexcept nogil:
    """product = a @ b, or product += a @ b."""
    cdef float one = 1, kept = accumulate
    cdef char a_form = b"T" if a.transposed else b"N", b_form = b"T" if b.transposed else b"N"
    # BLAS is column-major, where these rows read as the transposes: b' @ a' = product'.
    sgemm(
        &b_form, &a_form, &b.columns, &a.rows, &a.columns, &one, b.data, &b.stride,
        a.data, &a.stride, &kept, product.data, &product.stride,
    )


cdef void gather(float **rows, Matrix copies) noexcept nogil:
    cdef int i
    for i in range(copies.rows):
        memcpy(copies.data + i * copies.stride, rows[i], copies.columns * sizeof(float))


cdef void add_to_rows(Matrix changes, float **rows) noexcept nogil:
    cdef int i, k
    cdef float *row
    cdef const float *change
    for i in range(changes.rows):
        row, change = rows[i], changes.data + i * changes.stride
        for k in range(changes.columns):
            row[k] += change[k]


cdef void train_tile(const fwv_tile *tile) noexcept nogil:
    cdef int dim = <int>tile.dim, stride = <int>padded(dim), count = tile.height + tile.width
    cdef float scores[FWV_TILE_HEIGHT * FWV_SCORE_STRIDE]
    cdef Matrix steps = matrix(scores, tile.height, tile.width, FWV_SCORE_STRIDE)
    cdef Matrix inputs = matrix(tile.scratch, tile.height, dim, stride)
    cdef Matrix outputs = matrix(tile.scratch + tile.height * stride, tile.width, dim, stride)
    cdef Matrix input_changes = inputs, output_changes = outputs
    input_changes.data += count * stride
    output_changes.data += count * stride

    gather(tile.inputs, inputs)
    gather(tile.outputs, outputs)
    memset(scores, 0, sizeof(scores))
    multiply(inputs, transpose(outputs), steps, False)
    active_kernels().logistic(tile, scores)
    multiply(steps, outputs, input_changes, False)
    multiply(transpose(steps), inputs, output_changes, False)
    add_to_rows(input_changes, tile.inputs)
    add_to_rows(output_changes, tile.outputs)


TILE_KERNEL = <size_t>&train_tile
