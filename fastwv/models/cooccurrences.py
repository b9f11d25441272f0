"""Co-occurrence counts as an object of their own."""

import warnings
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastwv import vocab
from fastwv.arrays import Counts, Key
from fastwv.corpus import open_corpus
from fastwv.formats import stanford
from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import Source, name_of
from fastwv.models.persistence import Keys, Saveable
from fastwv.models.vector_store import as_list
from fastwv.models.vocabulary import NothingToTrainError
from fastwv.training.cooccurrence import CountSettings, count_corpus, memory_budget
from fastwv.training.settings import real_number, whole_number, worker_count
from fastwv.training.tiles import Tiles, cells_at_once, import_cells


class Cooccurrences(Saveable):
    """A square sparse matrix of counts, with a key for each row, that `GloVe` takes as a corpus.

    Make one with `from_corpus`, `from_sparse`, `from_stanford` or `load`. Counts are float32.
    Those beyond `max_memory` (in bytes; by default a quarter of the memory) stay in a temporary
    file, which goes with the object.
    """

    keys: list[Key]
    """The key of each row, and of the column of that number."""
    word_counts: Counts
    """How often each key occurs in the corpus; for a user's matrix, the cells in its row."""

    def __init__(self, keys: list[Key], word_counts: Counts, tiles: Tiles) -> None:
        self.keys, self.word_counts, self._tiles = keys, word_counts, tiles

    @classmethod
    def from_corpus(
        cls,
        corpus: Any,
        *,
        window: int = 10,
        symmetric: bool = True,
        distance_weighting: bool = True,
        min_count: float = 5,
        max_final_vocab: int | None = None,
        vocabulary: Iterable[Key] | None = None,
        max_memory: float | None = None,
        workers: int | None = None,
        tokenizer: Any = None,
        encoding: str = "utf-8",
    ) -> "Cooccurrences":
        """Count any kind of corpus. The keywords are those of `GloVe`.

        `vocabulary` gives the keys and their order, instead of `min_count` and `max_final_vocab`.
        """
        settings = CountSettings.checked(window, symmetric, distance_weighting, max_memory, workers)
        real_number("min_count", min_count, 0)
        if max_final_vocab is not None:
            whole_number("max_final_vocab", max_final_vocab, 1, 2**63)
        opened = open_corpus(
            corpus, workers=settings.workers, tokenizer=tokenizer, encoding=encoding
        )
        census = opened.census()
        if vocabulary is None:
            floor = vocab.count_floor(census.counts, min_count, max_final_vocab)
            chosen = vocab.select(census, floor, None, by_count=True)
        else:
            keys, seen = _distinct(vocabulary), vocab.as_dict(census)
            chosen = vocab.Vocabulary(keys, np.array([seen.get(key, 0) for key in keys], np.int64))
        if not chosen.counts.any():
            raise NothingToTrainError(
                f"none of the corpus's {census.words:,} tokens is in the vocabulary"
                + (f", whose words must occur {floor} times" if vocabulary is None else "")
            )
        index = {key: row for row, key in enumerate(chosen.keys)}
        tiles = count_corpus(opened, index, settings)
        _require_cells(tiles, "no sentence holds two words of the vocabulary")
        return cls(chosen.keys, chosen.counts, tiles)

    @classmethod
    def from_sparse(
        cls,
        matrix: Any,
        keys: Iterable[Key] | None = None,
        *,
        max_memory: float | None = None,
        workers: int | None = None,
    ) -> "Cooccurrences":
        """Take a square matrix, `scipy.sparse` or dense. The keys default to the row numbers.

        A zero is no cell, and repeated cells add up.
        """
        from scipy import sparse

        budget, threads = memory_budget(max_memory), worker_count(workers)
        cells = sparse.coo_array(matrix)
        if len(cells.shape) != 2 or cells.shape[0] != cells.shape[1]:
            raise ValueError(
                f"the matrix must be square, not {cells.shape}; to embed both the rows and the "
                "columns of M, pass scipy.sparse.bmat([[None, M], [M.T, None]])"
            )
        if cells.dtype.kind not in "biuf":
            raise TypeError(f"the matrix must hold real numbers, not {cells.dtype}")
        words = cells.shape[0]
        listed = _distinct(range(words) if keys is None else keys)
        if len(listed) != words:
            raise ValueError(
                f"the matrix has {words:,} rows, but the vocabulary has {len(listed):,} keys"
            )
        if not words:
            raise NothingToTrainError("there are no co-occurrences: the matrix is empty")
        by_row = (matrix if sparse.issparse(matrix) else cells).astype(np.float64).tocsr()
        symmetric = not (by_row != by_row.T).nnz
        word_counts = np.diff(by_row.indptr).astype(np.int64)
        uniform = by_row.nnz > 1 and by_row.data.min() == by_row.data.max()
        del by_row
        step = cells_at_once(budget, threads)
        parts = (slice(first, first + step) for first in range(0, cells.nnz, step))
        batches = ((cells.row[p], cells.col[p], cells.data[p].astype(np.float64)) for p in parts)
        tiles = import_cells(batches, words, symmetric, budget, threads)
        _require_cells(tiles, "the matrix holds only zeros")
        if uniform:
            warnings.warn(
                "every count of the matrix is the same, and GloVe learns only from their "
                "differences; for an unweighted graph, train on random walks, or on A + A @ A",
                stacklevel=2,
            )
        return cls(listed, word_counts, tiles)

    @classmethod
    def from_stanford(
        cls,
        vocab_file: Source,
        cooccurrence_file: Source,
        *,
        encoding: str = "utf-8",
        max_memory: float | None = None,
        workers: int | None = None,
    ) -> "Cooccurrences":
        """Read the output of Stanford's `vocab_count`, and of its `cooccur` or `shuffle`."""
        budget, threads = memory_budget(max_memory), worker_count(workers)
        keys, word_counts = stanford.read_vocabulary(vocab_file, encoding)
        batches = stanford.read_cells(cooccurrence_file, len(keys), cells_at_once(budget, threads))
        tiles = import_cells(batches, len(keys), False, budget, threads)
        _require_cells(tiles, f"{name_of(cooccurrence_file)} is empty")
        return cls(keys, word_counts, tiles)

    @property
    def nnz(self) -> int:
        """The number of cells that are not zero."""
        return len(self._tiles)

    def to_sparse(self) -> Any:
        """The counts as a `scipy.sparse.csr_array`."""
        from scipy import sparse

        rows, columns, counts = map(np.concatenate, zip(*self._tiles.coordinates(), strict=True))
        return sparse.csr_array((counts, (rows, columns)), shape=(self._tiles.words,) * 2)

    def save_stanford(self, vocab_file: Source, cooccurrence_file: Source) -> None:
        """Write the files that Stanford's `shuffle` and `glove` read."""
        with atomic_write(vocab_file) as words, atomic_write(cooccurrence_file) as cells:
            stanford.write_vocabulary(words, self.keys, self.word_counts)
            stanford.write_cells(cells, self._tiles.coordinates())

    def __repr__(self) -> str:
        return f"<Cooccurrences: {len(self.keys):,} keys, {self.nnz:,} cells>"

    def _state(self) -> dict[str, Any]:
        table, cells = self._tiles.to_arrays()
        return {
            "keys": Keys(self.keys),
            "word_counts": self.word_counts,
            "groups": self._tiles.groups,
            "symmetric": self._tiles.symmetric,
            "tiles": table,
            "cells": cells[:, None],  # The format maps only matrices.
            "checksum": zlib.crc32(cells.data),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Cooccurrences":
        keys, cells = _distinct(state["keys"]), np.ravel(state["cells"])
        word_counts = np.array(state["word_counts"], np.int64)
        if word_counts.shape != (len(keys),) or word_counts.min() < 0:
            raise ValueError("the word counts do not fit the keys")
        if zlib.crc32(cells.data) != state["checksum"]:
            raise ValueError("the cells do not match their checksum")
        layout = len(keys), whole_number("groups", state["groups"], 1), bool(state["symmetric"])
        return cls(keys, word_counts, Tiles.from_arrays(*layout, state["tiles"], cells))


def _distinct(keys: Iterable[Key]) -> list[Key]:
    if isinstance(keys, str | bytes):
        raise TypeError(f"the keys must be a list, not the {type(keys).__name__} {keys[:40]!r}")
    listed = as_list(keys)
    if len(set(listed)) < len(listed):
        raise ValueError("the keys must be distinct")
    return listed


def _require_cells(tiles: Tiles, cause: str) -> None:
    if not tiles.tickets:
        raise NothingToTrainError(f"there are no co-occurrences: {cause}")
