"""The loops of exact search: cosines with every row, and running lists of the best rows.

A list of the best is a heap with its worst entry first. It starts full of minus infinity, so
a NaN never enters it, and of two equal scores the earlier row stays.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from fastwv._native.kernels cimport active_kernels, fwv_kernels

cdef enum:
    # Scores are screened in runs of this many by a loop that compilers vectorise.
    RUN = 64


cdef struct Best:
    float *scores
    int64_t *rows
    Py_ssize_t size


def cosines(
    const float[::1] query not None, const float[:, ::1] rows not None, float[::1] result not None
):
    """Write each row's cosine with the unit vector `query` to `result`."""
    if rows.shape[1] != query.shape[0] or rows.shape[0] != result.shape[0]:
        raise ValueError("the query, the rows and the result do not fit each other")
    cdef const fwv_kernels *kernels = active_kernels()
    if rows.shape[0] and rows.shape[1]:
        with nogil:
            kernels.cosines(&query[0], &rows[0, 0], rows.shape[0], rows.shape[1], &result[0])


def best_of(const float[::1] scores not None, Py_ssize_t count):
    """The `count` highest scores, as pairs of a place and its score, best first."""
    cdef Best best
    cdef Py_ssize_t i
    best.size = min(count, scores.shape[0])
    if best.size < 1:
        return []
    best.rows = <int64_t *>malloc(best.size * (sizeof(int64_t) + sizeof(float)))
    if best.rows == NULL:
        raise MemoryError
    best.scores = <float *>(best.rows + best.size)
    try:
        for i in range(best.size):
            best.scores[i] = -INFINITY
            best.rows[i] = -1
        offer(&best, &scores[0], scores.shape[0], 0)
        return drain(&best)
    finally:
        free(best.rows)


def read_lists(float[:, ::1] best_scores not None, int64_t[:, ::1] best_rows not None):
    """Empty the lists that `keep_best` filled, giving what `best_of` would for each."""
    check_lists(best_scores, best_rows)
    cdef Best best
    cdef Py_ssize_t query
    lists = []
    for query in range(best_scores.shape[0]):
        best = Best(&best_scores[query, 0], &best_rows[query, 0], best_scores.shape[1])
        lists.append(drain(&best))
    return lists


cdef check_lists(float[:, ::1] scores, int64_t[:, ::1] rows):
    if scores.shape[0] != rows.shape[0] or not 0 < scores.shape[1] == rows.shape[1]:
        raise ValueError("the lists of scores and of rows must have one shape, and not be empty")


cdef list drain(Best *best):
    cdef list pairs = []
    while best.size:
        if best.rows[0] >= 0:
            pairs.append((best.rows[0], best.scores[0]))
        best.size -= 1
        replace_worst(best, best.scores[best.size], best.rows[best.size])
    pairs.reverse()
    return pairs


def keep_best(
    const float[:, ::1] scores not None,
    int64_t first_row,
    float[:, ::1] best_scores not None,
    int64_t[:, ::1] best_rows not None,
):
    """Offer each query's `scores`, those of the rows from `first_row` on, to its list."""
    cdef Py_ssize_t queries = scores.shape[0], size = best_scores.shape[1], query
    check_lists(best_scores, best_rows)
    if queries != best_scores.shape[0] or scores.shape[1] == 0:
        raise ValueError("each query needs one list, and at least one score")
    cdef Best best
    best.size = size
    with nogil:
        for query in range(queries):
            best.scores = &best_scores[query, 0]
            best.rows = &best_rows[query, 0]
            offer(&best, &scores[query, 0], scores.shape[1], first_row)


cdef void offer(Best *best, const float *scores, Py_ssize_t count, int64_t first) noexcept nogil:
    cdef Py_ssize_t run, start, stop, i
    for run in range((count + RUN - 1) // RUN):
        start = run * RUN
        stop = min(start + RUN, count)
        if stop - start == RUN and not any_above(scores + start, best.scores[0]):
            continue
        for i in range(start, stop):
            if scores[i] > best.scores[0]:
                replace_worst(best, scores[i], first + i)


cdef inline bint any_above(const float *scores, float floor) noexcept nogil:
    cdef int found = 0, i
    for i in range(RUN):
        found |= -<int>(scores[i] > floor)
    return found


cdef inline bint is_worse(Best *best, Py_ssize_t entry, float score, int64_t row) noexcept nogil:
    return best.rows[entry] > row if best.scores[entry] == score else best.scores[entry] < score


cdef void replace_worst(Best *best, float score, int64_t row) noexcept nogil:
    cdef Py_ssize_t hole = 0, child = 1
    while child < best.size:
        if child + 1 < best.size:
            child += is_worse(best, child + 1, best.scores[child], best.rows[child])
        if not is_worse(best, child, score, row):
            break
        best.scores[hole] = best.scores[child]
        best.rows[hole] = best.rows[child]
        hole = child
        child = 2 * hole + 1
    best.scores[hole] = score
    best.rows[hole] = row


def keep_best_answers(
    const float[:, ::1] scores not None,
    const int64_t[:, ::1] terms not None,
    const int64_t[:, ::1] barred not None,
    const int64_t[::1] labels not None,
    float[::1] best_scores not None,
    int64_t[::1] best_labels not None,
):
    """For each question, keep the label of the column with the highest sum of three scores.

    `terms` gives each question's three rows of `scores`, and `barred` three labels that cannot
    be its answer.
    """
    cdef Py_ssize_t questions = terms.shape[0], count = scores.shape[1]
    cdef Py_ssize_t question, run, start, stop, i
    if (
        not questions == barred.shape[0] == best_scores.shape[0] == best_labels.shape[0]
        or not terms.shape[1] == barred.shape[1] == 3
        or not 0 < count == labels.shape[0]
    ):
        raise ValueError("the scores, the questions and the labels do not fit each other")
    for question in range(questions):
        for i in range(3):
            if not 0 <= terms[question, i] < scores.shape[0]:
                raise IndexError("a question names a row that the scores lack")
    cdef const float *a
    cdef const float *b
    cdef const float *c
    cdef float best
    with nogil:
        for question in range(questions):
            a = &scores[terms[question, 0], 0]
            b = &scores[terms[question, 1], 0]
            c = &scores[terms[question, 2], 0]
            best = best_scores[question]
            for run in range((count + RUN - 1) // RUN):
                start = run * RUN
                stop = min(start + RUN, count)
                if stop - start == RUN and not any_sum_above(a + start, b + start, c + start, best):
                    continue
                for i in range(start, stop):
                    if a[i] + b[i] + c[i] > best and not is_among(labels[i], &barred[question, 0]):
                        best = best_scores[question] = a[i] + b[i] + c[i]
                        best_labels[question] = labels[i]


cdef inline bint any_sum_above(
    const float *a, const float *b, const float *c, float floor
) noexcept nogil:
    cdef int found = 0, i
    for i in range(RUN):
        found |= -<int>(a[i] + b[i] + c[i] > floor)
    return found


cdef inline bint is_among(int64_t label, const int64_t *three) noexcept nogil:
    return label == three[0] or label == three[1] or label == three[2]
