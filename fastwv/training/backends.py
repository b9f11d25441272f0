"""Where a run is trained. A model uses this machine, unless it is handed another back end."""

import logging
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from fastwv.arrays import Key
from fastwv.corpus import Corpus
from fastwv.training.cooccurrence import CountSettings, count_corpus
from fastwv.training.epoch import Tally
from fastwv.training.glove import GloveTrainer, GroupedTrainer
from fastwv.training.plan import plan_training
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Sharing
from fastwv.training.sgd import SgdTrainer, Weights
from fastwv.training.sources import ExampleSource

logger = logging.getLogger(__name__)


class SgdEpochs(Protocol):
    """What a model needs of `SgdTrainer` to train."""

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""


class Backend:
    """The threads of this process. `distributed/backend.py` has the subclass for a cluster."""

    def sgd_trainer(
        self, source: ExampleSource, corpus: Corpus, run: Run, sharing: Sharing
    ) -> SgdEpochs:
        """Plan a run on the examples that the source makes of the corpus."""
        workload = source.workload(run)
        plan = plan_training(workload, run, sharing)
        logger.debug("training plan:\n%s", plan)
        return SgdTrainer(source, workload, plan, source.reader(corpus))

    def glove_trainer(
        self,
        corpus: Corpus,
        settings: CountSettings,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> GroupedTrainer | None:
        """Count the corpus's co-occurrences to train on them; None if there are none."""
        tiles = count_corpus(corpus, key_to_index, settings)
        if not tiles.tickets:
            return None
        return GloveTrainer(tiles, np.arange(tiles.words), dim, x_max, power, settings.workers)
