"""How training scales with cores, and what bounds that.

    python benchmarks/scaling.py wiki-en.txt [--parts curve bounds] [--chart FILE.svg]

curve:  the speed-up of each model from one worker to all of this machine's cores.
bounds: what can be measured on few cores. The serial share is that of a one-worker job's CPU time
        which the caller's thread takes; the rest runs in the pool. Writes and merges are counted
        with simulated workers, so a merge's time leaves out any wait for another core's cache.
"""

import argparse
import statistics
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import harness
import numpy as np
from harness import print_header, print_row
from simulation import simulated_workers

import fastwv
from fastwv.machine import usable_cores
from fastwv.training import sgd

MODELS = {
    "skip-gram": partial(fastwv.Word2Vec, sg=1),
    "CBOW": partial(fastwv.Word2Vec, sg=0),
    "subword skip-gram": partial(fastwv.FastText, sg=1),
    "GloVe": fastwv.GloVe,
}


def seconds_of(name: str, workers: int, options: Any) -> float:
    settings = {"corpus_file": options.corpus, "workers": workers, **options.settings}
    return harness.timed(partial(MODELS[name], **settings)).seconds


def curve(options: Any) -> None:
    cores = usable_cores()
    counts = sorted({min(2**power, cores) for power in range(cores.bit_length() + 1)})
    print_header("Model", *(f"Speed-up on {count} (worst)" for count in counts[1:]))
    speed_ups = {}
    for name in options.models:
        jobs = {count: partial(seconds_of, name, count, options) for count in counts}
        runs = harness.alternate(jobs, options.repeats)
        ratios = [np.divide(runs[1], runs[count]) for count in counts]
        speed_ups[name] = list(map(statistics.median, ratios))
        print_row(name, *(f"{statistics.median(r):.2f} ({min(r):.2f})" for r in ratios[1:]))
    if options.chart:
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        axes = figure.subplots(subplot_kw={"xlabel": "Workers", "ylabel": "Speed-up"})
        axes.plot(counts, counts, ":", color="grey")
        for name, values in speed_ups.items():
            axes.plot(counts, values, "o-", label=name)
        axes.legend()
        figure.savefig(options.chart)


def serial_share(name: str, options: Any) -> float:
    caller, process = time.thread_time(), time.process_time()
    seconds_of(name, 1, options)
    return (time.thread_time() - caller) / (time.process_time() - process)


def traffic(name: str, corpus: Any, workers: int) -> tuple[float, float, float]:
    """Direct updates of shared rows and merges for each word, and the merges' share of the time."""
    made, flushes = [], []

    class Counted:
        def __init__(self, rows: Any) -> None:
            self.rows = rows
            made.append(rows)

        def flush(self) -> None:
            before, began = self.rows.merges, time.perf_counter()
            self.rows.flush()
            flushes.append((time.perf_counter() - began, self.rows.merges - before))

    def member(*arguments: Any) -> Any:
        real = real_member(*arguments)
        return replace(real, matrices=list(map(Counted, real.matrices)))

    real_member, model = sgd.SgdTrainer._member, MODELS[name](workers=workers)
    model.build_vocab(corpus)

    class OneEpoch(fastwv.CallbackAny2Vec):
        def on_epoch_end(self, model: Any) -> None:
            model.stop_training = True

    with simulated_workers(), mock.patch.object(sgd.SgdTrainer, "_member", member):
        words, _ = model.train(corpus, callbacks=[OneEpoch()])
    merges = sum(rows.merges for rows in made)
    seconds, flushed = map(sum, zip(*flushes, strict=True))
    direct = sum(rows.shared_touches for rows in made)
    return direct / words, merges / words, merges * seconds / flushed / model.total_train_time


def bounds(options: Any) -> None:
    print_header("Model", "Serial share")
    for name in options.models:
        print_row(name, f"{serial_share(name, options):.1%}")
    corpus = fastwv.encode_corpus(options.corpus)
    print_header("Model", "Workers", "Direct updates a word", "Merges a word", "Time in merges")
    for name in ("skip-gram", "CBOW"):
        for workers in (16, 64):
            direct, merges, share = traffic(name, corpus, workers)
            print_row(name, workers, f"{direct:.2f}", f"{merges:.3f}", f"{share:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = {"curve": curve, "bounds": bounds}
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    parser.add_argument("--epochs", type=int, help="instead of each model's default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="a picture of the curve; needs matplotlib")
    options = parser.parse_args()
    options.settings = {"epochs": options.epochs} if options.epochs else {}
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
