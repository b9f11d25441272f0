"""Times files and queries beside gensim, and measures the memory that loading takes.

python benchmarks/vectors.py [--data FOLDER --trained VECTORS]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np

import fastwv

# BLAS threads spin for a while after a call, which would slow whichever job came next.
_SETTLING_SECONDS = 0.2


def compare(name: str, job: Callable[[Any], Any], sides: dict[str, Any], repeats: int) -> None:
    """Print the median time of `job` on each side's vectors, and their ratio."""

    def measure(vectors: Any) -> harness.Measurement:
        time.sleep(_SETTLING_SECONDS)
        return harness.Measurement(harness.timed(partial(job, vectors)).seconds)

    runs = harness.alternate({side: partial(measure, wv) for side, wv in sides.items()}, repeats)
    ours, theirs = (harness.median_seconds(runs[side]) for side in ("fastwv", "gensim"))
    harness.print_row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x")


def both_sides(keys: list[str], matrix: np.ndarray) -> dict[str, Any]:
    """The same vectors in each library's class."""
    from gensim.models import KeyedVectors

    sides = {
        "fastwv": fastwv.KeyedVectors(matrix.shape[1]),
        "gensim": KeyedVectors(matrix.shape[1]),
    }
    for wv in sides.values():
        wv.add_vectors(keys, matrix)
        wv.expandos["count"] = np.arange(len(keys), 0, -1)
    return sides


def random_sides(shape: tuple[int, int]) -> dict[str, Any]:
    """`both_sides` of made-up vectors."""
    matrix = np.random.default_rng(0).standard_normal(shape, np.float32) / 5
    return both_sides([f"word{row}" for row in range(len(matrix))], matrix)


def files(sides: dict[str, Any], folder: Path, binary: bool, repeats: int) -> None:
    """Time saving and loading."""
    kind, shared = "binary" if binary else "text", str(folder / "shared")
    names = (str(folder / f"{number}") for number in range(2 * repeats))
    sides["fastwv"].save_word2vec_format(shared, binary=binary)
    jobs = {
        f"Save {kind}": lambda wv: wv.save_word2vec_format(next(names), binary=binary),
        f"Load {kind}": lambda wv: wv.load_word2vec_format(shared, binary=binary),
    }
    if binary:  # Where waiting for the disk, before the old file is given up, weighs most.
        jobs["Save binary over a file"] = lambda wv: wv.save_word2vec_format(shared, binary=True)
    for name, job in jobs.items():
        compare(name, job, sides, repeats)


def queries(sides: dict[str, Any], repeats: int) -> None:
    """Time single searches, and a batch against gensim's loop."""
    keys, shape = sides["fastwv"].index_to_key, "{:,} x {}".format(*sides["fastwv"].vectors.shape)

    def one_by_one(wv: Any, count: int = 100) -> Any:
        return [wv.most_similar(key) for key in keys[:count]]

    def at_once(wv: Any) -> Any:
        return wv.most_similar_batch(keys[:1000]) if wv is sides["fastwv"] else one_by_one(wv, 1000)

    compare(f"100 most_similar calls, {shape}", one_by_one, sides, repeats)
    compare(f"1,000 in a batch, {shape}", at_once, sides, repeats)


def loading_overhead(path: Path) -> float:
    """The memory that loading takes at its peak, over that of the arrays and keys."""
    before = harness.peak_memory()
    wv = fastwv.load(path)
    peak = harness.peak_memory() - before
    keys = [wv.index_to_key, wv.key_to_index, *wv.index_to_key, *wv.key_to_index.values()]
    arrays = [wv.vectors, *wv.expandos.values()]
    return peak / (sum(array.nbytes for array in arrays) + sum(map(sys.getsizeof, keys)))


def memory(sides: dict[str, Any], folder: Path) -> None:
    """Print `loading_overhead` for each format, each in a fresh process."""
    wv = sides["fastwv"]
    writers = {
        "text": wv.save_word2vec_format,
        "headerless text": partial(wv.save_word2vec_format, write_header=False),
        "binary": partial(wv.save_word2vec_format, binary=True),
        "native": wv.save,
        "gensim's pickle": lambda path: sides["gensim"].save(str(path)),
    }
    harness.print_header("Loading", "Peak over arrays and keys")
    for name, write in writers.items():
        write(folder / name)
        harness.print_row(name, f"{harness.isolated(loading_overhead, folder / name):.2f}")


def main() -> None:
    """Run the parts that the command line asks for."""
    parts = ["text", "binary", "queries", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument(
        "--shape", nargs=2, type=int, default=[100_000, 300], metavar=("ROWS", "DIM")
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--trained", type=Path, help="real vectors, for queries and analogies")
    parser.add_argument("--data", type=Path, help="the folder that holds eval/questions-words.txt")
    arguments = parser.parse_args()
    repeats = arguments.repeats

    sides = random_sides(arguments.shape)
    harness.print_header("Job", "fastwv, s", "gensim, s", "Ratio")
    for kind in ("text", "binary"):
        if kind in arguments.parts:
            with tempfile.TemporaryDirectory() as folder:
                files(sides, Path(folder), kind == "binary", repeats)
    if "queries" in arguments.parts:
        queries(sides, repeats)
    if arguments.trained:
        wv = fastwv.load(arguments.trained)
        trained = both_sides(wv.index_to_key, wv.vectors)
        queries(trained, repeats)
        if arguments.data:
            path = str(arguments.data / "eval" / "questions-words.txt")
            compare("Analogies", lambda wv: wv.evaluate_word_analogies(path), trained, repeats)
    if "memory" in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            memory(sides, Path(folder))


if __name__ == "__main__":
    main()
