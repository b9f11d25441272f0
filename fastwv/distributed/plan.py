"""When replicas exchange each row, from what an epoch is expected to do to it.

An epoch is cut into legs, and a leg into rounds. The commonest rows are exchanged after every
round, the next after every second, then every fourth, and all at the end of a leg. So between two
legs the replicas are equal, and a run can go on from there.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastwv.arrays import Doubles, Floats, Ids
from fastwv.distributed.merging import Curvature
from fastwv.training.sgd import Weights
from fastwv.training.workload import RowLists, Workload

# In a whole run. What costs quality is the share of it that the others train between two merges.
_LEGS_PER_OTHER_ACTOR = 5
_LEAST_ROUNDS_PER_LEG = 8
_MOST_ROUNDS_PER_LEG = 64
# For each thread: a few seconds.
_MOST_ROUND_WORDS = 4_000_000
# A row waits until all replicas together have scored about this many pairs with it.
_PAIRS_BETWEEN_MERGES = 2000
# A pair stands for a whole window there, and stale rows cost more quality.
_CBOW_PAIRS_BETWEEN_MERGES = 150
_SAMPLED_PARTNERS = 256
# A full softmax bends the loss about as much as this many noise words do.
_SOFTMAX_AS_NEGATIVES = 7
# The offset that all scores share can be learned by the inputs or by the outputs. Damped alike,
# the inputs take more of it than on one machine, which crowds the word vectors into a cone.
# Below about 0.35 for the outputs, merges begin to oscillate.
_EMPHASIS = {"words": 6, "ngrams": 6, "outputs": 0.4, "nodes": 1}


class Tiers(NamedTuple):
    """The rows of one matrix that training can change, the commonest tier first."""

    rows: Ids
    pairs: Floats
    """How many each is expected to score between two of its merges, over all replicas."""
    due: list[int]
    """The first ``due[k]`` rows are merged after every ``2 ** k`` rounds."""

    @classmethod
    def of(cls, pairs_per_round: Doubles, rounds_per_leg: int, patience: float) -> "Tiers":
        """Sort the rows into tiers by the pairs that touch each in a round."""
        rows, last = np.flatnonzero(pairs_per_round), rounds_per_leg.bit_length() - 1
        levels = np.log2(patience / pairs_per_round[rows]).round().clip(0, last)
        order = np.argsort(levels, kind="stable")  # Rows that lie together are faster to exchange.
        rows, levels = rows[order], levels[order]
        due = levels.searchsorted(np.arange(last + 1), "right").tolist()
        pairs = pairs_per_round[rows] * 2**levels
        return cls(rows.astype(np.int32), pairs.astype(np.float32), due)


@dataclass(frozen=True)
class Plan:
    """The exchanges of one run, which every actor follows."""

    legs: int
    """In an epoch."""
    rounds_per_leg: int
    tiers: dict[str, Tiers]
    """For each matrix, by its name in `Weights`."""
    slopes: dict[str, float]
    """Of the sigmoid, at a typical score of each matrix's pairs."""
    samples: dict[str, Ids]
    """Rows of the words, outputs and nodes, drawn as often as they are scored."""
    ngrams: RowLists | None
    context: float
    """The words that are pooled into one input."""
    average_context: bool

    @property
    def rounds(self) -> int:
        """The rounds of an epoch."""
        return self.legs * self.rounds_per_leg

    def due(self, name: str, round_: int) -> int:
        """How many of a matrix's rows are merged after an epoch's round, which counts from 0."""
        due, ended = self.tiers[name].due, round_ + 1
        return due[min((ended & -ended).bit_length(), len(due)) - 1]

    def curvatures(self, weights: Weights) -> dict[str, Curvature]:
        """Each matrix's curvature, which comes from the vectors on the other side of the loss."""
        names = [name for name in ("outputs", "nodes") if name in self.tiers]
        outputs = np.concatenate([getattr(weights, name)[self.samples[name]] for name in names])
        of_inputs, of_outputs = Curvature.of(outputs), Curvature.of(self._inputs(weights))
        return {
            name: (of_outputs if name in names else of_inputs).scaled(slope, _EMPHASIS[name])
            for name, slope in self.slopes.items()
        }

    def _inputs(self, weights: Weights) -> Floats:
        words = self.samples["words"]
        vectors: Floats = weights.words[words]
        if self.ngrams is not None and weights.ngrams is not None:
            starts, rows = self.ngrams
            for vector, start, stop in zip(vectors, starts[words], starts[words + 1], strict=True):
                vector += weights.ngrams[rows[start:stop]].sum(axis=0)
                vector /= 1 + stop - start
        # Pooling keeps what the words share, and thins out the rest.
        mean = vectors.mean(axis=0)
        vectors[...] = mean + (vectors - mean) / math.sqrt(self.context)
        vectors *= 1 if self.average_context else self.context
        return vectors


