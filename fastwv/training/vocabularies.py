"""What training needs to know about the inputs and the labels of its examples.

These tables take time in proportion to a vocabulary. Each is built when it is first needed, and a
model keeps them for as long as its counts stay the same.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import sampling
from fastwv._native.pooled_inputs import FeatureLists
from fastwv.arrays import Counts, Doubles, Ids


class RowLists(NamedTuple):
    """Item i has the rows ``rows[starts[i] : starts[i + 1]]`` of some matrix."""

    starts: Counts
    rows: Ids


class InputVocabulary:
    """Ids that each have a row, and how often each occurs, in any unit.

    With `features`, an id's vector is the mean of its row and of those rows of a second matrix.
    """

    def __init__(self, occurrences: Doubles | Counts, features: RowLists | None = None) -> None:
        self.occurrences, self.features = occurrences, features
        self._lists: tuple[float, FeatureLists] | None = None

    @cached_property
    def frequencies(self) -> Doubles:
        """The share of all occurrences that each id has."""
        return self.occurrences / (float(self.occurrences.sum()) or 1.0)

    def feature_lists(self, saturation: float = 0) -> FeatureLists:
        """The `features` in the form that workers take.

        The load that an id of frequency f puts on its rows is f / (1 + `saturation` * f).
        """
        assert self.features is not None
        if self._lists is None or self._lists[0] != saturation:
            loads = self.frequencies / (1 + saturation * self.frequencies)
            self._lists = saturation, FeatureLists(*self.features, loads)
        return self._lists[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.occurrences, self.features)


class Paths(NamedTuple):
    """Label i lies along ``branches[starts[i] : starts[i + 1]]`` of a tree."""

    starts: Counts
    branches: Ids
    longest: int


class OutputVocabulary:
    """The labels that examples predict, and the share of all predictions that each has.

    Noise is drawn in proportion to the `counts` to the power of `noise_exponent`. The `tree` is
    that of a hierarchical softmax.
    """

    def __init__(
        self,
        frequencies: Doubles,
        counts: Counts,
        noise_exponent: float,
        tree: sampling.Tree | None = None,
    ) -> None:
        self.frequencies, self.tree = frequencies, tree
        self._counts, self._noise_exponent = counts, noise_exponent

    @cached_property
    def head_share(self) -> float:
        """The share of all counted tokens that the commonest hundredth of the labels has."""
        others = len(self._counts) * 99 // 100
        head = np.partition(self._counts, others)[others:]
        return float(head.sum() / max(self._counts.sum(), 1))

    def noise_probabilities(self) -> Doubles:
        """The chance of each label to be drawn as noise."""
        return sampling.noise_probabilities(self._counts, self._noise_exponent)

    @cached_property
    def noise_table(self) -> NDArray[np.uint32]:
        """The alias table that noise is drawn from."""
        return sampling.alias_table(self.noise_probabilities())

    @cached_property
    def paths(self) -> Paths:
        """Each label's way through the tree."""
        assert self.tree is not None
        starts, branches = self.tree.paths
        return Paths(starts, branches, int(np.diff(starts).max()))

    @cached_property
    def path_length(self) -> float:
        """The mean number of nodes on the way to a predicted label, or 0 without a tree."""
        if self.tree is None:
            return 0
        return float((np.diff(self.paths.starts) * self.frequencies).sum())

    def node_frequencies(self) -> Doubles:
        """The share of all predictions that pass each node of the tree."""
        starts, branches, _ = self.paths
        each = np.repeat(self.frequencies, np.diff(starts))
        return np.bincount(branches >> 1, each, len(self.frequencies)).astype(np.float64)


class WordTables:
    """The tables of a text's words, which are both the inputs and the labels."""

    def __init__(
        self,
        counts: Counts,
        sample: float,
        noise_exponent: float,
        tree: sampling.Tree | None = None,
        ngrams: RowLists | None = None,
    ) -> None:
        self.keep = sampling.keep_thresholds(counts, sample)
        """Each word's chance of surviving subsampling."""
        thinned = np.flatnonzero(self.keep != sampling.ALWAYS_KEEP).max(initial=-1)
        self.short_keep = self.keep[: thinned + 2]
        """The same, up to the first of the last words that always survive."""
        self.counts = counts.copy()
        seen = np.maximum(counts, 1)
        kept = self.keep / sampling.ALWAYS_KEEP * seen + 1e-30
        self.kept_share = float(kept.sum() / seen.sum())
        """The share of a text's tokens that survive."""
        frequencies = kept / kept.sum()
        self.inputs = InputVocabulary(frequencies, ngrams)
        self.outputs = OutputVocabulary(frequencies, self.counts, noise_exponent, tree)
