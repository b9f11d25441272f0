"""The actors of one job, as the driver sees them."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from fastwv.distributed.actor import ActorLostError, Summary
from fastwv.distributed.shards import Share

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Pending: TypeAlias = Any
"""A value to come. As an argument of a call, it goes from actor to actor, past the driver."""

_MOST_LOSSES_IN_A_ROW = 4


class ClusterError(OSError):
    """The cluster cannot be reached, or cannot keep the actors running."""


class Team(ABC):
    """Actors that each hold one share of the corpus. An actor takes its calls in order."""

    def __init__(self, shares: list[Share], threads: int, reading: dict[str, Any]) -> None:
        self.size, self.threads = len(shares), threads
        self.exchanged_bytes = self.recoveries = 0
        self.summaries: list[Summary] = []
        self._shares, self._reading = shares, {**reading, "workers": threads}
        self._whole = False

    @abstractmethod
    def call(self, actor: int, name: str, *arguments: Any, returns: int = 1) -> Pending:
        """Start a method of `Actor`. If it `returns` several values, each is pending apart."""

    @abstractmethod
    def get(self, pending: Sequence[Pending]) -> list[Any]:
        """Wait for the values. Raises the first error, which may be `ActorLostError`."""

    @abstractmethod
    def put(self, value: object) -> Pending:
        """Store a value that several calls take."""

    @abstractmethod
    def _wait_for_actors(self) -> None:
        """Return once every actor is running, or raise `ClusterError`."""

    def persevere(self, attempt: Callable[[], Result]) -> Result:
        """Make the attempt with every share read; and again, whenever it loses an actor."""
        for losses in range(1, _MOST_LOSSES_IN_A_ROW + 1):
            try:
                if not self._whole:
                    self._wait_for_actors()
                    self._read_shares()
                    self._whole = True
                return attempt()
            except ActorLostError as error:
                self._whole, cause = False, str(error)
                if losses < _MOST_LOSSES_IN_A_ROW:
                    self.recoveries += 1
                    logger.warning("an actor was lost; its replacement will catch up: %s", cause)
        raise ClusterError(
            f"actors died {losses} times at the same point, perhaps for want of memory: {cause}"
        )

    def _read_shares(self) -> None:
        # All are opened first, so that a missing one is not found after hours of reading.
        shares = list(enumerate(self._shares))
        self.get([self.call(actor, "check", share) for actor, share in shares])
        read = self.get([self.call(a, "encode", share, self._reading) for a, share in shares])
        if self.summaries and read != self.summaries:
            raise ValueError("a replaced actor read other text: the shards changed during the run")
        self.summaries = read
