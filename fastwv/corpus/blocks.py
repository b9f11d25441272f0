"""From a file's bytes to blocks of clean UTF-8. Every reader of text goes through here."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeAlias

from fastwv._native import text_scan
from fastwv.corpus.lexicon import Packed
from fastwv.formats.detect import Format, format_of_bytes
from fastwv.formats.errors import FormatError
from fastwv.limits import MAX_TOKEN_BYTES

# What a block must not cut: a line, a run without whitespace, or a token of the built-in tokenizer.
Unit: TypeAlias = Literal["line", "whitespace", "words"]

BLOCK_BYTES = 1 << 19

_MISTAKEN_FOR_TEXT = (Format.GZIP, Format.BZIP2, Format.XZ, Format.ZSTD, Format.ZIP, Format.GIT_LFS)


class Block(NamedTuple):
    """UTF-8 that starts and stops between tokens, with line feeds as its only line breaks."""

    text: bytes
    place: str  # Such as "a.txt, line", for a number to follow.
    line: int
    from_file: bool = True  # Or else from strings, which no other encoding would mend.

    def split(self, words: bool) -> Packed:
        """Its tokens and lines."""
        try:
            return Packed(*text_scan.split(self.text, words))
        except text_scan.BadText as error:
            line, found = error.args
            place = f"{self.place} {self.line + line}"
            if self.from_file:
                raise _not_text(place, found, "UTF-8") from None
            raise FormatError(f"{place} holds a NUL or a lone surrogate; remove it") from None
        except text_scan.LongToken as error:
            raise long_token(f"{self.place} {self.line + error.args[0]}") from None

    def decode(self) -> str:
        """Its text, refused where `split` would refuse its bytes."""
        try:
            return self.text.replace(b"\0", b"\xff").decode()
        except UnicodeDecodeError:
            self.split(words=False)  # For its error, which names the line.
            raise


def _not_text(place: str, found: str, encoding: str) -> FormatError:
    return FormatError(
        f"{place} holds {found}, so it is not {encoding} text; if it is text, name its encoding, "
        "as in encoding='cp1252' or encoding='utf-16'"
    )


def long_token(place: str) -> FormatError:
    """The error for a token past the limit."""
    return FormatError(
        f"{place} holds a token longer than the limit of {MAX_TOKEN_BYTES:,} bytes; "
        "tokens are separated by whitespace, unless a tokenizer is given"
    )


def read_utf8(stream: Any, name: str, encoding: str) -> Iterator[bytes]:
    """Read a binary or text file in parts, as UTF-8 whose every line break is a line feed."""
    native = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder(encoding)()
    at_start, after_return = True, False
    while True:
        try:
            part = data = stream.read(BLOCK_BYTES)
            if at_start and isinstance(data, bytes):
                _refuse_other_formats(data, name)
            if not native and not isinstance(data, str):
                part = decoder.decode(data, final=not data)
        except UnicodeError as error:
            used = getattr(stream, "encoding", encoding)
            raise _not_text(name, f"bytes that cannot be decoded ({error})", used) from None
        if isinstance(part, str):
            part = part.encode("utf-8", "surrogatepass")
        if part:
            part = part.removeprefix(b"\n") if after_return else part
            at_start, after_return = False, part.endswith(b"\r")
            yield part.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in part else part
        if not data:
            return


def _refuse_other_formats(head: bytes, name: str) -> None:
    kind = format_of_bytes(head[:64])
    if kind in _MISTAKEN_FOR_TEXT:
        raise FormatError(f"{name} is {kind.value}")


def first_lines(parts: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The text up to the end of line number `limit`."""
    for part in parts if limit else ():
        lines = text_scan.count_lines(part)
        if lines >= limit:
            yield part[: len(part) - len(part.split(b"\n", limit)[-1])]
            return
        limit -= lines
        yield part


def cut_blocks(
    parts: Iterable[bytes], unit: Unit, place: str, *, from_file: bool = True
) -> Iterator[Block]:
    """Cut text between units, so that even one long line is shared out. It ends in a line feed."""
    held: list[bytes] = []
    at_line_start = True
    line = int(from_file)  # Lines count from 1, and rows from 0.

    def block(text: bytes) -> Block:
        nonlocal line, at_line_start
        starts_line, at_line_start = at_line_start, text.endswith(b"\n")
        # Files joined by `cat` have a byte order mark at the start of later lines too.
        if codecs.BOM_UTF8[:1] in text:
            text = text.replace(b"\n" + codecs.BOM_UTF8, b"\n")
            text = text.removeprefix(codecs.BOM_UTF8) if starts_line else text
        first, line = line, line + text_scan.count_lines(text)
        return Block(text, place, first, from_file)

    for part in parts:
        if unit == "line":
            cut = part.rfind(b"\n") + 1
        else:
            part, held = b"".join([*held, part]), []
            cut = text_scan.last_break(part, unit == "words")
            if len(part) - cut > 4 * MAX_TOKEN_BYTES:  # Nearer the limit, `split` decides.
                raise long_token(f"{place} {line + text_scan.count_lines(part)}")
        if cut:
            yield block(b"".join([*held, memoryview(part)[:cut]]))
            held = []
        held.append(part[cut:])
    if any(held) or not at_line_start:
        yield block(b"".join([*held, b"\n"]))


def lines_of(blocks: Iterable[Block]) -> Iterator[str]:
    """The lines of blocks that were cut between lines, without their line feeds."""
    return chain.from_iterable(block.decode().split("\n")[:-1] for block in blocks)
