"""Counts words, and pairs of neighbouring words, in twelve bytes a pair.

What is counted is text: the pair ("new", "york") and the token "new_york" are one entry, as in
gensim, which stacked phrases depend on. So an entry is cut at its first delimiter, and is known by
the ids of its head and its rest. For most pairs those are the ids of the two words, and no text is
joined. Keys are gathered, sorted on workers, and merged into one sorted array.
"""

from collections.abc import Collection, ItemsView, Iterable, Iterator, Mapping, ValuesView
from contextlib import closing
from itertools import chain
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native import pairs
from fastwv.arrays import Counts, Ids
from fastwv.corpus.encoder import carrying, pack
from fastwv.corpus.lexicon import Codec, Lexicon, Packed
from fastwv.corpus.sources import chunks_of
from fastwv.corpus.text import TextOptions
from fastwv.limits import MAX_TOKEN_BYTES

PairKeys: TypeAlias = NDArray[np.uint64]
SmallCounts: TypeAlias = NDArray[np.uint32]

_MOST_COUNT = 2**32 - 1
_ENTRIES_AT_ONCE = 1 << 16
_LEAST_ROOM = 10_000_000
# A merge passes over the whole table, so a larger table waits for more keys.
_LEAST_KEYS_TO_MERGE = 400_000
_TABLE_PER_MERGE = 8
# Fixed, so that what `max_size` prunes does not depend on the number of workers.
_SORTS_AHEAD = 2
_FIRST_NON_TEXT_BYTE = 0xFE


