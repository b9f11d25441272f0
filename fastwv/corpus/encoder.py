"""The one path from packed tokens to ids.

A source cuts its input into chunks of a few milliseconds' work. Each worker numbers a chunk's
tokens in a small table of its own, and reports the tokens that were new to it. The caller's thread
takes the chunks in order and adds just those to the lexicon. So no table is shared, and ids are in
order of first appearance with any number of workers.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native.pairs import join_runs
from fastwv._native.token_table import TokenTable, renumber, tally
from fastwv.arrays import Counts, Ids
from fastwv.corpus.base import Census
from fastwv.corpus.lexicon import Codec, Lexicon, Packed

Result = TypeVar("Result")

# Past this many, the caller's thread could not keep up, and each costs memory.
_MAX_SCANNERS = 8
_MAX_PACKERS = 2
# A worker's table starts afresh at this size, which keeps it in cache.
_SCANNER_TOKENS = 200_000
_SCANNER_BYTES = 1 << 24


@dataclass(frozen=True)
class Layout:
    """How a source's lines or rows become sentences."""

    keep_blank: bool = True
    max_length: int | None = None


class Chunk(NamedTuple):
    """Part of a source. A worker calls `pack`; tokens after its last end run on into the next."""

    pack: Callable[[], Packed]
    layout: Layout = Layout()

    @classmethod
    def of(cls, packed: Packed, layout: Layout) -> "Chunk":
        """A chunk that is packed already."""
        return cls(lambda: packed, layout)


# One pass over some input, which packs any Python tokens with the given codec.
Source: TypeAlias = Callable[[Codec], Iterable[Chunk]]


class Batch(NamedTuple):
    """A chunk in one worker's numbering, and the new tokens, whose ids start at `known`."""

    ids: Ids
    ends: Counts
    new_data: NDArray[np.uint8]
    new_spans: NDArray[np.uint32]
    known: int = 0
    scanner: int = 0


class _Scanner:
    def __init__(self, number: int, max_tokens: int) -> None:
        self._number, self._max_tokens = number, max_tokens
        self._table, self._bytes = TokenTable(), 0

    def scan(self, chunk: Chunk) -> tuple[Batch, Layout]:
        if len(self._table) > self._max_tokens or self._bytes > _SCANNER_BYTES:
            self._table, self._bytes = TokenTable(), 0
        data, spans, ends = chunk.pack()
        known = len(self._table)
        ids = self._table.add(data, spans)
        new_data, new_spans = self._table.take(np.arange(known, len(self._table), dtype=np.int64))
        self._bytes += len(new_data)
        return Batch(ids, ends, new_data, new_spans, known, self._number), chunk.layout


def scan(
    chunks: Iterable[Chunk], workers: int, *, standalone: bool = False
) -> Generator[Batch, None, None]:
    """Number each chunk's tokens on a worker. A `standalone` batch lists all of its tokens."""
    max_tokens = 0 if standalone else _SCANNER_TOKENS
    scanners = [_Scanner(number, max_tokens) for number in range(min(workers, _MAX_SCANNERS))]
    cutter = _SentenceCutter()
    with _ending(chunks), ExitStack() as threads:
        rest = iter(chunks)
        first = list(islice(rest, 2))
        results: Iterable[tuple[Batch, Layout]] = map(scanners[0].scan, first)
        if len(first) > 1:  # Starting a thread takes longer than a few sentences do.
            work = parallel.imap_with(scanners, _Scanner.scan, chain(iter(first), rest))
            results = threads.enter_context(work)
        del first
        for batch, layout in results:
            yield batch._replace(ends=cutter.ends(batch.ends, len(batch.ids), layout))


def pack(chunks: Iterable[Chunk], workers: int) -> Generator[Packed, None, None]:
    """Each chunk's tokens and sentence ends, for work that needs the tokens' text."""
    cutter, threads = _SentenceCutter(), min(workers, _MAX_PACKERS)
    with _ending(chunks), parallel.imap(lambda c: (c.pack(), c.layout), chunks, threads) as results:
        for packed, layout in results:
            yield packed._replace(ends=cutter.ends(packed.ends, len(packed.spans), layout))


