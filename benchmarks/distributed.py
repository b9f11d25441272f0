"""Training on a Ray cluster of one-core nodes on this machine, against training without Ray.

    python benchmarks/distributed.py CORPUS --data DATA --parts speed quality recovery estimate

It runs in a network namespace that has only loopback, which it enters by itself (Linux).
"""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import clusters
import numpy as np
from harness import (
    SCORE_NAMES,
    alternate,
    five_scores,
    mean_scores,
    print_header,
    print_row,
    timed,
)

from fastwv import FastText, GloVe, Word2Vec, distributed
from fastwv.distributed.cluster import RayTeam
from fastwv.training.plan import plan_training
from fastwv.training.settings import Run, Sharing
from fastwv.training.sources import WordWindows
from fastwv.training.vocabularies import WordTables

JOBS: dict[str, tuple[Any, dict[str, Any]]] = {
    "skipgram": (Word2Vec, {"sg": 1}),
    "cbow": (Word2Vec, {}),
    "cbow-hs": (Word2Vec, {"hs": 1, "negative": 0}),
    "fasttext": (FastText, {"sg": 1}),
    "glove": (GloVe, {"alpha": 0.05}),
}


def new_model(job: str, workers: int, epochs: int | None) -> Any:
    kind, settings = JOBS[job]
    return kind(workers=workers, progress=False, **settings, **{"epochs": epochs} if epochs else {})


def speed(arguments: argparse.Namespace) -> None:
    """Two one-core actors against two threads."""

    def run(job: str, on_ray: bool) -> tuple[float, float]:
        model = new_model(job, 2, arguments.epochs)
        whole = timed(
            lambda: (
                distributed.fit(model, arguments.corpus, 2)
                if on_ray
                else model.update(arguments.corpus)
            )
        )
        return model.total_train_time, whole.seconds

    with clusters.cluster(2) as cluster, distributed.connect(cluster.address):
        print_header("Job", "Epochs: threads, s", "Actors, s", "Speed", "Whole call", "", "Speed")
        for job in arguments.jobs:
            sides = {side: lambda j=job, s=side: run(j, s == "ray") for side in ("threads", "ray")}
            runs = alternate(sides, arguments.repeats).values()
            pairs = np.array([np.median(each, axis=0) for each in runs]).T
            print_row(job, *(c for a, b in pairs for c in (f"{a:.1f}", f"{b:.1f}", f"{a / b:.0%}")))


def quality(arguments: argparse.Namespace) -> None:
    """Scores and traffic by the number of actors."""
    with clusters.cluster(max(arguments.actors)) as cluster, distributed.connect(cluster.address):
        print_header("Job", "Actors", *SCORE_NAMES, "As on one machine", "Bytes a word")
        for job in arguments.jobs:
            alone = new_model(job, 1, arguments.epochs)
            alone.update(arguments.corpus)
            print_row(job, "no Ray", *mean_scores([five_scores(alone.wv, arguments.data)]), "", "")
            for actors in arguments.actors:
                model = new_model(job, 1, arguments.epochs)
                outcome = distributed.fit(model, arguments.corpus, actors, timeout=600)
                scores = mean_scores([five_scores(model.wv, arguments.data)])
                traffic = f"{outcome.exchanged_bytes / outcome.raw_words:.1f}"
                print_row(job, actors, *scores, likeness(model, alone), traffic)


def recovery(arguments: argparse.Namespace) -> None:
    """A run whose actor is killed in its second epoch, against an undisturbed one."""
    real_call = RayTeam.call

    def call_and_kill(team: RayTeam, actor: int, *rest: Any, **options: Any) -> Any:
        if killed.history and next(calls) == 10:
            [pid] = team.get([real_call(team, actor, "act", lambda role: os.getpid())])
            os.kill(pid, signal.SIGKILL)
        return real_call(team, actor, *rest, **options)

    with clusters.cluster(2) as cluster, distributed.connect(cluster.address):
        print_header("Job", "Recoveries", "Quality", "As when undisturbed")
        for job in arguments.jobs:
            whole, killed = (new_model(job, 1, arguments.epochs) for _ in range(2))
            calls = iter(range(sys.maxsize))
            distributed.fit(whole, arguments.corpus, 2, timeout=600)
            with mock.patch.object(RayTeam, "call", call_and_kill):
                outcome = distributed.fit(killed, arguments.corpus, 2, timeout=600)
            score = five_scores(killed.wv, arguments.data)[-1]
            print_row(job, outcome.recoveries, f"{score:.3f}", likeness(killed, whole))


def likeness(model: Any, other: Any) -> str:
    if model.wv.index_to_key != other.wv.index_to_key:
        return "nothing"
    if not np.array_equal(model.wv.expandos["count"], other.wv.expandos["count"]):
        return "words"
    same = np.array_equal(model.wv.vectors, other.wv.vectors)
    return "every bit" if same else "words and counts"


def estimate(arguments: argparse.Namespace) -> None:
    """Skip-gram's traffic if every due row changes: on the corpus, and on 100 billion tokens."""
    model = new_model("skipgram", 1, arguments.epochs)
    model.build_vocab(arguments.corpus)
    zipf = 1 / np.arange(1, 3_000_001)
    large = Word2Vec(sg=1, vector_size=300, epochs=1, workers=32)
    cases = [(model, model._counts(), model.corpus_total_words, n) for n in arguments.actors]
    cases += [(large, (1e11 * zipf / zipf.sum()).astype(np.int64), 10**11, n) for n in (8, 32)]
    print_header("Tokens", "Actors", "Rounds an epoch", "Bytes a word", "GB into each actor")
    for each, counts, words, actors in cases:
        run = Run(each.epochs, each.alpha, each.min_alpha, words, words // 20)
        settings = each._sgd_settings()
        tables = WordTables(counts, settings.sample, settings.noise_exponent)
        workload = WordWindows(settings, tables, {}, each.vector_size).workload(run)
        plan = plan_training(workload, run, Sharing(each.workers), actors).exchange
        rows = run.epochs * sum(plan.due(n, r) for n in plan.tiers for r in range(plan.rounds))
        # A row comes from all other actors to the one that merges it, and goes back to them.
        total = rows * (each.vector_size + 8) * 2 * (actors - 1)
        total += 8 * len(counts) * each.vector_size * (actors + run.epochs)
        per_word = total / (words * run.epochs)
        print_row(
            f"{words:,}", actors, plan.rounds, f"{per_word:.1f}", f"{total / actors / 1e9:.1f}"
        )


PARTS = {part.__name__: part for part in (speed, quality, recovery, estimate)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--data", type=Path, help="a folder whose eval/ holds the five sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--actors", nargs="+", type=int, default=[4, 8])
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.data is None and {"quality", "recovery"} & set(arguments.parts):
        parser.error("the scores need --data")
    if not clusters.is_isolated():
        clusters.run_isolated([sys.executable, *sys.argv])
    for part in arguments.parts:
        PARTS[part](arguments)


if __name__ == "__main__":
    main()
