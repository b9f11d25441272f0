"""Times GloVe beside Stanford's programs, and prints ratios, peak memory, costs and scores.

    python benchmarks/glove.py wiki-en.txt --stanford GloVe/build --data DATA [--epochs 2]

Times run from the text to the vectors. Counting includes reading the text and choosing the
vocabulary and, for Stanford, shuffling. Stanford runs only the --peer-jobs, since it is slow; its
reference run also stands for the budget job.
"""

import argparse
import re
import statistics
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import harness
from harness import Measurement, print_header, print_row

REFERENCE = {"vector_size": 100, "window": 10, "x_max": 10, "alpha": 0.05, "min_count": 5}
JOBS: dict[str, dict[str, Any]] = {
    "reference": {},
    "budget-256MB": {"max_memory": 256e6},
    "300-dimensions": {"vector_size": 300},
    "window-15": {"window": 15},
}


@dataclass(frozen=True)
class Outcome:
    counting_seconds: float
    last_cost: float
    scores: list[float]


def scores_of(model: Any, options: Any) -> list[float]:
    return harness.five_scores(model.wv, options.data) if options.data else []


def fastwv_job(settings: dict[str, Any], options: Any) -> Measurement:
    from fastwv import CallbackAny2Vec, GloVe

    class Clock(CallbackAny2Vec):
        def on_train_begin(self, model: Any) -> None:
            self.counted = time.perf_counter()

    clock, began = Clock(), time.perf_counter()
    run = harness.timed(lambda: GloVe(corpus_file=options.corpus, callbacks=[clock], **settings))
    model = run.value
    outcome = Outcome(clock.counted - began, model.history[-1], scores_of(model, options))
    return replace(run, value=outcome)


def stanford_job(settings: dict[str, Any], options: Any) -> Measurement:
    from fastwv import GloVe

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(program: str, source: Path, target: str, **flags: object) -> Measurement:
            words = [word for key in flags for word in ("-" + key.replace("_", "-"), flags[key])]
            with open(source, "rb") as stdin, open(folder / target, "wb") as stdout:
                command = [options.stanford.resolve() / program, *words]
                return harness.timed_command(command, stdin=stdin, stdout=stdout, cwd=folder)

        counting = [
            run("vocab_count", options.corpus, "vocab.txt", min_count=settings["min_count"]),
            run("cooccur", options.corpus, "counts.bin", window_size=settings["window"], memory=4),
            run("shuffle", folder / "counts.bin", "shuffled.bin", memory=4),
        ]
        flags = {key: settings[key] for key in ("vector_size", "x_max")}
        flags |= {"eta": settings["alpha"], "iter": options.epochs, "threads": options.workers}
        training = run("glove", options.corpus, "log", input_file="shuffled.bin", binary=1, **flags)
        model = GloVe.from_stanford(folder / "vocab.txt", folder / "vectors.bin")

    counting_seconds = sum(step.seconds for step in counting)
    cost = float(re.findall(r"cost: (\S+)", training.value)[-1])
    return Measurement(
        counting_seconds + training.seconds,
        max(step.peak_bytes for step in (*counting, training)),
        Outcome(counting_seconds, cost, scores_of(model, options)),
    )


def medians(runs: list[Measurement]) -> tuple[float, float]:
    """The seconds in all, and those of counting."""
    counting = statistics.median(run.value.counting_seconds for run in runs)
    return harness.median_seconds(runs), counting


def print_runs(
    job: str, trainer: str, runs: list[Measurement], peer: list[Measurement] | None
) -> None:
    times = []
    for own, other in zip(medians(runs), medians(peer or runs), strict=True):
        times += [f"{own:.2f}", f"{other / own:.1f}x" if peer else ""]
    peak = max(run.peak_bytes for run in runs) / 1e6
    cost = statistics.fmean(run.value.last_cost for run in runs)
    scores = harness.mean_scores(run.value.scores for run in runs)
    print_row(job, trainer, *times, f"{peak:.0f}", f"{cost:.5f}", *scores)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--stanford", type=Path, help="the folder of Stanford's four programs")
    parser.add_argument("--data", type=Path, help="the folder that holds eval/; else no scores")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peer-jobs", nargs="+", choices=JOBS, default=["reference"])
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()

    print_header(
        *("Job", "Trainer", "Seconds", "Against Stanford", "Counting", "Against Stanford"),
        *("Peak MB", "Last cost", *(harness.SCORE_NAMES if options.data else ())),
    )
    peers: dict[str, list[Measurement] | None] = {}
    for job in options.jobs:
        settings = REFERENCE | JOBS[job] | {"epochs": options.epochs, "workers": options.workers}
        contestants = {"fastwv": partial(harness.isolated, fastwv_job, settings, options)}
        if options.stanford and job in options.peer_jobs:
            contestants["Stanford"] = partial(stanford_job, settings, options)
        results = harness.alternate(contestants, options.repeats)
        peers[job] = results.get("Stanford")
        peer = peers[job] or (peers.get("reference") if "max_memory" in settings else None)
        for trainer, runs in results.items():
            print_runs(job, trainer, runs, peer)


if __name__ == "__main__":
    main()
