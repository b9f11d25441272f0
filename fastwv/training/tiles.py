"""A square sparse matrix, cut into the tiles that GloVe counts, stores, spills and trains.

Words are dealt round-robin into groups, and a tile holds the cells of one group's rows and one
group's columns. A cell is 8 bytes: its row's place in the group << 48 | its column's << 32 | the
bits of a float32 count. A tile is sorted, and the groups depend on the number of words alone, so
one matrix always has one form.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native.cooccurrence import ENTRY, make_tile
from fastwv.arrays import Counts, Doubles, Floats, Ids
from fastwv.training.shelf import Shelf, Ticket

Cells: TypeAlias = NDArray[np.uint64]
Entries: TypeAlias = NDArray[np.void]

_MOST_PLACES = 1 << 16
_FLOAT32 = np.finfo(np.float32)
# While a batch of a user's cells is sorted into tiles.
_BYTES_PER_IMPORTED_CELL = 80


def group_count(words: int) -> int:
    """More groups mean rows that fit a cache and more workers, but less reuse of each row."""
    return max(round(math.sqrt(words) / 8), -(-words // _MOST_PLACES), 1)


@dataclass(frozen=True)
class Tiles:
    """Of a `symmetric` matrix, the tiles below the diagonal are left out: each mirrors another."""

    words: int
    groups: int
    symmetric: bool
    tickets: dict[tuple[int, int], Ticket]
    """The tiles that hold a cell, in order."""
    shelf: Shelf

    @property
    def group_size(self) -> int:
        """The most words in a group."""
        return -(-self.words // self.groups)

    def __len__(self) -> int:
        """The matrix's cells, mirrored ones included."""
        return sum(
            ticket.size * (2 if self.symmetric and row != column else 1)
            for (row, column), ticket in self.tickets.items()
        )

    def coordinates(self) -> Iterator[tuple[Ids, Ids, Floats]]:
        """The row, column and count of every cell, a tile at a time."""
        for (row_group, column_group), ticket in self.tickets.items():
            row_places, column_places, counts = _unpack(self.shelf.get(ticket))
            rows = (row_places * self.groups + row_group).astype(np.int32)
            columns = (column_places * self.groups + column_group).astype(np.int32)
            yield rows, columns, counts
            if self.symmetric and row_group != column_group:
                yield columns, rows, counts

    def to_arrays(self) -> tuple[Counts, Cells]:
        """The row group, column group and size of each tile, and all their cells."""
        table = np.array([(*tile, ticket.size) for tile, ticket in self.tickets.items()], np.int64)
        return table, self.shelf.joined(list(self.tickets.values()))

    @classmethod
    def from_arrays(
        cls, words: int, groups: int, symmetric: bool, table: Counts, cells: Cells
    ) -> "Tiles":
        """Take back what `to_arrays` gave, checking every cell."""
        if not (
            1 <= groups <= words <= groups * _MOST_PLACES
            and table.dtype == np.int64
            and cells.dtype == np.uint64
            and table.shape[1:] == (3,)
            and table.min() >= 0
            and table[:, :2].max() < groups
            and table[:, 2].min() > 0
            and table[:, 2].sum() == len(cells)
            and (np.diff(table[:, 0] * groups + table[:, 1]) > 0).all()
            and not (symmetric and (table[:, 0] > table[:, 1]).any())
        ):
            raise ValueError("the table of tiles does not fit the cells or the vocabulary")
        tickets: dict[tuple[int, int], Ticket] = {}
        parts = np.split(np.require(cells, requirements=["C", "A"]), table[:-1, 2].cumsum())
        for (row, column, _), tile in zip(table.tolist(), parts, strict=True):
            rows, columns, counts = _unpack(tile)
            if max(rows.max() * groups + row, columns.max() * groups + column) >= words:
                raise ValueError("a cell lies outside the vocabulary")
            if (np.diff(rows << 16 | columns) <= 0).any():
                raise ValueError("the cells are out of order")
            if not _FLOAT32.tiny <= counts.min() <= counts.max() <= _FLOAT32.max:
                raise ValueError("a count is not a positive, finite number")
            tickets[row, column] = tile
        return cls(words, groups, symmetric, tickets, Shelf(0))


def _unpack(cells: Cells) -> tuple[Counts, Counts, Floats]:
    keys = (cells >> np.uint64(32)).view(np.int64)
    return keys >> 16, keys & 0xFFFF, cells.astype(np.uint32).view(np.float32)


