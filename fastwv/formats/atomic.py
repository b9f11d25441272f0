"""Writes a file so that a failure or a kill leaves the previous one whole."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

from fastwv.formats.streams import Source, compression_of, local_path, require_binary

_STRETCH_BYTES = 1 << 22


@contextmanager
def atomic_write(target: Source, *, append: bool = False) -> Iterator[BinaryIO]:
    """Open `target` for writing bytes, compressed according to its suffix.

    A local file appears, whole, only when the block ends without an error. A URL, a pipe or an
    open binary file is written directly.
    """
    if not isinstance(target, str | os.PathLike):
        yield require_binary(target, "write")
        return
    mode = "ab" if append else "wb"
    path = _replaceable_path(target)
    if path is None:
        location = local_path(target) or os.fspath(target)
        with _open_output(location, mode, compression_of(target)) as stream:
            yield stream
        return
    with _replacement(path) as draft:
        if append and os.path.exists(path):
            shutil.copyfile(path, draft)
        if os.path.exists(path) and not compression_of(target):
            stream = io.BufferedWriter(_EagerFile(draft, mode))
        else:
            stream = _open_output(draft, mode, compression_of(target))
        with stream:
            yield stream


@contextmanager
def atomic_path(target: Source) -> Iterator[str]:
    """`atomic_write` for a library that takes a path: gives the path of a plain file to write."""
    path = _replaceable_path(target)
    if path is not None and not compression_of(cast(str, target)):
        with _replacement(path) as draft:
            yield draft
        return
    with tempfile.TemporaryDirectory(prefix="fastwv-") as folder:
        draft = os.path.join(folder, "draft")
        yield draft
        with open(draft, "rb") as written, atomic_write(target) as stream:
            shutil.copyfileobj(written, stream)


class _EagerFile(io.FileIO):
    """Has the disk write each stretch while the next is made, which shortens the final wait."""

    _sent = 0

    def write(self, data: Any) -> int:
        written = super().write(data)
        if hasattr(os, "posix_fadvise") and (unsent := self.tell() - self._sent) >= _STRETCH_BYTES:
            # On Linux this starts to write dirty pages, and leaves them in the cache.
            os.posix_fadvise(self.fileno(), self._sent, unsent, os.POSIX_FADV_DONTNEED)
            self._sent += unsent
        return written


def _replaceable_path(target: Source) -> str | None:
    """The regular file, present or not, that `target` names or links to."""
    path = local_path(target)
    # /dev/stdout may lead to a regular file, but whoever opened that keeps the old one.
    if path is None or path.startswith(("/dev/std", "/dev/fd/")):
        return None
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    return os.path.realpath(path)


def _open_output(location: str, mode: str, compression: str) -> BinaryIO:
    if not compression and "://" not in location:
        return cast(BinaryIO, open(location, mode))

    import smart_open

    return cast(BinaryIO, smart_open.open(location, mode, compression=compression or "disable"))


@contextmanager
def _replacement(path: str) -> Iterator[str]:
    """Gives an empty file beside `path`, and renames it to `path` afterwards."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    replacing = os.path.exists(path)
    try:
        if replacing:
            os.close(os.open(path, os.O_WRONLY))  # A rename would ignore write protection.
        mode = stat.S_IMODE(os.stat(path).st_mode) if replacing else 0o666
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode | stat.S_IWUSR))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        if not replacing:
            mode = stat.S_IMODE(os.stat(draft).st_mode)
        yield draft
        if replacing:
            # Otherwise a power cut could keep the rename and lose the data of both files.
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())
        with suppress(PermissionError):  # Some mounted file systems have no modes.
            os.chmod(draft, mode)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
