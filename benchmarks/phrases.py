"""Phrases against gensim's: the same phrases and scores, the time, and the peak memory.

    python benchmarks/phrases.py CORPUS [--connectors] [--scoring npmi] [--jobs JOB...]

gensim is timed on token lists that were made before the clock started, its faster input.
"""

import argparse
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import harness

JOBS = ("agree", "learn", "apply", "memory")


def library(name: str) -> Any:
    return __import__(f"{name}.models", fromlist=["phrases", "word2vec"])


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    connectors = library("fastwv").phrases.ENGLISH_CONNECTOR_WORDS if arguments.connectors else ()
    threshold = 0.5 if arguments.scoring == "npmi" else 10.0
    return {"connector_words": connectors, "scoring": arguments.scoring, "threshold": threshold}


def agree(lists: list[list[str]], options: dict[str, Any]) -> None:
    """Two layers, since the second meets tokens that hold the delimiter."""
    harness.print_header("Layer", "Counts", "Phrases", "Same phrases and scores", "Same text")
    for layer in (1, 2):
        ours, theirs = (library(name).Phrases(lists, **options) for name in ("fastwv", "gensim"))
        frozen, their_frozen = ours.freeze(), theirs.freeze()
        same = len(ours.vocab) == len(theirs.vocab)
        same &= frozen.phrasegrams == their_frozen.phrasegrams
        joined = list(their_frozen[lists])
        same_text = list(frozen[lists]) == joined
        same_text &= list(ours[lists[::20]]) == list(theirs[lists[::20]])
        harness.print_row(layer, len(ours.vocab), len(frozen.phrasegrams), same, same_text)
        lists = joined


def compare(title: str, peer: Any, jobs: dict[str, Any], repeats: int) -> None:
    timings = {name: partial(harness.timed, job) for name, job in {"gensim": peer, **jobs}.items()}
    runs = harness.alternate(timings, repeats)
    theirs = harness.median_seconds(runs.pop("gensim"))
    for name, each in runs.items():
        ours = harness.median_seconds(each)
        harness.print_row(
            f"{title} {name}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x"
        )


def learn(name: str, corpus: Any, options: dict[str, Any]) -> None:
    library(name).Phrases(corpus, **options)


def peak(name: str, arguments: argparse.Namespace, options: dict[str, Any]) -> int:
    corpus = library(name).word2vec.LineSentence(str(arguments.corpus), limit=arguments.lines)
    library(name).Phrases(corpus, **options).freeze()
    return harness.peak_memory()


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
    import fastwv

    if "memory" in arguments.jobs:
        ours, theirs = (harness.isolated(peak, n, arguments, options) for n in ("fastwv", "gensim"))
        harness.print_header("Peak MB, learning and freezing", "gensim's", "Share")
        harness.print_row(f"{ours / 1e6:.0f}", f"{theirs / 1e6:.0f}", f"{ours / theirs:.2f}")
    with open(arguments.corpus, encoding="utf-8") as lines:
        lists = [line.split() for line in islice(lines, arguments.lines)]
    file = fastwv.LineSentence(arguments.corpus, limit=arguments.lines)
    if "agree" in arguments.jobs:
        agree(lists, options)
    harness.print_header("Job", "fastwv, seconds", "gensim, seconds", "Ratio")
    if "learn" in arguments.jobs:
        sources = {"from a file": file, "from token lists": lists}
        jobs = {name: partial(learn, "fastwv", each, options) for name, each in sources.items()}
        compare("Learning", partial(learn, "gensim", lists, options), jobs, repeats)
    if "apply" in arguments.jobs:
        ours = fastwv.Phrases(file, **options).freeze()
        theirs = library("gensim").Phrases(**options).freeze()
        theirs.phrasegrams = dict(ours.phrasegrams)
        jobs = {
            "to token lists": lambda: deque(ours[lists], 0),
            "to one sentence at a time": lambda: deque(map(ours.__getitem__, lists), 0),
            "to a file, and encoding it for a model": lambda: fastwv.encode_corpus(ours[file]),
        }
        compare("Applying", lambda: deque(theirs[lists], 0), jobs, repeats)


if __name__ == "__main__":
    main()
