"""Checks that each SGD model's quality holds at any number of workers, and on awkward corpora.

    python benchmarks/quality.py wiki-en.txt --data DATA [--parts workers awkward]

"workers" prints the five scores with real and with simulated workers; Doc2Vec's are those of its
words. "awkward" trains both libraries' Word2Vec on small corpora where rows are hottest.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import print_header, print_row
from simulation import simulated_workers

import fastwv

WORD2VEC = {"skipgram": 1, "cbow": 0}
MODELS: dict[str, Callable[..., Any]] = {
    **{name: partial(fastwv.Word2Vec, sg=sg) for name, sg in WORD2VEC.items()},
    "fasttext": partial(fastwv.FastText, sg=1),
    "fasttext-cbow": partial(fastwv.FastText, sg=0),
    "dm": partial(fastwv.Doc2Vec, dm=1, epochs=5),
    "dbow-words": partial(fastwv.Doc2Vec, dm=0, dbow_words=1, epochs=5),
}
Text = list[list[str]]


def train(name: str, text: Any, workers: str, **settings: Any) -> Any:
    """`workers` is a number of threads, or a number of simulated workers followed by "s"."""
    with simulated_workers() if workers.endswith("s") else nullcontext():
        return MODELS[name](corpus_file=text, workers=int(workers.rstrip("s")), **settings)


def by_workers(options: Any) -> None:
    corpus = fastwv.encode_corpus(options.corpus)
    print_header("Model", "Workers", *harness.SCORE_NAMES)
    for name in options.models:
        for workers in options.workers:
            models = (train(name, corpus, workers, seed=seed) for seed in options.seeds)
            scores = [harness.five_scores(model.wv, options.data) for model in models]
            print_row(name, workers, *harness.mean_scores(scores))


def first_tokens(path: Path, count: int, length: int) -> Text:
    with open(path, encoding="utf-8") as lines:
        tokens = list(islice(chain.from_iterable(map(str.split, lines)), count))
    return [tokens[first : first + length] for first in range(0, count, length)]


def awkward_cases(path: Path) -> Iterator[tuple[str, Text, dict[str, Any]]]:
    yield "50,000 tokens", first_tokens(path, 50_000, 100), {"epochs": 20}
    yield "30 words", first_tokens(path, 1_000_000, 100), {"max_final_vocab": 30}
    wide = {"window": 200, "sample": 0, "epochs": 2}
    yield "window=200, sample=0", first_tokens(path, 200_000, 1000), wide


def agreement_with_counts(text: Text, window: int) -> Callable[[Any], float]:
    """A score for corpora too small for the standard sets.

    It is Spearman's correlation, over pairs of the commonest words, between a model's cosines and
    those of the words' positive PMI rows, which word2vec approximately factorises.
    """
    from scipy.stats import spearmanr

    def score(wv: Any) -> float:
        keys = wv.index_to_key[:300]
        size = min(len(wv), 2000)
        counts = np.zeros((size + 1, size + 1))
        for sentence in text:
            rows = np.minimum([wv.key_to_index[w] for w in sentence if w in wv.key_to_index], size)
            for gap in range(1, min(window + 1, len(rows))):
                np.add.at(counts, (rows[:-gap], rows[gap:]), window + 1 - gap)
        counts += counts.T
        ratios = counts * counts.sum() / np.maximum(np.outer(counts.sum(0), counts.sum(0)), 1)
        profiles = np.log(np.maximum(ratios, 1))[: len(keys), :size]
        pairs = np.triu_indices(len(keys), 1)
        return float(spearmanr(np.corrcoef(profiles)[pairs], np.corrcoef(wv[keys])[pairs])[0])

    return score


def awkward(options: Any) -> None:
    from gensim.models import Word2Vec as Gensim

    print_header("Corpus", "Model", "gensim", *(f"Workers: {n}" for n in options.workers))
    for case, text, settings in awkward_cases(options.corpus):
        score = agreement_with_counts(text, settings.get("window", 5))
        for name in filter(WORD2VEC.__contains__, options.models):
            runs = [dict(settings, seed=seed) for seed in options.seeds]
            columns = [[Gensim(text, sg=WORD2VEC[name], workers=2, **run) for run in runs]]
            columns += [
                [train(name, text, workers, **run) for run in runs] for workers in options.workers
            ]
            means = (statistics.fmean(score(model.wv) for model in models) for models in columns)
            print_row(case, name, *(f"{mean:.3f}" for mean in means))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = {"workers": by_workers, "awkward": awkward}
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds eval/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--workers", nargs="+", default=["1", "2", "64", "8s", "64s"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
