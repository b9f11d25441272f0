"""The sequential loops behind fastwv.sampling."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastwv._native.random cimport draw_alias, next_random

import numpy as np


def alias_table(double[::1] heights not None):
    """Vose's alias method. `heights` have a mean of 1, and are used up."""
    cdef Py_ssize_t i, size = heights.shape[0], short_count = 0, first_tall = size
    result = np.empty((size, 2), np.uint32)
    cdef uint32_t[:, ::1] table = result
    # Two stacks in one array: short columns from the left, tall ones from the right.
    cdef uint32_t[::1] stacks = np.empty(size, np.uint32)
    cdef uint32_t short_one, tall_one
    with nogil:
        for i in range(size):
            table[i, 0], table[i, 1] = 0, <uint32_t>i
            if heights[i] < 1:
                stacks[short_count] = <uint32_t>i
                short_count += 1
            else:
                first_tall -= 1
                stacks[first_tall] = <uint32_t>i
        while short_count and first_tall < size:
            short_one, tall_one = stacks[short_count - 1], stacks[first_tall]
            table[short_one, 0] = <uint32_t>(heights[short_one] * 4294967296.0)
            table[short_one, 1] = tall_one
            heights[tall_one] = (heights[tall_one] + heights[short_one]) - 1
            if heights[tall_one] < 1:
                stacks[short_count - 1] = tall_one
                first_tall += 1
            else:
                short_count -= 1
    return result


def draw(const uint32_t[:, ::1] table not None, Py_ssize_t count, uint64_t seed):
    """Draw from an alias table as training does."""
    result = np.empty(count, np.uint32)
    cdef uint32_t[::1] draws = result
    cdef Py_ssize_t i
    for i in range(count):
        draws[i] = draw_alias(&table[0, 0], <uint32_t>table.shape[0], next_random(&seed))
    return result


def huffman_parents(const double[::1] ascending_counts not None):
    """The branch above each leaf (row 0) and each node (row 1), by the two-queue method."""
    cdef Py_ssize_t size = ascending_counts.shape[0], leaf = 0, unjoined = 0, node
    result = np.full((2, size), -1, np.int32)
    cdef int32_t[:, ::1] parents = result
    cdef double[::1] totals = np.zeros(size)
    cdef int label
    with nogil:
        for node in range(size - 1):
            for label in range(2):
                if leaf < size and (unjoined == node or ascending_counts[leaf] < totals[unjoined]):
                    parents[0, leaf] = <int32_t>(2 * node + label)
                    totals[node] += ascending_counts[leaf]
                    leaf += 1
                else:
                    parents[1, unjoined] = <int32_t>(2 * node + label)
                    totals[node] += totals[unjoined]
                    unjoined += 1
    return result


def tree_paths(const int32_t[:, ::1] parents not None, Py_ssize_t most_depth):
    """Each leaf's branches from the root down, as offsets into one array."""
    cdef Py_ssize_t size = parents.shape[1], leaf
    starts_array = np.zeros(size + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int64_t at = 0
    cdef int32_t branch
    for leaf in range(size):
        branch = parents[0, leaf]
        while branch >= 0:
            at += 1
            if branch >> 1 >= size or at - starts[leaf] > most_depth:
                raise ValueError("the tree of the hierarchical softmax is damaged")
            branch = parents[1, branch >> 1]
        starts[leaf + 1] = at
    branches_array = np.empty(at, np.int32)
    cdef int32_t[::1] branches = branches_array
    for leaf in range(size):
        branch = parents[0, leaf]
        for at in range(starts[leaf + 1] - 1, starts[leaf] - 1, -1):
            branches[at] = branch
            branch = parents[1, branch >> 1]
    return starts_array, branches_array
