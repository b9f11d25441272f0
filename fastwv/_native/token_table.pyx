"""A hash table that numbers byte strings in order of first appearance.

Tokens come in bulk, as one buffer and a (start, stop) row for each, so that a slot can be
prefetched long before it is needed. A short token lives in its slot and costs one cache line.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy

from .bits cimport advise_huge_pages, load_word, prefetch

import os

import numpy as np

from fastwv.limits import MAX_VOCABULARY

cdef enum:
    INLINE_BYTES = 11
    LONG = 255  # Stands for the length of a token too long for its slot.
    FIRST_SLOT_BITS = 8

cdef extern from *:
    const uint64_t ODD_A "0x9E3779B97F4A7C15ULL"
    const uint64_t ODD_B "0xD6E8FEB86659FD93ULL"

# By a token's length: which bits of its first and second word belong to it.
cdef uint64_t HEAD_MASKS[INLINE_BYTES + 1]
cdef uint32_t TAIL_MASKS[INLINE_BYTES + 1]
HEAD_MASKS = [256 ** min(length, 8) - 1 for length in range(12)]
TAIL_MASKS = [256 ** max(length - 8, 0) - 1 for length in range(12)]


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * ODD_A
    return state ^ (state >> 32)


cdef inline Slot summarize(
    const uint8_t *token, size_t length, size_t readable, uint64_t seed
) noexcept nogil:
    cdef Slot key
    cdef uint8_t padded[16]
    cdef size_t at
    key.id = -1
    if length > INLINE_BYTES:
        key.head = seed + length
        for at in range(0, length - 8, 8):
            key.head = mix(key.head, load_word(token + at))
        key.head = mix(key.head, load_word(token + length - 8))
        key.tail = <uint32_t>LONG << 24
        return key
    if readable < 16:
        for at in range(16):
            padded[at] = token[at] if at < length else 0
        token = padded
    key.head = load_word(token) & HEAD_MASKS[length]
    key.tail = <uint32_t>load_word(token + 8) & TAIL_MASKS[length] | <uint32_t>(length + 1) << 24
    return key


cdef inline size_t home(Slot key, uint64_t seed, int bits) noexcept nogil:
    return ((mix(seed, key.head) + key.tail) * ODD_B) >> (64 - bits)


@cython.final
cdef class TokenTable:
    """Distinct byte strings, numbered from 0. One thread at a time may add to it."""

    def __cinit__(self):
        self.seed = int.from_bytes(os.urandom(8), "little")
        self.bits = FIRST_SLOT_BITS
        self.text_capacity = 1024
        self.slots = <Slot *>calloc(1 << self.bits, sizeof(Slot))
        self.bounds = <int64_t *>calloc(1 << self.bits, sizeof(int64_t))
        self.text = <uint8_t *>calloc(self.text_capacity, 1)
        if not (self.slots and self.bounds and self.text):
            raise MemoryError

    def __dealloc__(self):
        free(self.slots)
        free(self.bounds)
        free(self.text)

    def __len__(self):
        return self.size

    def add(self, const uint8_t[::1] data, const uint32_t[:, ::1] spans):
        """The id of each token ``data[start:stop]``; new tokens take the next ids."""
        ids = self.look_up(data, spans, True)
        if self.size > MAX_VOCABULARY:
            raise ValueError(
                f"the corpus has over {MAX_VOCABULARY:,} distinct tokens; set max_vocab_size"
            )
        return ids

    def find(self, const uint8_t[::1] data, const uint32_t[:, ::1] spans):
        """The id of each token ``data[start:stop]``, or ``len(self)`` where it is absent."""
        return self.look_up(data, spans, False)

    def take(self, const int64_t[::1] ids):
        """The tokens with these ids, as `add` takes them: a buffer and spans."""
        cdef Py_ssize_t i
        cdef int64_t total = 0
        spans = np.empty((ids.shape[0], 2), np.uint32)
        cdef uint32_t[:, ::1] span = spans
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < self.size:
                raise IndexError(f"no token has the id {ids[i]}")
            span[i, 0] = <uint32_t>total
            total += self.bounds[ids[i] + 1] - self.bounds[ids[i]]
            span[i, 1] = <uint32_t>total
        if total >> 32:
            raise OverflowError("over 4 GB of tokens at once")
        data = np.empty(total + 1, np.uint8)
        cdef uint8_t[::1] out = data
        with nogil:
            for i in range(ids.shape[0]):
                memcpy(&out[span[i, 0]], self.text + self.bounds[ids[i]], span[i, 1] - span[i, 0])
        return data[:total], spans

    cdef look_up(self, const uint8_t[::1] data, const uint32_t[:, ::1] spans, bint grow):
        cdef Py_ssize_t first = 0, count = spans.shape[0]
        cdef const uint8_t *text = &data[0] if data.shape[0] else <const uint8_t *>b""
        cdef int status = 0
        if spans.shape[1] != 2:
            raise ValueError("spans must have two columns")
        ids = np.empty(count, np.int32)
        cdef int32_t[::1] out = ids
        with nogil:
            while first < count and status == 0:
                status = self.look_up_group(
                    text, data.shape[0], &spans[first, 0], min(count - first, GROUP),
                    &out[first], grow,
                )
                first += GROUP
        if status < 0:
            raise MemoryError("too many distinct tokens for memory; set max_vocab_size")
        if status > 0:
            raise ValueError("a token's span lies outside its buffer")
        return ids

    cdef int look_up_group(
        self, const uint8_t *data, size_t size, const uint32_t *spans, Py_ssize_t count,
        int32_t *ids, bint grow,
    ) noexcept nogil:
        """Returns 0, or -1 when memory runs out, or 1 for a bad span."""
        cdef Slot keys[GROUP]
        cdef size_t homes[GROUP]
        cdef Slot *slot
        cdef size_t start, stop, at
        cdef Py_ssize_t i
        if grow and 2 * (self.size + GROUP) > <Py_ssize_t>1 << self.bits and not self.enlarge():
            return -1
        cdef Slot *slots = self.slots
        cdef uint64_t seed = self.seed
        cdef int bits = self.bits
        cdef size_t mask = (<size_t>1 << bits) - 1

        for i in range(count):
            start, stop = spans[2 * i], spans[2 * i + 1]
            if start > stop or stop > size:
                return 1
            keys[i] = summarize(data + start, stop - start, size - start, seed)
            homes[i] = home(keys[i], seed, bits)
            prefetch(slots + homes[i])

        for i in range(count):
            at = homes[i]
            while True:
                slot = slots + at
                if slot.head == keys[i].head and slot.tail == keys[i].tail and (
                    slot.tail >> 24 != LONG or self.equals(slot.id, data, spans + 2 * i)
                ):
                    ids[i] = slot.id
                    break
                if slot.tail == 0:
                    ids[i] = keys[i].id = <int32_t>self.size
                    if grow:
                        if not self.append(data + spans[2 * i], spans[2 * i + 1] - spans[2 * i]):
                            return -1
                        slot[0] = keys[i]
                    break
                at = (at + 1) & mask
        return 0

    cdef bint equals(self, int32_t id, const uint8_t *data, const uint32_t *span) noexcept nogil:
        cdef size_t length = span[1] - span[0]
        return (
            <size_t>(self.bounds[id + 1] - self.bounds[id]) == length
            and memcmp(self.text + self.bounds[id], data + span[0], length) == 0
        )

    cdef bint append(self, const uint8_t *token, size_t length) noexcept nogil:
        cdef size_t used = self.bounds[self.size]
        cdef void *grown
        if used + length > self.text_capacity:
            grown = realloc(self.text, 2 * (used + length))
            if not grown:
                return False
            self.text = <uint8_t *>grown
            self.text_capacity = 2 * (used + length)
        memcpy(self.text + used, token, length)
        self.size += 1
        self.bounds[self.size] = used + length
        return True

    cdef bint enlarge(self) noexcept nogil:
        cdef Slot moving
        cdef size_t old, at, capacity = <size_t>2 << self.bits
        cdef void *bounds = realloc(self.bounds, (capacity // 2 + 1) * sizeof(int64_t))
        if not bounds:
            return False
        self.bounds = <int64_t *>bounds
        cdef Slot *slots = <Slot *>calloc(capacity, sizeof(Slot))
        if not slots:
            return False
        advise_huge_pages(slots, capacity * sizeof(Slot))
        # A slot's home is the top of its hash, so this walks both tables in order. Of two tokens
        # that collide, the older is likely the commoner, and goes first.
        for old in range(capacity // 2):
            moving = self.slots[old]
            at = home(moving, self.seed, self.bits + 1)
            while moving.tail:
                if slots[at].tail == 0 or slots[at].id > moving.id:
                    slots[at], moving = moving, slots[at]
                at = (at + 1) & (capacity - 1)
        free(self.slots)
        self.slots = slots
        self.bits += 1
        return True


def renumber(int32_t[::1] ids, const int32_t[::1] new_ids):
    """Replace each id by ``new_ids[id]``, in place."""
    cdef Py_ssize_t i
    cdef bint valid = True
    with nogil:
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < new_ids.shape[0]:
                valid = False
                break
            ids[i] = new_ids[ids[i]]
    if not valid:
        raise ValueError(f"an id lies outside 0 to {new_ids.shape[0] - 1}")


def tally(const int32_t[::1] ids, int64_t[::1] counts):
    """Add one to ``counts[id]`` for each id."""
    cdef Py_ssize_t i
    cdef bint valid = True
    with nogil:
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < counts.shape[0]:
                valid = False
                break
            counts[ids[i]] += 1
    if not valid:
        raise ValueError(f"an id lies outside 0 to {counts.shape[0] - 1}")
