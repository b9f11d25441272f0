"""GloVe's kernel against a NumPy twin, whose gradient is checked by finite differences."""

import numpy as np
import pytest

from fastwv._native.glove import TileWorker, row_stride

X_MAX, POWER = 10, 0.75


def weights_of(counts):
    return np.minimum(counts / X_MAX, 1) ** POWER


def cost(word, contexts, word_bias, context_biases, counts):
    errors = contexts @ word + word_bias + context_biases - np.log(counts)
    return (weights_of(counts) * errors**2).sum() / 2


def gradients(word, contexts, word_bias, context_biases, counts):
    slopes = weights_of(counts) * (contexts @ word + word_bias + context_biases - np.log(counts))
    return slopes @ contexts, np.outer(slopes, word), slopes.sum(), slopes


def twin_run(words, contexts, row, columns, counts, rate):
    """Train cells that share a word, in place. The biases move after each cell, the rest once."""
    word, state = words[0][row].copy(), words[1][row].copy()
    curvature = weights_of(counts) @ (contexts[0][columns] ** 2).sum(axis=1)
    word_rate = min(rate / np.sqrt(state[2]), 1 / curvature)
    total = 0
    for column, count in zip(columns, counts, strict=True):
        cell = word, contexts[0][[column]], words[1][row, 0], contexts[1][[column], 0], count[None]
        total += cost(*cell)
        for_word, [for_context], slope, _ = gradients(*cell)
        other = contexts[1][column].copy()
        context_rate = min(rate / np.sqrt(other[2]), 1 / (weights_of(count) * word @ word))
        for (vectors, states), at, before, gradient, step in (
            (words, row, state, for_word, word_rate),
            (contexts, column, other, for_context, context_rate),
        ):
            vectors[at] -= step * before[3] * gradient
            states[at, :3] += -slope / np.sqrt(before[1]), slope**2, np.mean((rate * gradient) ** 2)
    return total


def random_side(rng, rows, dim, scale=1):
    """Padded vectors, and each row's bias, two sums of squares and lock."""
    vectors = np.zeros((rows, row_stride(dim)), np.float32)
    vectors[:, :dim] = rng.normal(0, scale / dim**0.5, (rows, dim))
    states = rng.uniform([-1, 1, 1, 0], [1, 9, 9, 1], (rows, 4)).astype(np.float32)
    return vectors, states


def as_doubles(side, dim):
    return side[0][:, :dim].astype(float), side[1].astype(float)


def tile(rows, columns, counts):
    keys = np.array(rows, np.uint64) << np.uint64(16) | np.array(columns, np.uint64)
    return np.sort(keys << np.uint64(32) | np.float32(counts).view(np.uint32))


def test_the_twins_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    point = [rng.normal(size=shape) for shape in [(3,), (4, 3), (1,), (4,)]]
    counts = np.array([0.1, 3, 10, 500])
    for array, gradient in zip(point, gradients(*point, counts), strict=True):
        for index in np.ndindex(array.shape):
            array[index] += 1e-6
            above = cost(*point, counts)
            array[index] -= 2e-6
            slope = (above - cost(*point, counts)) / 2e-6
            array[index] += 1e-6
            assert np.reshape(gradient, array.shape)[index] == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize(("scale", "rate"), [(1, 0.05), (3, 0.5)], ids=["gentle", "overshooting"])
@pytest.mark.parametrize("dim", [1, 3, 8, 15, 16, 17, 100, 301])
def test_a_tile_of_independent_runs_matches_the_twin(kernel_set, dim, scale, rate):
    rng = np.random.default_rng(dim)
    rows = np.repeat(np.arange(301), rng.integers(0, 5, 301))
    columns = np.arange(len(rows))
    counts = np.exp(rng.uniform(-7, 12, len(rows))).astype(np.float32).astype(float)
    sides = random_side(rng, 301, dim, scale), random_side(rng, len(rows), dim, scale)
    twins = [as_doubles(side, dim) for side in sides]

    totals = TileWorker(dim, X_MAX, POWER).train(tile(rows, columns, counts), *sides, rate, 1)
    loss = sum(
        twin_run(*twins, row, columns[rows == row], counts[rows == row], rate) for row in set(rows)
    )
    weights = weights_of(counts)
    assert totals == pytest.approx((loss, weights @ np.log(counts) ** 2 / 2, weights.sum()), 1e-4)
    for side, twin in zip(sides, twins, strict=True):
        assert not side[0][:, dim:].any()
        for found, expected in zip(as_doubles(side, dim), twin, strict=True):
            np.testing.assert_allclose(found, expected, rtol=2e-4, atol=2e-4)


def test_every_cell_counts_once_and_repeated_rows_add_up(kernel_set):
    rng = np.random.default_rng(0)
    dim, rate = 20, 1e-4
    counts = rng.uniform(1, 30, (3, 700)).astype(np.float32) * (rng.random((3, 700)) < 0.8)
    sides = random_side(rng, 3, dim), random_side(rng, 700, dim)
    for _, states in sides:
        states[:, 1:] = 1e30, 1, 1  # The biases stand still.
    (words, word_states), (contexts, context_states) = (as_doubles(side, dim) for side in sides)
    cells = tile(*counts.nonzero(), counts[counts > 0])
    _, _, weight = TileWorker(dim, X_MAX, POWER).train(cells, *sides, rate / 10, 1)

    assert weight == pytest.approx(weights_of(counts).sum(), 1e-5)
    scores = words @ contexts.T + word_states[:, :1] + context_states[:, 0]
    slopes = rate / 10 * weights_of(counts) * (scores - np.log(counts + (counts == 0)))
    np.testing.assert_allclose(words - sides[0][0][:, :dim], slopes @ contexts, 0.01, 2e-6)
    np.testing.assert_allclose(contexts - sides[1][0][:, :dim], slopes.T @ words, 0.01, 2e-7)


@pytest.mark.parametrize(("row", "column"), [(2, 0), (0, 3)])
def test_a_cell_outside_the_rows_is_refused(row, column):
    rng = np.random.default_rng(0)
    sides = random_side(rng, 2, 5), random_side(rng, 3, 5)
    with pytest.raises(ValueError, match="outside"):
        TileWorker(5, X_MAX, POWER).train(tile([0, row], [0, column], [1, 1]), *sides, 0.1, 1)
