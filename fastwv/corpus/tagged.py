"""Documents: sentences that each carry tags. Their words take the same path as any corpus's."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastwv.arrays import Counts, Ids, Key
from fastwv.corpus.base import Census, Corpus, Piece
from fastwv.corpus.columns import is_tabular
from fastwv.corpus.encoded import EncodedCorpus
from fastwv.corpus.files import is_file
from fastwv.corpus.lexicon import as_token_list, is_missing
from fastwv.corpus.readers import LineSentence
from fastwv.corpus.sources import Rewritten, encode_corpus, is_fixed, open_corpus, sentences_of
from fastwv.corpus.text import TextOptions, tokens_of

_NEVER_TAGGED = (EncodedCorpus, LineSentence, Rewritten)


class TaggedDocument(NamedTuple):
    """A document's tokens, and the tags whose vectors it trains: often just its own id."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """Each line of a file as a document, tagged with its number from 0. Blank lines count.

    `source` is a path, a URL or an open file. A model reads it natively, without iterating.
    """

    def __init__(self, source: Any, *, encoding: str | None = None) -> None:
        self.source, self.encoding = source, encoding

    def __iter__(self) -> Iterator[TaggedDocument]:
        lines = sentences_of(self._lines(), TextOptions(tokenizer="whitespace"))
        return (TaggedDocument(words, [number]) for number, words in enumerate(lines))

    def _lines(self) -> LineSentence:
        return LineSentence(self.source, max_sentence_length=None, encoding=self.encoding)


@dataclass(frozen=True)
class TaggedPiece(Piece):
    """Sentence ``i`` has the tags in the rows ``tag_rows[tag_offsets[i]:tag_offsets[i + 1]]``."""

    tag_rows: Ids
    tag_offsets: Counts


@dataclass(frozen=True)
class TaggedCensus(Census):
    """Also the distinct tags, in order of first appearance, and the text that each is on."""

    tags: list[Key]
    tag_documents: Counts
    tag_words: Counts


class _Tags(NamedTuple):
    """The tags of successive documents end to end, and the number of the first document."""

    flat: Sequence[Any]
    offsets: Counts
    first: int = 0

    def rows(self, index: Mapping[Key, int]) -> Ids:
        try:
            return np.fromiter(map(index.__getitem__, self.flat), np.int32, len(self.flat))
        except KeyError as error:
            raise ValueError(
                f"{self._holder(error.args[0])}, which the model has no vector for; add new "
                "documents with update(), or use infer_vector()"
            ) from None

    def census(self, words: Census, lengths: Counts) -> TaggedCensus:
        distinct = dict.fromkeys(self.flat)
        tags: list[Key] = list(distinct)
        if not set(map(type, tags)) <= {int, str}:
            tags = [tag.item() if isinstance(tag, np.generic) else tag for tag in tags]
            for tag in filter(is_missing, distinct):
                raise ValueError(f"{self._holder(tag)}; give it a tag that is not a missing value")
        ids = self.rows(dict(zip(distinct, range(len(tags)), strict=True)))
        tag_words = np.bincount(ids, np.repeat(lengths, np.diff(self.offsets)), len(tags))
        counts = np.bincount(ids, minlength=len(tags)), tag_words.astype(np.int64)
        of_words = words.counts, words.sentences, words.words, words._lexicon
        return TaggedCensus(*of_words, tags, *counts, blanks=words.blanks)

    def _holder(self, tag: Any) -> str:
        number = int(self.offsets.searchsorted(self.flat.index(tag), "right")) - 1
        return f"document {self.first + number} has the tag {tag!r:.40}"


class _Splitter:
    """Yields the words of documents, and keeps their tags until those are taken."""

    def __init__(self, documents: Iterable[Any], options: TextOptions) -> None:
        self._documents, self._options = documents, options

    def __iter__(self) -> Iterator[Any]:
        flat: list[Any] = []
        counts, lengths = array("q"), array("q")
        self._flat, self._counts, self._lengths, self._taken = flat, counts, lengths, 0
        for number, document in enumerate(self._documents):
            try:
                words, tags = document.words, document.tags
            except AttributeError:
                raise _untagged(f"document {number}", document) from None
            if type(words) is not list:
                words = document_words(words, self._options, number)
            if type(tags) is not list or not tags:
                tags = _tag_list(tags, number)
            try:
                hash(tuple(tags))
            except TypeError:
                raise TypeError(
                    f"document {number} has the tags {tags!r:.40}; each tag must be a str, an int "
                    "or another hashable value, in one flat list"
                ) from None
            flat += tags
            counts.append(len(tags))
            lengths.append(len(words))
            yield words

    def take(self, documents: int) -> tuple[_Tags, Counts]:
        """The tags and lengths of the next documents, which must have been yielded."""
        offsets = np.concatenate([[0], np.cumsum(self._counts[:documents], dtype=np.int64)])
        size = int(offsets[-1])
        taken = _Tags(self._flat[:size], offsets, self._taken), np.array(self._lengths[:documents])
        del self._flat[:size], self._counts[:documents], self._lengths[:documents]
        self._taken += documents
        return taken


class TaggedCorpus(Corpus):
    """A corpus, `words`, whose sentences have tags."""

    def __init__(self, words: Corpus, splitter: _Splitter | None = None) -> None:
        self.words, self._splitter = words, splitter

    @property
    def is_streamed(self) -> bool:
        """Whether every pass reads the documents again."""
        return not isinstance(self.words, EncodedCorpus)

    def census(self) -> TaggedCensus:
        """Count the words and the tags."""
        return self._census

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Prepare to read the words alone."""
        return self.words.reader(key_to_index)

    def tagged_reader(
        self,
        key_to_index: Mapping[Key, int],
        tag_to_index: Mapping[Key, int],
        tag_count: int | None,
    ) -> Callable[[], Iterator[TaggedPiece]]:
        """Prepare to read against a vocabulary and a set of tags, which must hold every tag.

        With a `tag_count`, each document must have that many.
        """
        read_words = self.reader(key_to_index)

        def tagged(piece: Piece, tags: _Tags) -> TaggedPiece:
            rows, counts = tags.rows(tag_to_index), np.diff(tags.offsets)
            for odd in np.flatnonzero(counts != tag_count)[:1] if tag_count else ():
                raise ValueError(
                    f"document {tags.first + odd} has {counts[odd]} tags, but dm_concat needs "
                    f"dm_tag_count={tag_count} on every document"
                )
            return TaggedPiece(piece.ids, piece.offsets, piece.rows, rows, tags.offsets)

        if not self.is_streamed:
            pieces = [tagged(piece, self._all_tags[0]) for piece in read_words()]
            return lambda: iter(pieces)
        return lambda: (tagged(p, self._take(len(p.offsets) - 1)[0]) for p in read_words())

    @cached_property
    def _census(self) -> TaggedCensus:
        tags, lengths = self._all_tags
        return tags.census(self.words.census(), lengths)

    @cached_property
    def _all_tags(self) -> tuple[_Tags, Counts]:
        return self._take(self.words.census().sentences)

    def _take(self, documents: int) -> tuple[_Tags, Counts]:
        if self._splitter is not None:
            return self._splitter.take(documents)
        assert isinstance(self.words, EncodedCorpus)
        offsets = np.arange(documents + 1, dtype=np.int64)
        return _Tags(range(documents), offsets), np.diff(self.words.offsets)


