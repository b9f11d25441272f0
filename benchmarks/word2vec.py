"""Times Word2Vec beside gensim's on any corpus, and prints ratios, peak memory and scores.

    python benchmarks/word2vec.py wiki-en.txt --data DATA [--jobs skipgram cbow] [--epochs 1]

Times run from the text to the vectors. gensim runs in both of its input modes, and is given the
faster. Token lists are made before the clock starts.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import harness
from harness import Measurement, print_header, print_row

JOBS: dict[str, dict[str, Any]] = {
    "skipgram": {"sg": 1},
    "cbow": {"sg": 0},
    "skipgram-300": {"sg": 1, "vector_size": 300},
    "skipgram-wide": {"sg": 1, "window": 200, "sample": 0},
    "cbow-wide": {"sg": 0, "window": 200, "sample": 0},
    "skipgram-hs": {"sg": 1, "hs": 1, "negative": 0},
    "cbow-hs": {"sg": 0, "hs": 1, "negative": 0},
}
MODES = ("file", "lists")


def corpus_in(mode: str, path: Path) -> tuple[list[list[str]] | None, str | None]:
    if mode == "file":
        return None, str(path)
    with open(path, encoding="utf-8") as lines:
        return [line.split() for line in lines], None


def train(library: str, mode: str, settings: dict[str, Any], options: Any) -> Measurement:
    model_class = import_module(f"{library}.models").Word2Vec
    corpus = corpus_in(mode, options.corpus)
    run = harness.timed(lambda: model_class(*corpus, **settings))
    scores = harness.five_scores(run.value.wv, options.data) if options.data else []
    return replace(run, value=scores)


def build_vocab(library: str, mode: str, settings: dict[str, Any], options: Any) -> Measurement:
    model = import_module(f"{library}.models").Word2Vec(**settings)
    corpus = corpus_in(mode, options.corpus)
    return harness.timed(lambda: model.build_vocab(*corpus))


def psgnscc(options: Any) -> Measurement:
    """The skip-gram of Rengasamy et al. (2017), at the settings of the skipgram job."""
    from fastwv import load

    with tempfile.TemporaryDirectory() as folder:
        output = os.path.join(folder, "vectors.bin")
        flags = {"train": options.corpus, "output": output, "binary": 1, "size": 100, "window": 5}
        flags |= {"negative": 5, "sample": 1e-3, "min-count": 5, "alpha": 0.025}
        flags |= {"iter": options.epochs, "threads": options.workers}
        words = [word for name, value in flags.items() for word in (f"-{name}", value)]
        run = harness.timed_command([options.psgnscc, *words])
        scores = harness.five_scores(load(output), options.data) if options.data else []
    return replace(run, value=scores)


def compare(job: str, options: Any) -> None:
    settings = {**JOBS.get(job, {}), "epochs": options.epochs, "workers": options.workers}
    work = build_vocab if job == "read" else train
    contestants = {
        f"{library}, {mode}": partial(harness.isolated, work, library, mode, settings, options)
        for library, modes in (("fastwv", MODES), ("gensim", options.gensim_modes))
        for mode in modes
    }
    if options.psgnscc and job == "skipgram":
        contestants["pSGNScc"] = partial(psgnscc, options)

    results = harness.alternate(contestants, options.repeats)
    seconds = {name: harness.median_seconds(runs) for name, runs in results.items()}
    peer = min(time for name, time in seconds.items() if name.startswith("gensim"))
    for name, runs in results.items():
        peak = max(run.peak_bytes for run in runs) / 1e6
        scores = harness.mean_scores(run.value or () for run in runs)
        speed = f"{seconds[name]:.2f}", f"{peer / seconds[name]:.1f}x", f"{peak:.0f}"
        print_row(job, name, *speed, *scores)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--data", type=Path, help="the folder that holds eval/; else no scores")
    jobs = ["read", *JOBS]
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=["read", "skipgram", "cbow"])
    parser.add_argument("--gensim-modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--psgnscc", type=Path, help="a pSGNScc program to time as well")
    options = parser.parse_args()

    scores = harness.SCORE_NAMES if options.data else ()
    print_header("Job", "Trainer", "Seconds", "Against gensim", "Peak MB", *scores)
    for job in options.jobs:
        compare(job, options)


if __name__ == "__main__":
    main()
