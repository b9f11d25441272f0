"""The one door to BLAS."""

from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport sgemm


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
