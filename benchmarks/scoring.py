"""The five standard sets, by fastwv and by gensim: the time, and how far the scores differ.

python benchmarks/scoring.py DATA VECTORS.bin
"""

import argparse
import os
import sys
from pathlib import Path

from gensim.models import KeyedVectors
from harness import alternate, median_seconds, print_header, print_row, timed, timed_command

import fastwv
from fastwv.evaluation import STANDARD_SETS, evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder whose eval/ holds the five sets")
    parser.add_argument("vectors", type=Path, help="a word2vec binary")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    files = {name: arguments.data / "eval" / known.file for name, known in STANDARD_SETS.items()}
    ours = fastwv.load(arguments.vectors)
    theirs = KeyedVectors.load_word2vec_format(os.fspath(arguments.vectors), binary=True)

    def by_gensim() -> list[float]:
        analogies, *pairs = map(os.fspath, files.values())
        correlations = [theirs.evaluate_word_pairs(path)[1::-1] for path in pairs]
        accuracy = theirs.evaluate_word_analogies(analogies)[0]
        return [accuracy, *(result[0] for both in correlations for result in both)]

    command = [sys.executable, "-m", "fastwv", "evaluate", arguments.vectors, "--sets"]
    jobs = {
        "evaluate": lambda: timed(lambda: evaluate(ours, files)),
        "fastwv evaluate, with start-up": lambda: timed_command([*command, *files.values()]),
    }
    runs, peer = alternate(jobs, arguments.repeats), timed(by_gensim)
    print_header("Job", "Seconds", "gensim, 3CosAdd only", "Ratio")
    for name, each in runs.items():
        seconds = median_seconds(each)
        print_row(name, f"{seconds:.2f}", f"{peer.seconds:.1f}", f"{peer.seconds / seconds:.1f}x")
    scores = runs["evaluate"][0].value.scores
    values = [s.value for s in scores if not s.section and s.measure != "3CosMul"]
    gap = max(abs(a - b) for a, b in zip(values, peer.value, strict=True))
    print(f"\nThe {len(values)} scores differ from gensim's by at most {gap:.1e}")


if __name__ == "__main__":
    main()
