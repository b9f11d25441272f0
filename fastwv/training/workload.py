"""What an epoch is expected to do to each row, if its text resembles the counted one."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import sampling
from fastwv._native.objectives import TILE_HEIGHT
from fastwv._native.subword_window import NgramLists
from fastwv.arrays import Counts, Doubles, Floats, Ids
from fastwv.training.holding import Holding, hold_duration, plan_holding
from fastwv.training.hot_rows import CURVATURE, HotRows, plan_hot_rows, stale_tokens
from fastwv.training.settings import Run, SgdSettings

# Merges are damped more as workers grow, which a short run has no time to make up for.
_LEAST_WORDS_PER_WORKER = 500_000
_LEAST_PAIRS_TO_SHARE = 27_000_000  # About a tenth of a second.
_PAIRS_LIKE_A_WORD = 60  # Fetching and returning a word's rows takes as long as scoring these.
# Scored pairs times dimensions: a few tens of milliseconds.
_WORK_PER_TASK = 300_000_000
_LEAST_TASK_TOKENS = 1024
_TASKS_PER_WORKER = 8
# Deterministic workers wait for each other after every task, so tasks cannot be very short;
# and a round's tasks do not see each other's updates, so they cannot be very many.
_LEAST_TURN_TOKENS = 4096
_MOST_DETERMINISTIC_WORKERS = 16
# Reusing a noise word saves fetching its row, but makes the noise lumpier, which a small
# vocabulary feels. Skip-gram's is lumpy already, since a whole window shares each use.
_WORDS_PER_NOISE_USE = 4000
_WORDS_PER_CBOW_NOISE_USE = 40
_MOST_NOISE_USES = 8
_MOST_NOISE_USES_IN_SHORT_TILES = 16  # where a use meets half as many inputs
_MOST_NOISE_USES_WITH_SUBWORDS = 2  # since more would cost the vectors of unseen words
_SHORT_TILE = 3
# Wide windows make training noisy, and sharing noise words then adds enough to cost quality.
# So past a mean context of 20 words, fewer inputs share them.
_CONTEXT_TIMES_HEIGHT = 200


class RowLists(NamedTuple):
    """Word w has the rows ``rows[starts[w] : starts[w + 1]]`` of some matrix."""

    starts: Counts
    rows: Ids

    def spread(self, per_word: Doubles, size: int = 0) -> Doubles:
        """For each row, and at least `size` of them, the total over the words that have it."""
        totals = np.bincount(self.rows, np.repeat(per_word, np.diff(self.starts)), size)
        return totals.astype(np.float64, copy=False)


class Workload:
    """Turns counts and settings into tables, workers, tasks, and each matrix's hot rows."""

    noise_lap = 16
    """Steps between two uses of a noise word: more than a word stays in the window."""

    def __init__(
        self,
        settings: SgdSettings,
        run: Run,
        counts: Counts,
        tree: sampling.Tree | None,
        ngrams: RowLists | None,
    ) -> None:
        self._settings, self._run = settings, run
        self.tree, self.ngrams = tree, ngrams
        self._counts = np.maximum(counts, 1)
        self.keep = sampling.keep_thresholds(counts, settings.sample)
        chances = self.keep / sampling.ALWAYS_KEEP
        self._centres: Doubles = max(run.words, 1) * chances * self._counts / self._counts.sum()
        self._all_centres = max(float(self._centres.sum()), 1)

        sentence_length = max(self._all_centres / max(run.sentences, 1), 2)
        self._span = min(2 * settings.window + 1, sentence_length)
        mean_window = settings.window + 1 if settings.shrink_windows else 2 * settings.window
        self._context = min(mean_window, sentence_length - 1)
        # For each centre word: the vectors that predict it, and the steps that they take.
        self._inputs = self._context if settings.skip_gram else 1
        self.tile_height = min(max(int(_CONTEXT_TIMES_HEIGHT / self._inputs), 2), TILE_HEIGHT)
        self._steps = -(-self._inputs // self.tile_height)
        self._wide = self.tile_height < TILE_HEIGHT

    @property
    def has_short_tiles(self) -> bool:
        """Whether a step has few inputs, as in CBOW, narrow windows and short sentences."""
        return self._inputs <= _SHORT_TILE

    @property
    def noise_uses(self) -> int:
        """How many steps a noise word serves before another is drawn."""
        if self._wide:
            return 1
        if not self._settings.skip_gram:
            return self._uses(_WORDS_PER_CBOW_NOISE_USE, _MOST_NOISE_USES)
        if self.ngrams is not None:
            return self._uses(_WORDS_PER_NOISE_USE, _MOST_NOISE_USES_WITH_SUBWORDS)
        most = _MOST_NOISE_USES_IN_SHORT_TILES if self.has_short_tiles else _MOST_NOISE_USES
        return self._uses(_WORDS_PER_NOISE_USE, most)

    def _uses(self, words_per_use: int, most: int) -> int:
        return min(max(len(self._counts) // words_per_use, 1), most)

    @cached_property
    def workers(self) -> int:
        """How many of the workers asked for the run can use without learning less."""
        words = self._all_centres * self._run.epochs
        if words * (self.pairs_per_token + _PAIRS_LIKE_A_WORD) < _LEAST_PAIRS_TO_SHARE:
            return 1
        workers = min(self._settings.workers, max(int(words / _LEAST_WORDS_PER_WORKER), 2))
        if self._settings.deterministic:
            # Every step of the full softmax would copy every row.
            return 1 if self._settings.full_softmax else min(workers, _MOST_DETERMINISTIC_WORKERS)
        return workers

    @property
    def in_rounds(self) -> bool:
        """Whether workers merge in rounds, rather than racing."""
        return self._settings.deterministic and self.workers > 1

    def is_brief(self, dim: int) -> bool:
        """Whether an epoch ends so soon that it needs no thread for Ctrl-C to interrupt."""
        tokens = max(self._run.words, _LEAST_TASK_TOKENS)
        return self.workers == 1 and tokens <= self._tokens_in_a_moment(dim)

    def _tokens_in_a_moment(self, dim: int) -> float:
        return _WORK_PER_TASK / (self.pairs_per_token * (dim + 32))

    def task_tokens(self, dim: int) -> int:
        """How many tokens a worker trains at a time."""
        size = self._tokens_in_a_moment(dim)
        if self.workers > 1:
            size = min(size, self._run.words / (_TASKS_PER_WORKER * self.workers))
        if self.in_rounds:
            size = min(size, max(stale_tokens(self._run) / self.workers, _LEAST_TURN_TOKENS))
        return max(int(size), _LEAST_TASK_TOKENS)

    @cached_property
    def noise_table(self) -> NDArray[np.uint32]:
        """The alias table that noise words are drawn from."""
        return sampling.alias_table(self._noise)

    @cached_property
    def ngram_lists(self) -> NgramLists:
        """Each word's n-gram rows."""
        assert self.ngrams is not None
        return NgramLists(*self.ngrams)

    @cached_property
    def pairs_per_token(self) -> float:
        """About how many pairs of rows a token scores."""
        whole_vocabulary = len(self._counts) * self._settings.full_softmax
        return self._inputs * max(self._outputs_per_step, whole_vocabulary)

    @cached_property
    def hot_words(self) -> HotRows:
        """The input rows that workers copy."""
        # A subword model has none, here or among its n-grams: its workers hold whole vectors.
        return self._plan_inputs(self._centres if self.ngrams is None else np.zeros(0))

    def holding(
        self, rate: float, word_locks: Floats | None, ngram_locks: Floats | None
    ) -> Holding:
        """The plan for a subword model's inputs, for an epoch that starts at `rate`."""
        assert self.ngrams is not None
        starts, rows = self.ngrams
        free = np.ones(1, np.float32)
        word_locks, ngram_locks = (
            free if each is None else each for each in (word_locks, ngram_locks)
        )
        # While it is held, a vector moves whatever its locks.
        locked = (word_locks != 1).any() or (ngram_locks != 1).any()
        words_in_run, skip_gram = self._all_centres * self._run.epochs, self._settings.skip_gram
        duration = 0 if locked else hold_duration(words_in_run, self.workers, skip_gram)
        move = CURVATURE * rate * self._inputs * self._outputs_per_step
        frequencies = self._centres / self._all_centres
        plan = plan_holding(self.ngram_lists, frequencies, duration, self._span, move, self.workers)
        if locked:
            own = np.resize(word_locks, len(frequencies))
            plan.shares[:] *= np.insert(ngram_locks[rows % len(ngram_locks)], starts[:-1], own)
        return plan

    @cached_property
    def hot_nodes(self) -> HotRows:
        """The tree's nodes that workers copy."""
        return self._plan_outputs(self._node_visits)

    @cached_property
    def hot_outputs(self) -> HotRows:
        """The output rows that workers copy."""
        settings = self._settings
        if settings.full_softmax:  # BLAS works on the shared matrix.
            return self._plan_outputs(np.zeros_like(self._centres))
        draws = settings.negative * self._all_centres
        return self._plan_outputs(self._centres + draws * self._noise)

    @cached_property
    def _noise(self) -> Doubles:
        return sampling.noise_probabilities(self._counts, self._settings.noise_exponent)

    @cached_property
    def _node_visits(self) -> Doubles:
        if self.tree is None:
            return np.zeros(0)
        starts, branches = self.tree.paths
        return RowLists(starts, branches >> 1).spread(self._centres, len(self._counts))

    @property
    def _outputs_per_step(self) -> float:
        path_length = float(self._node_visits.sum()) / self._all_centres
        return 1 + self._settings.negative + path_length

    def _plan_inputs(self, touches: Doubles) -> HotRows:
        pairs = self._context * self._outputs_per_step
        held = self._span / self._all_centres
        return plan_hot_rows(touches, pairs, self._run, self.workers, held, self._wide)

    def _plan_outputs(self, visits: Doubles) -> HotRows:
        touches, height = self._steps * visits, self._inputs / self._steps
        return plan_hot_rows(touches, height, self._run, self.workers, steady=self._wide)
