"""What retrofitting to WordNet's synonyms does to the five scores.

python benchmarks/retrofitting.py DATA /usr/share/wordnet VECTORS...
"""

import argparse
from pathlib import Path

from harness import SCORE_NAMES, five_scores, mean_scores, print_header, print_row

import fastwv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder whose eval/ holds the five sets")
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("vectors", type=Path, nargs="+")
    arguments = parser.parse_args()
    synonyms = fastwv.read_wordnet(arguments.wordnet)
    print_header("Vectors", "Retrofitted", *SCORE_NAMES)
    for path in arguments.vectors:
        model = fastwv.load(path)
        for name, wv in {
            "No": getattr(model, "wv", model),
            "Yes": fastwv.retrofit(model, synonyms),
            "With center=False": fastwv.retrofit(model, synonyms, center=False),
        }.items():
            print_row(path.stem, name, *mean_scores([five_scores(wv, arguments.data)]))


if __name__ == "__main__":
    main()
