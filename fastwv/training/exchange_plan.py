"""When the replicas on a cluster exchange each row.

An epoch is cut into legs, and a leg into rounds. The commonest rows are exchanged after every
round, the next after every second, then every fourth, and all at the end of a leg. So between two
legs the replicas are equal, and a run can go on from there.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastwv.arrays import Doubles, Floats, Ids
from fastwv.training import tuning
from fastwv.training.settings import Run
from fastwv.training.workload import Workload

_MAX_ROUNDS_PER_LEG = 64
# For each thread: a few seconds.
_MAX_ROUND_WORDS = 4_000_000
_SAMPLED_ROWS = 256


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
class ExchangePlan:
    """The exchanges of one run, which every actor follows."""

    legs: int
    """The legs of an epoch."""
    rounds_per_leg: int
    tiers: dict[str, Tiers]
    """For each matrix, by its name in `Weights`."""
    samples: dict[str, Ids]
    """Rows of each matrix, drawn as often as they are scored."""

    @property
    def rounds(self) -> int:
        """The rounds of an epoch."""
        return self.legs * self.rounds_per_leg

    def due(self, name: str, round_: int) -> int:
        """How many of a matrix's rows are merged after an epoch's round, which counts from 0."""
        due, ended = self.tiers[name].due, round_ + 1
        return due[min((ended & -ended).bit_length(), len(due)) - 1]

    def __str__(self) -> str:
        always = ", ".join(f"{tiers.due[0]:,} {name}" for name, tiers in self.tiers.items())
        return f"{self.legs} legs of {self.rounds_per_leg} rounds; in every round {always}"


def plan_exchanges(workload: Workload, run: Run, actors: int, threads: int) -> ExchangePlan:
    """Plan the exchanges among so many actors, each of which has so many `threads`."""
    rounds_per_leg = tuning.MIN_ROUNDS_PER_LEG
    legs = max(round(tuning.LEGS_PER_OTHER_ACTOR * (actors - 1) / run.epochs), 1)
    rounds = run.words / (actors * threads * _MAX_ROUND_WORDS)
    while legs * rounds_per_leg < rounds and rounds_per_leg < _MAX_ROUNDS_PER_LEG:
        rounds_per_leg *= 2
    legs = max(legs, math.ceil(rounds / rounds_per_leg))

    pools = any(kind.pooled for kind in workload.kinds)
    patience = tuning.CBOW_PAIRS_BETWEEN_MERGES if pools else tuning.PAIRS_BETWEEN_MERGES
    positions = workload.kept_share * max(run.words, 1) / (legs * rounds_per_leg)
    pairs = {name: workload.traffic(name).pairs * positions for name in workload.matrices}
    return ExchangePlan(
        legs,
        rounds_per_leg,
        {name: Tiers.of(each, rounds_per_leg, patience) for name, each in pairs.items()},
        {name: _drawn(each) for name, each in pairs.items()},
    )


def _drawn(weights: Doubles) -> Ids:
    totals = weights.cumsum()
    marks = (np.arange(_SAMPLED_ROWS) + 0.5) * (totals[-1] / _SAMPLED_ROWS)
    return np.asarray(totals.searchsorted(marks), np.int32)
