"""An array that grows in memory up to a budget, and in a temporary file beyond it."""

import tempfile
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastwv.machine import usable_memory

# The weights need the rest, and a mapped file is as fast as memory while memory is spare.
_SHARE_OF_MEMORY = 1 / 8


class Spool:
    """Collects arrays end to end. Its file has no name, so no failure can leave it behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._budget = usable_memory() * _SHARE_OF_MEMORY
        self._memory = bytearray()  # Grows by realloc, so it never exists twice.
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            with suppress(OSError):  # A full disk, which `append` has reported.
                self._file.close()

    def append(self, values: NDArray[Any]) -> None:
        """Add a one-dimensional array at the end."""
        self._memory += np.ascontiguousarray(values, self._dtype).data
        if self._file is None and len(self._memory) <= self._budget:
            return
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="fastwv-")  # noqa: SIM115
            self._file.write(self._memory)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"the encoded corpus does not fit in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with room for 4 bytes a token",
            ) from error
        self._memory = bytearray()

    def finish(self) -> NDArray[Any]:
        """Everything appended, as one read-only array that outlives the spool."""
        if self._file is not None:
            return np.memmap(self._file, self._dtype, "r")
        array = np.frombuffer(self._memory, self._dtype)
        array.flags.writeable = False
        return array
