"""What the benchmarks share: fair timing, peak memory, the five scores, and tables."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

SCORE_NAMES = ("Analogy", "WS-353", "SimLex", "MEN", "Rare", "Quality")
GERMAN_NAMES = ("Analogy", "Gur350", "WS-353", "Quality")
_PAIR_FILES = ("wordsim353.tsv", "simlex999.txt", "men.txt", "rare-words.txt")
_ANALOGY_VOCABULARY = 30_000

# Overrides that some machines set, and that would slow the peers' BLAS.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)


@dataclass(frozen=True)
class Measurement:
    """One run of one job."""

    seconds: float
    peak_bytes: int = 0
    value: Any = None


def timed(job: Callable[[], Any]) -> Measurement:
    """Run a job in this process; the peak is that of the process so far."""
    began = time.perf_counter()
    value = job()
    return Measurement(time.perf_counter() - began, peak_memory(), value)


def peak_memory() -> int:
    """This process's highest resident size in bytes, or 0 where Linux's /proc is missing."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def isolated(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a module-level function in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def process_with(folder: Path) -> ProcessPoolExecutor:
    """A process that imports packages from `folder` first, such as another version of fastwv."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _import_first_from, (folder,))


def _import_first_from(folder: Path) -> None:
    if "fastwv" in sys.modules or not (folder / "fastwv").is_dir():
        raise RuntimeError(f"fastwv is imported already, or is not installed in {folder}")
    sys.path.insert(0, str(folder))


def timed_command(command: Sequence[object], **options: Any) -> Measurement:
    """Run a peer's program; `options` go to `subprocess.Popen`. The value is its error stream."""
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        options = {"stdout": subprocess.DEVNULL, "stderr": log, **options}
        with subprocess.Popen(list(map(str, command)), **options) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        messages = log.read().decode(errors="replace")
    if status:
        raise RuntimeError(f"{command[0]} failed: {messages[-500:]}")
    return Measurement(seconds, usage.ru_maxrss * 1024, messages)


def alternate(jobs: Mapping[str, Callable[[], Result]], repeats: int) -> dict[str, list[Result]]:
    """Run the jobs in turn, so that a slow spell of the machine falls on all alike."""
    results: dict[str, list[Result]] = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            results[name].append(job())
    return results


def median_seconds(runs: Iterable[Measurement]) -> float:
    """The median time of the runs."""
    return statistics.median(run.seconds for run in runs)


def median_times(jobs: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    """Each job's median seconds, over alternating runs."""

    def seconds(job: Callable[[], Any]) -> float:
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    runs = alternate({name: partial(seconds, job) for name, job in jobs.items()}, repeats)
    return {name: statistics.median(times) for name, times in runs.items()}


def five_scores(vectors: Any, data: Path) -> list[float]:
    """The scores of `SCORE_NAMES` for fastwv's or gensim's vectors, from the sets in data/eval."""
    from fastwv import evaluation

    questions = evaluation.read_analogies(data / "eval" / "questions-words.txt")
    analogies = evaluation.score_analogies(vectors, questions, restrict_vocab=_ANALOGY_VOCABULARY)
    scores = [analogies.accuracy]
    for name in _PAIR_FILES:
        pairs = evaluation.read_word_pairs(data / "eval" / name)
        scores.append(float(evaluation.score_word_pairs(vectors, pairs).spearman[0]))
    return [*scores, statistics.fmean(scores)]


def pair_score(vectors: Any, path: Path) -> float:
    """Spearman's correlation over all pairs that have vectors, those of unseen words included."""
    from scipy.stats import spearmanr

    from fastwv import evaluation, search

    pairs = [(a.lower(), b.lower(), rating) for a, b, rating in evaluation.read_word_pairs(path)]
    pairs = [pair for pair in pairs if pair[0] in vectors and pair[1] in vectors]
    left, right = (search.unit(vectors[[pair[side] for pair in pairs]]) for side in (0, 1))
    return float(spearmanr((left * right).sum(axis=1), [pair[2] for pair in pairs])[0])


def german_scores(vectors: Any, data: Path) -> list[float]:
    """The scores of `GERMAN_NAMES`, from the sets in data/eval/de."""
    from fastwv import evaluation

    folder = data / "eval" / "de"
    questions = evaluation.read_analogies(folder / "syntactic-analogies.txt")
    analogies = evaluation.score_analogies(vectors, questions, restrict_vocab=_ANALOGY_VOCABULARY)
    scores = [analogies.accuracy]
    scores += [pair_score(vectors, folder / name) for name in ("gur350.tsv", "ws353.tsv")]
    return [*scores, statistics.fmean(scores)]


def mean_scores(runs: Iterable[Sequence[float]]) -> list[str]:
    """Each score's mean over the runs, as table cells."""
    return [f"{statistics.fmean(column):.3f}" for column in zip(*runs, strict=True)]


def print_row(*cells: object) -> None:
    """One row of a Markdown table, printed at once since benchmarks are slow."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    """The head of a Markdown table."""
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
