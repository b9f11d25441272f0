"""How the changes that several replicas made to one row become one change.

Replicas that each move a row most of the way to its optimum must be averaged, or they overshoot;
small moves must be summed, or learning slows. Which of the two holds differs between the
directions of one row. The loss is steep along the few directions that most of the row's partners
share, and a hundred times flatter along the others, where meaning is learned. So each direction is
damped by its own curvature.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv._native import changes as native
from fastwv.arrays import Floats, Ids
from fastwv.training import tuning
from fastwv.training.exchange_plan import ExchangePlan
from fastwv.training.sgd import Weights
from fastwv.training.workload import Workload

_STEEP_DIRECTIONS = 8
_POWER_STEPS = 4


class Changes(NamedTuple):
    """Of a list of rows, the one at ``places[i]`` changed by ``scales[i] * steps[i]``."""

    places: Ids
    scales: Floats
    steps: NDArray[np.int8]

    @property
    def nbytes(self) -> int:
        """The bytes that sending these takes."""
        return sum(array.nbytes for array in self)


class Curvature(NamedTuple):
    """The share of the way to its optimum that one scored pair moves a row, per unit of rate."""

    directions: Floats
    """Orthonormal rows."""
    along: Floats
    """For each of the directions, and lastly for any other."""

    @classmethod
    def of(cls, partners: Floats) -> "Curvature":
        """From a fair sample of the vectors that the rows are scored against, at slope 1."""
        count, dim = partners.shape
        sample = partners.astype(np.float64)
        steep = min(_STEEP_DIRECTIONS, dim)
        basis = np.random.default_rng(0).standard_normal((dim, steep))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
        projected = sample @ basis
        moments, turn = np.linalg.eigh(projected.T @ projected)
        others = (np.vdot(sample, sample) - moments.sum()) / max(dim - steep, 1)
        # One of the others may be nearly as steep as the last found, and merges oscillate in a
        # direction that is over twice as steep as they assume.
        along = np.append(moments, max(others, moments[0] / 2)).clip(0) / count
        return cls(np.ascontiguousarray((basis @ turn).T, np.float32), along.astype(np.float32))

    def scaled(self, slope: float, emphasis: float) -> "Curvature":
        """For a sigmoid of this slope, and with the steep directions multiplied by `emphasis`."""
        along = self.along * np.float32(slope)
        along[:-1] *= emphasis
        return Curvature(self.directions, along)


def curvatures(workload: Workload, plan: ExchangePlan, weights: Weights) -> dict[str, Curvature]:
    """Each matrix's curvature, which comes from the vectors on the other side of the loss."""
    output_names = list(workload.pairs_per_label)
    outputs = np.concatenate([weights[name][plan.samples[name]] for name in output_names])
    of_inputs = Curvature.of(outputs)
    of_outputs = Curvature.of(_sampled_inputs(workload, plan, weights))
    emphasis = {"outputs": tuning.OUTPUT_EMPHASIS, "nodes": 1}
    return {
        name: (of_outputs if name in output_names else of_inputs).scaled(
            workload.slope(name), emphasis.get(name, tuning.INPUT_EMPHASIS)
        )
        for name in plan.tiers
    }


def _sampled_inputs(workload: Workload, plan: ExchangePlan, weights: Weights) -> Floats:
    """Vectors like those that the outputs are scored against."""
    [kind], [(name, use)] = workload.kinds, workload.inputs.items()
    ids = plan.samples[name]
    vectors: Floats = weights[name][ids]
    if use.vocabulary.features is not None:
        starts, rows = use.vocabulary.features
        for vector, start, stop in zip(vectors, starts[ids], starts[ids + 1], strict=True):
            vector += weights["features"][rows[start:stop]].sum(axis=0)
            vector /= 1 + stop - start
    # Pooling keeps what the inputs share, and thins out the rest.
    mean = vectors.mean(axis=0)
    vectors[...] = mean + (vectors - mean) / math.sqrt(max(kind.pooled, 1))
    vectors *= kind.vector_gain
    return vectors


def merge(parts: Sequence[Changes], effort: Floats, curvature: Curvature) -> Changes:
    """Merge each replica's changes to a list of rows.

    A row's `effort` is the rate times the pairs that all replicas together are expected to have
    scored with it.
    """
    count, dim = len(effort), curvature.directions.shape[1]
    totals, sizes = np.zeros((count, dim), np.float32), np.zeros((count, 2))
    for part in parts:
        native.add(totals, sizes, *part)
    native.damp(totals, sizes, effort, *curvature)
    return Changes(*native.pack(totals, None, np.arange(count, dtype=np.int32)))
