"""An array that grows in memory up to a budget, and in a temporary file beyond it."""

import tempfile
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastwv.machine import usable_memory

# The weights need the rest, and a mapped file is as fast as memory while memory is spare.
_SHARE_OF_MEMORY = 1 / 8
_FIRST_CAPACITY = 1 << 18


class Spool:
    """Collects arrays end to end. Its file has no name, so no failure can leave it behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._memory = np.empty(_FIRST_CAPACITY, dtype)
        self._size = 0
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            with suppress(OSError):  # A full disk, which `append` has reported.
                self._file.close()

    def append(self, values: NDArray[Any]) -> None:
        """Add a one-dimensional array at the end."""
        size = self._size + len(values)
        if self._file is None and (size <= len(self._memory) or self._reserve(size)):
            self._memory[self._size : size] = values
        else:
            self._write(np.ascontiguousarray(values, self._memory.dtype))
        self._size = size

    def finish(self) -> NDArray[Any]:
        """Everything appended, as one read-only array that outlives the spool."""
        if self._file is not None:
            return np.memmap(self._file, self._memory.dtype, "r")
        self._memory.resize(self._size, refcheck=False)
        self._memory.flags.writeable = False
        return self._memory

    def _reserve(self, size: int) -> bool:
        """Take the whole budget at once: untouched pages are free, and nothing is copied again."""
        capacity = int(usable_memory() * _SHARE_OF_MEMORY) // self._memory.itemsize
        if size > capacity:
            return False
        try:
            memory = np.empty(capacity, self._memory.dtype)
        except MemoryError:
            return False
        memory[: self._size] = self._memory[: self._size]
        self._memory = memory
        return True

    def _write(self, values: NDArray[Any]) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="fastwv-")  # noqa: SIM115
                self._file.write(self._memory[: self._size].data)
                self._memory = self._memory[:0].copy()
            self._file.write(values.data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"the encoded corpus does not fit in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with room for 4 bytes a token",
            ) from error
