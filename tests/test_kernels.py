"""Every kernel set, driven through the real worker, against the NumPy twin."""

import itertools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import twin_runs
import twins
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from twin_runs import LOSSES, PLAIN, Replanned, counts_for

from fastwv import Word2Vec
from fastwv._native import kernels

WORDS = 40
SIZES = [*range(1, 35), 47, 48, 49, 63, 64, 65, 100, 127, 128, 129, 144, 300, 768, 999]
MODES = {
    "skipgram": ({"sg": 1}, None),
    "cbow": ({}, lambda size: (1 / size, 1)),
    "cbow-sum": ({"cbow_mean": 0}, lambda size: (1, 1 / size)),
    "cbow-exact": ({"cbow_exact": True}, lambda size: (1 / size, 1 / size)),
}
TEXT = [[0, 1, 2, 3, 4, 5, 6, 20, 8, 9, 39, 11, 7], [12], [13, 2, 14], [], [3, 3, 0, 3, 15, 3, 1]]


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_twin_gradients_match_finite_differences(loss):
    value, errors = (getattr(twins, f"{loss}_{part}") for part in ("loss", "errors"))
    rng = np.random.default_rng(0)
    inputs, outputs = matrices = [rng.normal(size=(3, 4)), rng.normal(size=(5, 4))]
    counts = rng.integers(2, size=(3, 5)), rng.uniform(1, 3, size=(3, 5))
    steps = errors(*matrices, *counts)
    for matrix, descent in zip(matrices, [steps @ outputs, steps.T @ inputs], strict=True):
        for index in np.ndindex(matrix.shape):
            matrix[index] += 1e-6
            above = value(*matrices, *counts)
            matrix[index] -= 2e-6
            below = value(*matrices, *counts)
            matrix[index] += 1e-6
            assert descent[index] == pytest.approx((below - above) / 2e-6, abs=1e-6)


def compare(text, dim, loss, mode, backend, window=5, rate=0.05):
    keywords, pooling = MODES[mode]
    model = Word2Vec(vector_size=dim, window=window, **PLAIN, **keywords, **loss)
    model.build_vocab_from_freq(counts_for(WORDS))
    positions = twins.positions_of(text, min(window, max(map(len, text))))

    def train_twin(inputs, losses, blocks):
        [plan] = blocks.values()
        if pooling is None:
            twins.train_skip_gram(positions, inputs, lambda word: [word], losses, plan, rate)
        else:
            twins.train_windows(positions, inputs, lambda word: [word], losses, plan, rate, pooling)

    twin_runs.compare(model, text, [model.wv.vectors], train_twin, backend, rate)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["both", "full"])
def test_every_size_matches_the_twin(kernel_set, loss, mode):
    backend = Replanned(noise=(1.4, 1), height=6, lanes=1, lane_length=12)
    for dim in SIZES:
        compare(TEXT, dim, LOSSES[loss], mode, backend)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_default_plan_matches_the_twin(kernel_set, loss, mode):
    compare(TEXT * 4, 20, LOSSES[loss], mode, Replanned(), rate=0.025)


@pytest.mark.parametrize("height", [1, 5])
@pytest.mark.parametrize("negative", [1, 2, 6, 11, 70])
def test_any_number_of_negatives(kernel_set, negative, height):
    backend = Replanned(height=height, lanes=1, lane_length=2 * height)
    compare(TEXT, 20, {"negative": negative}, "skipgram", backend, rate=0.005)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.parametrize("window", [1, 6, 17, 10**9])
def test_any_window(kernel_set, window, mode):
    compare([list(range(WORDS))], 24, LOSSES["both"], mode, Replanned(), window, rate=0.02)


def with_hot_rows(rows):
    def change(plan):
        hot = {"hot_rows": np.int32(rows), "periods": np.full(len(rows), 20, np.float32)}
        matrices = {name: replace(each, **hot) for name, each in plan.matrices.items()}
        return replace(plan, matrices=matrices)

    return change


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    text=st.lists(st.lists(st.integers(0, 9), min_size=2, max_size=30), min_size=1, max_size=5),
    dim=st.integers(1, 140),
    loss=st.sampled_from(["negatives", "tree", "both"]),
    mode=st.sampled_from(list(MODES)),
    height=st.integers(1, 32),
    spacing=st.integers(1, 5),
    in_lanes=st.booleans(),
    targets=st.integers(1, 16),
    noise=st.tuples(st.sampled_from([0.5, 1, 1.5]), st.sampled_from([1, 3])),
    hot_rows=st.lists(st.integers(0, 12), unique=True),
)
def test_any_plan_matches_the_twin_also_where_rows_repeat(
    kernel_set, text, dim, loss, mode, height, spacing, in_lanes, targets, noise, hot_rows
):
    lanes, length = (height, spacing) if in_lanes else (1, height * spacing)
    shape = {"height": height, "lanes": lanes, "lane_length": length, "targets_per_step": targets}
    backend = Replanned(noise, with_hot_rows(hot_rows), **shape)
    compare(text, dim, LOSSES[loss], mode, backend, rate=0.005)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_windows_reach_across_the_segments_of_a_long_sentence(kernel_set, mode):
    sentence = list(itertools.islice(itertools.cycle(range(WORDS)), 2100))
    backend = Replanned(height=5, lanes=1, lane_length=15)
    compare([sentence], 8, {"negative": 2}, mode, backend, window=2, rate=0.003)


def test_extreme_scores_give_finite_steps_and_the_true_loss(kernel_set):
    model = Word2Vec(vector_size=1, sg=1, window=1, **PLAIN, **LOSSES["tree"])
    model.build_vocab([[0, 1]])
    # Each word predicts the other. The root is sure of the outcome 1, so one of them is wrong.
    right, wrong = np.argsort(model._tree_in_use().paths[1] & 1)
    model.wv.vectors[:], model.syn1[0] = 10, 15
    backend = Replanned(height=2, lanes=1, lane_length=2)
    model.train([[0, 1]], epochs=1, start_alpha=0.01, end_alpha=0.01, backend=backend)
    assert model.get_latest_training_loss() == pytest.approx(150)
    np.testing.assert_allclose(model.wv.vectors[[right, wrong], 0], [10, 9.85])


def run_with_kernel(name):
    environment = {**os.environ, "FASTWV_KERNEL": name}
    return subprocess.run(
        [sys.executable, "-m", "fastwv", "info"], env=environment, capture_output=True, text=True
    )


def test_the_environment_forces_a_kernel_set():
    assert "kernel set: blas" in run_with_kernel("blas").stdout
    assert f"kernel set: {kernels.supported()[0]}" in run_with_kernel("").stdout
    assert run_with_kernel("sse9").stderr.startswith("fastwv info: FASTWV_KERNEL='sse9' is not a")
