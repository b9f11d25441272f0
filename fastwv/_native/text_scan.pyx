"""Finds the tokens and lines of UTF-8 text, without the GIL.

One pass checks the bytes and turns every separator into a plain space, which is where the two
tokenizers differ. A second finds the edges of the tokens, 64 bytes at a time.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .bits cimport load_word, lowest_bit
from .utf8 cimport decode, encode

import unicodedata

import numpy as np

from fastwv.limits import MAX_TOKEN_BYTES


cdef extern from "Python.h":
    # Look-ups in constant tables, which need no GIL.
    bint Py_UNICODE_ISSPACE(uint32_t point) noexcept nogil
    bint Py_UNICODE_ISALNUM(uint32_t point) noexcept nogil
    bint Py_UNICODE_ISPRINTABLE(uint32_t point) noexcept nogil
    bint Py_UNICODE_ISLOWER(uint32_t point) noexcept nogil
    bint Py_UNICODE_ISUPPER(uint32_t point) noexcept nogil
    uint32_t Py_UNICODE_TOLOWER(uint32_t point) noexcept nogil


cdef enum:
    CODE_POINTS = 0x110000
    DOTTED_CAPITAL_I = 0x130
    COMBINING_DOT = 0x307
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2
    PADDING = 72  # The second pass reads whole groups of 64 bytes.

cdef enum Kind:
    LETTER  # Or a digit, or anything else that words are made of.
    SPACE
    PUNCTUATION  # Or a symbol.
    MARK  # An accent, vowel sign or joiner: it stays with whatever it follows.

cdef extern from *:
    # Spelled out as literals, which the compiler folds.
    const uint64_t EACH_BYTE "0x0101010101010101ULL"
    const uint64_t HIGH_BITS "0x8080808080808080ULL"
    const uint64_t GATHER_BITS "0x0102040810204080ULL"

cdef uint8_t ASCII_FORMS[128]
ASCII_FORMS = [32 if chr(c).isspace() and c != 10 else ord(chr(c).lower()) for c in range(128)]
cdef uint8_t KINDS[CODE_POINTS]
cdef bint kinds_known = False


class BadText(ValueError):
    """Bytes that are not text. Its arguments are the line, counted from 0, and what it holds."""


class LongToken(ValueError):
    """A token past the limit. Its argument is the line, counted from 0."""


cdef classify_code_points():
    global kinds_known
    cdef uint32_t point
    for point in range(<uint32_t>CODE_POINTS):
        if Py_UNICODE_ISSPACE(point):
            KINDS[point] = SPACE
        elif Py_UNICODE_ISPRINTABLE(point) and not Py_UNICODE_ISALNUM(point):
            KINDS[point] = MARK if unicodedata.category(chr(point))[0] == "M" else PUNCTUATION
    for point in (0x200C, 0x200D, 0x1F3FB, 0x1F3FC, 0x1F3FD, 0x1F3FE, 0x1F3FF):
        KINDS[point] = MARK  # The joiners, and the skin tones of emoji.
    kinds_known = True


cdef Py_ssize_t blank_spaces(const uint8_t *text, Py_ssize_t size, uint8_t *out) noexcept nogil:
    """Copy text, blanking all whitespace but line feeds. Returns its size or ~(bad byte)."""
    cdef Py_ssize_t at = 0, stop
    cdef uint64_t word
    cdef uint32_t point = 0
    cdef int width
    memcpy(out, text, size)
    while at < size:
        if at + 8 <= size:
            word = load_word(text + at)
            if not (word | word - 32 * EACH_BYTE) & HIGH_BITS:  # All printable ASCII.
                at += 8
                continue
        stop = min(at + 8, size)
        while at < stop:
            width = decode(text + at, size - at, &point)
            if width == 0:
                return ~at
            # Most scripts lie where there is no whitespace, and are spared the call.
            if (point < 32 and point != 10) or 0x85 <= point <= 0xA0 or 0x1680 <= point <= 0x3000:
                if Py_UNICODE_ISSPACE(point):
                    memset(out + at, 32, width)
            at += width
    return size


cdef inline bint is_cased(uint32_t point) noexcept nogil:
    return Py_UNICODE_ISLOWER(point) or Py_UNICODE_ISUPPER(point)


cdef Py_ssize_t space_words(const uint8_t *text, Py_ssize_t size, uint8_t *out) noexcept nogil:
    """`blank_spaces`, which also lowers the case and puts spaces around punctuation."""
    cdef uint8_t *start = out
    cdef Py_ssize_t at = 0
    cdef uint32_t point = 0, following = 0, previous = 32
    cdef int width, kind
    cdef bint after_punctuation = False
    while at < size:
        if 0 < text[at] < 0x80:  # The same as below, without a branch.
            previous = text[at]
            kind = KINDS[previous]
            out[0] = 32
            out += (kind == PUNCTUATION) | after_punctuation & (kind == LETTER)
            after_punctuation = kind == PUNCTUATION
            out[0] = ASCII_FORMS[previous]
            out += 1
            at += 1
            continue
        width = decode(text + at, size - at, &point)
        if width == 0:
            return ~at
        at += width
        kind = KINDS[point]
        out[0] = 32
        out += kind == PUNCTUATION or after_punctuation and kind == LETTER
        if kind != MARK:
            after_punctuation = kind == PUNCTUATION
        if kind == SPACE:
            out = encode(32, out)
        elif point == DOTTED_CAPITAL_I:  # This and sigma are the special cases of str.lower.
            out = encode(COMBINING_DOT, encode(ord("i"), out))
        elif point == CAPITAL_SIGMA and is_cased(previous) and not (
            at < size and decode(text + at, size - at, &following) and is_cased(following)
        ):
            out = encode(FINAL_SIGMA, out)
        else:
            out = encode(Py_UNICODE_TOLOWER(point), out)
        if kind != MARK:
            previous = point
    return out - start


cdef inline uint64_t token_bits(const uint8_t *text) noexcept nogil:
    """A bit for each of 64 bytes, set unless it is a space or a line feed."""
    cdef uint64_t word, others, lines, bits = 0
    cdef int i
    for i in range(8):
        word = load_word(text + 8 * i)
        others, lines = word ^ 32 * EACH_BYTE, word ^ 10 * EACH_BYTE
        others |= (others & ~HIGH_BITS) + ~HIGH_BITS  # The high bit of every nonzero byte.
        lines |= (lines & ~HIGH_BITS) + ~HIGH_BITS
        bits |= ((others & lines & HIGH_BITS) >> 7) * GATHER_BITS >> 56 << 8 * i
    return bits


cdef inline int count_bits(uint64_t bits) noexcept nogil:
    bits -= bits >> 1 & 0x55 * EACH_BYTE
    bits = (bits & 0x33 * EACH_BYTE) + (bits >> 2 & 0x33 * EACH_BYTE)
    return <int>((bits + (bits >> 4) & 0x0F * EACH_BYTE) * EACH_BYTE >> 56)


cdef Py_ssize_t find_edges(const uint8_t *text, Py_ssize_t size, uint32_t *edges) noexcept nogil:
    """Write where each token starts and stops, and return the number of tokens."""
    cdef uint64_t bits, changes, carry = 0
    cdef Py_ssize_t at, i, count = 0
    cdef uint32_t *out
    for at in range(0, size + 1, 64):
        bits = token_bits(text + at)
        changes = bits ^ (bits << 1 | carry)
        carry = bits >> 63
        out = edges + count
        count += count_bits(changes)
        # Eight at a time, overshooting, since a loop that stops exactly is always mispredicted.
        while changes:
            for i in range(8):
                out[i] = <uint32_t>(at + lowest_bit(changes | <uint64_t>1 << 63))
                changes &= changes - 1
            out += 8
    return count // 2


cdef Py_ssize_t find_lines(
    const uint8_t *text, Py_ssize_t size, const uint32_t *edges, Py_ssize_t tokens, int64_t *ends
) noexcept nogil:
    """Write how many tokens precede each line feed, and return the number of line feeds."""
    cdef Py_ssize_t lines = 0, token = 0
    cdef const uint8_t *feed = <const uint8_t *>memchr(text, 10, size)
    while feed:
        while token + 16 < tokens and edges[2 * (token + 16)] < feed - text:
            token += 16
        while token < tokens and edges[2 * token] < feed - text:
            token += 1
        ends[lines] = token
        lines += 1
        feed = <const uint8_t *>memchr(feed + 1, 10, size - (feed + 1 - text))
    return lines


def split(bytes text not None, bint words=False):
    """Return a buffer, the spans of the tokens in it, and the tokens before each line feed.

    Tokens are those of `str.split`. With `words`, they are in lower case, and each punctuation
    mark or symbol is a token.
    """
    cdef const uint8_t *source = text
    cdef Py_ssize_t tokens, lines, size = len(text)
    if size >> 30:
        raise OverflowError("over 1 GB of text at once")
    if words and not kinds_known:
        classify_code_points()
    # Each ASCII character can gain a space, and no other grows by as much.
    data = np.empty((2 * size if words else size) + PADDING, np.uint8)
    cdef uint8_t[::1] clean = data
    with nogil:
        if words:
            size = space_words(source, size, &clean[0])
        else:
            size = blank_spaces(source, size, &clean[0])
    if size < 0:
        cause = "a NUL byte" if source[~size] == 0 else f"the byte 0x{source[~size]:02X}"
        raise BadText(text.count(b"\n", 0, ~size), cause)

    spans = np.empty((size // 2 + 8, 2), np.uint32)
    line_ends = np.empty(count_lines(text) + 1, np.int64)
    cdef uint32_t[:, ::1] span = spans
    cdef int64_t[::1] ends = line_ends
    with nogil:
        memset(&clean[size], 32, PADDING)
        tokens = find_edges(&clean[0], size, &span[0, 0])
        lines = find_lines(&clean[0], size, &span[0, 0], tokens, &ends[0])
    spans, line_ends = spans[:tokens], line_ends[:lines]
    if size > MAX_TOKEN_BYTES and np.diff(spans).max(initial=0) > MAX_TOKEN_BYTES:
        raise LongToken(int(line_ends.searchsorted(np.diff(spans).argmax(), "right")))
    return data[: size + PADDING], spans, line_ends


def count_lines(bytes text not None):
    """``text.count(b"\\n")``, in a loop that compilers vectorize."""
    cdef const uint8_t *source = text
    cdef Py_ssize_t at, i, count = 0, size = len(text)
    cdef uint8_t few
    for at in range(0, size, 224):
        few = 0
        for i in range(at, min(at + 224, size)):
            few += source[i] == 10
        count += few
    return count


def last_break(bytes text not None, bint words=False):
    """The last place, other than its start, where text can be cut between tokens; or else 0."""
    cdef const uint8_t *source = text
    cdef Py_ssize_t at, size = len(text)
    cdef uint32_t point = 0
    cdef int width
    if words and not kinds_known:
        classify_code_points()
    for at in range(size - 1, -1, -1):
        width = decode(source + at, size - at, &point)
        if width and Py_UNICODE_ISSPACE(point):
            return at + width
        if width and words and KINDS[point] == PUNCTUATION:
            return at
    return 0
