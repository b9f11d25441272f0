"""From texts to their tokens' vectors, and to one pooled vector a text.

Texts are tokenized natively, each distinct token is looked up once, and pooling is one sparse
product, so no Python code runs for each token.
"""

import logging
import os
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Sized
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Counts, Flags, Floats, Ids, Key
from fastwv.corpus import EncodedCorpus, Tokenizer, encode_corpus

logger = logging.getLogger(__name__)

# Enough of the commonest keys to show whether a vocabulary has capitals.
_CASE_SAMPLE = 1000
_TOKENS_AT_ONCE = 1 << 14


def vectors_of(model: Any) -> Any:
    """The word vectors of a model, or the vectors themselves."""
    vectors = getattr(model, "wv", model)
    if not hasattr(vectors, "key_to_index"):
        raise TypeError(
            f"expected a model or KeyedVectors, not {model!r:.60}; fastwv.load opens a file of them"
        )
    return vectors


def finite_copy(vectors: NDArray[Any]) -> Floats:
    """The matrix in single precision, for work in which one bad row would spoil them all."""
    matrix = np.array(vectors, np.float32)
    if not np.isfinite(matrix).all():
        raise ValueError("the vectors hold NaN or infinity")
    return matrix


def has_subwords(vectors: Any) -> bool:
    """Whether `vectors` compose a vector for any string, as FastText's do."""
    return bool(getattr(vectors, "bucket", 0))


def rows_of(index: Mapping[Any, int], tokens: Sequence[Key]) -> Counts:
    """The row of each token: as written, or else in another letter case, or else -1."""

    def row_of(token: Key) -> int:
        if isinstance(token, str):
            for form in (token.lower(), token.title(), token.upper()):
                if form in index:
                    return index[form]
        return -1

    return np.array([index[t] if t in index else row_of(t) for t in tokens], np.int64)


def look_up(vectors: Any, tokens: Sequence[Key]) -> tuple[Floats, Flags]:
    """The vector of each token, or zeros, and whether it has one."""
    rows = rows_of(vectors.key_to_index, tokens)
    found = rows >= 0
    matrix = np.zeros((len(tokens), vectors.vector_size), np.float32)
    matrix[found] = vectors.vectors[rows[found]]
    if has_subwords(vectors):
        common = [key for key in vectors.index_to_key[:_CASE_SAMPLE] if isinstance(key, str)]
        # N-grams with capitals were never trained if the corpus had none.
        spell = str.lower if all(key == key.lower() for key in common) else str
        unseen = {
            i: spell(token)
            for i in np.flatnonzero(~found).tolist()
            if isinstance(token := tokens[i], str)
        }
        if unseen:
            matrix[list(unseen)], found[list(unseen)] = vectors[list(unseen.values())], True
    return matrix, found


def warn_of_unknown(words: Iterable[Key], consequence: str) -> list[Key]:
    """Log the words that have no vector, if there are any, and return each once."""
    unknown = list(dict.fromkeys(words))
    if unknown:
        shown = ", ".join(map(repr, unknown[:10])) + (", ..." if len(unknown) > 10 else "")
        logger.warning("no vector for %s (%d in all): %s", shown, len(unknown), consequence)
    return unknown


def as_pairs(pairs: Iterable[Any]) -> list[tuple[Any, Any]]:
    """The items as tuples, if each is a pair."""
    listed = list(pairs.to_numpy().tolist() if hasattr(pairs, "columns") else pairs)  # type: ignore[attr-defined]
    for item in listed:
        if isinstance(item, str) or not isinstance(item, Sized) or len(item) != 2:
            raise ValueError(f"expected a list of pairs, but one item is {item!r:.60}")
    return [(first, second) for first, second in listed]


def as_texts(texts: Iterable[Any]) -> list[Any]:
    """The items of a list or a column, if each is a `str` or a list of tokens."""
    if isinstance(texts, str | bytes | os.PathLike):
        raise ValueError(f"expected a list of texts, not the single {texts!r:.40}")
    if hasattr(texts, "nnz"):
        raise ValueError("expected a list of texts, not a sparse matrix")
    shape: Any = getattr(texts, "shape", ())
    if len(shape) == 2 and (shape[1] == 1 or hasattr(texts, "columns")):
        if shape[1] != 1:
            raise ValueError(f"expected one column of texts, not a table of {shape[1]}")
        texts = np.asarray(texts)[:, 0]
    rows: list[Any] = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    if not all(issubclass(kind, str) for kind in set(map(type, rows))):
        for position, row in enumerate(rows):
            if isinstance(row, bytes) or not isinstance(row, Iterable):
                raise ValueError(
                    f"text {position} is {row!r:.40}, not a str or a list of tokens; "
                    "replace missing texts with ''"
                )
    return rows


