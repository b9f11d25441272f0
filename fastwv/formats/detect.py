"""Tells a file's format from its first bytes, since suffixes such as ``.bin`` do not."""

import enum
import re

from fastwv.formats.streams import Source, open_input

HEAD_BYTES = 1 << 16

# Bytes that no text file of vectors holds among its numbers, and nearly every run of floats does.
_NOT_TEXT = re.compile(rb"[^\t\n\r -~]")
HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*\n")
_TEXT_ROW = re.compile(rb"[ \t][-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|nan|inf)[ \t]*$")


class Format(enum.Enum):
    """A kind of file. Its value says what it is and how to open it."""

    NATIVE = "a model saved by fastwv; open it with fastwv.load()"
    PICKLE = "a pickle, as gensim's save() writes; open it with fastwv.load()"
    FASTTEXT = "a fastText model; open it with load_facebook_model() or load_facebook_vectors()"
    BINARY = "a word2vec binary file; open it with load_word2vec_format(binary=True)"
    TEXT = "text; if it holds vectors, open it with load_word2vec_format(binary=False)"
    GZIP = "compressed with gzip; give it the suffix .gz"
    BZIP2 = "compressed with bzip2; give it the suffix .bz2"
    XZ = "compressed with xz; give it the suffix .xz"
    ZSTD = "compressed with zstd; give it the suffix .zst"
    ZIP = "a zip archive; unpack it first"
    NUMPY = "a NumPy array without keys; if gensim saved it, open the main file beside it"
    GIT_LFS = "a Git LFS pointer; fetch the real file with `git lfs pull`"
    EMPTY = "empty"


_SIGNATURES = {
    Format.NATIVE: rb'(?s).{4}\0{4}\{"',
    Format.PICKLE: rb"\x80[\x02-\x05]",
    # Before they had a magic number, the files began with a size, five counts, a loss and a model.
    Format.FASTTEXT: rb"(?s)\xba\x16\x4f\x2f|..\0\0.{20}[\1-\4]\0{3}[\1-\3]\0{3}",
    Format.GZIP: rb"\x1f\x8b",
    Format.BZIP2: rb"BZh[1-9]1AY&SY",
    Format.XZ: rb"\xfd7zXZ\0",
    Format.ZSTD: rb"\x28\xb5\x2f\xfd",
    Format.ZIP: rb"PK\x03\x04",
    Format.NUMPY: rb"\x93NUMPY",
    Format.GIT_LFS: rb"version https://git-lfs",
    Format.EMPTY: rb"\Z",
}


def format_of_bytes(head: bytes) -> Format:
    """The format of the file that begins with `head`; TEXT if nothing says otherwise."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    if header := HEADER.match(head):
        body = head[header.end() :].lstrip(b"\r\n")
        line = re.split(rb"[\r\n]", body, maxsplit=1)[0]
        # Floats may hold a line end, so a short first "line" proves nothing.
        is_row = len(line) >= 2 * int(header[2]) and _TEXT_ROW.search(line[-64:])
        floats = body.partition(b" ")[2][: 4 * int(header[2])]
        if not is_row and _NOT_TEXT.search(floats) and not _is_text(body):
            return Format.BINARY
    return Format.TEXT


def format_of(source: Source) -> Format:
    """The format of `source`, after any decompression. An open file is left where it stood."""
    with open_input(source) as stream:
        head = stream.read(HEAD_BYTES)
        if stream is source:
            stream.seek(-len(head), 1)
    return format_of_bytes(head)


def _is_text(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")[: HEAD_BYTES // 8]
    return not re.search("[\0-\x08\x0e-\x1f\ufffd]", text)
