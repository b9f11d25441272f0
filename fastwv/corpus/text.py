"""Raw text: bytes to blocks, and blocks to tokens. Every reader of text goes through here."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from fastwv._native import packing, text_scan
from fastwv.arrays import Key
from fastwv.corpus.encoder import Chunk, Layout
from fastwv.corpus.lexicon import Codec, Packed, as_token_list
from fastwv.formats.errors import FormatError
from fastwv.limits import MAX_TOKEN_BYTES

Tokenizer: TypeAlias = str | Callable[[str], Iterable[Key]] | None

TOKENIZERS = ("whitespace", "words")
BLOCK_BYTES = 1 << 19


def split_words(text: str) -> list[str]:
    """The built-in tokenizer, ``"words"``: lower-cases, and splits off punctuation and symbols.

    >>> split_words("¿Qué tal, Zoë?")
    ['¿', 'qué', 'tal', ',', 'zoë', '?']
    """
    block = Block(text.encode("utf-8", "surrogatepass"), "the text", 1)
    data, spans, _ = block.split(words=True)
    return packing.unpack(data, spans, [])  # type: ignore[return-value]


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
    def words(self) -> bool:
        """Whether the tokenizer is the built-in one."""
        return self.tokenizer in ("words", split_words)

    @property
    def function(self) -> Callable[[str], Iterable[Key]] | None:
        """The tokenizer, if it has to be called in Python."""
        native = self.words or self.tokenizer is str.split
        return self.tokenizer if callable(self.tokenizer) and not native else None


class Block(NamedTuple):
    """UTF-8 that starts and stops between tokens, with line feeds as its only line breaks."""

    text: bytes
    name: str
    line: int  # The number of its first line.
    unit: str = "line"

    def split(self, words: bool) -> Packed:
        """Its tokens and lines."""
        try:
            return Packed(*text_scan.split(self.text, words))
        except text_scan.BadText as error:
            raise _not_text(self._place(error.args[0]), error.args[1], "UTF-8") from None
        except text_scan.LongToken as error:
            raise self._long_token(error.args[0]) from None

    def decode(self) -> str:
        """Its text, refused where `split` would refuse its bytes."""
        try:
            if b"\0" not in self.text:
                return self.text.decode()
        except UnicodeDecodeError:
            pass
        self.split(words=False)
        raise AssertionError("the scanner accepted what is not text")

    def _place(self, lines_in: int) -> str:
        return f"{self.name}, {self.unit} {self.line + lines_in}"

    def _long_token(self, lines_in: int) -> FormatError:
        return FormatError(
            f"{self._place(lines_in)}: a token is longer than the limit of {MAX_TOKEN_BYTES:,} "
            "bytes; tokens are separated by whitespace, unless a tokenizer is given"
        )


def _not_text(place: str, found: str, encoding: str) -> FormatError:
    return FormatError(
        f"{place} holds {found}, so it is not {encoding} text; if it is text, name its encoding, "
        "as in encoding='cp1252' or encoding='utf-16'"
    )


def read_utf8(stream: Any, name: str, encoding: str) -> Iterator[bytes]:
    """Read a binary or text file in parts, as UTF-8 whose every line break is a line feed."""
    native = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder(encoding)()
    after_return = False
    while True:
        try:
            part = data = stream.read(BLOCK_BYTES)
            if not native and not isinstance(part, str):
                part = decoder.decode(part, final=not part)
        except UnicodeError as error:
            used = getattr(error, "encoding", encoding)
            raise _not_text(name, f"bytes that cannot be decoded ({error})", used) from None
        if isinstance(part, str):
            part = part.encode("utf-8", "surrogatepass")
        if part:
            if after_return:
                part = part.removeprefix(b"\n")
            after_return = part.endswith(b"\r")
            yield part.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in part else part
        if not data:
            return


def cut_blocks(
    parts: Iterable[bytes], name: str, options: TextOptions, unit: str = "line", line: int = 1
) -> Iterator[Block]:
    """Cut text between tokens, so that even a single line is shared out. It ends in a line feed."""
    held: list[bytes] = []
    at_line_start = True

    def block(text: bytes) -> Block:
        nonlocal line, at_line_start
        # Files joined by `cat` have a byte order mark at the start of later lines too.
        if codecs.BOM_UTF8[:1] in text:
            text = text.replace(b"\n" + codecs.BOM_UTF8, b"\n")
            text = text.removeprefix(codecs.BOM_UTF8) if at_line_start else text
        first, line = line, line + text_scan.count_lines(text)
        at_line_start = text.endswith(b"\n")
        return Block(text, name, first, unit)

    for part in parts:
        if options.function is None:
            part, held = b"".join([*held, part]), []
            cut = text_scan.last_break(part, options.words)
        else:  # A function is given whole lines.
            cut = part.rfind(b"\n") + 1
        if cut:
            yield block(b"".join([*held, part[:cut]]))
            held = []
        held.append(part[cut:])
        # Lowering the case can shrink a token to a third.
        if options.function is None and len(held[0]) > 4 * MAX_TOKEN_BYTES:
            block(held[0][: _whole_characters(held[0])]).split(options.words)
    if any(held) or not at_line_start:
        yield block(b"".join([*held, b"\n"]))


def _whole_characters(text: bytes) -> int:
    """A length near that of `text` which cuts no character in two."""
    return next((len(text) - back for back in range(1, 5) if text[-back] & 0xC0 != 0x80), len(text))


def first_lines(parts: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The text up to the end of line number `limit`."""
    for part in parts if limit else ():
        lines = text_scan.count_lines(part)
        if lines >= limit:
            yield part[: len(part) - len(part.split(b"\n", limit)[-1])]
            return
        limit -= lines
        yield part


