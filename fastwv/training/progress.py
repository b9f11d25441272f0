"""The progress bar, for people only: it stays out of logs and pipes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from fastwv.training.settings import Run

Report: TypeAlias = Callable[[int, float], None]
"""Told the words trained since the last call, and the epoch's mean loss so far."""

_FORMAT = "{percentage:3.0f}%|{bar}| {rate_fmt}{postfix}, {remaining} left"
_SILENT_SECONDS = 0.5


def someone_is_watching() -> bool:
    """Whether standard error is a terminal or a notebook."""
    stream = sys.stderr
    in_notebook = type(stream).__module__.startswith(("ipykernel", "google.colab"))
    return in_notebook or (stream is not None and stream.isatty())


@contextmanager
def progress_bar(run: Run, show: bool | None) -> Iterator[Report]:
    """A bar over the whole run; `show` overrides `someone_is_watching`."""
    if not (someone_is_watching() if show is None else show):
        yield lambda words, loss: None
        return

    from tqdm import tqdm

    with tqdm(
        total=run.epochs * run.words,
        initial=run.epochs_done * run.words,
        unit=" words",
        unit_scale=True,
        bar_format=_FORMAT,
        delay=0 if show else _SILENT_SECONDS,
    ) as bar:

        def report(words: int, loss: float) -> None:
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            bar.update(words)

        yield report
