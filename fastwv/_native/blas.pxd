ctypedef struct Matrix:
    float *data
    int rows, columns
    int stride  # floats between stored rows
    bint transposed


cdef inline Matrix matrix(float *data, int rows, int columns, int stride) noexcept nogil:
    return Matrix(data, rows, columns, stride, False)


cdef inline Matrix transpose(Matrix m) noexcept nogil:
    return Matrix(m.data, m.columns, m.rows, m.stride, not m.transposed)


cdef void multiply(Matrix a, Matrix b, Matrix product, bint accumulate) noexcept nogil
