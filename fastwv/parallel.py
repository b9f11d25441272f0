"""The worker pool: the only thread code in fastwv.

Work is cut into nogil calls of a few tens of milliseconds. The caller's thread produces the
items and consumes the results, so its exceptions, Ctrl-C included, end the pool promptly.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from typing import TypeVar

from fastwv.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
State = TypeVar("State")

_ITEMS_AHEAD_PER_WORKER = 2
_ROUNDS_PER_CALL = 8
_SIGNAL_CHECK_SECONDS = 0.1


def imap_with(
    states: Sequence[State],
    work: Callable[[State, Item], Result],
    items: Iterable[Item],
    *,
    interrupt: Callable[[], None] | None = None,
    ahead: int | None = None,
) -> "closing[Generator[Result, None, None]]":
    """Run ``work(state, item)`` on one thread for each state, which that thread alone uses.

    Use as ``with imap_with(...) as results``. Results come in the order of `items`, and at most
    `ahead` items are read beyond the last result. Leaving the block joins every thread; when it
    is left early, `interrupt` is called first, to cut short the calls under way.
    """
    unclaimed = list(reversed(states))
    thread = threading.local()
    started: list[threading.Thread] = []
    limit = ahead or _ITEMS_AHEAD_PER_WORKER * len(states)

    def claim_state() -> None:
        thread.state = unclaimed.pop()
        started.append(threading.current_thread())

    def results() -> Generator[Result, None, None]:
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(len(states), "fastwv", claim_state)
        try:
            for item in items:
                pending.append(pool.submit(lambda item: work(thread.state, item), item))
                if len(pending) >= limit:
                    yield _result_of(pending.popleft())
            while pending:
                yield _result_of(pending.popleft())
        except BaseException:
            if interrupt is not None:
                interrupt()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            # The pool loses track of a thread if Ctrl-C arrives while that one starts.
            for each in started:
                each.join()

    return closing(results())


def lockstep(
    states: Sequence[State],
    work: Callable[[State, Item], Result],
    stages: Sequence[Callable[[State], None]],
    items: Iterable[Item],
    interrupt: Callable[[], None],
) -> "closing[Generator[Result, None, None]]":
    """`imap_with` in rounds, so that nothing depends on timing.

    In each round every state takes the next item, in their order. Then each of the `stages` is
    called for every state, once all have ended what came before.
    """
    size, remaining = len(states), iter(items)
    barrier = threading.Barrier(size)

    def take_part(place: int, batch: list[Item]) -> dict[int, Result]:
        done = {}
        try:
            for number in range(place, place + len(batch), size):
                if number < len(batch):
                    done[number] = work(states[place], batch[number])
                for stage in stages:
                    barrier.wait()
                    stage(states[place])
        except threading.BrokenBarrierError:
            pass  # Whoever broke it raises the cause.
        except BaseException:
            barrier.abort()
            raise
        return done

    def stop() -> None:
        barrier.abort()
        interrupt()

    def results() -> Generator[Result, None, None]:
        batches = iter(lambda: list(islice(remaining, size * _ROUNDS_PER_CALL)), [])
        # The barrier keeps any thread from taking a batch twice.
        calls = (batch for batch in batches for _ in states)
        with imap_with(range(size), take_part, calls, interrupt=stop) as parts:
            while group := list(islice(parts, size)):
                done = {number: result for part in group for number, result in part.items()}
                yield from (done[number] for number in sorted(done))

    return closing(results())


def _result_of(future: Future[Result]) -> Result:
    # Ctrl-C does not end a wait on Windows, nor anywhere if another thread receives the signal.
    while not wait([future], _SIGNAL_CHECK_SECONDS).done:
        pass
    return future.result()


def imap(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> "closing[Generator[Result, None, None]]":
    """`imap_with` for work that keeps no state between items."""
    return imap_with(range(workers), lambda _, item: work(item), items)


def run_with(
    states: Sequence[State], work: Callable[[State, Item], Result], items: Sequence[Item]
) -> list[Result]:
    """All results of `imap_with`; one state or one item starts no thread."""
    if min(len(states), len(items)) < 2:
        return [work(states[0], item) for item in items]
    with imap_with(states, work, items, ahead=len(items)) as results:
        return list(results)


def run(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> list[Result]:
    """`run_with` for work that keeps no state between items."""
    return run_with(range(workers), lambda _, item: work(item), items)


def row_blocks(rows: int, dim: int, floats: int) -> list[slice]:
    """Slices of a matrix's rows that hold about that many floats each."""
    step = max(floats // max(dim, 1), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def for_blocks(work: Callable[[slice], object], shape: tuple[int, ...], floats: int) -> None:
    """Call `work` for each of a matrix's `row_blocks`, on all cores if there are several."""
    blocks = row_blocks(shape[0], shape[1], floats)
    run(work, blocks, usable_cores() if len(blocks) > 1 else 1)
