"""Vectors as a PyTorch embedding, with the encoder that turns texts into its rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastwv import features
from fastwv.arrays import Key
from fastwv.corpus import Tokenizer
from fastwv.extras import import_extra

__all__ = ["Encoder", "to_torch"]

_SPECIAL = ("<pad>", "<unk>")


class Encoder:
    """Turns texts into the row numbers of an embedding. It holds no weights, and can be pickled.

    A token is found as written, or else in another letter case, or else is unknown. Without a
    `tokenizer`, a `str` is split at spaces, and what is not then a key is split by "words".
    """

    padding_index = 0
    unknown_index = 1

    def __init__(self, keys: Sequence[Key], tokenizer: Tokenizer = None) -> None:
        #: The key of each row. The first two are only names, which no text can spell.
        self.keys = [*_SPECIAL, *keys]
        self.tokenizer = tokenizer
        self._rows = {key: row for row, key in enumerate(keys, len(_SPECIAL))}

    def __len__(self) -> int:
        return len(self.keys)

    def __call__(self, texts: Iterable[Any], max_length: int | None = None) -> Any:
        """An int64 tensor with a row for each `str` or token list, padded to the longest.

        `max_length` cuts longer texts.
        """
        if max_length is not None and max_length < 1:
            raise ValueError(f"max_length must be None or at least 1, not {max_length}")
        corpus = features.encode_to_fit(self._rows, texts, self.tokenizer)
        rows = features.rows_of(self._rows, corpus.keys)
        rows[rows < 0] = self.unknown_index
        lengths = np.diff(corpus.offsets)
        # At least one column, since recurrent layers and pooling refuse an empty sequence.
        steps = np.arange(min(lengths.max(initial=1), max_length or np.inf), dtype=np.int64)
        filled = steps < lengths[:, np.newaxis]
        batch = np.full(filled.shape, self.padding_index, np.int64)
        batch[filled] = rows[corpus.ids[(corpus.offsets[:-1, np.newaxis] + steps)[filled]]]
        return import_extra("torch", "torch").from_numpy(batch)

    def decode(self, batch: Any) -> list[list[Key]]:
        """The keys of each row of a batch, without its padding."""
        return [[self.keys[i] for i in row if i != self.padding_index] for row in batch.tolist()]

    def unknown_words(self, texts: Iterable[Any]) -> Counter[Key]:
        """How often each word occurs that gets the unknown row."""
        corpus = features.encode_to_fit(self._rows, texts, self.tokenizer)
        found = features.rows_of(self._rows, corpus.keys) >= 0
        return features.unknown_counts(corpus.keys, corpus.ids, found)


def to_torch(
    vectors: Any,
    keys: Iterable[Key] | None = None,
    *,
    freeze: bool = False,
    tokenizer: Tokenizer = None,
    seed: int | None = 0,
) -> tuple[Any, Encoder]:
    """`KeyedVectors.to_torch`, for any model or vectors."""
    torch = import_extra("torch", "torch")
    vectors = features.vectors_of(vectors)
    if isinstance(keys, str):
        raise TypeError(f"keys is a list of words, not the str {keys!r:.40}")
    if not len(vectors.vectors):
        raise ValueError("there are no vectors to make an embedding of")
    chosen = list(vectors.index_to_key if keys is None else dict.fromkeys(keys))
    encoder = Encoder(chosen, tokenizer)
    weights = np.zeros((len(encoder), vectors.vector_size), np.float32)
    mean = weights[encoder.unknown_index] = vectors.vectors.mean(axis=0, dtype=np.float64)
    own = weights[len(_SPECIAL) :]
    if keys is None:
        own[:] = vectors.vectors
    else:
        own[:], found = features.look_up(vectors, chosen)
        missing = np.flatnonzero(~found)
        features.warn_of_unknown((chosen[i] for i in missing), "they get random rows")
        spread = own[found].std() if found.any() else 1 / vectors.vector_size
        own[missing] = np.random.default_rng(seed).normal(mean, spread, own[missing].shape)
    embedding = torch.nn.Embedding.from_pretrained(
        torch.from_numpy(weights), freeze=freeze, padding_idx=encoder.padding_index
    )
    return embedding, encoder
