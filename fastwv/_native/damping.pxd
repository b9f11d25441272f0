"""The one rule for adding up changes that were made to separate copies of a row.

Near its optimum, a row's loss is a parabola. Call the sum of rate times curvature over a run of
steps their *progress*. Steps with a progress of p take a row 1 - e^-p of the way to the optimum:
all of p while p is small, and never more than the whole way. Write that as p / waste(p).

Copies with the progress p1, p2, ... each went p_i / waste(p_i) of the way. One row that had taken
all of their steps would have gone P / waste(P), where P is the sum. Multiplying each change by
waste(p_i) / waste(P) makes the changes add up to exactly that. So small changes are summed, and
large ones are averaged.
"""


cdef inline float waste(float progress) noexcept nogil:
    """p / (1 - e^-p), to within 2%, in a form that compilers vectorise."""
    cdef float two = 2, four = 4
    return progress + four / (four + progress * (two + progress))


cdef inline float merge_factor(float own_progress, float total_progress) noexcept nogil:
    return waste(own_progress) / waste(total_progress)
