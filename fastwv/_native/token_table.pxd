cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef enum:
    GROUP = 64  # Tokens hashed and prefetched together.


cdef struct Slot:
    uint64_t head  # The first eight bytes, or the hash of a long token.
    uint32_t tail  # Three more bytes, under the length plus one. Zero in an empty slot.
    int32_t id


@cython.final
cdef class TokenTable:
    cdef Slot *slots
    cdef int bits
    cdef uint64_t seed  # Random, so that no text is slow every time. Ids do not depend on it.
    cdef Py_ssize_t size
    cdef uint8_t *text  # Every token, end to end.
    cdef size_t text_capacity
    cdef int64_t *bounds  # Token i is text[bounds[i]:bounds[i + 1]].

    cdef look_up(self, const uint8_t[::1] data, const uint32_t[:, ::1] spans, bint grow)
    cdef int look_up_group(
        self, const uint8_t *data, size_t size, const uint32_t *spans, Py_ssize_t count,
        int32_t *ids, bint grow,
    ) noexcept nogil
    cdef bint equals(self, int32_t id, const uint8_t *data, const uint32_t *span) noexcept nogil
    cdef bint append(self, const uint8_t *token, size_t length) noexcept nogil
    cdef bint enlarge(self) noexcept nogil