def encode_texts(texts: Iterable[Any], tokenizer: Tokenizer) -> EncodedCorpus:
    """One sentence for each text, even an empty one."""
    rows = iter(as_texts(texts))  # A list of strings might be taken for the names of files.
    return encode_corpus(rows, tokenizer=tokenizer or "whitespace", keep_blank=True, workers=1)


def encode_to_fit(
    index: Container[Any], texts: Iterable[Any], tokenizer: Tokenizer
) -> EncodedCorpus:
    """`encode_texts`, where no tokenizer means one that suits the keys of `index`.

    What stands between spaces stays whole if it is a key, as written or in lower case, such as
    "U.S." or "item-7". All else is split by "words".
    """
    rows = as_texts(texts)
    corpus = encode_texts(rows, tokenizer)
    if tokenizer is not None or not rows or not isinstance(rows[0], str):
        return corpus
    chunks = [key if key in index else str(key).lower() for key in corpus.keys]
    whole = np.array([chunk in index for chunk in chunks], bool)
    parts = encode_texts(["" if chunk in index else chunk for chunk in chunks], "words")
    ids = {key: i for i, key in enumerate(parts.keys)}
    kept = [ids.setdefault(chunk, len(ids)) for chunk in compress(chunks, whole)]
    # The tokens of every distinct chunk, end to end, from which each occurrence is gathered.
    tokens = np.insert(parts.ids, parts.offsets[:-1][whole], kept)
    sizes = np.diff(parts.offsets) + whole
    lengths = sizes[corpus.ids]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    places = np.repeat(np.cumsum(sizes)[corpus.ids] - bounds[1:], lengths) + np.arange(bounds[-1])
    return EncodedCorpus(list(ids), tokens[places], bounds[corpus.offsets])


def unknown_counts(keys: Sequence[Key], ids: Ids, found: Flags) -> Counter[Key]:
    """How often each key that was not `found` occurs among `ids`."""
    counts = np.bincount(ids, minlength=len(found)) * ~found
    return Counter({keys[i]: int(counts[i]) for i in np.flatnonzero(counts).tolist()})


def known_per_text(corpus: EncodedCorpus, found: Flags) -> Counts:
    """How many of each text's tokens were found."""
    return np.diff(np.concatenate([[0], np.cumsum(found[corpus.ids])])[corpus.offsets])


def bags_of_words(corpus: EncodedCorpus, weights: NDArray[Any]) -> Any:
    """A sparse matrix with a row for each text and a column for each distinct token.

    Each occurrence of a token adds that token's weight.
    """
    from scipy import sparse

    parts = weights.astype(np.float32)[corpus.ids], corpus.ids, corpus.offsets
    return sparse.csr_matrix(parts, shape=(len(corpus), len(weights)))


def presence(corpus: EncodedCorpus, wanted: Flags) -> Any:
    """Bags of words that hold a 1 for each `wanted` token of a text, however often it occurs."""
    return bags_of_words(corpus, wanted).copy().sign()  # Merging would sort the corpus's own ids.


def mean_pool(corpus: EncodedCorpus, matrix: Floats, weights: NDArray[Any]) -> Floats:
    """The weighted mean of each text's rows of `matrix`; zeros where no token has weight."""
    bags = bags_of_words(corpus, weights)
    totals = bags @ np.ones((len(weights), 1), np.float32)
    pooled: Floats = bags @ matrix
    pooled /= totals + (totals == 0)
    return pooled


def max_pool(corpus: EncodedCorpus, matrix: Floats, found: Flags) -> Floats:
    """The highest value in each column over each text's found tokens; zeros if it has none."""
    kept = found[corpus.ids]
    ids = corpus.ids[kept]
    owners = np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))[kept]
    pooled = np.full((len(corpus), matrix.shape[1]), -np.inf, np.float32)
    for first in range(0, len(ids), _TOKENS_AT_ONCE):
        block = slice(first, first + _TOKENS_AT_ONCE)
        texts, starts = np.unique(owners[block], return_index=True)
        pooled[texts] = np.maximum(pooled[texts], np.maximum.reduceat(matrix[ids[block]], starts))
    pooled[np.bincount(owners, minlength=len(corpus)) == 0] = 0
    return pooled
