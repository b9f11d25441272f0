"""A team's shards, as a corpus that models take."""

import warnings
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from fastwv.arrays import Key
from fastwv.corpus import Census, Corpus, Piece
from fastwv.corpus.lexicon import Lexicon
from fastwv.distributed.team import Team

_UNEVEN_SHARE = 1.5
_WORDS_WORTH_A_WARNING = 1_000_000


class ShardedCorpus(Corpus):
    """It can be counted here, but only a `ClusterBackend` can train on it."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._census: Census | None = None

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

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Refuse, since the sentences are elsewhere."""
        raise TypeError("this corpus lies on a cluster, where it can only be trained on")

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
