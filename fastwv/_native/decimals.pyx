"""Converts between floats and decimal text, exactly, eight digits at a time.

Digits are packed into 64-bit words with the first in the lowest byte, which assumes a
little-endian processor, as the binary formats do.
"""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastwv._native.bits cimport load_word, lowest_bit

import math


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return i; }
    #else
    #define highest_bit(x) (63 - __builtin_clzll(x))
    #endif
    """
    int highest_bit(uint64_t word) nogil

cdef enum:
    MAX_POWER = 64
    MAX_DIGITS = 19  # Any 19 fit in 64 bits.

cdef uint64_t[9] WHOLE_POWERS = [10**n for n in range(9)]
cdef double[2 * MAX_POWER + 1] POWERS = [float(f"1e{n}") for n in range(-MAX_POWER, MAX_POWER + 1)]
cdef double[2] SIGNS = [1, -1]
# Doubles of this size have no fraction, so adding it rounds, and ties go to even.
cdef double ROUNDER = 2.0**52

# For each float32 exponent: the gap between neighbouring floats, and the power of ten that
# scales that gap into [1, 10).
cdef double[255] GAPS = [2.0 ** (max(exponent, 1) - 150) for exponent in range(255)]
cdef int[255] SCALES = [-math.floor(math.log10(gap)) for gap in GAPS]


cdef const uint8_t *read_decimals(
    const uint8_t *at, const uint8_t *end, float *singles, double *doubles, Py_ssize_t count
) noexcept nogil:
    """Reads `count` numbers, each after a gap, into whichever array is not NULL.

    Returns where they end, or NULL if one is missing. The byte before `end` must be a line end.
    """
    cdef double value = 0
    cdef Py_ssize_t i
    for i in range(count):
        if not is_gap(at[0]):
            return NULL
        at += 1
        while is_gap(at[0]):
            at += 1
        at = read_decimal(at, end, &value, singles == NULL)
        if at == NULL:
            return NULL
        if singles == NULL:
            doubles[i] = value
        else:
            singles[i] = <float>value
    return at


cdef inline const uint8_t *read_decimal(
    const uint8_t *start, const uint8_t *end, double *value, bint exact
) noexcept nogil:
    """Gives the nearest double if `exact`, else one that rounds to the same float32."""
    cdef bint negative = start[0] == c'-'
    cdef const uint8_t *at = start + negative
    cdef const uint8_t *first = at
    cdef uint64_t digits = 0, bits
    cdef Py_ssize_t length, power = 0
    while is_digit(at[0]):
        digits = digits * 10 + (at[0] - c'0')
        at += 1
    length = at - first
    if length == 1 and digits == 0:
        first += 1
    if at[0] == c'.':
        power = -read_digits(at + 1, end, &digits)
        at += 1 - power
        length -= power
    if length == 0 or (length > MAX_DIGITS and significant_digits(first, at) > MAX_DIGITS):
        return read_slowly(start, value)
    if at[0] > c' ':
        at = read_exponent(at, &power)
    if at == NULL or not -MAX_POWER <= power <= MAX_POWER or digits >> 63:
        return read_slowly(start, value)

    if exact:
        # One rounding only, as both operands are exact.
        if digits >> 53 or not -22 <= power <= 0:
            return read_slowly(start, value)
        value[0] = <int64_t>digits / POWERS[MAX_POWER - power] * SIGNS[negative]
        return at
    # This is within a few units in the last place, which matters only near a tie of two floats.
    value[0] = <int64_t>digits * POWERS[MAX_POWER + power] * SIGNS[negative]
    memcpy(&bits, value, 8)
    if (bits + 8 - 0x10000000U) & 0x1FFFFFFFU < 16 or power < -37:
        return read_slowly(start, value)
    return at


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline Py_ssize_t read_digits(
    const uint8_t *start, const uint8_t *end, uint64_t *number
) noexcept nogil:
    """Appends a run of digits to `number`, and returns its length."""
    cdef const uint8_t *at = start
    cdef uint64_t first, second
    cdef int leading, trailing
    if end - at >= 16:
        # Lengths vary from number to number, so a branch on them would often be mispredicted.
        first = load_word(at)
        second = load_word(at + 8)
        leading = count_digits(first)
        trailing = count_digits(second) & -(leading >> 3)
        number[0] = number[0] * WHOLE_POWERS[leading] + join_digits(first, leading)
        number[0] = number[0] * WHOLE_POWERS[trailing] + join_digits(second, trailing)
        at += leading + trailing
    while is_digit(at[0]):
        number[0] = number[0] * 10 + (at[0] - c'0')
        at += 1
    return at - start


cdef inline int count_digits(uint64_t text) noexcept nogil:
    """How many of the eight bytes are digits, up to the first that is not."""
    text ^= 0x3030303030303030ULL
    cdef uint64_t others = (text | (text + 0x7676767676767676ULL)) & 0x8080808080808080ULL
    return (lowest_bit((others >> 7) | (1ULL << 63)) + 1) >> 3


cdef inline uint64_t join_digits(uint64_t text, int count) noexcept nogil:
    """The number spelt by the first `count` bytes, by joining pairs, then fours, then eights."""
    text = ((text & 0x0F0F0F0F0F0F0F0FULL) << (32 - 4 * count)) << (32 - 4 * count)
    text = (text * 10 + (text >> 8)) & 0x00FF00FF00FF00FFULL
    text = (text * 100 + (text >> 16)) & 0x0000FFFF0000FFFFULL
    return (text * 10000 + (text >> 32)) & 0xFFFFFFFFULL


cdef Py_ssize_t significant_digits(const uint8_t *at, const uint8_t *end) noexcept nogil:
    """At least the number of digits from the first that is not zero."""
    while at < end and (at[0] == c'0' or at[0] == c'.'):
        at += 1
    return end - at


cdef const uint8_t *read_exponent(const uint8_t *at, Py_ssize_t *power) noexcept nogil:
    if at[0] != c'e' and at[0] != c'E':
        return NULL
    cdef bint negative = at[1] == c'-'
    cdef int exponent = 0
    at += 2 if negative or at[1] == c'+' else 1
    if not is_digit(at[0]):
        return NULL
    while is_digit(at[0]) and exponent < 1000:
        exponent = exponent * 10 + (at[0] - c'0')
        at += 1
    power[0] += -exponent if negative else exponent
    return at if at[0] <= c' ' else NULL


cdef const uint8_t *read_slowly(const uint8_t *start, double *value) noexcept with gil:
    """Python's own conversion, which unlike strtod ignores the locale."""
    cdef char *stop
    try:
        value[0] = PyOS_string_to_double(<const char *>start, &stop, NULL)
    except ValueError:
        return NULL
    return <const uint8_t *>stop


