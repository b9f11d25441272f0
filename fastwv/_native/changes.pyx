"""Rows' changes as they travel between machines: a byte for each number, and a scale for each row.

The rounding error is under 1% of a change, far below the noise of the steps that made it.
"""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.string cimport memcpy

from fastwv._native.damping cimport merge_factor
from fastwv._native.kernels cimport active_kernels, fwv_kernels, fwv_prefetch_row, fwv_rows, padded

import numpy as np


cdef enum:
    ROWS_AHEAD = 4
    MOST_DIRECTIONS = 16

# A smaller change has no finite reciprocal to round it by.
cdef float LEAST_CHANGE = 1e-30
# Adding 1.5 * 2^23 leaves a small number's nearest integer in the lowest bits of the sum.
cdef float ROUNDER = 12582912


def pack(const float[:, ::1] now not None, const float[:, ::1] before, const int32_t[::1] rows):
    """The places in `rows` of those that differ from `before` (or zero); their scales and steps."""
    cdef Py_ssize_t dim = now.shape[1], count = rows.shape[0], place, found = 0, k
    cdef bint from_zero = before is None
    if not from_zero and (before.shape[0], before.shape[1]) != (now.shape[0], dim):
        raise ValueError("the matrices differ in shape")
    check_range(rows, now.shape[0])
    arrays = np.empty(count, np.int32), np.empty(count, np.float32), np.empty((count, dim), np.int8)
    cdef int32_t[::1] places = arrays[0]
    cdef float[::1] scales = arrays[1], spare = np.zeros(2 * dim, np.float32)
    cdef int8_t[:, ::1] steps = arrays[2]
    cdef float *change = &spare[0]
    cdef const float *new
    cdef const float *old = change + dim
    cdef float largest
    with nogil:
        for place in range(count):
            new = &now[rows[place], 0]
            k = rows[min(place + ROWS_AHEAD, count - 1)]
            fwv_prefetch_row(&now[k, 0], dim)
            if not from_zero:
                old = &before[rows[place], 0]
                fwv_prefetch_row(&before[k, 0], dim)
            for k in range(dim):
                change[k] = new[k] - old[k]
            largest = largest_size(change, dim)
            if not largest < LEAST_CHANGE:  # A NaN goes along, to be noticed.
                round_row(change, 127 / largest, &steps[found, 0], dim)
                places[found], scales[found] = <int32_t>place, largest / 127
                found += 1
    return arrays[0][:found], arrays[1][:found], arrays[2][:found]


def add(
    float[:, ::1] totals not None, double[:, ::1] sizes not None, const int32_t[::1] rows not None,
    const float[::1] scales not None, const int8_t[:, ::1] steps not None,
):
    """Add each change to its row of `totals`; and its length and squared length to `sizes`."""
    cdef Py_ssize_t dim = totals.shape[1], i, k
    check_changes(totals, rows, scales, steps)
    check_sizes(totals, sizes)
    cdef const int8_t *step
    cdef int32_t square
    cdef double squared_length
    with nogil:
        for i in range(rows.shape[0]):
            step, square = &steps[i, 0], 0
            add_row(&totals[rows[i], 0], scales[i], step, dim)
            for k in range(dim):
                square += step[k] * step[k]
            squared_length = <double>square * scales[i] * scales[i]
            sizes[rows[i], 0] += sqrt(squared_length)
            sizes[rows[i], 1] += squared_length


