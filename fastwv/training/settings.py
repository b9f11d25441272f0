"""Frozen, checked settings. A model builds them from its attributes at each `train`."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import SupportsInt, cast

from fastwv.limits import MAX_WORKERS
from fastwv.machine import usable_cores


def whole_number(name: str, value: object, least: int, most: int = 2**31 - 1) -> int:
    """`value` as an int, or an error that names the setting."""
    if not isinstance(value, Real) or value % 1 != 0:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(cast(SupportsInt, value))
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most:,}, not {value!r}")
    return number


def real_number(name: str, value: object, least: float = -math.inf) -> float:
    """`value` as a finite float, or an error that names the setting."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value) or float(value) < least:
        bound = f" of at least {least}" if least > -math.inf else ""
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}")
    return float(value)


def switch(name: str, value: object) -> bool:
    """`value` as a bool, or an error that names the setting."""
    if value not in (0, 1):
        raise ValueError(f"{name} must be 0 or 1 (False or True), not {value!r}")
    return bool(value)


def worker_count(workers: object) -> int:
    """The number of threads that a `workers` setting means; None and -1 mean every core."""
    if workers is None or workers == -1:
        return min(usable_cores(), MAX_WORKERS)
    return whole_number("workers (or -1 for every core)", workers, 1, MAX_WORKERS)


@dataclass(frozen=True)
class Run:
    """One call of `train`. With the corpus, it is all that resuming needs."""

    epochs: int
    first_rate: float
    last_rate: float
    words: int = 0
    """Tokens in one epoch."""
    sentences: int = 0
    """The sentences of one epoch that hold a token."""
    epochs_done: int = 0


@dataclass(frozen=True)
class Schedule:
    """A rate that falls linearly over one epoch of `tokens` tokens."""

    first_rate: float
    last_rate: float
    tokens: int

    @classmethod
    def for_next_epoch(cls, run: Run) -> "Schedule":
        """The next epoch's stretch of the run's linear fall."""
        fall = (run.last_rate - run.first_rate) / run.epochs
        first = run.first_rate + fall * run.epochs_done
        return cls(first, first + fall, max(run.words, 1))


@dataclass(frozen=True)
class Sharing:
    """How the user wants a run to be shared among threads."""

    workers: int
    deterministic: bool = False


ALONE = Sharing(1)


@dataclass(frozen=True)
class Losses:
    """The loss over a matrix of outputs, if any. A tree over the labels adds its own."""

    negative: int
    full_softmax: bool = False


@dataclass(frozen=True)
class SgdSettings:
    """What the window slides over and what it predicts."""

    skip_gram: bool
    window: int
    shrink_windows: bool
    average_context: bool
    """CBOW pools the context by its mean, not its sum."""
    divide_error: bool
    """CBOW shares the error among the context's rows, instead of giving each the whole."""
    losses: Losses
    noise_exponent: float
    sample: float