cdef uint8_t *write_decimals(uint8_t *at, const float *values, Py_ssize_t count) noexcept nogil:
    """Writes each value after a space, and returns where they end."""
    cdef Py_ssize_t i
    for i in range(count):
        at[0] = c' '
        at = write_decimal(at + 1, values[i])
    return at


cdef inline uint8_t *write_decimal(uint8_t *at, float value) noexcept nogil:
    """Writes the shortest text that reads back as `value`, or rarely one digit more."""
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    cdef int exponent = (bits >> 23) & 0xFF
    cdef bint power_of_two = bits & 0x7FFFFF == 0
    at[0] = c'-'
    at += bits >> 31
    if exponent == 0xFF or value == 0:
        memcpy(at, <const char *>(b"0.0" if value == 0 else b"inf" if power_of_two else b"nan"), 3)
        return at + 3

    # Scaled so that neighbouring floats lie 1 to 10 apart, the nearest integer always reads back
    # as this float, and at most one multiple of ten does. Doubles have 29 bits to spare for this.
    cdef int scale = SCALES[exponent]
    cdef double reach = 0.49999
    if power_of_two:  # The float below is twice as near.
        scale += 1
        reach /= 2
    cdef double scaled = fabs(value) * POWERS[MAX_POWER + scale]
    cdef int64_t digits = <int64_t>(scaled + ROUNDER - ROUNDER)
    cdef int64_t tens = <int64_t>(scaled * 0.1 + 0.5) * 10
    reach *= GAPS[exponent] * POWERS[MAX_POWER + scale]
    digits += (tens - digits) * <int64_t>(fabs(tens - scaled) < reach)

    if 0 < scale <= 12:
        return write_fixed(at, <uint32_t>digits, scale)
    return write_scientific(at, <uint32_t>digits, scale)


cdef inline uint8_t *write_fixed(uint8_t *at, uint32_t digits, int decimals) noexcept nogil:
    """Writes `digits` (below 10^9) with a point before the last `decimals`, less trailing zeros."""
    cdef uint64_t low = split_digits(digits % 100000000U)
    cdef uint8_t ninth = digits // 100000000U
    cdef int zeros = 7 - (highest_bit(low) >> 3) if low else 8
    cdef int length = 9 if ninth else 8 - (lowest_bit(low) >> 3)
    cdef int whole = max(length - decimals, 1)
    cdef uint8_t[32] text
    low += 0x3030303030303030ULL
    if decimals >= 8 and length <= decimals:
        # The usual case, below one, goes straight to its place.
        memcpy(at, b"0.000000", 8)
        at += 2 + decimals
        (at - 9)[0] += ninth
        memcpy(at - 8, &low, 8)
        return at - zeros
    memcpy(text, b"00000000", 8)
    text[7] += ninth
    memcpy(text + 8, &low, 8)
    memcpy(at, text + 16 - decimals - whole, 8)
    at[whole] = c'.'
    memcpy(at + whole + 1, text + 16 - decimals, 16)
    return at + whole + 1 + max(decimals - zeros, 1)


cdef uint8_t *write_scientific(uint8_t *at, uint32_t digits, int scale) noexcept nogil:
    while digits < 100000000U:
        digits *= 10
        scale += 1
    cdef int power = abs(8 - scale)
    at = write_fixed(at, digits, 8)
    at[0] = c'e'
    at[1] = c'-' if scale > 8 else c'+'
    at[2] = c'0' + power // 10
    at[3] = c'0' + power % 10
    return at + 4


cdef inline uint64_t split_digits(uint32_t number) noexcept nogil:
    """The eight digits of `number`, one a byte: the inverse of `join_digits`."""
    cdef uint64_t parts = (number // 10000U) | (<uint64_t>(number % 10000U) << 32)
    cdef uint64_t high = ((parts * 10486) >> 20) & 0x0000007F0000007FULL  # Each lane over 100.
    parts = high | ((parts - high * 100) << 16)
    high = ((parts * 103) >> 10) & 0x000F000F000F000FULL  # Each lane over 10.
    return high | ((parts - high * 10) << 8)
