"""The worker pool: the only thread code in fastwv.

Work is cut into nogil calls of a few tens of milliseconds. The caller's thread produces the
items and consumes the results, so its exceptions, Ctrl-C included, end the pool promptly.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
State = TypeVar("State")

_ITEMS_AHEAD_PER_WORKER = 2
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


def run(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """Return ``work(item)`` for every item, computed on `workers` threads."""
    with imap(work, items, workers) as results:
        return list(results)
