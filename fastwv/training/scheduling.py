"""The two ways in which SGD workers share an epoch: Hogwild, and deterministic rounds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from fastwv._native.inputs import Inputs
from fastwv._native.objectives import Objective
from fastwv._native.round_rows import RoundRows
from fastwv._native.rows import HogwildRows, Rows
from fastwv._native.worker import Worker
from fastwv.parallel import imap_with, lockstep
from fastwv.training.epoch import Tally

AnyRows = TypeVar("AnyRows", bound=Rows)
Task = TypeVar("Task")


@dataclass
class WorkerState(Generic[AnyRows]):
    """One worker, and the parts of it that its driver attends to."""

    worker: Worker
    inputs: list[Inputs]
    objectives: list[Objective]
    matrices: list[AnyRows]

    def take_tally(self, raw_words: int = 0) -> Tally:
        """What the worker has done since the last call, in which it read so many tokens."""
        losses, chance_losses = zip(*(each.take_losses() for each in self.objectives), strict=True)
        words, predictions = self.worker.take_counts()
        return Tally(sum(losses), predictions, words, raw_words, sum(chance_losses))

    def flush_inputs(self) -> None:
        """Add the changes that the inputs still hold to the worker's rows."""
        for each in self.inputs:
            each.flush()


@contextmanager
def hogwild(
    states: list[WorkerState[HogwildRows]],
    train: Callable[[WorkerState[HogwildRows], Task], Tally],
    tasks: Iterable[Task],
    threads: bool = True,
) -> Iterator[Iterator[Tally]]:
    """Whichever worker is free takes the next task, and writes straight to the shared rows.

    Without `threads`, the first worker takes them all on the caller's thread.
    """
    try:
        if threads:
            with imap_with(states, train, tasks, interrupt=partial(_stop, states)) as tallies:
                yield tallies
        else:
            yield map(partial(train, states[0]), tasks)
    finally:
        for state in states:
            state.flush_inputs()
            for rows in state.matrices:
                rows.flush()


@contextmanager
def in_rounds(
    states: list[WorkerState[RoundRows]],
    train: Callable[[WorkerState[RoundRows], Task], Tally],
    tasks: Iterable[Task],
) -> Iterator[Iterator[Tally]]:
    """Each worker takes one task a round, on private rows that are merged when all have ended."""
    teams = list(zip(*(state.matrices for state in states), strict=True))

    def merge(state: WorkerState[RoundRows]) -> None:
        for rows, team in zip(state.matrices, teams, strict=True):
            rows.merge(team)

    def release(state: WorkerState[RoundRows]) -> None:
        for rows in state.matrices:
            rows.release()

    with lockstep(states, train, [merge, release], tasks, partial(_stop, states)) as tallies:
        yield tallies
    for state in states:
        state.flush_inputs()
    for state in states:
        merge(state)


def _stop(states: list[WorkerState[Any]]) -> None:
    for state in states:
        state.worker.stop()
