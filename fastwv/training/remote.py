"""A corpus that lies on other machines, and so brings its own trainers."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

import numpy as np

from fastwv.arrays import Counts, Key
from fastwv.corpus import Corpus, Piece
from fastwv.sampling import Tree
from fastwv.training.cooccurrence import CountSettings
from fastwv.training.epoch import Tally
from fastwv.training.glove import GroupedTrainer
from fastwv.training.progress import Report
from fastwv.training.settings import Run, SgdSettings
from fastwv.training.sgd import Weights
from fastwv.training.workload import RowLists


class SgdEpochs(Protocol):
    """What a model needs of `SgdTrainer` to train."""

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""


class RemoteCorpus(Corpus):
    """Its sentences cannot be read here, so the weights go to them."""

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Refuse, since the sentences are elsewhere."""
        raise TypeError("this corpus lies on a cluster, where it can only be trained on")

    @abstractmethod
    def sgd_trainer(
        self,
        settings: SgdSettings,
        counts: Counts,
        key_to_index: Mapping[Key, int],
        tree: Tree | None,
        ngrams: RowLists | None,
    ) -> SgdEpochs:
        """Stands in for `SgdTrainer`."""

    @abstractmethod
    def glove_trainer(
        self,
        settings: CountSettings,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> GroupedTrainer | None:
        """Count the co-occurrences, and stand in for `GloveTrainer`; None if there are none."""
