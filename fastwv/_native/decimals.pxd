from libc.stdint cimport uint8_t

cdef enum:
    # The longest text of a float32, and how far past its start `write_decimal` may scribble.
    DECIMAL_BYTES = 15
    DECIMAL_SLACK = 48


cdef const uint8_t *read_decimals(
    const uint8_t *at, const uint8_t *end, float *singles, double *doubles, Py_ssize_t count
) noexcept nogil
cdef uint8_t *write_decimals(uint8_t *at, const float *values, Py_ssize_t count) noexcept nogil


cdef inline bint is_gap(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline bint is_line_end(uint8_t byte) noexcept nogil:
    return byte == c'\n' or byte == c'\r'
