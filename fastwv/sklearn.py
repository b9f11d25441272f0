"""A scikit-learn transformer from texts to pooled word vectors."""

import copy
import logging
import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import features, search
from fastwv.arrays import Floats, Key
from fastwv.corpus import EncodedCorpus, Tokenizer
from fastwv.extras import import_extra
from fastwv.loading import load
from fastwv.models import GloVe, Word2Vec
from fastwv.models.fasttext import FastText

import_extra("sklearn", "sklearn")

from sklearn import base  # noqa: E402
from sklearn.utils.validation import check_is_fitted, check_random_state  # noqa: E402

__all__ = ["EmbeddingVectorizer"]

logger = logging.getLogger(__name__)

_MODELS: dict[str, tuple[Any, dict[str, Any]]] = {
    "skipgram": (Word2Vec, {"sg": 1}),
    "cbow": (Word2Vec, {"sg": 0}),
    "fasttext": (FastText, {"sg": 1}),
    "glove": (GloVe, {}),
}
_POOLINGS = ("mean", "idf", "max")
# Labelled sets are small, and the usual five epochs leave their vectors close to random.
_WORDS_TO_TRAIN = 5_000_000
_MOST_EPOCHS = 50


class EmbeddingVectorizer(
    base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, base.BaseEstimator
):
    """Turns each text, a `str` or a list of tokens, into one vector.

    Args:
        vectors: A model, its vectors, or the path of either. With None, `fit` trains its own.
        pooling: "mean"; "idf", a mean that favours words which few of `fit`'s texts hold; or "max".
        normalize: Scales each text's vector to length 1.
        tokenizer: "words", "whitespace", or a function from a `str` to its tokens. By default
            "words", except that a key such as "U.S." or "item-7" stays whole between spaces.
        model: What `fit` trains: "skipgram", "cbow", "fasttext" or "glove".
        vector_size, window, min_count: That model's settings.
        epochs: By default the model's own, or up to 50 for a small corpus.
        model_params: Any other keywords of the model, such as ``{"pretrained": wv}``.
        n_jobs: Threads for training; -1 uses every core.
        random_state: With one thread, the same integer gives the same vectors.

    Attributes:
        wv_: The word vectors.
        coverage_: The share of the tokens given to `fit` that have a vector.
    """

    def __init__(
        self,
        vectors: Any = None,
        *,
        pooling: str = "mean",
        normalize: bool = False,
        tokenizer: Tokenizer = None,
        model: str = "skipgram",
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 2,
        epochs: int | None = None,
        model_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 1,
    ) -> None:
        self.vectors = vectors
        self.pooling = pooling
        self.normalize = normalize
        self.tokenizer = tokenizer
        self.model = model
        self.vector_size = vector_size
        self.window = window
        self.min_count = min_count
        self.epochs = epochs
        self.model_params = model_params
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Iterable[Any], y: Any = None) -> "EmbeddingVectorizer":
        """Train vectors on the texts, or take up the given ones."""
        self._fit(X)
        return self

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> Floats:
        """`fit` and `transform`, reading the texts once."""
        return self._pool(self._fit(X))

    def transform(self, X: Iterable[Any]) -> Floats:
        """A row for each text. Unknown words add nothing; a text without a known one is zeros."""
        return self._pool(self._encode(X))

    def unknown_words(self, X: Iterable[Any]) -> Counter[Key]:
        """How often each word without a vector occurs in the texts."""
        corpus = self._encode(X)
        _, found = features.look_up(self.wv_, corpus.keys)
        return features.unknown_counts(corpus.keys, corpus.ids, found)

    def _encode(self, texts: Iterable[Any]) -> EncodedCorpus:
        check_is_fitted(self)
        return features.encode_to_fit(self.wv_.key_to_index, texts, self.tokenizer)

    def _fit(self, texts: Iterable[Any]) -> EncodedCorpus:
        if self.pooling not in _POOLINGS:
            raise ValueError(f"pooling must be one of {_POOLINGS}, not {self.pooling!r}")
        if self.vectors is None:
            corpus = features.encode_texts(texts, self.tokenizer or "words")
            self.wv_ = self._train(corpus)
        else:
            is_path = isinstance(self.vectors, str | os.PathLike)
            self.wv_ = features.vectors_of(load(self.vectors) if is_path else self.vectors)
            corpus = self._encode(texts)
        self._n_features_out = self.wv_.vector_size
        _, found = features.look_up(self.wv_, corpus.keys)
        self.coverage_ = float(found[corpus.ids].mean()) if len(corpus.ids) else math.nan
        self._text_count, self._texts_with = len(corpus), None
        if self.pooling == "idf":
            present = features.presence(corpus, np.ones_like(found))
            self._texts_with = dict(zip(corpus.keys, present.getnnz(axis=0).tolist(), strict=True))
        return corpus

    def _train(self, corpus: EncodedCorpus) -> Any:
        if self.model not in _MODELS:
            raise ValueError(f"model must be one of {tuple(_MODELS)}, not {self.model!r}")
        kind, settings = _MODELS[self.model]
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        epochs = self.epochs
        if epochs is None:
            enough = min(_WORDS_TO_TRAIN // max(len(corpus.ids), 1), _MOST_EPOCHS)
            epochs = max(kind().epochs, enough)
        settings = settings | {
            "vector_size": self.vector_size,
            "window": self.window,
            "min_count": self.min_count,
            "epochs": epochs,
            "workers": 1 if self.n_jobs is None else self.n_jobs,
            "seed": int(seed),
            "progress": False,
        }
        return kind(corpus, **(settings | (self.model_params or {}))).wv

    def _pool(self, corpus: EncodedCorpus) -> Floats:
        matrix, found = features.look_up(self.wv_, corpus.keys)
        self._report_unknown(corpus, found)
        if self.pooling == "max":
            pooled = features.max_pool(corpus, matrix, found)
        else:
            pooled = features.mean_pool(corpus, matrix, found * self._weights(corpus.keys))
        return search.unit(pooled) if self.normalize else pooled

    def _weights(self, tokens: list[Key]) -> NDArray[Any]:
        if self._texts_with is None:
            return np.ones(len(tokens))
        counts = np.array([self._texts_with.get(token, 0) for token in tokens])
        return np.asarray(np.log((1 + self._text_count) / (1 + counts)) + 1)  # As TfidfTransformer.

    def _report_unknown(self, corpus: EncodedCorpus, found: NDArray[Any]) -> None:
        known = features.known_per_text(corpus, found)
        tokens, blank = len(corpus.ids), known == 0
        logger.info(
            "%d of %d tokens are unknown, and %d of %d texts have no known word",
            *(tokens - known.sum(), tokens, blank.sum(), len(blank)),
        )
        # The words are fixed, so that a grid search shows each warning once.
        advice = "; unknown_words(X) lists the words that have no vector"
        if 2 * known.sum() < tokens:
            warnings.warn("most tokens are unknown: check the tokenizer" + advice, stacklevel=3)
        elif (blank & (np.diff(corpus.offsets) > 0)).any():
            warnings.warn("texts without a known word became zeros" + advice, stacklevel=3)

    def __sklearn_clone__(self) -> "EmbeddingVectorizer":
        """Shares `vectors`, which are only read, and may be too large to copy for every fold."""
        light = copy.copy(self)
        light.vectors = None
        twin: EmbeddingVectorizer = base.BaseEstimator.__sklearn_clone__(light)
        twin.vectors = self.vectors
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