def damp(
    float[:, ::1] totals not None, double[:, ::1] sizes not None, const float[::1] effort not None,
    const float[:, ::1] directions not None, const float[::1] along not None,
):
    """Turn the sums that `add` left into what one machine's changes would have been.

    distributed/merging.py explains the rule and the arguments.
    """
    cdef Py_ssize_t dim = totals.shape[1], steep = directions.shape[0], row, k
    check_sizes(totals, sizes)
    fits = directions.shape[1] == dim and along.shape[0] == steep + 1
    if not (fits and 0 < steep <= MOST_DIRECTIONS and effort.shape[0] == totals.shape[0]):
        raise ValueError("the effort and the curvature do not fit the matrix")
    cdef const fwv_kernels *kernels = active_kernels()
    cdef float[:, ::1] spare = np.empty((2, padded(dim)), np.float32)
    # The directions, then the total.
    cdef float *terms[MOST_DIRECTIONS + 1]
    cdef float factors[MOST_DIRECTIONS + 1]
    cdef fwv_rows weighted = fwv_rows(&terms[0], steep + 1, &factors[0], 1)
    cdef float share
    for k in range(steep):
        terms[k] = <float *>&directions[k, 0]
    with nogil:
        for row in range(totals.shape[0]):
            # In effect, one over the replicas that changed the row, which is often only one.
            share = <float>(sizes[row, 1] / max(sizes[row, 0] * sizes[row, 0], 1e-300))
            if not 0 < share < 1:
                continue
            terms[steep] = &totals[row, 0]
            factors[steep] = damping(effort[row] * along[steep], share)
            kernels.cosines(terms[steep], terms[0], steep, dim, factors)
            for k in range(steep):
                factors[k] *= damping(effort[row] * along[k], share) - factors[steep]
            kernels.pool(&spare[0, 0], &spare[1, 0], &weighted, dim)
            memcpy(terms[steep], &spare[0, 0], dim * sizeof(float))


def apply(
    float[:, ::1] agreed not None, float[:, ::1] replica not None, const int32_t[::1] rows not None,
    const float[::1] scales not None, const int8_t[:, ::1] steps not None,
):
    """Add each change to its row of `agreed`, and make that the row of `replica` too."""
    cdef Py_ssize_t dim = agreed.shape[1], count = rows.shape[0], i, ahead
    check_changes(agreed, rows, scales, steps)
    check_changes(replica, rows, scales, steps)
    with nogil:
        for i in range(count):
            ahead = rows[min(i + ROWS_AHEAD, count - 1)]
            fwv_prefetch_row(&agreed[ahead, 0], dim)
            fwv_prefetch_row(&replica[ahead, 0], dim)
            add_row(&agreed[rows[i], 0], scales[i], &steps[i, 0], dim)
            memcpy(&replica[rows[i], 0], &agreed[rows[i], 0], dim * sizeof(float))


cdef inline float damping(float progress, float share) noexcept nogil:
    """The factor for replicas that each made this `share` of the total `progress`."""
    return merge_factor(share * progress, progress)


cdef check_range(const int32_t[::1] rows, int64_t count):
    cdef Py_ssize_t i
    cdef bint outside = False
    with nogil:
        for i in range(rows.shape[0]):
            outside |= (rows[i] < 0) | (rows[i] >= count)
    if outside:
        raise ValueError("a row lies outside the matrix")


cdef check_sizes(float[:, ::1] totals, double[:, ::1] sizes):
    if (sizes.shape[0], sizes.shape[1]) != (totals.shape[0], 2):
        raise ValueError("the sizes do not fit the matrix")


cdef check_changes(
    float[:, ::1] matrix, const int32_t[::1] rows, const float[::1] scales,
    const int8_t[:, ::1] steps,
):
    if not rows.shape[0] == scales.shape[0] == steps.shape[0] or steps.shape[1] != matrix.shape[1]:
        raise ValueError("the changes do not fit the matrix")
    check_range(rows, matrix.shape[0])


cdef inline float largest_size(const float *row, Py_ssize_t dim) noexcept nogil:
    # Sizes are ordered as their bits are, and compilers vectorise only a maximum of integers.
    cdef int32_t bits, most = 0
    cdef Py_ssize_t k
    cdef float size
    for k in range(dim):
        memcpy(&bits, row + k, sizeof(bits))
        most = max(most, bits & 0x7FFFFFFF)
    memcpy(&size, &most, sizeof(size))
    return size


cdef inline void round_row(
    const float *row, float factor, int8_t *steps, Py_ssize_t dim
) noexcept nogil:
    cdef float shifted, rounder = ROUNDER
    cdef int32_t bits
    cdef Py_ssize_t k
    for k in range(dim):
        shifted = row[k] * factor + rounder
        memcpy(&bits, &shifted, sizeof(bits))
        steps[k] = <int8_t>bits


cdef inline void add_row(
    float *row, float scale, const int8_t *steps, Py_ssize_t dim
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(dim):
        row[k] += scale * steps[k]
