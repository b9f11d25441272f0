"""An approximate index for ``most_similar(indexer=...)``, on USearch's HNSW graph."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastwv import search
from fastwv.extras import import_extra
from fastwv.machine import usable_cores
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.vector_queries import Neighbours

_ROWS_AT_ONCE = 1 << 14


class ApproximateIndex:
    """Finds near neighbours without scanning every vector. Needs the ``ann`` extra.

    It copies the vectors of `model` (KeyedVectors, or a model with `wv`) as they are now. Each
    is linked to `connectivity` others, and a search weighs `expansion` candidates: more of
    either finds more of the true neighbours, more slowly.
    """

    def __init__(self, model: Any, *, connectivity: int = 16, expansion: int = 128) -> None:
        usearch = import_extra("usearch.index", "ann")
        wv: KeyedVectors = getattr(model, "wv", model)
        self._keys = list(wv.index_to_key)
        self._index = usearch.Index(
            ndim=wv.vector_size,
            metric="ip",
            dtype="f32",
            connectivity=connectivity,
            expansion_search=expansion,
        )
        rows = np.unique(np.fromiter(wv.key_to_index.values(), np.int64))
        # Threads leave a few nodes poorly linked, which a small index would notice.
        threads = usable_cores() if len(rows) > _ROWS_AT_ONCE else 1
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows[start : start + _ROWS_AT_ONCE]
            block = block[np.isfinite(wv.vectors[block]).all(axis=1)]
            units = search.unit(wv.vectors[block].astype(np.float32))
            self._index.add(block, units, threads=threads)

    def most_similar(self, vector: ArrayLike, num_neighbors: int) -> Neighbours:
        """The keys nearest to `vector` and their cosines, best first."""
        direction = search.unit(np.asarray(vector, np.float32))
        if direction.shape != (self._index.ndim,):
            raise ValueError(f"expected {self._index.ndim} numbers, not shape {direction.shape}")
        count = min(num_neighbors, len(self._index))
        if count < 1:
            return []
        found = self._index.search(direction, count, threads=1)
        pairs = zip(found.keys.tolist(), (1 - found.distances).clip(-1, 1).tolist(), strict=True)
        return [(self._keys[row], cosine) for row, cosine in pairs]
