"""Draws the README's picture from English skip-gram vectors.

python benchmarks/picture.py VECTORS docs/map.png
"""

import argparse
import io

from matplotlib import pyplot
from PIL import Image

import fastwv
from fastwv import plot

GROUPS = {
    "animals": "dog cat horse wolf sheep rabbit",
    "music": "guitar piano violin drums trumpet flute",
    "metals": "iron copper zinc nickel silver aluminium",
    "food": "bread cheese butter soup rice wine",
    "sports": "football tennis hockey cricket baseball rugby",
    "sciences": "physics chemistry biology geology astronomy mathematics",
}
CAPITALS = (
    "france:paris germany:berlin italy:rome spain:madrid russia:moscow greece:athens japan:tokyo"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors")
    parser.add_argument("output")
    arguments = parser.parse_args()
    model = fastwv.load(arguments.vectors)
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(10, 4.6), width_ratios=(3, 2), layout="constrained"
    )
    groups = {name: words.split() for name, words in GROUPS.items()}
    plot.word_map(model, groups, "tsne", title="Related words gather", ax=left)
    pairs = [pair.split(":") for pair in CAPITALS.split()]
    plot.analogies(model, pairs, title="A relation is a direction", ax=right)
    figure.savefig(image := io.BytesIO(), dpi=140)
    Image.open(image).convert("RGB").quantize(128, Image.MAXCOVERAGE).save(
        arguments.output, optimize=True
    )


if __name__ == "__main__":
    main()
