"""Every shape of job beside its fastest installable peer, varying one thing at a time.

    python benchmarks/matrix.py wiki-de.txt [--only PATTERN] [--chart FILE.svg]

The base job is one epoch on the corpus's first --tokens, from a file, with gensim's defaults.
Times run from the text to the vectors. gensim gets the faster of its input modes, its token lists
being made before the clock starts. With --fasttext, Facebook's program is a peer too. GloVe has no
installable peer; benchmarks/glove.py times it beside Stanford's programs.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import gensim.models
import harness
import numpy as np
import vectors
from harness import print_header, print_row

import fastwv
from fastwv._native import kernels

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "skip-gram": ("Word2Vec", {"sg": 1}),
    "CBOW": ("Word2Vec", {"sg": 0}),
    "subword skip-gram": ("FastText", {"sg": 1}),
    "subword CBOW": ("FastText", {"sg": 0}),
    "DBOW": ("Doc2Vec", {"dm": 0}),
    "DM": ("Doc2Vec", {"dm": 1}),
}
VARIED = {
    "vector_size": (32, 128, 300, 768),
    "negative": (2, 20),
    "window": (2, 10, 100),
    "sample": (0, 1e-5),
}
REFERENCE_TOKENS = 17_000_000
WALK_LENGTH = 80
# gensim's time is in proportion to the corpus, so it reads no more than this unless asked to.
MOST_PEER_TOKENS = 6_000_000
GENSIM_SCRIPT = """
import sys, gensim.models as models
corpus, output, sg, workers = sys.argv[1:]
models.Word2Vec(corpus_file=corpus, sg=int(sg), epochs=1, workers=int(workers)).save(output)
"""


@dataclass(frozen=True)
class Cell:
    model: str
    change: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    tokens: int | None = None
    words: int | None = None
    """The vocabulary of a made-up text, to use instead of the corpus."""
    source: str = "file"
    kernel: str = kernels.active()

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.model, self.change)))


def cells() -> Iterator[Cell]:
    for model in MODELS:
        yield Cell(model)
        yield Cell(model, "hs", {"hs": 1, "negative": 0})
    for model in ("skip-gram", "CBOW"):
        for name, values in VARIED.items():
            yield from (Cell(model, f"{name}={value}", {name: value}) for value in values)
        yield Cell(model, "deterministic", {"deterministic": True})
        for words, tokens in ((100, None), (5000, None), (2_000_000, 6_000_000)):
            yield Cell(model, f"{words:,} words", {"min_count": 1}, tokens, words)
        for tokens in (10_000, 200_000, REFERENCE_TOKENS, 10 * REFERENCE_TOKENS):
            yield Cell(model, f"{tokens:,} tokens", tokens=tokens)
        yield from (Cell(model, each, source=each) for each in ("lists", "array", "command line"))
        yield from (Cell(model, f"{each} kernels", kernel=each) for each in kernels.supported()[1:])


class Text:
    """One text in the forms that the trainers take."""

    def __init__(self, lines: list[str], path: Path) -> None:
        self.lines, self.path = lines, path
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(lines)

    @cached_property
    def lists(self) -> list[list[str]]:
        return [line.split() for line in self.lines]

    @cached_property
    def walks(self) -> np.ndarray:
        ids = fastwv.encode_corpus(self.path).ids
        return ids[: len(ids) // WALK_LENGTH * WALK_LENGTH].reshape(-1, WALK_LENGTH).astype(int)


@lru_cache(maxsize=2)
def text_of(corpus: Path, tokens: int, words: int | None, folder: Path) -> Text:
    """The corpus, cut or repeated to that size; or every one of `words`, and more by Zipf's law."""
    lines, left = [], tokens
    if words:
        rng = np.random.default_rng(0)
        common = (words ** rng.random(tokens - words)).astype(int)
        walks = rng.permutation(np.append(np.arange(words), common)).reshape(-1, WALK_LENGTH)
        lines = [" ".join(f"w{word}" for word in walk) + "\n" for walk in walks.tolist()]
    else:
        with open(corpus, encoding="utf-8") as file:
            for line, length in cycle((line, len(line.split())) for line in file):
                lines.append(line)
                if (left := left - length) <= 0:
                    break
    return Text(lines, folder / f"{tokens}-{words}.txt")


def own_job(cell: Cell, text: Text, settings: dict[str, Any]) -> Callable[[], Any]:
    model_class = getattr(fastwv, MODELS[cell.model][0])
    if cell.source == "command line":
        model = "skipgram" if settings["sg"] else "cbow"
        command = [sys.executable, "-m", "fastwv", "train", text.path, "--model", model]
        flags = ["-o", text.path.with_suffix(".out"), "--epochs", 1, "--workers"]
        return partial(harness.timed_command, [*command, *flags, settings["workers"]])
    if cell.source == "file":
        return lambda: len(model_class(corpus_file=text.path, **settings).wv.vectors)
    corpus = text.lists if cell.source == "lists" else text.walks
    return lambda: len(model_class(corpus, **settings).wv.vectors)