def block_chunks(
    blocks: Iterable[Block], options: TextOptions, codec: Codec, max_length: int | None = None
) -> Iterator[Chunk]:
    """The chunks of text whose lines are sentences."""
    layout = Layout(options.keep_blank, max_length)
    if options.function is None:
        return (Chunk(partial(block.split, options.words), layout) for block in blocks)
    lines = chain.from_iterable(block.decode().split("\n")[:-1] for block in blocks)
    return (Chunk.of(packed, layout) for packed in codec.pack(_tokenized(lines, options.function)))


def row_chunks(
    rows: Iterable[Any], options: TextOptions, codec: Codec, name: str = "the corpus"
) -> Iterator[Chunk]:
    """The chunks of strings that are a sentence each, whatever line breaks they hold."""
    texts = (
        row if isinstance(row, str) else _refuse_row(row, index) for index, row in enumerate(rows)
    )
    if options.function is not None:
        sentences, layout = _tokenized(texts, options.function), Layout(options.keep_blank)
        return (Chunk.of(packed, layout) for packed in codec.pack(sentences))
    return block_chunks(cut_blocks(_as_lines(texts), name, options, "row", 0), options, codec)


def _refuse_row(row: Any, index: int) -> str:
    as_token_list(row, index)
    raise TypeError(f"sentence {index} is a {type(row).__name__}, but those before it are strings")


def _as_lines(texts: Iterable[str]) -> Iterator[bytes]:
    def parts(lines: list[str]) -> Iterator[bytes]:
        text = "\n".join([*lines, ""])
        for start in range(0, len(text), 2 * BLOCK_BYTES):
            yield text[start : start + 2 * BLOCK_BYTES].encode("utf-8", "surrogatepass")

    lines: list[str] = []
    size = 0
    for text in texts:
        lines.append(text.replace("\n", " "))
        size += len(text) + 1
        if size >= BLOCK_BYTES:
            yield from parts(lines)
            lines, size = [], 0
    yield from parts(lines)


def _tokenized(texts: Iterable[str], function: Callable[[str], Any]) -> Iterator[Any]:
    for text in texts:
        tokens = function(text)
        if tokens is None or isinstance(tokens, str | bytes):
            raise TypeError(
                f"the tokenizer must return a list of tokens, but gave {tokens!r:.40} "
                f"for {text[:40]!r}"
            )
        yield tokens
