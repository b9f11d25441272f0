"""How long a worker holds a subword model's pooled vectors, and how their changes are shared.

A held vector is trained privately, so its word's rows are fetched and updated once for many
occurrences. But words that share an n-gram then correct the same error apart, and the sum of their
changes would overshoot. So a row's share of each change shrinks with the other changes that are
pending for it. That slows only the n-grams of very many words, which get far more training than
they need; and the shorter the run, the shorter the hold. The same rule steadies wide windows, many
workers, and vocabularies in which all words share their rows.
"""

from dataclasses import dataclass

import numpy as np

from fastwv._native.subword_window import NgramLists
from fastwv.arrays import Doubles, Floats

# In trained words, over all workers. CBOW's common suffixes can afford less damping.
_LONGEST_HOLD = 64_000
_LONGEST_CBOW_HOLD = 12_000
_LONGEST_SHARE_OF_RUN = 0.001
# Rows with small shares are those that all cores use, so each write to one is dear. But fewer,
# larger writes are noisier, and unseen words consist of these rows.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Holding:
    """The plan for one epoch, which every worker follows."""

    duration: int
    """A vector is held until this many more words have entered the window."""
    room: int
    """The most vectors that are held at once."""
    shares: Floats
    """Word after word, the share of its change for its own row and for each n-gram row."""
    least_share: float = 0
    """A row with a smaller share takes this much, in proportionally fewer updates."""


def hold_duration(words_in_run: float, workers: int, skip_gram: bool) -> int:
    """The longest hold that a run can afford."""
    longest = _LONGEST_HOLD if skip_gram else _LONGEST_CBOW_HOLD
    return int(min(longest, _LONGEST_SHARE_OF_RUN * words_in_run) / workers)


def plan_holding(
    lists: NgramLists,
    frequencies: Doubles,
    duration: int,
    span: float,
    move: float,
    workers: int,
) -> Holding:
    """Plan from each word's share of the trained words.

    A word stays in the window for `span` words, which takes it `move` of the way to its optimum.
    """
    occurrences = np.maximum(frequencies * (duration + span), 1e-12)
    present = -np.expm1(-occurrences)
    moves = move * occurrences / present
    shares = lists.damped_shares(present * moves / (1 + moves), workers)
    if duration <= span:
        return Holding(0, 0, shares)
    return Holding(duration, int(present.sum()) + 1, shares, _LEAST_SHARE)
