"""The two ways in which SGD workers share an epoch: Hogwild, and deterministic rounds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from fastwv._native.objectives import Objective
from fastwv._native.round_rows import RoundRows
from fastwv._native.rows import HogwildRows, Rows
from fastwv._native.sgd import Worker
from fastwv._native.window import Window
from fastwv.parallel import imap_with, lockstep
from fastwv.training.epoch import Tally

AnyRows = TypeVar("AnyRows", bound=Rows)
Task = TypeVar("Task")


@dataclass
class Member(Generic[AnyRows]):
    """One worker, and the parts of it that its driver attends to."""

    worker: Worker
    window: Window
    objectives: list[Objective]
    matrices: list[AnyRows]

    def take_losses(self) -> tuple[float, float]:
        """The loss since the last call, and the loss that zero weights would have had."""
        losses, chance_losses = zip(*(each.take_losses() for each in self.objectives), strict=True)
        return sum(losses), sum(chance_losses)


@contextmanager
def hogwild(
    members: list[Member[HogwildRows]],
    train: Callable[[Member[HogwildRows], Task], Tally],
    tasks: Iterable[Task],
    threads: bool = True,
) -> Iterator[Iterator[Tally]]:
    """Whichever member is free takes the next task, and writes straight to the shared rows.

    Without `threads`, the first member takes them all on the caller's thread.
    """
    try:
        if threads:
            with imap_with(members, train, tasks, interrupt=partial(_stop, members)) as tallies:
                yield tallies
        else:
            yield map(partial(train, members[0]), tasks)
    finally:
        for member in members:
            member.window.flush()
            for rows in member.matrices:
                rows.flush()


@contextmanager
def in_rounds(
    members: list[Member[RoundRows]],
    train: Callable[[Member[RoundRows], Task], Tally],
    tasks: Iterable[Task],
) -> Iterator[Iterator[Tally]]:
    """Each member takes one task a round, on private rows that are merged when all have ended."""
    teams = list(zip(*(member.matrices for member in members), strict=True))

    def merge(member: Member[RoundRows]) -> None:
        for rows, team in zip(member.matrices, teams, strict=True):
            rows.merge(team)

    def release(member: Member[RoundRows]) -> None:
        for rows in member.matrices:
            rows.release()

    with lockstep(members, train, [merge, release], tasks, partial(_stop, members)) as tallies:
        yield tallies
    for member in members:
        member.window.flush()
    for member in members:
        merge(member)


def _stop(members: list[Member[Any]]) -> None:
    for member in members:
        member.worker.stop()
