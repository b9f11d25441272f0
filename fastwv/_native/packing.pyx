"""Turns Python tokens into the byte strings that a token table numbers, and back.

A str is its UTF-8. Other keys start with a byte that UTF-8 never holds: INTEGER before an int64,
or OBJECT before the int64 that stands for any other hashable.
"""

cimport cython
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.ref cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .bits cimport load_word, prefetch
from .strings cimport (
    PyUnicode_CheckExact,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_COMPACT,
    PyUnicode_IS_COMPACT_ASCII,
    write_utf8,
)

import numpy as np

from fastwv.limits import MAX_TOKEN_BYTES


cdef enum:
    OBJECT = 0xFE
    INTEGER = 0xFF
    TAGGED_BYTES = 9
    BATCH_TOKENS = 1 << 17
    BATCH_BYTES = 1 << 21
    LOOK_AHEAD = 8  # Tokens are scattered over the heap, so they are prefetched.

cdef Py_ssize_t TOKEN_BYTES = MAX_TOKEN_BYTES
cdef type NumpyInteger = np.integer, NumpyDuration = np.timedelta64, NumpyStr = np.str_


cdef inline void write_tagged(uint8_t *out, uint8_t tag, int64_t value) noexcept nogil:
    cdef int i
    out[0] = tag
    for i in range(8):
        out[1 + i] = <uint8_t>(<uint64_t>value >> 8 * i)


@cython.final
cdef class Packer:
    """An iterator of ``(data, spans, ends)``: batches of tokens, and where sentences end in them.

    A sentence that is not a list or tuple is replaced by ``as_list(sentence, its index)``. A token
    that is not a str or int64 is replaced by its value in `known`, or else by ``stand_in(token, the
    sentence's index)``: a str, an int64, or a 1-tuple that holds the number for an OBJECT.
    """

    cdef object sentences, as_list, stand_in
    cdef dict known
    cdef object sentence  # The one under way, if any; a long one spans several batches.
    cdef Py_ssize_t index, position
    cdef uint8_t[::1] data
    cdef uint32_t[:, ::1] spans
    cdef int64_t[::1] ends
    cdef Py_ssize_t size, tokens

    def __init__(self, sentences, as_list, dict known not None, stand_in):
        self.sentences, self.as_list, self.stand_in = iter(sentences), as_list, stand_in
        self.known = known
        self.index = -1
        self.data = np.empty(BATCH_BYTES + TOKEN_BYTES, np.uint8)
        self.spans = np.empty((BATCH_TOKENS, 2), np.uint32)
        self.ends = np.empty(BATCH_TOKENS, np.int64)

    def __iter__(self):
        return self

    def __next__(self):
        cdef Py_ssize_t ended = 0
        self.size = self.tokens = 0
        while ended < BATCH_TOKENS and (self.sentence is not None or self.next_sentence()):
            if not self.pack_sentence():
                break
            self.sentence = None
            self.ends[ended] = self.tokens
            ended += 1
        if not ended and not self.tokens:
            raise StopIteration
        return (
            self.data.base[: self.size].copy(),
            self.spans.base[: self.tokens].copy(),
            self.ends.base[:ended].copy(),
        )

    cdef bint next_sentence(self) except -1:
        for sentence in self.sentences:
            self.index += 1
            if type(sentence) is not list and type(sentence) is not tuple:
                sentence = <list?>self.as_list(sentence, self.index)
            self.sentence, self.position = sentence, 0
            return True
        self.sentences = ()
        return False

    cdef bint pack_sentence(self) except -1:
        """Pack what fits of the sentence, and return whether that was the rest of it."""
        cdef object sentence = self.sentence
        cdef bint is_list = type(sentence) is list
        cdef Py_ssize_t length, at = self.position
        cdef PyObject *token
        while True:
            # Read afresh, since a token's own methods could change the list.
            length = PyList_GET_SIZE(sentence) if is_list else PyTuple_GET_SIZE(sentence)
            if at >= length:
                return True
            if self.tokens == BATCH_TOKENS or self.size >= BATCH_BYTES:
                self.position = at
                return False
            token = PyList_GET_ITEM(sentence, at) if is_list else PyTuple_GET_ITEM(sentence, at)
            if is_list and at + LOOK_AHEAD < length:
                prefetch(PyList_GET_ITEM(sentence, at + LOOK_AHEAD))
            self.spans[self.tokens, 0] = <uint32_t>self.size
            if PyUnicode_CheckExact(token) and PyUnicode_IS_COMPACT_ASCII(token):
                self.put_text(PyUnicode_DATA(token), PyUnicode_GET_LENGTH(token))
            else:
                held = <object>token
                if not self.put_plain(held):
                    self.put_stand_in(held)
            self.spans[self.tokens, 1] = <uint32_t>self.size
            self.tokens += 1
            at += 1

    cdef inline int put_text(self, const void *text, Py_ssize_t length) except -1:
        if length > TOKEN_BYTES:
            raise ValueError(
                f"sentence {self.index} holds a token of {length:,} bytes; "
                f"the limit is {TOKEN_BYTES:,}"
            )
        memcpy(&self.data[self.size], text, length)
        self.size += length
        return 0

    cdef bint put_short_str(self, PyObject *token) noexcept:
        if not PyUnicode_IS_COMPACT(token) or PyUnicode_GET_LENGTH(token) > TOKEN_BYTES // 4:
            return False
        self.size = write_utf8(token, &self.data[self.size]) - &self.data[0]
        return True

    cdef bint put_plain(self, token) except -1:
        """Pack a str or an int64, and return False for anything else."""
        cdef int overflow = 0
        cdef int64_t value
        cdef bytes text
        if type(token) is str and self.put_short_str(<PyObject *>token):
            return True
        if type(token) is str or type(token) is NumpyStr:
            text = PyUnicode_AsEncodedString(token, "utf-8", "surrogatepass")
            self.put_text(<const char *>text, len(text))
            return True
        if type(token) is not int:
            if not PyObject_TypeCheck(token, <PyTypeObject *>NumpyInteger):
                return False
            if type(token) is NumpyDuration:
                return False
            token = PyNumber_Index(token)
        value = PyLong_AsLongLongAndOverflow(token, &overflow)
        if not overflow:
            write_tagged(&self.data[self.size], INTEGER, value)
            self.size += TAGGED_BYTES
        return not overflow

    cdef int put_stand_in(self, token) except -1:
        cdef int64_t number
        try:
            stand_in = self.known.get(token)
        except TypeError:  # Unhashable, which `stand_in` explains.
            stand_in = None
        if stand_in is None:
            stand_in = self.stand_in(token, self.index)
        if not self.put_plain(stand_in):
            (number,) = stand_in
            write_tagged(&self.data[self.size], OBJECT, number)
            self.size += TAGGED_BYTES
        return 0


