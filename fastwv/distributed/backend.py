"""The back end that trains on a team's actors, which hold the corpus."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from fastwv.arrays import Key
from fastwv.corpus import Corpus
from fastwv.distributed.glove import RingTrainer
from fastwv.distributed.replica import Job
from fastwv.distributed.sgd import ReplicatedTrainer
from fastwv.distributed.team import Team
from fastwv.training.backends import Backend
from fastwv.training.cooccurrence import CountSettings
from fastwv.training.epoch import Tally
from fastwv.training.plan import plan_training
from fastwv.training.settings import Run, Sharing
from fastwv.training.sources import ExampleSource

logger = logging.getLogger(__name__)


class ClusterBackend(Backend):
    """`watched` says whether callbacks will run; `own_budget`, that `max_memory` is not set."""

    def __init__(self, team: Team, *, watched: bool, own_budget: bool) -> None:
        self._team, self._watched, self._own_budget = team, watched, own_budget
        self._ring: RingTrainer | None = None

    def sgd_trainer(
        self, source: ExampleSource, corpus: Corpus, run: Run, sharing: Sharing
    ) -> ReplicatedTrainer:
        """Plan a run in which every actor trains a replica of the weights."""
        team, workload = self._team, source.workload(run)
        plan = plan_training(workload, run, replace(sharing, workers=team.threads), team.size)
        logger.debug("training plan:\n%s", plan)
        return ReplicatedTrainer(team, self._watched, Job(source, workload, plan, team.threads))

    def glove_trainer(
        self,
        corpus: Corpus,
        settings: CountSettings,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> RingTrainer | None:
        """Have the actors count their co-occurrences; None if there are none."""
        self._ring = RingTrainer.counting(
            self._team, self._watched, settings, self._own_budget, key_to_index, dim, x_max, power
        )
        return self._ring

    def unfetched(self, run: Run | None) -> list[Tally]:
        """The last of a run's finished epochs, whose weights never came back from the actors."""
        return [] if run is None or self._ring is None else self._ring.unfetched(run)
