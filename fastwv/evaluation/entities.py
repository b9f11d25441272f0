"""Named entities as spans of tags, and how many a tagger finds, by the rules of CoNLL's scorer."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from fastwv.arrays import Counts

#: The first token, the one after the last, and the type.
Entity: TypeAlias = tuple[int, int, str]

OUTSIDE = "O"


def entities(tags: Sequence[str]) -> list[Entity]:
    """The entities of one sentence, whose tags are IOB, BIOES, BILOU or bare types."""
    found: list[Entity] = []
    is_open = False
    for position, tag in enumerate(tags):
        is_marked = tag[:1] in "BIESLU" and tag[1:2] in ("", "-")
        mark, kind = (tag[:1], tag[2:]) if is_marked else ("I", tag)
        if tag != OUTSIDE:
            if is_open and mark in "IEL" and found[-1][2] == kind:
                found[-1] = found[-1][0], position + 1, kind
            else:
                found.append((position, position + 1, kind))
        is_open = tag != OUTSIDE and mark in "BI"
    return found


def as_iob(tags: Sequence[str]) -> list[str]:
    """The same entities with ``B-`` on each first token and ``I-`` on the others."""
    plain = [OUTSIDE] * len(tags)
    for start, stop, kind in entities(tags):
        plain[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
    return plain


def tally(truth: Sequence[Sequence[str]], guesses: Sequence[Sequence[str]]) -> Counts:
    """For each sentence, how many entities are guessed exactly, are guessed, and are there."""
    pairs = zip(map(entities, truth), map(entities, guesses), strict=True)
    rows = [(len({*real} & {*guessed}), len(guessed), len(real)) for real, guessed in pairs]
    return np.array(rows, np.int64)


def f1(tallies: Counts, weights: Counts) -> float:
    """The harmonic mean of precision and recall, where each row of a `tally` has a weight."""
    right, guessed, real = weights @ tallies
    return float(2 * right / max(guessed + real, 1))


def precision(tallies: Counts, weights: Counts) -> float:
    """The share of guessed entities that are right."""
    right, guessed, _ = weights @ tallies
    return float(right / max(guessed, 1))


def recall(tallies: Counts, weights: Counts) -> float:
    """The share of the real entities that were found."""
    right, _, real = weights @ tallies
    return float(right / max(real, 1))
