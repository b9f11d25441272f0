"""Times this version beside an earlier one, on text, and beside gensim on dense item logs.

    python benchmarks/releases.py CORPUS --release FOLDER [--data DATA --movielens FILE]

`--release` names a folder that `pip install --target` has put the other version in. Text is timed
from the file to the vectors: the corpus as it is, and its first four million tokens in sentences
of about 15 words. With `--data`, the item jobs of quality.py are timed too, from token lists.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

import harness
import numpy as np
import quality_jobs
from harness import print_header, print_row

MODELS = {
    "Skip-gram": ("Word2Vec", 1),
    "CBOW": ("Word2Vec", 0),
    "Subword skip-gram": ("FastText", 1),
    "Subword CBOW": ("FastText", 0),
}
SHORT_TOKENS, SHORT_SENTENCE = 4_000_000, 15


def train(model: str, corpus: Path, workers: int) -> harness.Measurement:
    kind, sg = MODELS[model]
    make = getattr(import_module("fastwv"), kind)
    return harness.timed(lambda: len(make(corpus_file=corpus, sg=sg, workers=workers).wv.vectors))


def write_short_sentences(corpus: Path, path: Path) -> None:
    random = np.random.default_rng(0)
    with open(corpus, encoding="utf-8") as lines, open(path, "w", encoding="utf-8") as output:
        tokens = islice(chain.from_iterable(map(str.split, lines)), SHORT_TOKENS)
        while sentence := list(islice(tokens, 1 + random.poisson(SHORT_SENTENCE - 1))):
            print(*sentence, file=output)


def time_text(title: str, corpus: Path, release: ProcessPoolExecutor, options: Any) -> None:
    print_header(title, "Seconds", "The release's", "Ratio")
    for model in options.models:
        arguments = model, corpus, options.workers
        jobs = {
            "ours": partial(train, *arguments),
            "theirs": partial(lambda *each: release.submit(train, *each).result(), *arguments),
        }
        runs = harness.alternate(jobs, options.repeats).values()
        ours, theirs = map(harness.median_seconds, runs)
        print_row(model, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x")


def time_items(options: Any) -> None:
    data = quality_jobs.Data(options.data, options.movielens)
    print_header("Items", "Seconds", "gensim's", "Ratio")
    for name, settings in quality_jobs.ITEM_JOBS:
        if name == "MovieLens" and not options.movielens:
            continue
        sessions, _ = quality_jobs.item_log(name, data)
        keywords = quality_jobs.ITEM_SETTINGS | settings | {"workers": options.workers}
        jobs = {
            library: partial(import_module(f"{library}.models").Word2Vec, sessions, **keywords)
            for library in ("fastwv", "gensim")
        }
        ours, theirs = harness.median_times(jobs, options.repeats).values()
        job = f"{name} {quality_jobs.described(settings)}"
        print_row(job, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--release", type=Path, help="a folder with another version of fastwv")
    parser.add_argument("--data", type=Path, help="the folder that holds items/")
    parser.add_argument("--movielens", type=Path, help="lines of user, item, rating and time")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    if options.release:
        with harness.process_with(options.release) as release, tempfile.TemporaryDirectory() as tmp:
            short = Path(tmp, "short.txt")
            write_short_sentences(options.corpus, short)
            time_text("Short sentences", short, release, options)
            time_text("The corpus", options.corpus, release, options)
    if options.data:
        time_items(options)


if __name__ == "__main__":
    main()