class PairCounts(Mapping[str, int]):
    """A read-only mapping from each word, and each pair joined by `delimiter`, to its count."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        self._gap = delimiter.encode("utf-8", "surrogatepass")
        self._texts = Lexicon()
        self._singles: Counts = np.zeros(1, np.int64)  # By id, with zeros behind the last.
        self._keys: PairKeys = np.zeros(0, np.uint64)
        self._counts: SmallCounts = np.zeros(0, np.uint32)

    @classmethod
    def of(cls, counts: Mapping[str, int], delimiter: str) -> "PairCounts":
        """The same entries as in any mapping."""
        table = cls(delimiter)
        values = np.fromiter(counts.values(), np.int64, len(counts))
        if values.min(initial=0) < 0 or not all(isinstance(text, str) for text in counts):
            raise ValueError("the counts must map strings to numbers that are not negative")
        heads, rests = table._locate_all(counts, grow=True)
        whole = rests < 0
        table._singles[heads[whole]] = values[whole]
        table._merge_unsorted(_keys_of(heads[~whole], rests[~whole]), values[~whole])
        return table

    def state(self) -> dict[str, Any]:
        """Lists and arrays from which `from_state` makes a copy."""
        size = len(self._texts)
        arrays = {"singles": self._singles[:size], "keys": self._keys, "counts": self._counts}
        return {"texts": self._text_of(np.arange(size)), **arrays}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], delimiter: str) -> "PairCounts":
        """Take back what `state` gave."""
        table = cls(delimiter)
        table._texts = Lexicon(state["texts"])
        table._singles = np.append(np.asarray(state["singles"], np.int64), 0)
        keys = table._keys = np.array(state["keys"], np.uint64)
        table._counts = np.array(state["counts"], np.uint32)
        size = len(table._texts)
        if not (
            len(table._singles) == size + 1
            and keys.shape == table._counts.shape == (len(keys),)
            and (keys[1:] > keys[:-1]).all()
            and (keys.view(np.uint32) < size).all()
            and all(isinstance(text, str) for text in state["texts"])
        ):
            raise ValueError("the counts do not fit their words")
        return table

    def __len__(self) -> int:
        return int(np.count_nonzero(self._singles)) + len(self._keys)

    def __getitem__(self, text: str) -> int:
        if isinstance(text, str):
            data = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
            spans = np.array([[0, len(data)]], np.uint32)
            if count := int(self._counts_at(*self._locate(data, spans, grow=False))[0]):
                return count
        raise KeyError(text)

    def __iter__(self) -> Iterator[str]:
        yield from self._text_of(np.flatnonzero(self._singles))
        for heads, rests, _ in self.pair_blocks(1):
            yield from self.joined(heads, rests)

    def items(self) -> ItemsView[str, int]:
        """Each entry and its count."""
        return _Items(self)

    def values(self) -> ValuesView[int]:
        """The counts."""
        return _Values(self)

    def __repr__(self) -> str:
        return f"<PairCounts: {len(self):,} words and pairs>"

    def counts_of(self, texts: Iterable[str]) -> Counts:
        """The count of each text, or 0."""
        return self._counts_at(*self._locate_all(texts, grow=False))

    def pair_blocks(self, least: float) -> Iterator[tuple[Ids, Ids, Counts]]:
        """The heads, rests and counts of the pairs that were seen at least `least` times."""
        for first in range(0, len(self._keys), _ENTRIES_AT_ONCE):
            chosen = first + np.flatnonzero(self._counts[first:][:_ENTRIES_AT_ONCE] >= least)
            yield *_halves(self._keys[chosen]), self._counts[chosen].astype(np.int64)

    def word_counts(self, ids: Ids) -> Counts:
        """The counts of heads or rests as words. A rest that holds the delimiter has 0."""
        return self._singles[ids]

    def joined(self, heads: Ids, rests: Ids) -> list[str]:
        """The text of each pair."""
        halves = zip(self._text_of(heads), self._text_of(rests), strict=True)
        return list(map(self.delimiter.join, halves))

    def count(
        self,
        source: Any,
        options: TextOptions,
        connectors: Collection[str],
        max_size: int,
        workers: int,
    ) -> tuple[int, int]:
        """Count a corpus; return its number of tokens, and the least count that survives pruning.

        A pair is two words that have only `connectors` between them.
        """
        counter, floor = _Counter(self, connectors), 1
        with closing(pack(chunks_of(source, options, Codec()), workers)) as batches:
            found = carrying(batches, counter.step)
            for first in found:
                gathered = self._gathered(chain([first], found), max_size)
                sorters = range(min(workers, _SORTS_AHEAD))
                with parallel.imap_with(sorters, _sorted, gathered, ahead=_SORTS_AHEAD) as runs:
                    for run in runs:
                        self._merge(*run)
                # Only now, with no keys on their way, since pruning renumbers the words.
                if len(self) > max_size:
                    floor = self.prune(max_size, floor)
                    counter.forget_ids()
        return counter.tokens, floor

    def add(self, other: "PairCounts") -> None:
        """Add another table's counts to these."""
        texts = other._text_of(np.arange(len(other._texts)))
        ids = np.concatenate([self._ids(d, s, grow=True) for d, s, _ in Codec().pack([texts])])
        heads, rests = _halves(other._keys)
        self._merge_unsorted(_keys_of(ids[heads], ids[rests]), other._counts)
        self._singles[ids] += other._singles[: len(ids)]

    def prune(self, max_size: int, floor: int) -> int:
        """Drop the entries below a count that leaves `max_size` at most, and return that count."""
        counts = np.concatenate([self._singles.clip(max=_MOST_COUNT).astype("u4"), self._counts])
        counts.partition(-max_size - 1)
        floor = max(floor, int(counts[-max_size - 1]) + 1)
        kept = self._counts >= floor
        keys, self._counts = self._keys[kept], self._counts[kept]
        self._singles[self._singles < floor] = 0
        used = self._singles > 0
        used[keys.view(np.uint32)] = True
        self._texts.keep(np.flatnonzero(used))
        self._singles = np.append(self._singles[used], 0)
        # The new ids are in the order of the old, so the keys stay sorted.
        halves = keys.view(np.uint32)
        halves[:] = (np.cumsum(used) - 1).astype(np.uint32)[halves]
        self._keys = keys
        return floor

    def _gathered(self, found: Iterable[PairKeys], max_size: int) -> Iterator[PairKeys]:
        """Arrays of enough keys to merge, until the table is too large."""
        held, size = [], 0
        for keys in found:
            held.append(keys)
            size += len(keys) + 1
            if size >= max(_LEAST_KEYS_TO_MERGE, len(self._keys) // _TABLE_PER_MERGE):
                keys, held, size = np.concatenate(held), [], 0
                yield keys
                if len(self) > max_size:
                    return
        if held:
            yield np.concatenate(held)

    def _merge(self, keys: PairKeys, counts: SmallCounts) -> None:
        new = pairs.add_known(self._keys, self._counts, keys, counts)
        self._keys = _extended(self._keys, new)
        self._counts = _extended(self._counts, new)
        pairs.insert_sorted(self._keys, self._counts, keys[:new], counts[:new])

    def _merge_unsorted(self, keys: PairKeys, counts: NDArray[Any]) -> None:
        order = np.argsort(keys)
        order = order[counts[order] > 0]
        self._merge(keys[order], counts[order].clip(max=_MOST_COUNT).astype(np.uint32))

    def _ids(self, data: NDArray[np.uint8], spans: NDArray[np.uint32], *, grow: bool) -> Ids:
        table = self._texts.table
        ids = (table.add if grow else table.find)(data, spans)
        if len(self._singles) <= len(table):
            more = np.zeros(len(table) * 5 // 4 + 1 - len(self._singles), np.int64)
            self._singles = np.concatenate([self._singles, more])
        return ids

    def _locate(
        self, data: NDArray[np.uint8], spans: NDArray[np.uint32], *, grow: bool
    ) -> tuple[Ids, Ids]:
        """The id of each text's head, and of its rest, or -1 if it holds no delimiter."""
        cuts = pairs.find_delimiters(data, spans, self._gap)
        heads, rests = spans.copy(), spans.copy()
        heads[:, 1], rests[:, 0] = cuts, cuts + len(self._gap)
        whole = cuts == spans[:, 1]
        rests[whole] = heads[whole]
        head_ids, rest_ids = self._ids(data, heads, grow=grow), self._ids(data, rests, grow=grow)
        rest_ids[whole] = -1
        return head_ids, rest_ids

    def _locate_all(self, texts: Iterable[str], *, grow: bool) -> tuple[Ids, Ids]:
        batches = Codec().pack([list(texts)])
        heads, rests = zip(*(self._locate(d, s, grow=grow) for d, s, _ in batches), strict=True)
        return np.concatenate(heads), np.concatenate(rests)

    def _counts_at(self, heads: Ids, rests: Ids) -> Counts:
        counts = self._singles[heads] * (rests < 0)
        if len(self._keys):
            keys = _keys_of(heads, rests)
            places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            counts += self._counts[places] * (self._keys[places] == keys)
        return counts

    def _text_of(self, ids: NDArray[Any]) -> list[str]:
        return cast(list[str], self._texts.keys(ids))


class _Counter:
    """One pass over a corpus: counts the words into a table, and gives the keys of the pairs."""

    def __init__(self, table: PairCounts, connectors: Collection[str]) -> None:
        self._table, self._connectors = table, Lexicon(connectors)
        self.tokens = 0
        self.forget_ids()

    def forget_ids(self) -> None:
        self._kinds, self._classified = np.zeros(0, np.uint8), 0

    def step(self, batch: Packed) -> tuple[PairKeys, int]:
        table, (data, spans, ends) = self._table, batch
        ids = table._ids(data, spans, grow=True)
        self._classify_new_words()
        keys, runs, done = pairs.neighbours(ids, ends, self._kinds, table._singles)
        self.tokens += done
        if len(spans) - done > MAX_TOKEN_BYTES:
            raise _too_long()
        if len(runs):
            data, spans = pairs.join_runs(data, spans, runs, table._gap)
            if (spans[:, 1] - spans[:, 0]).max() > MAX_TOKEN_BYTES:
                raise _too_long()
            heads, rests = table._locate(data, spans, grow=True)
            whole = rests < 0
            np.add.at(table._singles, heads[whole], 1)
            keys = np.concatenate([keys, _keys_of(heads, rests)[~whole]])
        return keys, done

    def _classify_new_words(self) -> None:
        texts = self._table._texts.table
        data, spans = texts.take(np.arange(self._classified, len(texts), dtype=np.int64))
        if data.max(initial=0) >= _FIRST_NON_TEXT_BYTE:
            raise TypeError("phrases are made of strings; convert other tokens with str(token)")
        if len(self._kinds) < len(texts):
            self._kinds = np.resize(self._kinds, len(self._table._singles))
        kinds = self._kinds[self._classified : len(texts)]
        # By its first byte, since a word's end and a longer delimiter may together hold one.
        compound = pairs.find_delimiters(data, spans, self._table._gap[:1]) < spans[:, 1]
        kinds[:] = np.where(compound, pairs.Kind.COMPOUND, pairs.Kind.PLAIN)
        connectors = self._connectors.table
        kinds[connectors.find(data, spans) < len(connectors)] = pairs.Kind.CONNECTOR
        self._classified = len(texts)


class _Values(ValuesView[int]):
    _mapping: PairCounts

    def __iter__(self) -> Iterator[int]:
        singles = self._mapping._singles
        return chain(singles[singles != 0].tolist(), self._mapping._counts.tolist())


class _Items(ItemsView[str, int]):
    _mapping: PairCounts

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


def _too_long() -> ValueError:
    return ValueError(
        f"two neighbouring words, with the connector words between them, exceed the limit of "
        f"{MAX_TOKEN_BYTES:,} bytes"
    )


def _extended(array: NDArray[Any], more: int) -> NDArray[Any]:
    """`array` with `more` unset items, if possible in the room that an earlier call left."""
    size, room = len(array) + more, array.base
    if not isinstance(room, np.ndarray) or len(room) < size:
        # Untouched pages are free, whereas each copy would leave a hole in the heap.
        room = np.empty(
            size if size < _ENTRIES_AT_ONCE else max(4 * size, _LEAST_ROOM), array.dtype
        )
        room[: len(array)] = array
    return room[:size]


def _sorted(_: int, keys: PairKeys) -> tuple[PairKeys, SmallCounts]:
    keys.sort()
    counts = pairs.count_sorted(keys)
    return keys[: len(counts)], counts


def _keys_of(heads: Ids, rests: Ids) -> PairKeys:
    keys: PairKeys = heads.astype(np.uint64) << np.uint64(32) | rests.astype(np.uint32)
    return keys


def _halves(keys: PairKeys) -> tuple[Ids, Ids]:
    return (keys >> np.uint64(32)).astype(np.int32), keys.astype(np.int32)
