"""Reads and writes one character of UTF-8."""

from libc.stdint cimport uint8_t, uint32_t


cdef inline int decode(const uint8_t *text, Py_ssize_t left, uint32_t *point) noexcept nogil:
    """Read one character and return its width, or 0 for NUL and for what is not UTF-8."""
    cdef uint32_t value = text[0]
    if value < 0x80:
        point[0] = value
        return value != 0
    if value < 0xC2 or left < 2 or text[1] & 0xC0 != 0x80:
        return 0
    if value < 0xE0:
        point[0] = (value & 0x1F) << 6 | text[1] & 0x3F
        return 2
    if left < 3 or text[2] & 0xC0 != 0x80:
        return 0
    value = (value & 0x1F) << 12 | (text[1] & 0x3F) << 6 | text[2] & 0x3F
    if text[0] < 0xF0:
        point[0] = value
        return 0 if value < 0x800 or 0xD800 <= value <= 0xDFFF else 3
    if left < 4 or text[3] & 0xC0 != 0x80:
        return 0
    point[0] = (value & 0xFFFF) << 6 | text[3] & 0x3F
    return 4 if 0x10000 <= point[0] <= 0x10FFFF else 0


cdef inline uint8_t *encode(uint32_t point, uint8_t *out) noexcept nogil:
    """Write one character, even a surrogate, and return where the next one goes."""
    cdef int i, width = 2 + (point >= 0x800) + (point >= 0x10000)
    if point < 0x80:
        out[0] = <uint8_t>point
        return out + 1
    for i in range(width - 1, 0, -1):
        out[i] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = <uint8_t>(0xF00 >> width | point)
    return out + width
