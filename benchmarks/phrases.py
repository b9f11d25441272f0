"""Phrases against gensim's: the time, the peak memory, and whether the results are the same.

python benchmarks/phrases.py CORPUS [--jobs JOB...] [--connectors] [--scoring npmi]
"""

import argparse
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import harness

JOBS = ("file", "lists", "apply", "layers")


def library(name: str) -> Any:
    return __import__(f"{name}.models", fromlist=["phrases", "word2vec"])


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    connectors = library("fastwv").phrases.ENGLISH_CONNECTOR_WORDS if arguments.connectors else ()
    threshold = 0.5 if arguments.scoring == "npmi" else 10.0
    return {"connector_words": connectors, "scoring": arguments.scoring, "threshold": threshold}


def print_ratio(job: str, ours: float, theirs: float) -> None:
    harness.print_row(job, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def compare(title: str, peer: Any, jobs: dict[str, Any], repeats: int) -> None:
    timings = {name: partial(harness.timed, job) for name, job in {"gensim": peer, **jobs}.items()}
    runs = harness.alternate(timings, repeats)
    theirs = harness.median_seconds(runs.pop("gensim"))
    for name, each in runs.items():
        print_ratio(f"{title} {name}", harness.median_seconds(each), theirs)


def from_file(name: str, arguments: argparse.Namespace, options: dict[str, Any]) -> tuple[Any, ...]:
    corpus = library(name).word2vec.LineSentence(str(arguments.corpus), limit=arguments.lines)
    learning = harness.timed(partial(library(name).Phrases, corpus, **options))
    freezing = harness.timed(learning.value.freeze)
    found = len(learning.value.vocab), dict(freezing.value.phrasegrams)
    return learning.seconds, freezing.seconds, freezing.peak_bytes / 1e6, found


def layers(lists: list[list[str]], options: dict[str, Any]) -> None:
    """Two, since the second meets tokens that hold the delimiter."""
    harness.print_header("Layer", "Counts", "Phrases", "Same phrases and scores", "Same text")
    for layer in (1, 2):
        ours, theirs = (library(name).Phrases(lists, **options) for name in ("fastwv", "gensim"))
        frozen, their_frozen = ours.freeze(), theirs.freeze()
        same = len(ours.vocab) == len(theirs.vocab)
        same &= frozen.phrasegrams == their_frozen.phrasegrams
        joined = list(their_frozen[lists])
        same_text = list(frozen[lists]) == joined
        same_text &= list(ours[lists[::10]]) == list(theirs[lists[::10]])
        harness.print_row(layer, len(ours.vocab), len(frozen.phrasegrams), same, same_text)
        lists = joined


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--lines", type=int, help="use only the first lines")
    parser.add_argument("--connectors", action="store_true")
    parser.add_argument("--scoring", choices=["default", "npmi"], default="default")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    options, repeats = settings(arguments), arguments.repeats
    import fastwv  # Not above, where it would count in the peak of gensim's process.

    harness.print_header("Job", "fastwv", "gensim", "Ratio")
    if "file" in arguments.jobs:
        runs = [harness.isolated(from_file, n, arguments, options) for n in ("fastwv", "gensim")]
        jobs = ("Learning from the file, seconds", "Freezing, seconds", "Peak of the process, MB")
        for job, ours, theirs in zip(jobs, *runs, strict=False):
            print_ratio(job, ours, theirs)
        found = [run[-1] for run in runs]
        verdict = "the same, with equal scores" if found[0] == found[1] else "DIFFERENT"
        harness.print_row("Phrases", *(len(phrases) for _, phrases in found), verdict)
    if arguments.jobs == ["file"]:
        return
    with open(arguments.corpus, encoding="utf-8") as lines:
        lists = [line.split() for line in islice(lines, arguments.lines)]
    file = fastwv.LineSentence(arguments.corpus, limit=arguments.lines)
    if "lists" in arguments.jobs:
        learn = [partial(library(name).Phrases, lists, **options) for name in ("fastwv", "gensim")]
        compare("Learning", learn[1], {"from token lists": learn[0]}, repeats)
    if "apply" in arguments.jobs:
        ours = fastwv.Phrases(file, **options).freeze()
        theirs = library("gensim").Phrases(**options).freeze()
        theirs.phrasegrams = dict(ours.phrasegrams)
        ways = {
            "to token lists": lambda: deque(ours[lists], 0),
            "to one sentence at a time": lambda: deque(map(ours.__getitem__, lists), 0),
            "to the file, and encoding it for a model": lambda: fastwv.encode_corpus(ours[file]),
        }
        compare("Applying", lambda: deque(theirs[lists], 0), ways, repeats)
    if "layers" in arguments.jobs:
        layers(lists, options)


if __name__ == "__main__":
    main()
