"""Tokenizers: from raw text, in lines or in rows, to chunks of tokens."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeAlias, cast

from fastwv._native import packing
from fastwv.arrays import Key
from fastwv.corpus.blocks import BLOCK_BYTES, Block, Unit, cut_blocks, lines_of
from fastwv.corpus.encoder import Chunk, Layout
from fastwv.corpus.lexicon import Codec, Packed
from fastwv.formats.errors import FormatError

Tokenizer: TypeAlias = str | Callable[[str], Iterable[Key]] | None

TOKENIZERS = ("whitespace", "words")

_MAX_ROWS_AT_ONCE = 4096


def split_words(text: str) -> list[str]:
    """The built-in tokenizer, ``"words"``: lower-cases, and splits off punctuation and symbols.

    >>> split_words("¿Qué tal, Zoë?")
    ['¿', 'qué', 'tal', ',', 'zoë', '?']
    """
    block = Block(text.encode("utf-8", "surrogatepass"), "the text, line", 1, from_file=False)
    data, spans, _ = block.split(words=True)
    return cast(list[str], packing.unpack(data, spans, []))


@dataclass(frozen=True)
class TextOptions:
    """How to turn a source's raw text into sentences."""

    tokenizer: Tokenizer = None
    encoding: str = "utf-8"
    keep_blank: bool = False

    def __post_init__(self) -> None:
        if not callable(self.tokenizer) and self.tokenizer not in (None, *TOKENIZERS):
            raise ValueError(
                "tokenizer must be 'whitespace', 'words', or a function from a str to its tokens, "
                f"not {self.tokenizer!r}"
            )
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"encoding={self.encoding!r} is not a known text encoding") from None

    @property
    def unit(self) -> Unit:
        """What the tokenizer must see whole: a line, if it has to be called in Python."""
        if self.tokenizer in (None, "whitespace", str.split):
            return "whitespace"
        return "words" if self.tokenizer in ("words", split_words) else "line"


def tokens_of(text: str, options: TextOptions) -> list[Any]:
    """The tokens of one raw text."""
    tokenizer = {"whitespace": str.split, "words": split_words}.get(options.unit, options.tokenizer)
    [tokens] = _tokenized([text], tokenizer)
    return list(tokens)


def block_chunks(
    blocks: Iterable[Block], options: TextOptions, codec: Codec, max_length: int | None = None
) -> Iterator[Chunk]:
    """The chunks of text whose lines are sentences."""
    layout = Layout(options.keep_blank, max_length)
    if options.unit == "line":
        return sentence_chunks(_tokenized(lines_of(blocks), options.tokenizer), codec, layout)
    words = options.unit == "words"
    return (Chunk(partial(_split_together, group, words), layout) for group in _gathered(blocks))


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Small blocks together, since a chunk has a fixed cost and a folder may hold tiny files."""
    group, size = [], 0
    for block in blocks:
        group.append(block)
        size += len(block.text) + 1
        if size >= BLOCK_BYTES // 2:
            yield group
            group, size = [], 0
    if group:
        yield group


def _split_together(blocks: list[Block], words: bool) -> Packed:
    try:
        return blocks[0]._replace(text=b"".join(block.text for block in blocks)).split(words)
    except FormatError as error:
        failure = error
    for block in blocks:
        block.split(words)  # For the error with the right file and line.
    raise failure


def row_chunks(
    rows: Iterable[Any], options: TextOptions, codec: Codec, place: str = "sentence"
) -> Iterator[Chunk]:
    """The chunks of strings that are a sentence each, whatever line breaks they hold."""
    groups = _string_groups(iter(rows), place)
    if options.unit == "line":
        sentences = _tokenized((text for group in groups for text in group), options.tokenizer)
        return sentence_chunks(sentences, codec, Layout(options.keep_blank))
    blocks = cut_blocks(_as_lines(groups), options.unit, place, from_file=False)
    return block_chunks(blocks, options, codec)


def sentence_chunks(sentences: Iterable[Any], codec: Codec, layout: Layout) -> Iterator[Chunk]:
    """The chunks of sentences that are already split into tokens."""
    return (Chunk.of(packed, layout) for packed in codec.pack(sentences))


def _string_groups(rows: Iterator[Any], place: str) -> Iterator[list[str]]:
    """Lists of about a block's worth of rows, so that short rows cost no Python code each."""
    first, count = 0, 1
    while group := list(islice(rows, count)):
        if not all(issubclass(kind, str) for kind in set(map(type, group))):
            index, row = next(item for item in enumerate(group) if not isinstance(item[1], str))
            raise TypeError(
                f"{place} {first + index} is {row!r:.40}, not a str like those before it; "
                "remove or convert such rows"
            )
        yield group
        first += len(group)
        filling = len(group) * BLOCK_BYTES // (sum(map(len, group)) + 1)
        count = max(1, min(filling, 8 * count, _MAX_ROWS_AT_ONCE))


def _as_lines(groups: Iterable[list[str]]) -> Iterator[bytes]:
    for group in groups:
        text = "\n".join([*group, ""])
        if text.count("\n") > len(group):
            text = "\n".join([*(row.replace("\n", " ") for row in group), ""])
        for start in range(0, len(text), 2 * BLOCK_BYTES):
            yield text[start : start + 2 * BLOCK_BYTES].encode("utf-8", "surrogatepass")


def _tokenized(texts: Iterable[str], tokenizer: Any) -> Iterator[Any]:
    for text in texts:
        # A blank line is no sentence, whatever a tokenizer would make of it.
        tokens = tokenizer(text) if text and not text.isspace() else ()
        if tokens is None or isinstance(tokens, str | bytes | Mapping):
            raise TypeError(
                f"the tokenizer must return a list of tokens, but gave {tokens!r:.40} "
                f"for {text[:40]!r}"
            )
        yield tokens
