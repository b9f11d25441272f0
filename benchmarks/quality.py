"""Scores vectors of text, items and graphs, beside gensim's and those of an earlier release.

    python benchmarks/quality.py DATA --movielens ml-100k.inter [--release FOLDER] [--parts items]

Every score is a mean over the seeds. `--workers 8s` means eight simulated workers. `--release`
names a folder that `pip install --target` has put another version in. `--record` keeps the peers'
scores in a file, since they take far longer than fastwv's.
"""

import argparse
import json
import statistics
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

import harness
from harness import print_header, print_row
from quality_jobs import PARTS, Data, Scores


def run_job(library: str, part: str, job: str, data: Data, workers: str, seed: int) -> Scores:
    with ExitStack() as stack:
        if workers.endswith("s"):
            stack.enter_context(import_module("simulation").simulated_workers())
        models = import_module(f"{library}.models")
        return PARTS[part][job](models, data, workers=int(workers.rstrip("s")), seed=seed)


class Contestants:
    """Runs a job for each column of the tables."""

    def __init__(self, options: Any) -> None:
        self._options = options
        self._data = Data(options.data, options.movielens, options.split)
        self._release = harness.process_with(options.release) if options.release else None
        has_record = options.record and options.record.exists()
        self._record = json.loads(options.record.read_text()) if has_record else {}
        peers = ["gensim"] * bool(options.peer_seeds) + ["release"] * bool(options.release)
        self.names = [*peers, *options.workers]

    def scores(self, name: str, part: str, job: str) -> Scores:
        """The mean of each score over the seeds."""
        options = self._options
        if name in options.workers:
            runs = [run_job("fastwv", part, job, self._data, name, seed) for seed in options.seeds]
        else:
            runs = [self._peer(name, part, job, seed) for seed in options.peer_seeds]
        return {score: statistics.fmean(run[score] for run in runs) for score in runs[0]}

    def _peer(self, name: str, part: str, job: str, seed: int) -> Scores:
        options = self._options
        key = f"{name}; {part}; {job}; split {options.split}; seed {seed}"
        if key not in self._record:
            arguments = part, job, self._data, options.peer_workers, seed
            if self._release is not None and name == "release":
                self._record[key] = self._release.submit(run_job, "fastwv", *arguments).result()
            else:
                self._record[key] = run_job("gensim", *arguments)
            if options.record:
                options.record.write_text(json.dumps(self._record, indent=1))
        return self._record[key]


def print_part(part: str, contestants: Contestants, options: Any) -> None:
    names = contestants.names
    print_header(part.title(), "Score", *(f"Workers: {n}" if n[0].isdigit() else n for n in names))
    ratios = defaultdict(list)
    for job in PARTS[part]:
        lacks_data = job.startswith("MovieLens") and not options.movielens
        if lacks_data or (options.jobs and job not in options.jobs):
            continue
        columns = {name: contestants.scores(name, part, job) for name in names}
        for score, first in columns[names[0]].items():
            print_row(job, score, *(f"{column[score]:.4f}" for column in columns.values()))
            for name, column in columns.items():
                ratios[name].append(column[score] / first)
    if part == "items" and ratios:
        for label, summary in (("Mean", statistics.fmean), ("Worst", min)):
            cells = (f"{summary(ratios[name]) - 1:+.1%}" for name in names)
            print_row(label, "Against the first column", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="holds corpora/, eval/, graph/ and items/")
    parser.add_argument("--movielens", type=Path, help="lines of user, item, rating and time")
    parser.add_argument("--release", type=Path, help="a folder with another version of fastwv")
    parser.add_argument("--record", type=Path, help="a JSON file for the peers' scores")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--jobs", nargs="+", help="only the jobs with these names")
    parser.add_argument("--workers", nargs="*", default=["1", "2", "8s", "64s"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--peer-workers", default="1")
    parser.add_argument("--peer-seeds", nargs="*", type=int, default=[1, 2, 3])
    parser.add_argument("--split", type=int, default=0, help="seeds the choice of held-out data")
    options = parser.parse_args()
    contestants = Contestants(options)
    for part in options.parts:
        print_part(part, contestants, options)


if __name__ == "__main__":
    main()
