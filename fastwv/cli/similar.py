"""Print the nearest neighbours of a word, or complete an analogy.

fastwv similar vectors.bin king
fastwv similar vectors.bin king woman --minus man
"""

import argparse
import json

from fastwv.cli import vector_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("vectors", metavar="VECTORS", help=vector_files.READABLE)
    parser.add_argument("words", metavar="WORD", nargs="+", help="several words are added up")
    parser.add_argument(
        "--minus", metavar="WORD", nargs="+", action="extend", default=[], help="words to subtract"
    )
    parser.add_argument("-n", "--topn", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--json", action="store_true", help="print a list of [word, cosine]")
    vector_files.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print a neighbour and its cosine on each line, separated by a tab."""
    if arguments.topn < 1:
        raise ValueError(f"--topn must be at least 1, not {arguments.topn}")
    path = arguments.vectors
    wv = vector_files.vectors_of(vector_files.read(path, arguments), path)
    positive = [vector_files.key_for(word, wv, path) for word in arguments.words]
    negative = [vector_files.key_for(word, wv, path) for word in arguments.minus]
    neighbours = wv.most_similar(positive, negative, arguments.topn)
    if arguments.json:
        print(json.dumps(neighbours, default=repr))
        return
    for key, cosine in neighbours:
        # A key from a file must not steer the terminal, or break the line.
        print(f"{key if str(key).isprintable() else ascii(key)}\t{cosine:.4f}")