class TileBuilder:
    """Collects entries, which are parts of cells' counts, and sums them into tiles.

    Threads may work on different groups of rows at once. Three eighths of the budget are for
    finished tiles, and one for waiting entries; the rest is left to the caller.
    """

    def __init__(self, words: int, symmetric: bool, budget: int) -> None:
        self._tiles = Tiles(words, group_count(words), symmetric, {}, Shelf(budget * 3 // 8))
        self._waiting = Shelf(budget // 8)
        self.groups = self._tiles.groups
        self._parts: list[dict[int, list[Ticket]]] = [defaultdict(list) for _ in range(self.groups)]

    @contextmanager
    def building(self) -> Iterator[Tiles]:
        """Gives the tiles, which are whole after the block. An error deletes their files."""
        with closing(self._waiting):
            try:
                yield self._tiles
            except BaseException:
                self._tiles.shelf.close()
                raise
        tickets = self._tiles.tickets
        for tile in sorted(tickets):
            tickets[tile] = tickets.pop(tile)

    def add(self, row_group: int, entries: Entries, bounds: Counts, *, spill: bool = False) -> None:
        """Add entries in order of their columns' groups, each of which begins at its bound."""
        for column_group, (start, stop) in enumerate(pairwise(bounds.tolist())):
            if start < stop:
                ticket = self._waiting.put(entries[start:stop], spill=spill)
                self._parts[row_group][column_group].append(ticket)

    def take(self, row_group: int) -> Iterator[tuple[int, Entries]]:
        """Remove a group of rows, and give its entries for each group of columns."""
        parts = self._parts[row_group]
        while parts:
            column_group, tickets = parts.popitem()
            size = sum(ticket.size for ticket in tickets)
            yield column_group, joined_entries(map(self._waiting.take, tickets), size)

    def finish(self, row_group: int) -> None:
        """Make the tiles of a group of rows that has all its entries."""
        tiles = self._tiles
        for column_group, entries in self.take(row_group):
            if len(cells := make_tile(entries, tiles.group_size)):
                tiles.tickets[row_group, column_group] = tiles.shelf.put(cells)


def joined_entries(parts: Iterable[Entries], size: int) -> Entries:
    """A new array of parts that hold `size` entries in all."""
    # As bytes, which NumPy copies many times faster than records.
    data, filled = np.empty(size * ENTRY.itemsize, np.uint8), 0
    for part in parts:
        data[filled : filled + part.nbytes] = part.view(np.uint8)
        filled += part.nbytes
    return data.view(ENTRY)


def cells_at_once(budget: int, workers: int) -> int:
    """How many cells to put in each batch for `import_cells`."""
    return min(max(budget // (8 * workers * _BYTES_PER_IMPORTED_CELL), 1 << 10), 1 << 21)


def import_cells(
    batches: Iterable[tuple[Ids, Ids, Doubles]],
    words: int,
    symmetric: bool,
    budget: int,
    workers: int,
) -> Tiles:
    """Tiles from rows, columns and counts in any order. Repeats add up, and zeros are dropped."""
    builder = TileBuilder(words, symmetric, budget)
    groups = builder.groups

    def sort_into_tiles(batch: tuple[Ids, Ids, Doubles]) -> tuple[Entries, Counts]:
        rows, columns, counts = batch
        if (
            len(rows)
            and not 0 <= min(rows.min(), columns.min()) <= max(rows.max(), columns.max()) < words
        ):
            raise ValueError(f"a cell lies outside the vocabulary of {words:,} words")
        for bad in np.flatnonzero(~((counts >= 0) & (counts <= _FLOAT32.max)))[:1]:
            raise ValueError(
                f"the count in row {rows[bad]}, column {columns[bad]} (from 0) is {counts[bad]}; "
                f"a count must be from 0 to {_FLOAT32.max:.1e}"
            )
        row_places, column_places = rows // groups, columns // groups
        row_groups, column_groups = rows - row_places * groups, columns - column_places * groups
        tile = row_groups * groups + column_groups
        if symmetric:
            tile[row_groups > column_groups] = groups**2
        bounds = np.bincount(tile + 1, minlength=groups**2 + 2).cumsum()[:-1]
        # The narrowest type, since NumPy has a radix sort for 16 bits.
        order = tile.astype(np.min_scalar_type(groups**2)).argsort(kind="stable")[: bounds[-1]]
        entries = np.empty(len(order), ENTRY)
        entries["key"] = (row_places.astype(np.uint32) << 16 | column_places)[order]
        entries["count"] = counts[order]
        return entries, bounds

    with builder.building() as tiles:
        with parallel.imap(sort_into_tiles, batches, workers) as results:
            for entries, bounds in results:
                for group in range(groups):
                    builder.add(group, entries, bounds[group * groups : (group + 1) * groups + 1])
        parallel.run(builder.finish, range(groups), workers)
        for ticket in tiles.tickets.values():
            if tiles.shelf.get(ticket).astype(np.uint32).view(np.float32).max() > _FLOAT32.max:
                raise ValueError(f"repeated cells add up to a count above {_FLOAT32.max:.1e}")
    return tiles
