"""The driver that counts a corpus's co-occurrences into tiles, within a memory budget."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fastwv._native.cooccurrence import RowCounter, Stretch
from fastwv.arrays import Key
from fastwv.corpus import Corpus, Piece
from fastwv.machine import usable_memory
from fastwv.parallel import imap_with
from fastwv.training.settings import switch, whole_number, worker_count
from fastwv.training.tiles import TileBuilder, Tiles

logger = logging.getLogger(__name__)

_DEFAULT_SHARE_OF_MEMORY = 1 / 4
_LEAST_BUDGET = 100_000
# A token's slot and its place in the index.
_BYTES_PER_TOKEN = 8
# A worker's sums and cells for one row; then for each further cell, found and sorted into tiles.
_BYTES_PER_WORD = 20
_BYTES_PER_CELL = 24
_MOST_TOKENS_AT_ONCE = 1 << 28
_MOST_CELLS_AT_ONCE = 1 << 18


def memory_budget(max_memory: object) -> int:
    """The bytes that a `max_memory` setting means."""
    if max_memory is None:
        return int(usable_memory() * _DEFAULT_SHARE_OF_MEMORY)
    budget = whole_number("max_memory (in bytes)", max_memory, _LEAST_BUDGET, 2**63)
    return min(budget, usable_memory())


@dataclass(frozen=True)
class CountSettings:
    """What counts as a co-occurrence, and what counting may use."""

    window: int
    symmetric: bool
    distance_weighting: bool
    budget: int
    workers: int

    @classmethod
    def checked(
        cls,
        window: object,
        symmetric: object,
        distance_weighting: object,
        max_memory: object,
        workers: object,
    ) -> "CountSettings":
        """From a user's values, or an error that names the first invalid one."""
        return cls(
            whole_number("window", window, 1),
            switch("symmetric", symmetric),
            switch("distance_weighting", distance_weighting),
            memory_budget(max_memory),
            worker_count(workers),
        )


def count_corpus(corpus: Corpus, key_to_index: Mapping[Key, int], settings: CountSettings) -> Tiles:
    """Count one pass over a corpus, against a vocabulary whose rows are numbered from 0."""
    began = time.perf_counter()
    words = max(key_to_index.values()) + 1
    tiles = count_pieces(corpus.reader(key_to_index)(), words, settings)
    logger.info("counted %d cells in %.2f s", len(tiles), time.perf_counter() - began)
    return tiles


def count_pieces(pieces: Iterable[Piece], words: int, settings: CountSettings) -> Tiles:
    """Count one pass over a corpus. The result depends on neither the budget nor the workers."""
    builder = TileBuilder(words, settings.symmetric, settings.budget)
    with builder.building() as tiles:
        count_into(builder, pieces, words, settings, finish=True)
    return tiles


def count_into(
    builder: TileBuilder,
    pieces: Iterable[Piece],
    words: int,
    settings: CountSettings,
    *,
    finish: bool,
) -> None:
    """Give a builder the entries of one pass; with `finish`, they are all that it will get.

    Beside the builder's share of the budget, a quarter holds a stretch of the corpus, an eighth is
    the workers', and an eighth is spare. The counts of all stretches but the last wait on disk.
    """
    group_size = -(-words // builder.groups)
    room = min(settings.budget // 4 // _BYTES_PER_TOKEN, _MOST_TOKENS_AT_ONCE)
    stretch = Stretch(words, builder.groups, settings.window, settings.distance_weighting, room)
    affordable = max(settings.budget // 16 // (words * _BYTES_PER_WORD), 1)
    workers = min(settings.workers, builder.groups, affordable)
    cells = min(settings.budget // 16 // (workers * _BYTES_PER_CELL), _MOST_CELLS_AT_ONCE)
    counters = [RowCounter(stretch, settings.symmetric, cells) for _ in range(workers)]
    stopped = False

    def stop_all() -> None:
        nonlocal stopped
        stopped = True
        for counter in counters:
            counter.stop()

    def count_stretch(*, last: bool) -> None:
        def count_group(counter: RowCounter, group: int) -> None:
            place = 0
            while place < group_size and not stopped:
                place, entries, bounds = counter.count(group, place)
                builder.add(group, entries, bounds, spill=not last)
            if last and finish and not stopped:
                builder.finish(group)

        stretch.index()
        groups = range(builder.groups)
        with imap_with(counters, count_group, groups, interrupt=stop_all) as finished:
            list(finished)

    for piece in pieces:
        token = stretch.take(piece, 0)
        while token < len(piece.ids):
            count_stretch(last=False)
            stretch.advance()
            token = stretch.take(piece, token)
    count_stretch(last=True)
