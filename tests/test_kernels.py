"""Every kernel set, driven through the real worker, against the NumPy twin."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import twins
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastwv import sampling
from fastwv._native import kernels
from fastwv._native.objectives import HierarchicalSoftmax, NegativeSampling
from fastwv._native.rows import HogwildRows as Rows
from fastwv._native.sgd import Worker
from fastwv._native.softmax import FullSoftmax
from fastwv._native.window import DirectWindow, Window
from fastwv.corpus import Piece
from fastwv.training.hot_rows import HotRows
from fastwv.training.settings import Schedule, SgdSettings

WORDS = 40
NOISE_WORD = 3
SIZES = [*range(1, 35), 47, 48, 49, 63, 64, 65, 100, 127, 128, 129, 300, 768, 999, 1000]
POOLINGS = {
    "skipgram": None,
    "cbow": lambda size: (1 / size, 1),
    "cbow-sum": lambda size: (1, 1 / size),
    "cbow-exact": lambda size: (1 / size, 1 / size),
}


@pytest.mark.parametrize("loss", [twins.LOGISTIC, twins.SOFTMAX], ids=["logistic", "softmax"])
def test_twin_gradients_match_finite_differences(loss):
    value, gradients = loss
    rng = np.random.default_rng(0)
    matrices, labels = [rng.normal(size=(3, 4)), rng.normal(size=(5, 4))], np.eye(5)[1]
    for matrix, gradient in zip(matrices, gradients(*matrices, labels), strict=True):
        for index in np.ndindex(matrix.shape):
            matrix[index] += 1e-6
            above = value(*matrices, labels)
            matrix[index] -= 2e-6
            below = value(*matrices, labels)
            matrix[index] += 1e-6
            assert gradient[index] == pytest.approx((above - below) / 2e-6, abs=1e-6)


def hot(rows=(), period=3):
    return HotRows(np.array(rows, np.int32), np.full(len(rows), period, np.int32), 1, 1, 2)


def in_sixes(rows, labels):
    for first in range(0, len(rows), 6):
        yield twins.LOGISTIC, rows[first:][:6], labels[first:][:6]


def negative_sampling(negative):
    """All noise is one word, so the twin knows the draws, and the output rows repeat."""

    def tiles(word):
        noise = [NOISE_WORD] * negative * (word != NOISE_WORD)
        return in_sixes([word, *noise], [1] + [0] * len(noise))

    table = sampling.alias_table(np.eye(WORDS)[NOISE_WORD])
    return tiles, lambda rows: NegativeSampling(rows, table, negative, 4, 1)


def hierarchical_softmax():
    """Counts that make paths of 1 to 13 nodes, and so tiles of every width."""
    starts, branches = sampling.Tree.huffman(
        np.maximum(2**9 >> np.arange(WORDS) % 64, 1) ** 2
    ).paths

    def tiles(word):
        path = branches[starts[word] : starts[word + 1]]
        return in_sixes(path >> 1, path & 1)

    return tiles, lambda rows: HierarchicalSoftmax(rows, starts, branches)


def full_softmax():
    return lambda word: [(twins.SOFTMAX, np.arange(WORDS), np.eye(WORDS)[word])], FullSoftmax


LOSSES = {"negatives": negative_sampling(5), "tree": hierarchical_softmax(), "full": full_softmax()}


def compare(sentence, dim, loss, mode="skipgram", window=5, rate=0.1, hot_rows=(), tolerance=2e-4):
    """Train both ways; the changes must agree to `tolerance` of the largest."""
    tiles, objective_for = loss
    rng = np.random.default_rng(dim)
    start = rng.normal(size=(2, WORDS, dim)).astype(np.float32) / np.float32(dim**0.25 * 2)
    expected = start.astype(np.float64)
    pooling = POOLINGS[mode]
    expected_loss = twins.train_sentence(
        sentence, *expected, tiles, rate, window=window, pooling=pooling
    )

    average, divide = (factor < 1 for factor in (pooling or POOLINGS["cbow"])(2))
    walk = SgdSettings(pooling is None, window, False, average, divide, 0, 0, False, 0, 1)
    keep = sampling.keep_thresholds(np.ones(WORDS, np.int64), 0)
    piece = Piece(
        np.int32(sentence), np.int64([0, len(sentence)]), np.arange(WORDS, dtype=np.int32)
    )
    change = expected - start
    for kind in (Window, DirectWindow):
        actual = start.copy()
        inputs, outputs = (Rows(matrix, hot(hot_rows)) for matrix in actual)
        objective = objective_for(outputs)
        worker = Worker(kind(inputs), [objective], keep, walk, 1)
        worker.train(piece, 0, len(sentence), Schedule(rate, rate, 1), 0)
        inputs.flush()
        outputs.flush()
        limit = tolerance * np.abs(change).max() + 1e-6
        np.testing.assert_allclose(actual - start, change, atol=limit)
        assert objective.take_losses()[0] == pytest.approx(expected_loss, rel=tolerance)


@pytest.mark.parametrize("mode", POOLINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_size_matches_the_twin(kernel_set, loss, mode):
    for dim in SIZES:
        compare([0, 1, 2, 3, 4, 5, 6, 20, 8, 9, 39, 11, 7], dim, LOSSES[loss], mode)


@pytest.mark.parametrize("negative", [1, 2, 6, 11, 12, 20])
def test_any_number_of_negatives(kernel_set, negative):
    compare(list(range(9)), 20, negative_sampling(negative), rate=0.02)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.parametrize("window", [1, 6, 17, 10**9])
def test_any_window(kernel_set, window, mode):
    compare(list(range(WORDS)), 24, LOSSES["tree"], mode, window, rate=0.02)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    sentence=st.lists(st.integers(0, 4), min_size=2, max_size=25),
    dim=st.integers(1, 1000),
    loss=st.sampled_from(["negatives", "tree"]),
    mode=st.sampled_from(list(POOLINGS)),
    hot_rows=st.lists(st.integers(0, WORDS - 1), unique=True),
)
def test_updates_of_repeated_rows_add_up(kernel_set, sentence, dim, loss, mode, hot_rows):
    # Outputs may see a repeated input with its earlier updates, which matters to second order in
    # the rate. A lost update would be an error of the order of the change itself.
    compare(sentence, dim, LOSSES[loss], mode, rate=1e-3, hot_rows=hot_rows, tolerance=0.01)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_windows_reach_across_the_segments_of_a_long_sentence(kernel_set, mode):
    sentence = list(itertools.islice(itertools.cycle(range(WORDS)), 2100))
    compare(sentence, 8, LOSSES["negatives"], mode, window=3, rate=0.003)


def test_extreme_scores_give_finite_steps_and_the_true_loss(kernel_set):
    inputs = np.float32([[30], [-30]])
    outputs = np.float32([[20], [0]])
    rows = Rows(outputs, hot())
    objective = HierarchicalSoftmax(rows, np.int64([0, 1, 2]), np.int32([1, 1]))
    walk = SgdSettings(True, 1, False, True, False, 0, 0, False, 0, 1)
    worker = Worker(Window(Rows(inputs, hot())), [objective], np.full(2, 2**32 - 1, "u4"), walk, 1)
    piece = Piece(np.int32([0, 1]), np.int64([0, 2]), np.int32([0, 1]))
    worker.train(piece, 0, 2, Schedule(0.01, 0.01, 1), 0)
    assert objective.take_losses()[0] == pytest.approx(600)
    np.testing.assert_allclose(inputs, [[30], [-29.8]])


def run_with_kernel(name):
    environment = {**os.environ, "FASTWV_KERNEL": name}
    return subprocess.run(
        [sys.executable, "-m", "fastwv", "info"], env=environment, capture_output=True, text=True
    )


def test_the_environment_forces_a_kernel_set():
    assert "kernel set: blas" in run_with_kernel("blas").stdout
    assert f"kernel set: {kernels.supported()[0]}" in run_with_kernel("").stdout
    assert run_with_kernel("sse9").stderr.startswith("fastwv info: FASTWV_KERNEL='sse9' is not a")
