"""How training scales with cores, and what bounds that.

    python benchmarks/scaling.py wiki-en.txt [--parts curve bounds] [--chart FILE.svg]

curve:  the speed-up of each model from one worker to all of this machine's cores.
bounds: what can be measured on few cores. The serial share is that of a one-worker job's CPU time
        which the caller's thread takes; the rest runs in the pool. The plan says how many pairs are
        scored with shared rows, and how many private rows are merged, with many workers.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import print_header, print_row

import fastwv
from fastwv.machine import usable_cores
from fastwv.training.plan import plan_training
from fastwv.training.settings import Run, Sharing

MODELS = {
    "skip-gram": partial(fastwv.Word2Vec, sg=1),
    "CBOW": partial(fastwv.Word2Vec, sg=0),
    "subword skip-gram": partial(fastwv.FastText, sg=1),
    "subword CBOW": partial(fastwv.FastText, sg=0),
    "DM": fastwv.Doc2Vec,
    "DBOW": partial(fastwv.Doc2Vec, dm=0),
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


def traffic(name: str, corpus: Any, workers: int) -> tuple[float, float]:
    """The share of all pairs that update a shared row directly, and the merges for each word."""
    model = MODELS[name]()
    model.build_vocab(corpus)
    run = Run(model.epochs, model.alpha, 0, model.corpus_total_words, model.corpus_count)
    workload = model._examples(model._sgd_settings(), run).workload(run)
    total = private = merges = 0.0
    for matrix, plan in plan_training(workload, run, Sharing(workers)).matrices.items():
        visits, pairs = workload.traffic(matrix)
        total, private = total + pairs.sum(), private + pairs[plan.hot_rows].sum()
        merges += np.minimum(pairs[plan.hot_rows] / plan.periods, visits[plan.hot_rows]).sum()
    return 1 - private / total, merges


def bounds(options: Any) -> None:
    print_header("Model", "Serial share")
    for name in options.models:
        print_row(name, f"{serial_share(name, options):.1%}")
    corpus = fastwv.encode_corpus(options.corpus)
    print_header("Model", "Workers", "Pairs with shared rows", "Merges a word")
    for name in ("skip-gram", "CBOW"):
        for workers in (2, 16, 64):
            direct, merges = traffic(name, corpus, workers)
            print_row(name, workers, f"{direct:.0%}", f"{merges:.3f}")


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