def carrying(
    batches: Iterable[Packed], step: Callable[[Packed], tuple[Result, int]]
) -> Iterator[Result]:
    """Call `step` on each batch. It returns a result and the number of tokens that it is done
    with; the others, from the end of an unfinished sentence, come again before the next batch.
    """
    held_data, held_spans = np.zeros(0, np.uint8), np.zeros((0, 2), np.uint32)
    for data, spans, ends in batches:
        if len(held_spans):
            spans = np.concatenate([held_spans + np.uint32(len(data)), spans])
            data, ends = np.concatenate([data, held_data]), ends + len(held_spans)
        result, done = step(Packed(data, spans, ends))
        waiting = np.arange(done, len(spans)).repeat(2).reshape(-1, 2)
        held_data, held_spans = join_runs(data, spans, waiting, b" ")
        yield result


def _ending(chunks: Iterable[Chunk]) -> AbstractContextManager[object]:
    # A source may have threads of its own, which must not wait for the garbage collector.
    return closing(chunks) if isinstance(chunks, Generator) else nullcontext()


class _SentenceCutter:
    """Applies the layouts of successive chunks, whose lines may run from one into the next."""

    _unfinished = 0

    def ends(self, line_ends: Counts, size: int, layout: Layout) -> Counts:
        ends = _sentence_ends(line_ends, size, self._unfinished, layout)
        self._unfinished = size - (int(ends[-1]) if len(ends) else -self._unfinished)
        return ends


def _sentence_ends(line_ends: Counts, size: int, unfinished: int, layout: Layout) -> Counts:
    """Apply `layout` to `size` tokens, whose first line began `unfinished` tokens earlier."""
    if layout == Layout():
        return line_ends
    bounds = np.concatenate([[-unfinished], line_ends, [size]])
    lengths = np.diff(bounds)
    ends = line_ends if layout.keep_blank else line_ends[lengths[:-1] > 0]
    if layout.max_length is None or lengths.max() <= layout.max_length:
        return ends
    cuts = np.maximum(lengths - 1, 0) // layout.max_length
    nth = np.arange(1, cuts.sum() + 1) - np.repeat(np.cumsum(cuts) - cuts, cuts)
    inside = np.repeat(bounds[:-1], cuts) + nth * layout.max_length
    return np.sort(np.concatenate([ends, inside]))


def merge(
    batches: Iterable[Batch], lexicon: Lexicon, *, grow: bool
) -> Iterator[tuple[Ids, Counts]]:
    """Yield each batch's ids in the lexicon's numbering, and its sentence ends."""
    translations: dict[int, Ids] = {}
    for ids, ends, new_data, new_spans, known, scanner in batches:
        new_ids = (lexicon.table.add if grow else lexicon.table.find)(new_data, new_spans)
        if known:
            new_ids = np.concatenate([translations[scanner], new_ids])
        translations[scanner] = new_ids
        renumber(ids, new_ids)
        yield ids, ends


class Tally:
    """Counts the ids of a lexicon as it grows."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._counts = np.zeros(0, np.int64)
        self.sentences = self.words = self._blanks = self._last_end = 0

    def add(self, ids: Ids, ends: Counts) -> None:
        """Count a batch, and the sentences that end at these places from its start."""
        if len(self._counts) <= len(self._lexicon):
            counts = np.zeros(len(self._lexicon) * 3 // 2 + 1, np.int64)
            counts[: len(self._counts)] = self._counts
            self._counts = counts
        tally(ids, self._counts)
        if len(ends):
            self._blanks += int(self.words + ends[0] == self._last_end)
            self._blanks += int(np.count_nonzero(ends[1:] == ends[:-1]))
            self._last_end = self.words + int(ends[-1])
        self.sentences += len(ends)
        self.words += len(ids)

    def prune(self, size: int) -> None:
        """Leave in the lexicon only its `size` commonest tokens, the earliest among equals."""
        kept = np.sort(np.argsort(-self._counts[: len(self._lexicon)], kind="stable")[:size])
        self._lexicon.keep(kept)
        self._counts = self._counts[kept]

    def census(self) -> Census:
        """The counts so far."""
        counts = self._counts[: len(self._lexicon)].copy()
        counts.flags.writeable = False
        return Census(counts, self.sentences, self.words, self._lexicon, blanks=self._blanks)


def count(batches: Iterable[Batch], lexicon: Lexicon, max_size: int | None) -> Census:
    """Count batches into `lexicon`. With a `max_size` for it, they must be standalone."""
    counter = Tally(lexicon)
    for ids, ends in merge(batches, lexicon, grow=True):
        counter.add(ids, ends)
        if max_size is not None and len(lexicon) > max_size:
            # Room is left for newcomers, so that the table is not rebuilt after every batch.
            counter.prune(max_size - max_size // 4)
    return counter.census()
