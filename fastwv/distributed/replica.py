"""An actor's part in training by SGD: its copy of the weights, and its share of the merging."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from fastwv import parallel
from fastwv._native import changes as native
from fastwv.arrays import Floats, Ids, aligned_copy
from fastwv.corpus import EncodedCorpus, Piece
from fastwv.distributed.merging import Changes, curvatures, merge
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.exchange_plan import ExchangePlan
from fastwv.training.plan import Plan
from fastwv.training.settings import Run
from fastwv.training.sgd import SgdTrainer, Weights
from fastwv.training.sources import ExampleSource
from fastwv.training.workload import Workload

Parcel: TypeAlias = list[Changes]
"""The changes to each chunk of one slice of the due rows."""

# A round ends with a sentence, unless that takes more tokens than this.
_LONGEST_WAIT = 1024
# So that a chunk stays in the cache while it is merged.
_CHUNK_FLOATS = 1 << 18


@dataclass(frozen=True)
class Job:
    """What every actor needs for a run."""

    source: ExampleSource
    workload: Workload
    plan: Plan
    threads: int

    @property
    def exchange(self) -> ExchangePlan:
        """The part of the plan that concerns all actors together."""
        assert self.plan.exchange is not None
        return self.plan.exchange


class Round(NamedTuple):
    """The stretch of training between two exchanges."""

    number: int
    first_rate: float
    last_rate: float
    slices: int
    """The due rows are cut into this many, each for one actor to merge."""


class _Chunk(NamedTuple):
    """Some due rows of one matrix, for one thread to pack, merge or apply."""

    name: str
    rows: Ids
    pairs: Floats


class Replica:
    """Trains an ordinary `SgdTrainer`, a round at a time, on one actor's shards."""

    def __init__(self, corpus: EncodedCorpus, job: Job, actor: int, weights: Weights) -> None:
        self._actor, self._received = actor, 0
        self._plan, self._workload, self._threads = job.exchange, job.workload, job.threads
        [self._text] = job.source.reader(corpus)()
        self._piece = self._text
        self._trainer = SgdTrainer(job.source, job.workload, job.plan, self._read)
        self.load(weights)

    def load(self, weights: Weights) -> None:
        """Start from these weights, which may be read-only."""
        names = self._plan.tiers
        self._agreed = {name: aligned_copy(weights[name]) for name in names}
        self._own = {name: aligned_copy(weights[name]) for name in names}
        # Nothing may point into what was sent, which could then not be freed.
        self._weights = Weights(self._own, deepcopy(weights.locks))

    def train(
        self, round_: Round, seeds: np.random.SeedSequence, last: Round | None, *merged: Parcel
    ) -> tuple[Tally | Parcel, ...]:
        """Take in the `last` round's outcome, and train. Returns the tally, then the parcels."""
        if last is not None:
            self._take_in(last, merged)
        self._piece = _part_of(self._text, round_.number, self._plan.rounds)
        tally = Tally()
        if words := len(self._piece.ids):
            run = Run(1, round_.first_rate, round_.last_rate, words)
            tally = self._trainer.train_epoch(self._weights, run, seeds, lambda words, loss: None)

        def pack(chunk: _Chunk) -> Changes:
            own, agreed = self._own[chunk.name], self._agreed[chunk.name]
            return Changes(*native.pack(own, agreed, chunk.rows))

        packed = parallel.run(pack, self._chunks(round_), self._threads)
        return tally, *(packed[index :: round_.slices] for index in range(round_.slices))

    def merge(self, round_: Round, *parcels: Parcel) -> Parcel:
        """Merge what every actor did to the slice that has this actor's number."""
        self._receive(parcels)
        if not all(np.isfinite(part.scales).all() for parcel in parcels for part in parcel):
            raise DivergenceError
        chunks = self._chunks(round_)[self._actor :: round_.slices]
        of_matrix = curvatures(self._workload, self._plan, self._weights)
        rate = (round_.first_rate + round_.last_rate) / 2

        def merge_chunk(index: int) -> Changes:
            parts, (name, _, pairs) = [parcel[index] for parcel in parcels], chunks[index]
            return merge(parts, rate * pairs, of_matrix[name])

        return parallel.run(merge_chunk, range(len(chunks)), self._threads)

    def settle(self, last: Round, actors: int, *merged: Parcel) -> tuple[dict[str, Floats], int]:
        """Take in a leg's last outcome.

        Returns this actor's share of the weights, and the bytes received since the last call.
        """
        self._take_in(last, merged)
        received, self._received = self._received, 0
        shares = {name: np.array_split(each, actors) for name, each in self._agreed.items()}
        return {name: each[self._actor] for name, each in shares.items()}, received

    def _receive(self, parcels: tuple[Parcel, ...]) -> None:
        foreign = (parcel for sender, parcel in enumerate(parcels) if sender != self._actor)
        self._received += sum(part.nbytes for parcel in foreign for part in parcel)

    def _read(self) -> Iterator[Piece]:
        yield self._piece

    def _take_in(self, round_: Round, merged: tuple[Parcel, ...]) -> None:
        chunks = self._chunks(round_)

        def apply(number: int) -> None:
            (name, rows, _), (index, slice_) = chunks[number], divmod(number, round_.slices)
            places, scales, steps = merged[slice_][index]
            native.apply(self._agreed[name], self._own[name], rows[places], scales, steps)

        self._receive(merged)
        parallel.run(apply, range(len(chunks)), self._threads)

    def _chunks(self, round_: Round) -> list[_Chunk]:
        """The due rows. Slices take the chunks in turns, so each gets common rows and rare ones."""
        chunks, dim = [], self._workload.dim
        for name, (rows, pairs, _) in self._plan.tiers.items():
            due = self._plan.due(name, round_.number)
            count = round_.slices * -(-due * dim // (round_.slices * _CHUNK_FLOATS))
            bounds = pairwise(np.linspace(0, due, count + 1).astype(int).tolist())
            chunks += [_Chunk(name, rows[start:stop], pairs[start:stop]) for start, stop in bounds]
        return chunks


def _part_of(text: Piece, part: int, parts: int) -> Piece:
    def boundary(part: int) -> int:
        token = len(text.ids) * part // parts
        sentence_end = int(text.offsets[text.offsets.searchsorted(token)])
        return sentence_end if sentence_end - token <= _LONGEST_WAIT else token

    start, stop = boundary(part), boundary(part + 1)
    inside = text.offsets[
        text.offsets.searchsorted(start, "right") : text.offsets.searchsorted(stop)
    ]
    offsets = np.concatenate([[start], inside, [stop]], dtype=np.int64) - start
    return Piece(text.ids[start:stop], offsets, text.rows)
