"""A team's shards, as a corpus that models take."""

import warnings
from collections.abc import Mapping

import numpy as np

from fastwv.arrays import Counts, Key
from fastwv.corpus import Census
from fastwv.corpus.lexicon import Lexicon
from fastwv.distributed.glove import RingTrainer
from fastwv.distributed.sgd import ReplicatedTrainer
from fastwv.distributed.team import Team
from fastwv.sampling import Tree
from fastwv.training.cooccurrence import CountSettings
from fastwv.training.epoch import Tally
from fastwv.training.remote import RemoteCorpus
from fastwv.training.settings import Run, SgdSettings
from fastwv.training.workload import RowLists

_UNEVEN_SHARE = 1.5
_WORDS_WORTH_A_WARNING = 1_000_000


class ShardedCorpus(RemoteCorpus):
    """`watched` says whether callbacks will run; `own_budget`, that `max_memory` is not set."""

    def __init__(self, team: Team, *, watched: bool, own_budget: bool) -> None:
        self._team, self._watched, self._own_budget = team, watched, own_budget
        self._census: Census | None = None
        self._ring: RingTrainer | None = None

    def census(self) -> Census:
        if self._census is None:
            self._census = self._team.persevere(self._add_up)
            largest = max(summary.words for summary in self._team.summaries)
            even = self._census.words / self._team.size
            if largest > max(_UNEVEN_SHARE * even, _WORDS_WORTH_A_WARNING):
                warnings.warn(
                    f"one of {self._team.size} actors holds {largest / self._census.words:.0%} of "
                    "the text, so the others will wait for it; cut the corpus into more shards",
                    stacklevel=2,
                )
        return self._census

    def sgd_trainer(
        self,
        settings: SgdSettings,
        counts: Counts,
        key_to_index: Mapping[Key, int],
        tree: Tree | None,
        ngrams: RowLists | None,
    ) -> ReplicatedTrainer:
        return ReplicatedTrainer(
            self._team, self._watched, settings, counts, key_to_index, tree, ngrams
        )

    def glove_trainer(
        self,
        settings: CountSettings,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> RingTrainer | None:
        self._ring = RingTrainer.counting(
            self._team, self._watched, settings, self._own_budget, key_to_index, dim, x_max, power
        )
        return self._ring

    def unfetched(self, run: Run | None) -> list[Tally]:
        """The last of a run's finished epochs, whose weights never came back from the actors."""
        return [] if run is None or self._ring is None else self._ring.unfetched(run)

    def _add_up(self) -> Census:
        team, lexicon, totals = self._team, Lexicon(), np.zeros(0, np.int64)
        for actor in range(team.size):  # One at a time, since each list can take gigabytes.
            [(keys, counts)] = team.get([team.call(actor, "tokens")])
            packed = lexicon.codec.pack([keys])
            ids = np.concatenate([lexicon.table.add(data, spans) for data, spans, _ in packed])
            totals = np.pad(totals, (0, len(lexicon) - len(totals)))
            totals[ids] += counts
        words, sentences, _ = map(sum, zip(*team.summaries, strict=True))
        return Census(totals, sentences, words, lexicon)
