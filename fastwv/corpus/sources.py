"""Recognizes each kind of source, and decides whether it is encoded once or read every epoch."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from fastwv.arrays import Key
from fastwv.corpus.arrays import Ragged, fits_int64, integer_chunks, matrix_chunks
from fastwv.corpus.base import Corpus
from fastwv.corpus.columns import as_column
from fastwv.corpus.encoded import EncodedCorpus
from fastwv.corpus.encoder import Chunk, Layout, Source, pack
from fastwv.corpus.files import is_file, names_files
from fastwv.corpus.lexicon import Codec, as_token_list
from fastwv.corpus.readers import BareFiles, LineSentence
from fastwv.corpus.streaming import StreamingCorpus
from fastwv.corpus.text import TextOptions, Tokenizer, row_chunks, sentence_chunks
from fastwv.formats.detect import Format, format_of
from fastwv.formats.streams import compression_of, local_path
from fastwv.machine import usable_cores

_FIXED_ITERATIONS = (list.__iter__, tuple.__iter__, np.ndarray.__iter__, Ragged.__iter__)


class Rewritten(ABC):
    """Sentences made from those of `source`, whose tokens a model reads as natively as those."""

    source: Any

    @abstractmethod
    def __iter__(self) -> Iterator[list[Key]]: ...

    @abstractmethod
    def options(self, readers: TextOptions) -> TextOptions:
        """How to split the source's raw text, given the options of whoever reads this corpus."""

    @abstractmethod
    def rewrite(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """One pass, from one pass over the source."""


def open_corpus(
    source: Any,
    *,
    workers: int,
    tokenizer: Tokenizer = None,
    encoding: str = "utf-8",
    max_vocab_size: int | None = None,
    keep_blank: bool = False,
) -> Corpus:
    """Any source as a `Corpus`; the arguments are those of `encode_corpus`.

    Files, lists, arrays, columns and one-shot iterators are encoded here. Any other iterable may
    yield fresh sentences on each pass, so it is read again each time.
    """
    source = _load_if_saved(source)
    if isinstance(source, Corpus):
        return source
    if max_vocab_size is not None and max_vocab_size < 1:
        raise ValueError(f"max_vocab_size must be None or at least 1, not {max_vocab_size}")
    size = None if max_vocab_size is None else int(max_vocab_size)
    chunks, fixed = _recognize(source, TextOptions(tokenizer, encoding, keep_blank))
    if fixed:
        return EncodedCorpus._encode(chunks, workers, size)
    return StreamingCorpus(chunks, workers, size)


def encode_corpus(
    source: Any,
    *,
    workers: int | None = None,
    tokenizer: Tokenizer = None,
    encoding: str = "utf-8",
    max_vocab_size: int | None = None,
    keep_blank: bool = False,
) -> EncodedCorpus:
    """Read any source once, and return its token ids.

    `tokenizer` splits raw text: ``"whitespace"`` (the default for files and columns), ``"words"``
    (see `split_words`), or a function from a line to its tokens. `max_vocab_size` bounds the
    distinct tokens held, by forgetting the rarest. With `keep_blank`, a blank line or missing row
    is an empty sentence, so that every sentence keeps its position.
    """
    corpus = open_corpus(
        source,
        workers=usable_cores() if workers in (None, -1) else workers,
        tokenizer=tokenizer,
        encoding=encoding,
        max_vocab_size=max_vocab_size,
        keep_blank=keep_blank,
    )
    if isinstance(corpus, StreamingCorpus):
        return corpus.encode()
    if not isinstance(corpus, EncodedCorpus):
        raise TypeError(f"a {type(corpus).__name__} cannot be encoded")
    return corpus


def chunks_of(source: Any, options: TextOptions, codec: Codec) -> Iterable[Chunk]:
    """One pass over any source."""
    return _recognize(_load_if_saved(source), options)[0](codec)


def sentences_of(source: Any, options: TextOptions) -> Iterator[Sequence[Key]]:
    """One pass over any source, as tokens. A blank line or missing row is an empty sentence."""
    source = _load_if_saved(source)
    if options.tokenizer is None and not (as_column(source) or _is_files(source, options)):
        for index, sentence in enumerate(source):
            yield sentence if type(sentence) is list else as_token_list(sentence, index)
        return
    codec = Codec()
    unfinished: list[Key] = []
    with closing(pack(chunks_of(source, replace(options, keep_blank=True), codec), 1)) as batches:
        for data, spans, ends in batches:
            tokens, start = codec.unpack(data, spans), 0
            for end in ends.tolist():
                yield unfinished + tokens[start:end] if unfinished else tokens[start:end]
                unfinished, start = [], end
            unfinished += tokens[start:]


def _load_if_saved(source: Any) -> Any:
    """The encoded corpus or NumPy array that a path holds, or else `source` itself."""
    path = local_path(source)
    if path is None or not os.path.isfile(path):  # A pipe cannot be read twice.
        return source
    kind = format_of(path)
    if kind is Format.NATIVE:
        return EncodedCorpus.load(path)
    if kind is Format.NUMPY and not compression_of(path):
        return np.load(path, mmap_mode="r")
    return source


def _recognize(source: Any, options: TextOptions) -> tuple[Source, bool]:
    """How to read `source`, and whether one pass stands for all."""
    iteration = getattr(type(source), "__iter__", None)
    if iteration is LineSentence.__iter__:
        return partial(source.chunks, options), True
    if iteration is EncodedCorpus.__iter__:
        return source.chunks, True
    if isinstance(source, Rewritten):
        inner, fixed = _recognize(_load_if_saved(source.source), source.options(options))
        return lambda codec: source.rewrite(inner(codec)), fixed
    if (column := as_column(source)) is not None:
        return partial(column.chunks, options), column.is_fixed
    if _is_files(source, options):
        return partial(BareFiles(source).chunks, options), True
    if iteration is Ragged.__iter__ and fits_int64(source.values):
        return lambda _: integer_chunks(source.values, source.offsets[1:]), True
    if hasattr(source, "__array__") and getattr(source, "ndim", None) == 2:
        matrix = np.asanyarray(source)
        if fits_int64(matrix):
            return partial(matrix_chunks, matrix), True
    if isinstance(source, bytes) or not (iteration or hasattr(source, "__getitem__")):
        raise TypeError(
            "a corpus is a path, an array, a column or an iterable of token lists, "
            f"not the {type(source).__name__} {source!r:.40}"
        )
    return partial(_sentence_chunks, source, options), is_fixed(source)


def is_fixed(items: Any) -> bool:
    """Whether one pass over an iterable stands for all: it is a list or the like, or one-shot."""
    iteration = getattr(type(items), "__iter__", None)
    return iteration in _FIXED_ITERATIONS or isinstance(items, Iterator)


def _is_files(source: Any, options: TextOptions) -> bool:
    if type(source) in (list, tuple):
        return names_files(source, may_be_text=options.tokenizer is not None)
    return is_file(source)


def _sentence_chunks(source: Iterable[Any], options: TextOptions, codec: Codec) -> Iterator[Chunk]:
    rest = iter(source)
    first = list(islice(rest, 1))
    sentences = chain(first, rest)
    if first and isinstance(first[0], os.PathLike):  # As from Path.glob().
        return BareFiles(list(sentences)).chunks(options, codec)
    if first and isinstance(first[0], str) and options.tokenizer is not None:
        return row_chunks(sentences, options, codec)
    return sentence_chunks(sentences, codec, Layout())
