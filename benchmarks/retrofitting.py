"""What retrofitting to WordNet's synonyms does to the five scores.

python benchmarks/retrofitting.py DATA /usr/share/wordnet VECTORS...
"""

import argparse
from pathlib import Path

from harness import SCORE_NAMES, five_scores, print_header, print_row, timed

import fastwv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder whose eval/ holds the five sets")
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("vectors", type=Path, nargs="+")
    arguments = parser.parse_args()
    synonyms = fastwv.read_wordnet(arguments.wordnet)
    print_header("Vectors", *SCORE_NAMES, "Seconds")
    for path in arguments.vectors:
        model = fastwv.load(path)
        wv = getattr(model, "wv", model)
        before = five_scores(wv, arguments.data)
        run = timed(lambda wv=wv: fastwv.retrofit(wv, synonyms))
        changes = zip(before, five_scores(run.value, arguments.data), strict=True)
        print_row(path.stem, *(f"{a:.3f} to {b:.3f}" for a, b in changes), f"{run.seconds:.1f}")


if __name__ == "__main__":
    main()
