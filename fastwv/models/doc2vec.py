"""Paragraph vectors (Le and Mikolov, 2014)."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat
from operator import attrgetter
from typing import Any, cast

import numpy as np

from fastwv import search, vocab
from fastwv.arrays import Floats, Key
from fastwv.corpus import Corpus, encode_corpus
from fastwv.corpus.tagged import (
    TaggedCensus,
    TaggedCorpus,
    TaggedDocument,
    TaggedLineDocument,
    document_words,
    open_documents,
    without_tags,
)
from fastwv.corpus.text import TextOptions
from fastwv.formats.streams import Source
from fastwv.limits import MAX_VECTOR_SIZE
from fastwv.models import weights
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.tags import TagRows, counts_of
from fastwv.models.vocabulary import VocabularyModel
from fastwv.models.word2vec import FAST_VERSION, Word2Vec
from fastwv.training.documents import Documents, DocumentSettings
from fastwv.training.inference import Inference
from fastwv.training.settings import (
    Run,
    SgdSettings,
    real_number,
    switch,
    whole_number,
    worker_count,
)
from fastwv.training.sgd import Weights
from fastwv.training.vocabularies import InputVocabulary

__all__ = ["FAST_VERSION", "Doc2Vec", "KeyedVectors", "TaggedDocument", "TaggedLineDocument"]

_PADDING_WORD = "\0"
_INFERENCE_SETTINGS = attrgetter(
    *("sg", "dm_concat", "dm_tag_count", "window", "shrink_windows", "cbow_mean", "cbow_exact"),
    *("hs", "softmax", "negative", "ns_exponent", "sample", "seed", "alpha"),
)


class Doc2Vec(Word2Vec):
    """Vectors for documents, with the keywords and defaults of gensim's class.

    Given documents, the constructor builds the vocabulary and trains. The vector of each tag is
    then in `dv`, and `infer_vector` gives one for a new document.

    Args:
        documents: `TaggedDocument` objects, or any others that have `words` and `tags`.
        corpus_file: A text file with one document a line, or any other corpus without tags.
            Each document is tagged with its position, from 0.
        dm: 1 predicts each word from the tags and its window together (PV-DM), and 0 from each
            tag alone (PV-DBOW).
        dm_mean: DM takes the mean of its inputs (1) or their sum (0); by default, `cbow_mean`.
        dm_concat: 1 makes DM concatenate them instead, which gives a far larger, slower model.
        dm_tag_count: The number of tags that every document has under `dm_concat`.
        dbow_words: 1 makes DBOW train `wv` too, by skip-gram. Otherwise `wv` stays random.
        dv: A `KeyedVectors` to hold the tags. Those that it has keep their vectors to start from.
        dv_mapfile: Accepted for gensim's sake; it has no effect.
        options: Any keyword of `Word2Vec` but `sg`. The others here mean what they do there.
    """

    dv: KeyedVectors
    """The vectors of the tags."""

    _unsaved = Word2Vec._unsaved | {"sg"}

    def __init__(
        self,
        documents: Any = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: str | None = None,
        trim_rule: vocab.TrimRule | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **options: Any,
    ) -> None:
        for name in options.keys() & {"sg", "sentences"}:
            raise TypeError(f"Doc2Vec takes dm= and documents=, not {name}=")
        if dm_mean is not None:
            options["cbow_mean"] = int(switch("dm_mean", dm_mean))
        if switch("dm_concat", dm_concat):
            options["null_word"] = 1
        self.dbow_words, self.dm_concat, self.dm_tag_count = dbow_words, dm_concat, dm_tag_count
        self._inference: tuple[Any, Inference, Any] | None = None
        options.update(window=window, epochs=epochs, shrink_windows=shrink_windows, comment=comment)
        super().__init__(vector_size=vector_size, sg=int(not switch("dm", dm)), **options)
        self.dv = KeyedVectors(int(vector_size)) if dv is None else dv
        if self.dv.vector_size != vector_size:
            raise ValueError(f"dv has vectors of size {self.dv.vector_size}, not {vector_size}")
        if documents is not None or corpus_file is not None:
            self.update(documents, corpus_file, trim_rule=trim_rule, callbacks=callbacks)

    @property
    def dm(self) -> bool:
        """Whether this is a distributed-memory model."""
        return not self.sg

    @property
    def dbow(self) -> bool:
        """Whether this is a distributed bag of words."""
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """`dv`, by the name that some graph libraries use."""
        return self.dv

    @property
    def layer1_size(self) -> int:
        """The width of the output rows."""
        return int(self.vector_size) * max(self._pieces(), 1)

    def __getitem__(self, key: Any) -> Floats:
        """The vector of a word, or else of a tag; for a list of them, a matrix."""
        if not self.dv._is_one_key(key):
            return np.vstack([self[each] for each in key])
        return self.wv[key] if key in self.wv.key_to_index else self.dv[key]

    def __contains__(self, key: Key) -> bool:
        return key in self.wv.key_to_index or key in self.dv

    def __repr__(self) -> str:
        pooling = "concat" if self.dm_concat else "mean" if self.cbow_mean else "sum"
        mode = f"dm-{pooling}" if self.dm else "dbow-words" if self.dbow_words else "dbow"
        return (
            f"{type(self).__name__}<{mode}, tags={len(self.dv)}, vocab={len(self.wv)}, "
            f"vector_size={self.vector_size}, alpha={self.alpha}>"
        )

    def infer_vector(
        self,
        doc_words: Any,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Floats:
        """Train a vector for a list of tokens, leaving the model as it is.

        The same tokens always give the same vector. Unknown ones are ignored, and a document with
        no others gives zeros. The rates and `epochs` default to the model's own.
        """
        inference, run = self._ready_to_infer(alpha, min_alpha, epochs)
        if type(doc_words) is not list:
            words = getattr(doc_words, "words", doc_words)
            doc_words = document_words(words, TextOptions(self.tokenizer), 0)
        try:
            rows = list(map(self.wv.key_to_index.get, doc_words, repeat(-1)))
        except TypeError:
            raise TypeError(
                "infer_vector takes one flat list of tokens; for many documents, use infer_vectors"
            ) from None
        return inference.infer_one(rows, run)

    def infer_vectors(
        self,
        documents: Any,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Floats:
        """A row for each document of any corpus, as `infer_vector` gives it, on all `workers`."""
        inference, run = self._ready_to_infer(alpha, min_alpha, epochs)
        workers = worker_count(self.workers)
        reading = {"tokenizer": self.tokenizer, "encoding": self.encoding, "keep_blank": True}
        corpus = encode_corpus(without_tags(documents), workers=workers, **reading)
        [piece] = corpus.reader(self.wv.key_to_index)()
        return inference.infer(piece, run, workers)

    def similarity_unseen_docs(
        self,
        doc_words1: Any,
        doc_words2: Any,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """The cosine of two documents' inferred vectors; 0 if either has no known word."""
        a, b = (self.infer_vector(d, alpha, min_alpha, epochs) for d in (doc_words1, doc_words2))
        return float(search.unit(a) @ search.unit(b))

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, float]] | None:
        """As in `Word2Vec`, from the words alone."""
        if self._pieces():
            raise RuntimeError("predict_output_word does not apply to a model with dm_concat=1")
        return super().predict_output_word(context_words_list, topn)

    def save_word2vec_format(
        self,
        fname: Source,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Source | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags' after them with `prefix`, or both, to one file."""
        if not (word_vec or doctag_vec):
            raise ValueError(
                "word_vec and doctag_vec are both False, which leaves nothing to write"
            )
        chosen = self.wv
        if doctag_vec:
            tags = [f"{prefix}{tag}" for tag in self.dv]
            words = list(self.wv) if word_vec else []
            chosen = KeyedVectors(self.dv.vector_size)
            chosen.index_to_key = [*words, *tags]
            if len(set(chosen.index_to_key)) < len(chosen):
                raise ValueError(f"two keys would be spelt alike with the prefix {prefix!r}")
            chosen.vectors = np.concatenate([self.wv.vectors[: len(words)], self.dv.vectors])
            if fvocab is not None:
                counts = [self._counts()[: len(words)], counts_of(self.dv)[0]]
                chosen.expandos["count"] = np.concatenate(counts)
        chosen.save_word2vec_format(fname, fvocab, binary)

    def reset_from(self, other_model: VocabularyModel) -> None:
        """Take another model's vocabulary and tags, with fresh weights."""
        if not isinstance(other_model, Doc2Vec):
            raise TypeError(f"a {type(other_model).__name__} has no tags to take")
        tags = TagRows(list(other_model.dv), 0, *copy.deepcopy(counts_of(other_model.dv)))
        super().reset_from(other_model)
        tags.install(self.dv, self.seed)

    def _pieces(self) -> int:
        return int(self.dm_tag_count + 2 * self.window) if self.dm and self.dm_concat else 0

    def _check_settings(self) -> None:
        super()._check_settings()
        switch("dbow_words", self.dbow_words), switch("dm_concat", self.dm_concat)
        whole_number("dm_tag_count", self.dm_tag_count, 1)
        if self.layer1_size > MAX_VECTOR_SIZE:
            raise ValueError(
                f"dm_concat would make rows of {self.layer1_size:,} numbers, over the limit of "
                f"{MAX_VECTOR_SIZE:,}: lower window or vector_size"
            )

    def _document_settings(self) -> DocumentSettings:
        if not self._pieces():
            return DocumentSettings(self.dm or bool(self.dbow_words))
        return DocumentSettings(True, int(self.dm_tag_count), self.wv.key_to_index[_PADDING_WORD])

    def _read(self, source: Any, *, as_file: bool, **reading: Any) -> Corpus:
        return open_documents(source, numbered=as_file, **reading)

    def _epoch_size(
        self, corpus: Corpus, words: int | None, sentences: int | None
    ) -> tuple[int, int]:
        assert isinstance(corpus, TaggedCorpus)
        return super()._epoch_size(corpus if corpus.is_streamed else corpus.words, words, sentences)

    def _choose_words(
        self,
        tokens: vocab.Counted,
        update: bool,
        keep_raw_vocab: bool,
        trim_rule: vocab.TrimRule | None,
        min_count: float | None = None,
        dry_run: bool = False,
    ) -> None:
        tags = None
        if isinstance(tokens, TaggedCensus):
            kept = len(self.dv) if update or not self.wv.index_to_key else 0
            if not kept:
                self.dv.vector_size = int(self.vector_size)
            tags = TagRows.plan(self.dv, kept, tokens.tags, tokens.tag_documents, tokens.tag_words)
        super()._choose_words(tokens, update, keep_raw_vocab, trim_rule, min_count, dry_run)
        if tags is not None and not dry_run:
            tags.install(self.dv, self.seed)

    def _install(self, vocabulary: vocab.Vocabulary, kept: int) -> None:
        if self._pieces() and _PADDING_WORD not in vocabulary.keys:  # As after `reset_from`.
            counts = np.append(vocabulary.counts, 1)
            vocabulary = vocab.Vocabulary([*vocabulary.keys, _PADDING_WORD], counts)
        super()._install(vocabulary, kept)

    def _weight_bytes(self, words: int) -> dict[str, int]:
        return super()._weight_bytes(words) | {"doctag_syn0": self.dv.vectors.nbytes}

    def _refresh_vectors(self) -> None:
        super()._refresh_vectors()
        self.dv.norms = self._inference = None

    def _weights(self) -> Weights:
        tags = weights.trainable(self.dv, "vectors", (len(self.dv), int(self.vector_size)))
        locks, others = weights.locks(self.dv, "vectors_lockf"), super()._weights()
        return Weights(others.matrices | {"tags": tags}, others.locks | {"tags": locks})

    def _examples(self, settings: SgdSettings, run: Run) -> Documents:
        if self._pieces():
            settings = replace(settings, shrink_windows=False)
        return Documents(
            *(settings, self._word_tables(settings, run), self.wv.key_to_index),
            dim=int(self.vector_size),
            documents=self._document_settings(),
            tags=InputVocabulary(counts_of(self.dv)[1]),
            tag_to_index=self.dv.key_to_index,
        )

    def _ready_to_infer(
        self, alpha: float | None, min_alpha: float | None, epochs: int | None
    ) -> tuple[Inference, Run]:
        """Its tables take far longer than a document, so they last while the model is the same."""
        arrays = self.wv.vectors, getattr(self, "syn1neg", None), getattr(self, "syn1", None)
        state = _INFERENCE_SETTINGS(self), *map(id, arrays)
        ready = self._inference
        if ready is None or ready[0] != state:
            # With the arrays, since only a living object's id is its own.
            ready = self._inference = state, self._new_inference(), arrays
        _, inference, _ = ready
        first = real_number("alpha", self.alpha if alpha is None else alpha, 0)
        last = self.min_alpha if min_alpha is None else min_alpha
        last = first if last is None else real_number("min_alpha", last, 0)
        epochs = whole_number("epochs", self.epochs if epochs is None else epochs, 1)
        return inference, Run(epochs, first, last)

    def _new_inference(self) -> Inference:
        self._check_can_train()

        def checked(name: str, array: Any, width: int) -> Floats:
            # Unlike `weights.trainable`, this leaves a mapped array where it is.
            return np.ascontiguousarray(weights.checked(name, array, (len(self.wv), width)))

        frozen = {"words": checked("vectors", self.wv.vectors, int(self.vector_size))}
        for name, array in self._outputs_in_use().items():
            frozen[name] = checked(array, getattr(self, array, None), self.layer1_size)
        source = self._examples(self._sgd_settings(), Run(1, 0, 0, len(self.wv)))
        return Inference(source, Weights(frozen), float(self.alpha), int(self.seed or 0))

    @classmethod
    def _setting_names(cls) -> list[str]:
        own = ["dm", "dbow_words", "dm_concat", "dm_tag_count"]
        return [name for name in Word2Vec._setting_names() if name != "sg"] + own

    def _weight_state(self) -> dict[str, Any]:
        return super()._weight_state() | {"dv": self.dv}

    def _restore_weights(self, state: dict[str, Any]) -> None:
        super()._restore_weights(state)
        if not isinstance(state["dv"], KeyedVectors):
            raise ValueError("dv is not a set of vectors")
        vars(self.dv).update(vars(state["dv"]))  # The caller may hold this object.
        self._inference = None

    @classmethod
    def _from_gensim(cls, attributes: dict[str, Any]) -> "Doc2Vec":
        dv = attributes["dv"]
        # gensim leaves integer tags out of the index.
        dv.key_to_index = dict(zip(dv.index_to_key, range(len(dv)), strict=True))
        return cast(Doc2Vec, super()._from_gensim(attributes | {"dm": not attributes["sg"]}))
