"""Checks the sizes that a pickle declares, for which the unpickler allocates before it reads."""

from libc.stdint cimport int8_t, uint8_t, uint64_t

import pickletools


cdef enum:
    # pickletools' codes for arguments of varying length; any other is a number of bytes.
    UP_TO_NEWLINE = -1
    ONE_BYTE_LENGTH = -2
    EIGHT_BYTE_LENGTH = -5
    REFUSED = 127

    FRAME = 0x95
    GLOBAL = 0x63
    LONG_BINPUT = 0x72
    STOP = 0x2E

cdef int8_t ARGUMENTS[256]
ARGUMENTS[:] = [REFUSED] * 256
for opcode in pickletools.opcodes:
    if opcode.name not in ("PUT", "INST"):  # Only protocols 0 and 1 write these.
        ARGUMENTS[ord(opcode.code)] = opcode.arg.n if opcode.arg else 0


def check_sizes(const uint8_t[::1] data not None):
    """Raise ValueError unless every length, and every index of the memo, fits within `data`."""
    cdef Py_ssize_t at = 0, end = data.shape[0], frame_end = 0, limit, size, i
    cdef uint64_t number
    cdef uint8_t code
    while at < end:
        # The unpickler would lose its place after an argument that crossed the end of a frame.
        limit = frame_end if at < frame_end else end
        code = data[at]
        at += 1
        if code == STOP:
            return
        size = ARGUMENTS[code]
        if size == UP_TO_NEWLINE:
            size = 0
            for _ in range(2 if code == GLOBAL else 1):
                while at + size < limit and data[at + size] != 10:
                    size += 1
                size += 1
        elif size < 0:
            size = 1 if size == ONE_BYTE_LENGTH else 8 if size == EIGHT_BYTE_LENGTH else 4
        if ARGUMENTS[code] == REFUSED or size > limit - at:
            break
        number = 0
        for i in range(min(size, 8)):
            number |= <uint64_t>data[at + i] << 8 * i
        at += size
        if code == LONG_BINPUT and number > <uint64_t>at:
            raise ValueError(f"it cannot hold {number:,} objects by byte {at:,}")
        if code == FRAME or ARGUMENTS[code] <= ONE_BYTE_LENGTH:
            if number > <uint64_t>(limit - at):
                raise ValueError(f"it lacks the {number:,} bytes that begin at byte {at:,}")
            if code == FRAME:
                frame_end = at + <Py_ssize_t>number
            else:
                at += <Py_ssize_t>number
    raise ValueError(f"it breaks off at byte {at:,}")
