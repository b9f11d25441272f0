"""Gives the tags of documents their rows, in gensim's layout."""

from dataclasses import dataclass

import numpy as np

from fastwv.arrays import Counts, Key
from fastwv.limits import MAX_UNUSED_TAG_ROWS
from fastwv.machine import usable_memory
from fastwv.models import weights
from fastwv.models.keyedvectors import KeyedVectors

_UNUSED_ROWS_PER_TAG = 10
_SEED_OFFSET = 7919  # gensim's, so that tags do not start as copies of the words
_COUNTS = ("doc_count", "word_count")


@dataclass(frozen=True)
class TagRows:
    """New contents for a model's `dv`: its first `kept` rows, then those of new tags."""

    keys: list[Key]
    kept: int
    documents: Counts
    words: Counts

    @classmethod
    def plan(
        cls, dv: KeyedVectors, kept: int, tags: list[Key], documents: Counts, words: Counts
    ) -> "TagRows":
        """Lay out rows for counted tags: the integers from 0 to the highest, then the others."""
        keys = dv.index_to_key[:kept]
        numbers = [int(tag) for tag in tags if isinstance(tag, int)]
        lowest, highest = min(numbers, default=0), max(numbers, default=-1)
        limit = kept + MAX_UNUSED_TAG_ROWS + _UNUSED_ROWS_PER_TAG * len(numbers)
        if lowest < 0 or highest >= limit:
            tag = lowest if lowest < 0 else highest
            raise ValueError(
                f"the tag {tag} cannot be used: an integer tag is a row number, which for "
                f"{len(numbers):,} such tags must be from 0 to {limit - 1:,}; number the documents "
                "from 0, or give ids as strings, with str(tag)"
            )
        keys = list(dict.fromkeys([*keys, *range(highest + 1), *tags]))
        needed, available = 4 * len(keys) * dv.vector_size, usable_memory()
        if needed > available:
            raise MemoryError(
                f"{len(keys):,} tags of {dv.vector_size} dimensions need {needed / 1e9:.1f} GB, "
                f"and this process may use {available / 1e9:.1f} GB: lower vector_size, or train "
                "on some documents and infer the others"
            )
        index = dict(zip(keys, range(len(keys)), strict=True))
        rows = np.fromiter(map(index.__getitem__, tags), np.intp, len(tags))
        totals = np.zeros((2, len(keys)), np.int64)
        totals[:, :kept] = [column[:kept] for column in counts_of(dv)]
        totals[:, rows] += documents, words
        return cls(keys, kept, *totals)

    def install(self, dv: KeyedVectors, seed: int | None) -> None:
        """Make these the rows of `dv`. New ones are small and random, or zero if without text."""
        kept, size = self.kept, len(self.keys)
        seed = None if seed is None else int(seed) + _SEED_OFFSET
        dv.vectors = weights.random_rows(dv.vectors[:kept], kept, size, dv.vector_size, seed)
        # Noise in a row that is never trained would turn up among the nearest neighbours.
        dv.vectors[kept + np.flatnonzero(self.words[kept:] == 0)] = 0
        dv.vectors_lockf = weights.grown_locks(weights.locks(dv, "vectors_lockf"), kept, size)
        dv.index_to_key = self.keys
        dv.key_to_index = dict(zip(self.keys, range(size), strict=True))
        dv.expandos = {name: column[:kept] for name, column in dv.expandos.items() if kept}
        dv.allocate_vecattrs()
        dv.expandos.update(zip(_COUNTS, (self.documents, self.words), strict=True))
        dv.norms = None


def counts_of(dv: KeyedVectors) -> tuple[Counts, Counts]:
    """The documents and the words that each tag has been counted on."""
    unknown = np.broadcast_to(np.int64(0), len(dv))
    documents, words = (np.asarray(dv.expandos.get(name, unknown), np.int64) for name in _COUNTS)
    return documents, words
