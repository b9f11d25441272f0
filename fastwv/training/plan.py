"""Turns a workload into every decision of a run: blocks, workers, private copies and exchanges."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fastwv.arrays import Floats, Ids
from fastwv.training import tuning
from fastwv.training.exchange_plan import ExchangePlan, plan_exchanges
from fastwv.training.settings import ALONE, Run, Sharing
from fastwv.training.workload import ExampleKind, Workload

_MIN_PAIRS_TO_SHARE = 27_000_000  # About a tenth of a second.
_PAIRS_LIKE_A_WORD = 60  # Fetching and returning a word's rows takes as long as scoring these.
# Scored pairs times dimensions: a few tens of milliseconds.
_WORK_PER_TASK = 600_000_000
_MIN_TASK_TOKENS = 1024
_TASKS_PER_WORKER = 4
# Deterministic workers wait for each other after every task, so tasks cannot be very short;
# and a round's tasks do not see each other's updates, so they cannot be very many.
_MIN_TURN_TOKENS = 4096
_MAX_DETERMINISTIC_WORKERS = 16
# Steps from one start that add up to more than this end farther from the optimum than they began.
_UNSTABLE_PROGRESS = 2

_NO_ROWS, _NO_PERIODS = np.zeros(0, np.int32), np.zeros(0, np.float32)


@dataclass(frozen=True)
class BlockPlan:
    """How one kind of example is grouped. `_native/examples.pyx` explains lanes and stretches."""

    height: int
    """The inputs that share a draw of noise words."""
    lanes: int
    lane_length: int
    targets_per_step: int
    """An input with more labels than these takes several steps."""
    max_repeats: int
    """A block ends early rather than hold one input more often than this."""
    max_overlap: float
    """A stretch ends early rather than let a pooled window move with more windows than this."""
    pairs_per_label: float

    @property
    def positions(self) -> int:
        """The positions of one stretch."""
        return self.lanes * self.lane_length


@dataclass(frozen=True)
class NoisePlan:
    """How blocks draw noise words. On average, each input meets them as the loss prescribes."""

    share: float
    """A block has this multiple of the noise words that its average input would have alone."""
    uses: int
    """Each noise word serves so many blocks in a row, since fetching its row takes time."""


@dataclass(frozen=True)
class MatrixPlan:
    """Which rows of a matrix each worker trains privately, and when it merges them."""

    curvature: float
    """The progress that one scored pair makes, per unit of rate; see `_native/damping.pxd`."""
    workers: int = 1
    hot_rows: Ids = field(default_factory=lambda: _NO_ROWS)
    periods: Floats = field(default_factory=lambda: _NO_PERIODS)
    """The pairs that are scored with each hot row between two merges."""


@dataclass(frozen=True)
class MeansPlan:
    """For inputs that are means of several rows; see `_native/pooled_inputs.pyx`."""

    kept: Ids
    """The inputs whose means each worker keeps."""
    periods: Floats
    """The pairs that are scored with each of those between two renewals."""
    workers: int
    interval_progress: float
    """The progress of all inputs together between two renewals, per unit of rate."""
    pending_pairs: float
    """The pairs, over all inputs and workers, whose changes a shared row is still to receive."""
    pending_kept_pairs: float
    """The same, as a kept mean sees it."""
    min_factor: float
    """A shared row with a smaller factor takes this one, in proportionally fewer updates."""

    def saturation(self, rate: float) -> float:
        """The progress between two renewals, rounded so that the rows' loads seldom change."""
        progress = self.interval_progress * rate
        return 2.0 ** round(math.log2(progress)) if progress else 0


@dataclass(frozen=True)
class Plan:
    """What every worker of a run follows. Printing it shows the decisions."""

    workers: int
    in_rounds: bool
    """Whether workers merge in deterministic rounds, rather than racing."""
    needs_threads: bool
    """If not, an epoch ends so soon that it needs no thread for Ctrl-C to interrupt."""
    task_tokens: int
    noise: NoisePlan
    blocks: dict[str, BlockPlan]
    matrices: dict[str, MatrixPlan]
    means: MeansPlan | None
    exchange: ExchangePlan | None
    """For a cluster, where all the rest is the plan of each actor."""

    def __str__(self) -> str:
        sharing = "in deterministic rounds" if self.in_rounds else "Hogwild"
        lines = [f"workers: {self.workers}, {sharing}, {self.task_tokens:,} tokens a task"]
        lines += [
            f"{name}: blocks of {block.height} from {block.lanes} x {block.lane_length} positions, "
            f"{self.noise.share:.0%} of the noise words"
            for name, block in self.blocks.items()
        ]
        hot = (f"{len(matrix.hot_rows):,} {name}" for name, matrix in self.matrices.items())
        lines.append(f"private rows: {', '.join(hot)}")
        if self.means is not None:
            lines.append(f"kept means: {len(self.means.kept):,}")
        if self.exchange is not None:
            lines.append(f"exchanges: {self.exchange}")
        return "\n".join(lines)


