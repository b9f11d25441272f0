"""Reads and writes blocks of rows of word2vec files: a key, then its numbers as text or floats."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcpy

from fastwv._native.decimals cimport (
    DECIMAL_BYTES,
    DECIMAL_SLACK,
    is_gap,
    is_line_end,
    read_decimals,
    write_decimals,
)

import numpy as np


cdef struct Row:
    Py_ssize_t key_start
    Py_ssize_t key_stop
    Py_ssize_t line


def parse_text(const uint8_t[::1] text not None, cython.floating[:, ::1] vectors not None):
    """Fill `vectors` from lines of text, until either runs out or a line is not a row.

    Returns the keys, each row's line, the number of lines taken and the number of bytes taken.
    """
    cdef Py_ssize_t size = text.shape[0], dim = vectors.shape[1]
    if size == 0 or not is_line_end(text[size - 1]) or dim == 0:
        raise ValueError("the text must end with a line end, and the vectors need a column")
    places = np.empty((vectors.shape[0] + 1, 3), np.intp)
    cdef Py_ssize_t[:, ::1] view = places
    cdef Row *rows = <Row *>&view[0, 0]
    cdef const uint8_t *start = &text[0]
    cdef const uint8_t *end = start + size
    cdef const uint8_t *at = start
    cdef const uint8_t *stop
    cdef Py_ssize_t count = 0, line = 0, i
    with nogil:
        while at < end:
            stop = skip_gaps(at)
            if not is_line_end(stop[0]):
                if count == vectors.shape[0]:
                    break
                rows[count].line = line
                stop = parse_row(start, at, end, &vectors[count, 0], dim, rows + count)
                if stop == NULL:
                    break
                count += 1
            at = stop + (2 if stop[0] == c'\r' and stop + 1 < end and stop[1] == c'\n' else 1)
            line += 1
    keys = [start[rows[i].key_start:rows[i].key_stop] for i in range(count)]
    return keys, places[:count, 2], line, at - start


cdef inline const uint8_t *skip_gaps(const uint8_t *at) noexcept nogil:
    while is_gap(at[0]):
        at += 1
    return at


cdef const uint8_t *parse_row(
    const uint8_t *origin, const uint8_t *line, const uint8_t *end,
    cython.floating *vector, Py_ssize_t dim, Row *row,
) noexcept nogil:
    """Returns the line's end, or NULL unless its last `dim` fields are numbers after a key."""
    cdef const uint8_t *key = skip_gaps(line)
    cdef const uint8_t *numbers = key
    while not is_gap(numbers[0]) and not is_line_end(numbers[0]):
        numbers += 1
    cdef const uint8_t *stop = parse_numbers(numbers, end, vector, dim)
    if stop == NULL:  # The key may hold gaps, or be nothing else.
        numbers = gap_before_last_fields(line, dim)
        if numbers == NULL:
            return NULL
        stop = parse_numbers(numbers, end, vector, dim)
        if numbers < key:
            key = line
        else:
            while is_gap((numbers - 1)[0]):
                numbers -= 1
    row.key_start = key - origin
    row.key_stop = numbers - origin
    return stop


cdef inline const uint8_t *parse_numbers(
    const uint8_t *at, const uint8_t *end, cython.floating *vector, Py_ssize_t dim
) noexcept nogil:
    if cython.floating is float:
        at = read_decimals(at, end, vector, NULL, dim)
    else:
        at = read_decimals(at, end, NULL, vector, dim)
    if at == NULL:
        return NULL
    at = skip_gaps(at)
    return at if is_line_end(at[0]) else NULL


cdef const uint8_t *gap_before_last_fields(const uint8_t *line, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t *at = line
    while not is_line_end(at[0]):
        at += 1
    while at > line:
        at -= 1
        if is_gap(at[0]) and not is_gap(at[1]) and not is_line_end(at[1]):
            count -= 1
            if count == 0:
                return at
    return NULL


def parse_binary(const uint8_t[::1] data not None, float[:, ::1] vectors not None):
    """Fill `vectors` from whole records. Returns their keys and the number of bytes taken."""
    cdef Py_ssize_t size = data.shape[0], row_bytes = 4 * vectors.shape[1], taken = 0, row
    cdef const uint8_t *key
    cdef const uint8_t *space
    cdef list keys = []
    for row in range(vectors.shape[0] if row_bytes else 0):
        while taken < size and data[taken] == c'\n':
            taken += 1
        if size - taken <= row_bytes:
            break
        key = &data[taken]
        space = <const uint8_t *>memchr(key, c' ', size - taken - row_bytes)
        if space == NULL:
            break
        keys.append(key[:space - key])
        memcpy(&vectors[row, 0], space + 1, row_bytes)
        taken += space + 1 + row_bytes - key
    return keys, taken


def format_rows(list keys not None, const float[:, ::1] vectors not None, bint binary):
    """The bytes of one row for each of the `keys`, which are bytes."""
    cdef Py_ssize_t count = len(keys), dim = vectors.shape[1], row
    if count != vectors.shape[0] or dim == 0:
        raise ValueError("each key needs one vector, of at least one number")
    cdef bytes joined = b"".join(keys)
    cdef const uint8_t *key = joined
    cdef Py_ssize_t[::1] lengths = np.array([len(<bytes?>item) for item in keys], np.intp)
    cdef Py_ssize_t row_bytes = 1 + dim * (4 if binary else 1 + DECIMAL_BYTES)
    block = np.empty(len(joined) + count * row_bytes + DECIMAL_SLACK, np.uint8)
    cdef uint8_t[::1] view = block
    cdef uint8_t *at = &view[0]
    with nogil:
        for row in range(count):
            memcpy(at, key, lengths[row])
            key += lengths[row]
            at += lengths[row]
            if binary:
                at[0] = c' '
                memcpy(at + 1, &vectors[row, 0], 4 * dim)
                at += row_bytes
            else:
                at = write_decimals(at, &vectors[row, 0], dim)
                at[0] = c'\n'
                at += 1
    return block[:at - &view[0]].data
