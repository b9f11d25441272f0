"""Trains a real model under a chosen plan, and its NumPy twin beside it."""

from dataclasses import replace

import numpy as np
import pytest
import twins

from fastwv._native import tables
from fastwv.training.backends import Backend
from fastwv.training.plan import NoisePlan

LOSSES = {
    "negatives": {"negative": 5},
    "tree": {"hs": 1, "negative": 0},
    "both": {"hs": 1, "negative": 2},
    "full": {"softmax": True},
}
# Nothing is random but the noise words, and the rate is constant.
PLAIN = {"shrink_windows": False, "sample": 0, "sorted_vocab": 0, "min_count": 1, "workers": 1}


class Replanned(Backend):
    """Trains with these fields of each `BlockPlan` replaced, and keeps the plan."""

    def __init__(self, noise=(1, 1), change=lambda plan: plan, **blocks):
        self.noise, self.change, self.blocks = noise, change, {"max_overlap": np.inf, **blocks}

    def sgd_trainer(self, *arguments):
        trainer = super().sgd_trainer(*arguments)
        plan = trainer.plan
        blocks = {name: replace(each, **self.blocks) for name, each in plan.blocks.items()}
        plan = replace(plan, blocks=blocks, noise=NoisePlan(*self.noise))
        self.plan = trainer.plan = self.change(plan)
        return trainer


def counts_for(words):
    """Counts that give the tree paths of 1 to 13 nodes."""
    return dict(enumerate(np.maximum(2**9 >> np.arange(words) % 64, 1) ** 2))


def output_matrices(model):
    return [getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)]


def randomize(matrices, width):
    rng = np.random.default_rng(width)
    for matrix in matrices:
        matrix[:] = rng.normal(size=matrix.shape) / (2 * width**0.25)


def twin_losses(model, outputs, noise):
    """The model's losses over other `outputs`, with the noise words of its first epoch."""
    labels = model._tables[1].outputs
    losses = [twins.HierarchicalSoftmax(outputs[0], *labels.paths[:2])] if model.hs else []
    if model.softmax:
        losses.append(twins.FullSoftmax(outputs[-1]))
    elif model.negative:
        seeds = np.random.SeedSequence(model.seed, spawn_key=(0,)).generate_state(3, np.uint64)
        draws = tables.draw(labels.noise_table, 50_000, int(seeds[1])).tolist()
        losses.append(twins.NegativeSampling(outputs[-1], draws, model.negative, *noise))
    return losses


def compare(model, corpus, inputs, train_twin, backend, rate, tolerance=2e-4):
    """Train both ways from random weights; the changes must agree to `tolerance` of the largest.

    `train_twin` is given the matrices of `inputs` as one array, the losses and the block plans.
    """
    outputs = output_matrices(model)
    randomize([*inputs, *outputs], outputs[0].shape[1])
    start = [np.concatenate(inputs, dtype=float), *(each.astype(float) for each in outputs)]
    model.train(corpus, epochs=1, start_alpha=rate, end_alpha=rate, backend=backend)

    expected = [each.copy() for each in start]
    losses = twin_losses(model, expected[1:], backend.noise)
    train_twin(expected[0], losses, backend.plan.blocks)
    for before, twin, ours in zip(start, expected, [np.concatenate(inputs), *outputs], strict=True):
        change = twin - before
        assert change.any()
        limit = tolerance * np.abs(change).max() + 1e-6
        np.testing.assert_allclose(ours - before, change, atol=limit)
    total = sum(loss.total for loss in losses)
    assert model.get_latest_training_loss() == pytest.approx(total, rel=tolerance)
