"""Runs many SGD workers on one thread, with the staleness that they would have on many cores.

Real threads on a few cores run a few at a time, which hides most staleness. Here every worker
takes a turn of a few hundred words in each round, in its own distant part of the corpus.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

from fastwv.training import plan, scheduling, sgd, tuning


def _take_turns(
    states: Sequence[Any], work: Callable[[Any, sgd.Task], Any], items: Iterable[sgd.Task], **_: Any
) -> AbstractContextManager[Iterator[Any]]:
    tasks = list(items)
    share = -(-len(tasks) // len(states))
    order = sorted(range(len(tasks)), key=lambda i: i % share)
    # The rate follows the turns, not the place in the corpus.
    return nullcontext(
        work(states[i // share], tasks[i]._replace(done=now.done))
        for i, now in zip(order, tasks, strict=True)
    )


@contextmanager
def simulated_workers(turn_tokens: int = 300) -> Iterator[None]:
    """Within the block, the `workers` of a model take turns instead of running as threads.

    All of them take part, even in a run so short that it would be given fewer.
    """
    with (
        mock.patch.object(scheduling, "imap_with", _take_turns),
        mock.patch.multiple(
            plan, _WORK_PER_TASK=0, _MIN_TASK_TOKENS=turn_tokens, _MIN_PAIRS_TO_SHARE=0
        ),
        mock.patch.object(tuning, "MIN_WORDS_PER_WORKER", 1),
    ):
        yield
