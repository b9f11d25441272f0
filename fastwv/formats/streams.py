"""Opens a path, a URL or a compressed file for reading."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, TypeAlias, cast

from fastwv.formats.errors import FormatError, TruncatedError

Location: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Location | IO[bytes]

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")


def name_of(source: Source) -> str:
    """What to call `source` in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the open file"


def compression_of(location: Location) -> str:
    """The suffix that marks `location` as compressed, such as ``".gz"``, or ``""``."""
    suffix = os.path.splitext(location)[1].lower()
    return suffix if suffix in COMPRESSION_SUFFIXES else ""


def local_path(source: Source) -> str | None:
    """The path that `source` names, with ``~`` expanded; None for a URL or an open file."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = os.fspath(source).removeprefix("file://")
    return None if "://" in path else os.path.expanduser(path)


def plain_path(source: Source) -> str | None:
    """The path of `source` if it is an uncompressed regular file, which can be mapped."""
    path = local_path(source)
    return path if path and not compression_of(path) and os.path.isfile(path) else None


def bytes_left(stream: IO[bytes]) -> int | None:
    """How much `stream` has yet to give, if it reads a regular file directly."""
    if not isinstance(getattr(stream, "raw", None), io.FileIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size - stream.tell() if stat.S_ISREG(status.st_mode) else None


def require_binary(stream: Any, method: str) -> BinaryIO:
    """Return `stream` if it is a binary file with `method`, else raise TypeError."""
    if isinstance(stream, io.TextIOBase) or not hasattr(stream, method):
        raise TypeError(f"expected a path, a URL or a file opened in binary mode, not {stream!r}")
    return cast(BinaryIO, stream)


class _Decompressed(io.RawIOBase):
    """Names the file in a decompressor's errors, which share no base class."""

    def __init__(self, stream: io.BufferedIOBase, name: str) -> None:
        self._stream = stream
        self.name = name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._stream.readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:
            kind = TruncatedError if isinstance(error, EOFError) else FormatError
            raise kind(f"{self.name} cannot be decompressed: {error}") from error


@contextmanager
def open_input(source: Source) -> Iterator[BinaryIO]:
    """Open `source` as a stream of bytes, decompressed according to its suffix.

    An open binary file is read from where it stands, and left open. A damaged archive raises
    `FormatError`.
    """
    if not isinstance(source, str | os.PathLike):
        yield require_binary(source, "read")
        return
    path = local_path(source)
    if path is not None and not compression_of(path):
        with open(path, "rb") as file:
            yield file
        return

    import smart_open

    with smart_open.open(path or os.fspath(source), "rb") as stream:
        if compression_of(source):
            yield io.BufferedReader(_Decompressed(cast(Any, stream), name_of(source)))
        else:
            yield stream


@contextmanager
def local_copy(source: Source) -> Iterator[str]:
    """The path of a plain file with the content of `source`: itself, or a temporary copy."""
    if path := plain_path(source):
        yield path
        return
    with open_input(source) as stream, tempfile.TemporaryDirectory(prefix="fastwv-") as folder:
        path = os.path.join(folder, "copy")
        with open(path, "wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path


@contextmanager
def rereadable(source: Source) -> Iterator[Source]:
    """`source` if it can be read twice; for a pipe, a temporary copy of what it gives."""
    if isinstance(source, str | os.PathLike):
        path = local_path(source)
        once = path is not None and os.path.exists(path) and not os.path.isfile(path)
    else:
        once = not require_binary(source, "seekable").seekable()
    if not once:
        yield source
        return
    with local_copy(source) as path:
        yield path
