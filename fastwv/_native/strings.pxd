"""Reads the characters of a Python str in place."""

from cpython.ref cimport PyObject
from libc.stdint cimport uint8_t, uint32_t

from .utf8 cimport encode


cdef extern from "Python.h":
    bint PyUnicode_CheckExact(PyObject *token)
    bint PyUnicode_IS_COMPACT_ASCII(PyObject *token)
    bint PyUnicode_IS_COMPACT(PyObject *token)
    uint32_t PyUnicode_READ_CHAR(PyObject *token, Py_ssize_t at)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject *token)
    void *PyUnicode_DATA(PyObject *token)


cdef inline uint8_t *write_utf8(PyObject *token, uint8_t *out) noexcept:
    """Write a compact str, in up to four bytes a character, and return where it ends."""
    # Not PyUnicode_AsUTF8, which would leave a copy attached to each of the user's strings.
    cdef Py_ssize_t i
    for i in range(PyUnicode_GET_LENGTH(token)):
        out = encode(PyUnicode_READ_CHAR(token, i), out)
    return out
