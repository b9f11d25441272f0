"""The query half of KeyedVectors: similarities, neighbours and rankings."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastwv import search
from fastwv.arrays import Floats, Key
from fastwv.extras import import_extra
from fastwv.models.vector_store import VectorStore, as_list
from fastwv.search import Ranking

logger = logging.getLogger(__name__)

Neighbours: TypeAlias = list[tuple[Any, float]]


class Indexer(Protocol):
    """What ``most_similar(indexer=...)`` needs of an approximate index."""

    def most_similar(self, vector: NDArray[Any], num_neighbors: int) -> Neighbours:
        """The keys nearest to `vector` and their similarities, best first."""


class _Query(NamedTuple):
    """Keys or vectors, and the weight of each."""

    items: list[Any]
    weights: list[float]


class VectorQueries(VectorStore):
    """Cosine queries over a store of vectors. A zero vector has cosine 0 with everything."""

    @overload
    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Indexer | None = None,
    ) -> Neighbours: ...

    @overload
    def most_similar(self, positive: Any = ..., negative: Any = ..., **options: Any) -> Any: ...

    def most_similar(  # type: ignore[misc]
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Indexer | None = None,
    ) -> Neighbours | Floats:
        """The `topn` keys nearest to the `positive` items less the `negative`, with their cosines.

        An item is a key, a vector, or a pair of either and a weight. Keys count as unit vectors,
        and are left out of the result. ``topn=None`` gives the array of all cosines instead.
        Only the first `restrict_vocab` rows are searched, or else those from `clip_start` to
        `clip_end`. An `indexer`, such as `ApproximateIndex`, answers searches of all rows.
        """
        if topn is not None and topn < 1:
            return []
        query = self._query(positive, negative)
        direction = self._direction(query)
        span = self._span(restrict_vocab, clip_start, clip_end)
        if topn is None:
            return search.cosines(self.vectors[span], direction).clip(-1, 1)
        own = self._own_rows(query)
        if indexer is not None and span == self._span(None):
            found = indexer.most_similar(search.unit(direction), int(topn) + len(own))
            return [pair for pair in found if self.key_to_index.get(pair[0]) not in own][:topn]
        scores = search.cosines(self.vectors[span], direction)
        return self._neighbours(search.best(scores, int(topn) + len(own)), own, topn, span.start)

    def most_similar_batch(
        self, queries: Iterable[Any], topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """``[most_similar(query, topn=topn) for query in queries]``, many times faster.

        Each query is a key, a vector, or a list of items; ``[b, c, (a, -1)]`` is an analogy.
        """
        if isinstance(queries, str | bytes):
            raise TypeError(f"queries must be a list; for one key, use most_similar({queries!r})")
        parsed = [self._query(query, None) for query in as_list(queries)]
        if topn < 1 or not parsed:
            return [[] for _ in parsed]
        owns = [self._own_rows(query) for query in parsed]
        vectors = self.vectors[self._span(restrict_vocab)]
        count = int(topn) + max(map(len, owns))
        rankings = search.nearest(vectors, list(map(self._direction, parsed)), count)
        return [self._neighbours(*each, topn) for each in zip(rankings, owns, strict=True)]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """`most_similar` by Levy and Goldberg's 3CosMul, which multiplies shifted cosines."""
        if topn is not None and topn < 1:
            return []
        query = self._query(positive, negative)
        if max(query.weights) <= 0:
            raise ValueError("cannot compute similarity with no positive input")
        vectors = self.vectors[self._span(restrict_vocab)]
        above, below = np.ones((2, len(vectors)), np.float32)
        for vector, weight in zip(self._item_vectors(query.items), query.weights, strict=True):
            # As in gensim, a raw vector's length counts.
            dots = search.cosines(vectors, vector) * np.float32(np.linalg.norm(vector))
            product = above if weight > 0 else below
            product *= ((1 + dots) / 2) ** abs(weight)
        scores = above / (below + np.float32(search.COSMUL_EPSILON))
        if topn is None:
            return scores
        own = self._own_rows(query)
        ranking = search.best(scores, int(topn) + len(own))
        return [(self.index_to_key[row], score) for row, score in ranking if row not in own][:topn]

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one word."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one vector."""
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def similarity(self, w1: Key, w2: Key) -> np.floating[Any]:
        """The cosine of two keys."""
        return self._cosine(self.get_vector(w1), self.get_vector(w2))

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.floating[Any]:
        """The cosine of the means of two lists of keys. Unknown keys are skipped."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("At least one of the passed lists is empty.")
        return self._cosine(
            *(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2))
        )

    def distance(self, w1: Key, w2: Key) -> np.floating[Any]:
        """One minus the cosine of two keys."""
        return np.float32(1) - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Floats:
        """One minus the cosine of a key or vector with each of `other_words`, or with all keys."""
        is_key = self._is_one_key(word_or_vector)
        vector = self.get_vector(word_or_vector) if is_key else word_or_vector
        others = as_list(other_words)
        return 1 - self.cosine_similarities(
            vector, self._vectors_of(others) if others else self.vectors
        )

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> Floats:
        """The cosine of one vector with each row of a matrix."""
        return search.cosines(np.asarray(vectors_all), vector_1).clip(-1, 1)

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> NDArray[Any]:
        """The weighted mean of keys and vectors; zeros if no key is known.

        `pre_normalize` scales each key's vector to length 1 first, and `post_normalize` the mean.
        """
        items = as_list(keys)
        if not items:
            raise ValueError("cannot compute mean with no input")
        shares = np.ones(len(items)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(items),):
            raise ValueError(f"{len(items)} keys need as many weights, not {shares.size}")
        if ignore_missing:
            known = [i for i, item in enumerate(items) if _is_vector(item) or item in self]
            items, shares = [items[i] for i in known], shares[known]
        mean = shares @ self._item_vectors(items, pre_normalize) / (np.abs(shares).sum() or 1)
        return (search.unit(mean) if post_normalize else mean).astype(self.vectors.dtype)

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Any]]:
        """Pairs of a score and a word, from the nearest to the words' mean to the furthest."""
        known = self._known(words)
        if not known:
            raise ValueError("cannot select a word from an empty list")
        vectors = self._item_vectors(known, use_norm)
        scores = vectors @ self.get_mean_vector(list(vectors), post_normalize=True)
        pairs = list(zip(scores.astype(np.float32), known, strict=True))
        return sorted(pairs, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Any:
        """The word furthest from the mean of them all."""
        return self.rank_by_centrality(words)[-1][1]

    def most_similar_to_given(self, key1: Key, keys_list: Iterable[Key]) -> Any:
        """The one of `keys_list` that is nearest to `key1`."""
        keys = as_list(keys_list)
        if not keys:
            raise ValueError("cannot select a key from an empty list")
        return keys[int(np.nanargmin(self.distances(key1, keys)))]

    def closer_than(self, key1: Key, key2: Key) -> list[Any]:
        """All keys that are nearer to `key1` than `key2` is, in the order of their rows."""
        distances = self.distances(key1)
        row = self.get_index(key2, -1)
        closer = distances < (distances[row] if row >= 0 else self.distance(key1, key2))
        own = self.get_index(key1, -1)
        return [self.index_to_key[i] for i in np.flatnonzero(closer).tolist() if i != own]

    def rank(self, key1: Key, key2: Key) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """The cosine of two words over the sum of the cosines of `wa`'s `topn` neighbours."""
        neighbours = self.similar_by_key(wa, topn)
        if not neighbours:
            raise ValueError("cannot compute a relative similarity without any similar words")
        return float(self.similarity(wa, wb)) / sum(float(score) for _, score in neighbours)

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """The Word Mover's Distance between two lists of words (Kusner et al. 2015).

        Unknown words are dropped, and a document with no other is infinitely far away.
        Needs the ``wmd`` extra.
        """
        transport = import_extra("ot", "wmd")
        from scipy.spatial.distance import cdist

        bags = [Counter(self._known(document)) for document in (document1, document2)]
        if not all(bags):
            return float("inf")
        costs = cdist(*(self._item_vectors(list(bag), norm) for bag in bags))
        masses = (np.array(list(bag.values())) / bag.total() for bag in bags)
        return float(transport.emd2(*masses, costs))

    def _known(self, words: Iterable[Key]) -> list[Key]:
        known: list[Key] = []
        unknown: list[Key] = []
        for word in as_list(words):
            (known if word in self else unknown).append(word)
        if unknown:
            logger.info("ignoring %d unknown words, such as %r", len(unknown), unknown[0])
        return known

    def _query(self, positive: Any, negative: Any) -> _Query:
        query = _Query([], [])
        for side, sign in ((positive, 1.0), (negative, -1.0)):
            if side is None:
                continue
            for item in [side] if self._is_item(side) else as_list(side):
                if self._is_item(item):
                    term, weight = item, sign
                elif len(item) == 2:
                    term, weight = item
                else:
                    raise KeyError(f"{item!r} is no key, no array, and no pair of one and a weight")
                query.items.append(term)
                query.weights.append(float(weight))
        if not query.items:
            raise ValueError("cannot compute similarity with no input")
        return query

    def _is_item(self, value: Any) -> bool:
        return value.ndim == 1 if _is_vector(value) else self._is_one_key(value)

    def _item_vectors(self, items: list[Any], normalize: bool = True) -> NDArray[np.float64]:
        """A row for each key or vector. Only the keys' vectors are normalised."""
        keys = [item for item in items if not _is_vector(item)]
        found = self._vectors_of(keys)
        # Rounded as `get_vector(key, norm=True)` is, so that a key and that vector rank alike.
        found = (search.unit(found) if normalize else found).astype(np.float64)
        if len(keys) == len(items):
            return found
        for item in filter(_is_vector, items):
            if item.shape != found.shape[1:]:
                raise ValueError(f"expected a vector of shape {found.shape[1:]}, not {item.shape}")
        rows = iter(found)
        return np.array([item if _is_vector(item) else next(rows) for item in items], np.float64)

    def _direction(self, query: _Query) -> Any:
        """The weighted sum of the query's items, in double precision."""
        if len(query.items) == 1:  # Small searches notice the saving.
            [item], [weight] = query
            vector = item if _is_vector(item) else search.unit(self.get_vector(item))
            return np.multiply(vector, weight, dtype=np.float64)
        return np.array(query.weights) @ self._item_vectors(query.items)

    def _own_rows(self, query: _Query) -> set[int]:
        return {self.get_index(item, -1) for item in query.items if not _is_vector(item)} - {-1}

    def _span(self, restrict_vocab: int | None, start: int = 0, stop: int | None = None) -> slice:
        """The rows to search."""
        if len(self.vectors) != len(self):
            raise ValueError(f"there are {len(self.vectors)} vectors for {len(self)} keys")
        span = slice(restrict_vocab) if restrict_vocab else slice(start, stop or None)
        return slice(*span.indices(self._filled_rows()))

    def _neighbours(self, ranking: Ranking, own: set[int], topn: int, start: int = 0) -> Neighbours:
        """Names the rows, which count from `start`. Rounding may have taken a cosine past 1."""
        keys = self.index_to_key
        return [
            (keys[start + row], cosine if -1 <= cosine <= 1 else math.copysign(1, cosine))
            for row, cosine in ranking
            if start + row not in own
        ][:topn]

    def _cosine(self, a: NDArray[Any], b: NDArray[Any]) -> np.floating[Any]:
        kind: type[np.floating[Any]] = np.float64 if a.dtype == np.float64 else np.float32
        a, b = a.astype(np.float64), b.astype(np.float64)
        lengths = (float(a.dot(a)) * float(b.dot(b))) ** 0.5
        return kind(min(max(float(a.dot(b)) / (lengths or 1), -1), 1))


def _is_vector(item: Any) -> bool:
    return isinstance(item, np.ndarray)