def peer_jobs(cell: Cell, text: Text, settings: dict[str, Any], options: Any) -> dict[str, Any]:
    kind = MODELS[cell.model][0]
    model_class = getattr(gensim.models, kind)
    settings = {name: value for name, value in settings.items() if name != "deterministic"}
    if cell.source == "command line":
        arguments = text.path, text.path.with_suffix(".peer"), settings["sg"], settings["workers"]
        command = [sys.executable, "-c", GENSIM_SCRIPT, *arguments]
        return {"gensim": partial(harness.timed_command, command)}
    lists: Any = text.walks.tolist() if cell.source == "array" else text.lists
    if kind == "Doc2Vec":
        lists = [gensim.models.doc2vec.TaggedDocument(each, [at]) for at, each in enumerate(lists)]
    modes = {
        "lists": lambda: model_class(lists, **settings).epochs,
        "file": lambda: model_class(corpus_file=str(text.path), **settings).epochs,
    }
    jobs = {f"gensim, {mode}": modes[mode] for mode in options.gensim_modes}
    if options.fasttext and kind == "FastText":
        output = text.path.with_name("null")
        for suffix in (".bin", ".vec"):
            output.with_suffix(suffix).unlink(missing_ok=True)
            output.with_suffix(suffix).symlink_to(os.devnull)
        command = [options.fasttext, "skipgram" if settings["sg"] else "cbow", "-input", text.path]
        command += ["-output", output, "-epoch", 1, "-t", 1e-3, "-thread", settings["workers"]]
        command += ["-loss", "hs" if settings.get("hs") else "ns"]
        jobs["fastText"] = partial(harness.timed_command, command)
    return jobs


def compare(cell: Cell, folder: Path, options: Any) -> float:
    settings = MODELS[cell.model][1] | {"epochs": 1, "workers": options.workers} | cell.settings
    tokens = cell.tokens or options.tokens
    peer_tokens = tokens if options.whole else min(tokens, max(MOST_PEER_TOKENS, options.tokens))
    text, peer_text = (
        text_of(options.corpus, size, cell.words, folder) for size in (tokens, peer_tokens)
    )
    jobs = {
        "fastwv": own_job(cell, text, settings),
        **peer_jobs(cell, peer_text, settings, options),
    }
    kernels.select(cell.kernel)
    repeats = options.repeats * (5 if tokens < 1_000_000 else 1)
    times = harness.median_times(jobs, repeats)
    own, peer = times.pop("fastwv"), min(times, key=times.__getitem__)
    name = cell.name + (" (peer projected)" if peer_tokens < tokens else "")
    return report(name, own, times[peer] * tokens / peer_tokens, peer)


def report(name: str, own: float, other: float, peer: str) -> float:
    print_row(name, f"{own:.3f}", f"{other:.3f}", f"{other / own:.1f}x", peer)
    return other / own


def compare_imports() -> None:
    commands = {
        name: [sys.executable, "-c", f"import {name}"] for name in ("fastwv", "gensim.models")
    }
    jobs = {name: partial(harness.timed_command, command) for name, command in commands.items()}
    report("Import", *harness.median_times(jobs, 5).values(), "gensim")


def draw(ratios: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 0.6 + 0.17 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colours = [f"C{list(MODELS).index(name.split(', ')[0])}" for name in ratios]
    bars = axes.barh(list(ratios), list(ratios.values()), color=colours)
    axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.set(xlabel="Times as fast as the fastest installable peer", ylim=(len(ratios), -1))
    axes.tick_params("y", labelsize=7, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modes = ["lists", "file"]
    parser.add_argument("corpus", type=Path, help="an uncompressed text file")
    parser.add_argument("--only", default="", help="a regular expression for the cells' names")
    parser.add_argument("--tokens", type=int, default=2_000_000, help="of the base job")
    parser.add_argument("--whole", action="store_true", help="project none of the peers' times")
    parser.add_argument("--gensim-modes", nargs="+", choices=modes, default=modes)
    parser.add_argument("--fasttext", type=Path, help="Facebook's program")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="a picture to write; needs matplotlib")
    options = parser.parse_args()
    wanted = re.compile(options.only).search

    print_header("Cell", "fastwv, s", "Peer, s", "Ratio", "Peer")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ratios = {
            cell.name: compare(cell, folder, options) for cell in cells() if wanted(cell.name)
        }
        kernels.select(kernels.supported()[0])
        if wanted("Import"):
            compare_imports()
        if wanted("Files and queries"):
            sides = vectors.random_sides((30_000, 300))
            for binary in (False, True):
                vectors.files(sides, Path(tempfile.mkdtemp(dir=folder)), binary, options.repeats)
            vectors.queries(sides, options.repeats)
    if options.chart:
        draw(ratios, options.chart)


if __name__ == "__main__":
    main()