def open_documents(source: Any, *, numbered: bool, **reading: Any) -> TaggedCorpus:
    """Tagged documents; or if `numbered`, any corpus, whose sentences' positions are their tags.

    The other keywords are those of `open_corpus`.
    """
    if getattr(type(source), "__iter__", None) is TaggedLineDocument.__iter__:
        source, numbered = source._lines(), True
    if numbered or is_file(source):
        return TaggedCorpus(encode_corpus(source, keep_blank=True, **reading))
    if hasattr(source, "words") or not isinstance(source, Iterable):
        raise TypeError(
            f"documents must be an iterable of TaggedDocument, not a {type(source).__name__}; a "
            "corpus without tags can be passed as corpus_file=, which numbers its documents"
        )
    splitter = _Splitter(source, TextOptions(reading.get("tokenizer")))
    once = is_fixed(source) or is_tabular(source)
    return TaggedCorpus(open_corpus(iter(splitter) if once else splitter, **reading), splitter)


def without_tags(source: Any) -> Any:
    """The words of tagged documents, as a corpus. Any other corpus is left as it is."""
    if getattr(type(source), "__iter__", None) is TaggedLineDocument.__iter__:
        return source._lines()
    if is_file(source) or not isinstance(source, Iterable) or isinstance(source, _NEVER_TAGGED):
        return source
    rest = iter(source)
    first = list(islice(rest, 1))
    if first and hasattr(first[0], "words") and hasattr(first[0], "tags"):
        return (getattr(document, "words", document) for document in chain(first, rest))
    # Collections may have a faster path than their iterator's.
    return source if rest is not source and isinstance(source, Sized) else chain(first, rest)


def document_words(words: Any, options: TextOptions, number: int) -> list[Any]:
    """A document's words as a list. Raw text is split only if there is a tokenizer."""
    if isinstance(words, str) and options.tokenizer is not None:
        return tokens_of(words, options)
    if isinstance(words, str | bytes):
        raise TypeError(
            f"the words of document {number} are the {type(words).__name__} {words[:40]!r}, not "
            "a list of tokens; pass text.split(), or give the model a tokenizer"
        )
    return as_token_list(words, number)


def _tag_list(tags: Any, number: int) -> list[Any]:
    if isinstance(tags, str | bytes) or not isinstance(tags, Iterable):
        raise TypeError(
            f"the tags of document {number} are the {type(tags).__name__} {tags!r:.40}, not a "
            f"list; write a single tag as [{tags!r:.40}]"
        )
    # A set's order would differ from process to process, and the tags' rows with it.
    listed = sorted(tags, key=repr) if isinstance(tags, set | frozenset) else list(tags)
    if not listed:
        raise ValueError(f"document {number} has no tags; give it one, such as [{number}]")
    return listed


def _untagged(name: str, document: Any) -> TypeError:
    return TypeError(
        f"{name} is the {type(document).__name__} {document!r:.40}, which has no words and tags; "
        "pass [TaggedDocument(words, [i]) for i, words in enumerate(texts)], "
        "or pass the texts as corpus_file=, which numbers them"
    )
