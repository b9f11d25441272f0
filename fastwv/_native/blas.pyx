"""The one door to BLAS."""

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
