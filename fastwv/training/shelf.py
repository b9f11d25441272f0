"""Arrays put aside for later: in memory up to a budget, and in a temporary file beyond it."""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class _Spilled(NamedTuple):
    offset: int
    size: int
    dtype: np.dtype[Any]


Ticket: TypeAlias = NDArray[Any] | _Spilled
"""What `Shelf.put` gives for an array. Its `size` is the array's."""


class Shelf:
    """Safe for several threads. Its file has no name, so no failure can leave it behind."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    def put(self, array: NDArray[Any], *, spill: bool = False) -> Ticket:
        """Keep a flat, contiguous array; with `spill`, on disk even if memory has room."""
        with self._lock:
            if not array.size or (array.nbytes <= self._room and not spill):
                self._room -= array.nbytes
                return array
            try:
                if self._file is None:
                    self._file = self._cleanup.enter_context(_temporary_file())
                offset = self._file.tell()
                self._file.write(array.view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"the co-occurrence counts do not fit in {tempfile.gettempdir()} "
                    f"({error.strerror}); set TMPDIR to a folder with more room, "
                    "or raise max_memory",
                ) from error
            return _Spilled(offset, array.size, array.dtype)

    def get(self, ticket: Ticket) -> NDArray[Any]:
        """The array. A spilled one is mapped for as long as it is in use."""
        if not isinstance(ticket, _Spilled):
            return ticket
        assert self._file is not None
        # Unlike a read, a mapping shares no file position with other threads or forked children.
        skip = ticket.offset % mmap.ALLOCATIONGRANULARITY
        length = skip + ticket.size * ticket.dtype.itemsize
        mapped = mmap.mmap(
            self._file.fileno(), length, access=mmap.ACCESS_READ, offset=ticket.offset - skip
        )
        return np.frombuffer(mapped, ticket.dtype, ticket.size, skip)

    def take(self, ticket: Ticket) -> NDArray[Any]:
        """`get` for the last time, which frees the array's share of the budget."""
        if not isinstance(ticket, _Spilled):
            with self._lock:
                self._room += ticket.nbytes
        return self.get(ticket)

    def joined(self, tickets: list[Ticket]) -> NDArray[Any]:
        """The arrays end to end: on disk, if any of them is."""
        if self._file is None:
            return np.concatenate([self.get(ticket) for ticket in tickets])
        copy = Shelf(0)
        for ticket in tickets:
            copy.put(self.get(ticket))
        size = sum(ticket.size for ticket in tickets)
        return copy.get(_Spilled(0, size, tickets[0].dtype))

    def close(self) -> None:
        """Delete the file now, rather than when the shelf is collected."""
        self._cleanup.close()


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    # Closing tries again what a full disk refused, which `put` has reported.
    file = tempfile.TemporaryFile(prefix="fastwv-")  # noqa: SIM115
    yield file
    with suppress(OSError):
        file.close()