def plan_training(
    workload: Workload, run: Run, sharing: Sharing = ALONE, actors: int | None = None
) -> Plan:
    """Plan a run on this machine, or on each of so many `actors`.

    A run that gets one worker, and is too short to keep any mean, is planned without a pass over
    the vocabulary.
    """
    exchange = None
    if actors is not None:
        exchange = plan_exchanges(workload, run, actors, sharing.workers)
        # To an actor's workers, each round is an epoch.
        words = run.words // (actors * exchange.rounds)
        run = replace(run, epochs=run.epochs * exchange.rounds, words=words)
    positions = workload.kept_share * max(run.words, 1) * run.epochs
    workers = _usable_workers(workload, positions, sharing)
    in_rounds = sharing.deterministic and workers > 1

    rate = max(run.first_rate, run.last_rate, 1e-9)
    shape = _block_shape(workload)
    blocks = {kind.name: _plan_blocks(workload, kind, shape, rate) for kind in workload.kinds}
    # A document's tag would meet a reused noise word again and again.
    has_tags = any(kind.has_tags for kind in workload.kinds)
    noise = NoisePlan(shape.noise_share, 1 if has_tags else shape.noise_uses)

    stale = min(tuning.MAX_STALE_POSITIONS, tuning.MAX_STALE_SHARE * positions)
    kind, first = workload.kinds[0], blocks[workload.kinds[0].name]
    in_flight = rate * (first.positions if kind.pooled or kind.has_tags else first.height)
    # In rounds, every row that a worker touches is private anyway.
    matrices = {
        name: _plan_matrix(workload, name, workers, 0 if in_rounds else stale, in_flight)
        for name in workload.matrices
    }
    means = _plan_means(workload, positions, first.positions, workers)

    tokens = brief = _WORK_PER_TASK / (workload.scored_pairs * (workload.dim + 32))
    if workers > 1:
        tokens = min(tokens, run.words / (_TASKS_PER_WORKER * workers))
    if in_rounds:
        tokens = min(tokens, max(stale / workers, _MIN_TURN_TOKENS))
    needs_threads = workers > 1 or max(run.words, _MIN_TASK_TOKENS) > brief
    tokens = max(int(tokens), _MIN_TASK_TOKENS)
    return Plan(workers, in_rounds, needs_threads, tokens, noise, blocks, matrices, means, exchange)


def _usable_workers(workload: Workload, positions: float, sharing: Sharing) -> int:
    """How many workers a run of so many `positions` can use without learning less."""
    if positions * (workload.scored_pairs + _PAIRS_LIKE_A_WORD) < _MIN_PAIRS_TO_SHARE:
        return 1
    workers = min(sharing.workers, max(int(positions / tuning.MIN_WORDS_PER_WORKER), 2))
    if sharing.deterministic:  # Every step of the full softmax would copy every row.
        return 1 if workload.losses.full_softmax else min(workers, _MAX_DETERMINISTIC_WORKERS)
    return workers


def _block_shape(workload: Workload) -> tuning.BlockShape:
    """Text bears tall blocks and few noise words. Items, graphs and small texts do not."""
    labels = workload.outputs
    is_text = (
        len(labels.frequencies) >= tuning.TEXT_MIN_WORDS
        and labels.head_share >= tuning.TEXT_MIN_HEAD_SHARE
    )
    kind = workload.kinds[0]
    is_wide = max(kind.labels, kind.pooled) > tuning.TEXT_SKIP_GRAM.targets
    if kind.pooled:
        return tuning.TEXT_CBOW if is_text and not is_wide else tuning.DENSE_CBOW
    if "outputs" not in workload.pairs_per_label:
        return tuning.TEXT_TREE if is_text and not is_wide else tuning.DENSE_TREE
    if not is_text:
        return tuning.DENSE_SKIP_GRAM
    return tuning.TEXT_MANY_STEPS if is_wide or kind.has_tags else tuning.TEXT_SKIP_GRAM