def pack_integers(const int64_t[::1] values):
    """The buffer and spans of integer tokens."""
    cdef Py_ssize_t i
    if values.shape[0] >> 28:
        raise OverflowError("too many tokens at once")
    data = np.empty(TAGGED_BYTES * values.shape[0], np.uint8)
    spans = np.empty((values.shape[0], 2), np.uint32)
    cdef uint8_t[::1] out = data
    cdef uint32_t[:, ::1] span = spans
    with nogil:
        for i in range(values.shape[0]):
            write_tagged(&out[TAGGED_BYTES * i], INTEGER, values[i])
            span[i, 0] = <uint32_t>(TAGGED_BYTES * i)
            span[i, 1] = <uint32_t>(TAGGED_BYTES * (i + 1))
    return data, spans


def unpack(const uint8_t[::1] data, const uint32_t[:, ::1] spans, list objects not None):
    """The tokens as Python objects; an OBJECT's number is its place in `objects`."""
    cdef Py_ssize_t i, start, length
    cdef list tokens = []
    for i in range(spans.shape[0]):
        start = spans[i, 0]
        length = spans[i, 1] - start
        if length < 0 or start + length > data.shape[0]:
            raise ValueError("a token's span lies outside its buffer")
        if length == 0:
            tokens.append("")
        elif length == TAGGED_BYTES and data[start] == INTEGER:
            tokens.append(<int64_t>load_word(&data[start + 1]))
        elif length == TAGGED_BYTES and data[start] == OBJECT:
            tokens.append(objects[<object>load_word(&data[start + 1])])
        else:
            tokens.append(PyUnicode_DecodeUTF8(<const char *>&data[start], length, "surrogatepass"))
    return tokens
