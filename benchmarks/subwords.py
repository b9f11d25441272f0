"""Times FastText beside gensim's and Facebook's, and prints ratios, peak memory and scores.

    python benchmarks/subwords.py wiki-en.txt --fasttext PROGRAM --ft-mod PROGRAM --data DATA
    python benchmarks/subwords.py --model MODEL.bin

Times run from the text to the vectors; the programs write theirs to the null device. With
`--peer-epochs`, a peer's time is projected from its set-up and epoch times. fastwv takes fastText's
rate and noise exponent if a program is given, and gensim's otherwise.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from argparse import Namespace
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Measurement, print_header, print_row
from word2vec import MODES, corpus_in

FACEBOOK_SETTINGS = {"alpha": 0.05, "min_alpha": 0, "ns_exponent": 0.5}
UNSEEN_WORDS = 100_000


def english_scores(wv: Any, data: Path) -> list[float]:
    unseen_too = harness.pair_score(wv, data / "eval" / "rare-words.txt")
    return [*harness.five_scores(wv, data), unseen_too]


SCORES = {"en": english_scores, "de": harness.german_scores}
SCORE_NAMES = {"en": (*harness.SCORE_NAMES, "Rare, unseen too"), "de": harness.GERMAN_NAMES}


def train(library: str, settings: dict[str, Any], options: Any) -> Measurement:
    """The value is the seconds spent on anything but epochs, and the scores."""
    models = import_module(f"{library}.models")
    corpus = corpus_in(options.gensim_mode if library == "gensim" else "file", options.corpus)
    began = time.perf_counter()
    model = models.FastText(*corpus, epochs=options.epochs, workers=options.workers, **settings)
    assert len(model.wv.vectors)
    run = Measurement(time.perf_counter() - began, harness.peak_memory())
    scores = SCORES[options.language](model.wv, options.data) if options.data else []
    return replace(run, value=(run.seconds - model.total_train_time, scores))


def run_program(command: list[Any], options: Any) -> Measurement:
    """Facebook's program or a fork of it. Its set-up time is that of a run of no epochs."""
    from fastwv import load_facebook_vectors

    def run(epochs: int, keep_model: bool) -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "model")
            for suffix in (".vec",) if keep_model else (".vec", ".bin"):
                output.with_suffix(suffix).symlink_to(os.devnull)
            flags = {"input": options.corpus, "output": output, "epoch": epochs, "t": 1e-3}
            flags |= {"thread": options.workers, "verbose": 1}
            words = [word for name, value in flags.items() for word in (f"-{name}", value)]
            result = harness.timed_command([*command, *words])
            if not keep_model:
                return replace(result, value=[])
            wv = load_facebook_vectors(output.with_suffix(".bin"))
            return replace(result, value=SCORES[options.language](wv, options.data))

    whole = run(options.epochs, keep_model=bool(options.data))
    return replace(whole, value=(run(0, keep_model=False).seconds, whole.value))


def compare_training(job: str, options: Any) -> None:
    settings = {"sg": int(job == "skipgram")}
    programs = {"fastText": [options.fasttext, job]}
    if job == "skipgram":
        programs["ft-mod"] = [options.ft_mod, job, "-mode", "ns"]
    programs = {name: command for name, command in programs.items() if command[0]}
    peers = Namespace(**vars(options))
    if options.peer_epochs not in (None, options.epochs):
        peers.epochs, peers.data = options.peer_epochs, None
    own_settings = settings | (FACEBOOK_SETTINGS if programs else {})
    contestants = {
        "fastwv": partial(harness.isolated, train, "fastwv", own_settings, options),
        "gensim": partial(harness.isolated, train, "gensim", settings, peers),
        **{name: partial(run_program, command, peers) for name, command in programs.items()},
    }

    def attempt(contestant: Any) -> Measurement | None:
        try:
            return contestant()
        except RuntimeError as error:  # ft-mod can crash as it ends; the other rows still count.
            print(error, file=sys.stderr)
            return None

    times = {}
    attempts = {name: partial(attempt, each) for name, each in contestants.items()}
    for name, outcomes in harness.alternate(attempts, options.repeats).items():
        if not (runs := [run for run in outcomes if run]):
            print_row(job, name, "failed")
            continue
        seconds, setup = harness.median_seconds(runs), np.median([run.value[0] for run in runs])
        epochs = options.epochs if name == "fastwv" else peers.epochs
        times[name] = setup + (seconds - setup) * options.epochs / epochs
        print_row(
            *(job, name, f"{seconds:.1f}", f"{setup:.1f}", f"{times[name]:.1f}"),
            f"{times[name] / times['fastwv']:.1f}x",
            f"{max(run.peak_bytes for run in runs) / 1e6:.0f}",
            *harness.mean_scores(run.value[1] for run in runs),
        )


def use_file(library: str, options: Any) -> dict[str, Measurement]:
    """Load a model up to its composed vectors, then look up misspellings of its words."""
    module = import_module(f"{library}.models.fasttext")
    began = time.perf_counter()
    wv = module.load_facebook_model(str(options.model)).wv
    assert len(wv.vectors)
    loading = Measurement(time.perf_counter() - began, harness.peak_memory())

    rng, unseen = random.Random(0), []
    while len(unseen) < UNSEEN_WORDS:
        word = rng.choice(wv.index_to_key)
        cut = rng.randrange(len(word) + 1)
        if (typo := word[:cut] + rng.choice("aeinrst") + word[cut:]) not in wv.key_to_index:
            unseen.append(typo)
    return {
        "load": loading,
        "unseen words, together": harness.timed(lambda: len(wv[unseen])),
        "unseen words, one by one": harness.timed(lambda: len([wv[word] for word in unseen])),
    }


def compare_files(options: Any) -> None:
    jobs = {
        name: partial(harness.isolated, use_file, name, options) for name in ("fastwv", "gensim")
    }
    results = harness.alternate(jobs, options.repeats)
    print_header("Job", "fastwv, seconds", "gensim, seconds", "Ratio", "Peak MB, each")
    for job in results["fastwv"][0]:
        ours, theirs = (
            harness.median_seconds(run[job] for run in runs) for runs in results.values()
        )
        peaks = ", ".join(f"{runs[0][job].peak_bytes / 1e6:.0f}" for runs in results.values())
        print_row(job, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x", peaks)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, nargs="?", help="an uncompressed text file")
    parser.add_argument("--model", type=Path, help="a .bin file, to time loading and lookups")
    parser.add_argument("--jobs", nargs="+", choices=["skipgram", "cbow"], default=["skipgram"])
    parser.add_argument("--fasttext", type=Path, help="Facebook's program")
    parser.add_argument("--ft-mod", type=Path, help="the program of FT-Submit/ft-mod")
    parser.add_argument("--data", type=Path, help="the folder that holds eval/; else no scores")
    parser.add_argument("--language", choices=SCORES, default="en", help="of the scores")
    parser.add_argument("--gensim-mode", choices=MODES, default="lists", help="made off the clock")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--peer-epochs", type=int, help="fewer, to save time")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()

    if options.corpus:
        scores = SCORE_NAMES[options.language] if options.data else ()
        times = "Seconds", "Set-up", "For all epochs", "Against fastwv"
        print_header("Job", "Trainer", *times, "Peak MB", *scores)
        for job in options.jobs:
            compare_training(job, options)
    if options.model:
        compare_files(options)


if __name__ == "__main__":
    main()