def _curvature(workload: Workload, matrix: str) -> float:
    # A concatenation is as long as all its pieces, and all of them move in one step.
    pieces = max(kind.pieces for kind in workload.kinds)
    return tuning.SQUARED_NORM * workload.slope(matrix) * (1 if matrix == "inputs" else pieces)


def _plan_blocks(
    workload: Workload, kind: ExampleKind, shape: tuning.BlockShape, rate: float
) -> BlockPlan:
    """A higher rate makes the blocks smaller, so that no step takes a row past its optimum."""
    pairs = workload.all_pairs_per_label * kind.input_gain
    label_progress = max(rate * _curvature(workload, "inputs") * pairs, 1e-9)
    noise_progress = max(rate * _curvature(workload, "outputs") / shape.noise_share, 1e-9)
    height = max(int(min(tuning.MAX_PROGRESS / noise_progress, shape.height)), 1)
    targets = max(int(min(tuning.MAX_PROGRESS / label_progress, shape.targets)), 1)
    if kind.has_tags:  # Each lane is then in a document of its own.
        lanes, length = height, tuning.LANE_LENGTH
        targets = min(targets, tuning.DENSE_SKIP_GRAM.targets)
    elif shape.spacing is None:
        lanes, length = height, tuning.LANE_LENGTH
    else:
        lanes, length = 1, height * shape.spacing
    overlap = tuning.MAX_PROGRESS / label_progress
    return BlockPlan(height, lanes, length, targets, tuning.MAX_REPEATS, overlap, pairs)


def _plan_matrix(
    workload: Workload, name: str, workers: int, stale: float, in_flight: float
) -> MatrixPlan:
    """Private copies stop common rows from bouncing between cores, but go stale.

    So all workers together may train only `stale` positions between two merges of a row, and a row
    is hot if one worker visits it several times within its share of those. A row is also hot if
    the others' steps on it at one moment need damping. `in_flight` is the number of positions that
    a worker reads before it writes, times the rate.
    """
    curvature, use = _curvature(workload, name), workload.inputs.get(name)
    has_means = name == "features" or (use is not None and use.vocabulary.features is not None)
    # BLAS, which trains the full softmax, works on the shared matrix.
    is_blas = name == "outputs" and workload.losses.full_softmax
    if workers == 1 or not stale or has_means or is_blas:
        return MatrixPlan(curvature, workers)
    (visits, pairs), interval = workload.traffic(name), stale / workers
    crowded = pairs * (curvature * in_flight * (workers - 1)) > _UNSTABLE_PROGRESS
    rows = np.flatnonzero((visits * interval >= tuning.MIN_HOT_VISITS) | crowded)
    periods = pairs[rows] * interval
    return MatrixPlan(curvature, workers, rows.astype(np.int32), periods.astype(np.float32))


def _plan_means(
    workload: Workload, positions: float, stretch: int, workers: int
) -> MeansPlan | None:
    """A mean is kept if a worker expects to meet its input again before it would be renewed."""
    for name, use in workload.inputs.items():
        if use.vocabulary.features is None:
            continue
        is_cbow = workload.kinds[0].pooled
        share = tuning.MAX_STALE_CBOW_MEANS_SHARE if is_cbow else tuning.MAX_STALE_MEANS_SHARE
        stale = min(tuning.MAX_STALE_MEANS, share * positions)
        in_flight = min(2 * stretch * workers, positions)
        pairs = use.visits * use.labels * workload.all_pairs_per_label
        # A mean that is kept would move whatever the locks of its rows.
        if use.locked or stale <= in_flight:
            pending = in_flight * pairs
            return MeansPlan(_NO_ROWS, _NO_PERIODS, workers, 0, pending, pending, tuning.MIN_FACTOR)
        traffic, interval = workload.traffic(name), stale / workers
        kept = np.flatnonzero(traffic.visits * interval >= 1)
        return MeansPlan(
            kept=kept.astype(np.int32),
            periods=(traffic.pairs[kept] * interval).astype(np.float32),
            workers=workers,
            interval_progress=interval * pairs * _curvature(workload, name),
            pending_pairs=max(stale * tuning.PENDING_SHARE, in_flight) * pairs,
            pending_kept_pairs=max(stale * tuning.PENDING_KEPT_SHARE, in_flight) * pairs,
            min_factor=tuning.MIN_FACTOR,
        )
    return None