class Planner(Workload):
    """The workload of all actors together."""

    def plan(self, actors: int, has_outputs: bool) -> Plan:
        """Plan the exchanges; `has_outputs` is false for the hierarchical softmax alone."""
        legs, rounds_per_leg = self._rhythm(actors)
        pairs = self._pairs(has_outputs)
        pools = not self._settings.skip_gram
        patience = _CBOW_PAIRS_BETWEEN_MERGES if pools else _PAIRS_BETWEEN_MERGES
        return Plan(
            legs,
            rounds_per_leg,
            {
                name: Tiers.of(each / (legs * rounds_per_leg), rounds_per_leg, patience)
                for name, each in pairs.items()
            },
            self._slopes(pairs),
            {name: _drawn(each) for name, each in pairs.items() if name != "ngrams"},
            self.ngrams,
            self._context if pools else 1,
            self._settings.average_context,
        )

    def _rhythm(self, actors: int) -> tuple[int, int]:
        """The legs of an epoch, and the rounds of a leg."""
        run, rounds_per_leg = self._run, _LEAST_ROUNDS_PER_LEG
        legs = max(round(_LEGS_PER_OTHER_ACTOR * (actors - 1) / run.epochs), 1)
        rounds = run.words / (actors * self._settings.workers * _MOST_ROUND_WORDS)
        while legs * rounds_per_leg < rounds and rounds_per_leg < _MOST_ROUNDS_PER_LEG:
            rounds_per_leg *= 2
        return max(legs, math.ceil(rounds / rounds_per_leg)), rounds_per_leg

    def _pairs(self, has_outputs: bool) -> dict[str, Doubles]:
        """The pairs that each row of each matrix scores in an epoch."""
        settings, centres = self._settings, np.maximum(self._centres, 1e-9)
        pairs = {}
        if settings.full_softmax:
            pairs["outputs"] = centres * (1 + _SOFTMAX_AS_NEGATIVES)
        elif has_outputs:
            pairs["outputs"] = centres + settings.negative * self._all_centres * self._noise
        if self.tree is not None:
            pairs["nodes"] = self._node_visits
        per_step = sum(float(each.sum()) for each in pairs.values()) / self._all_centres
        pairs = {name: each * self._inputs for name, each in pairs.items()}

        per_word = self._context * per_step
        if not settings.skip_gram:  # How far the pooled vector moves, when all its rows do.
            per_word *= self._context ** (1 - settings.average_context - settings.divide_error)
        pairs["words"] = centres * per_word
        if self.ngrams is not None:
            pairs["ngrams"] = self.ngrams.spread(pairs["words"])
        return pairs

    def _slopes(self, pairs: dict[str, Doubles]) -> dict[str, float]:
        """A sigmoid that predicts a chance p has the slope p (1 - p)."""
        settings = self._settings
        noise = _SOFTMAX_AS_NEGATIVES if settings.full_softmax else max(settings.negative, 1)
        own = {"outputs": noise / (1 + noise) ** 2, "nodes": 1 / 4}
        totals = [pairs[name].sum() if name in pairs else 0 for name in own]
        of_inputs = float(np.average(list(own.values()), weights=totals))
        return {name: own.get(name, of_inputs) for name in pairs}


def _drawn(weights: Doubles) -> Ids:
    totals = weights.cumsum()
    marks = (np.arange(_SAMPLED_PARTNERS) + 0.5) * (totals[-1] / _SAMPLED_PARTNERS)
    return np.asarray(totals.searchsorted(marks), np.int32)
