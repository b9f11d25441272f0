"""Train on the docstrings of NumPy, SciPy and the standard library, and show some neighbours.

Nothing is downloaded: the text is read from the installed source files.
"""

import argparse
import os
import re
import sysconfig
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from fastwv._native import kernels
from fastwv.corpus import encode_corpus
from fastwv.models import Word2Vec

_WORDS = ("matrix", "integer", "error", "file", "fourier", "thread", "median", "gaussian")
_SKIPPED_FOLDERS = {"test", "tests", "site-packages", "dist-packages", "idlelib"}
_WORD = re.compile("[a-z]{2,}")
_EPOCHS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The words to look up."""
    parser.add_argument("words", nargs="*", default=_WORDS, help="words to show neighbours of")


def run(arguments: argparse.Namespace) -> None:
    """Read, train and query."""
    corpus = encode_corpus(_paragraphs())
    print(f"Read {len(corpus.ids):,} words of docstrings.")
    began = time.perf_counter()
    model = Word2Vec(corpus, sg=1, epochs=_EPOCHS)
    seconds = time.perf_counter() - began
    print(
        f"Trained skip-gram for {_EPOCHS} epochs in {seconds:.1f} s: "
        f"{_EPOCHS * len(corpus.ids) / seconds / 1e6:.1f} million words a second "
        f"({kernels.active()}, workers={model.workers}).\n"
    )
    for word in map(str.lower, arguments.words):
        if word in model.wv:
            found = ", ".join(str(key) for key, _ in model.wv.most_similar(word, topn=6))
        else:
            found = "(too rare in this text)"
        print(f"{word:>10}: {found}")


def _paragraphs() -> Iterator[list[str]]:
    """The lower-case words of each distinct paragraph within triple quotes."""
    seen = set()
    for path in _source_files():
        quoted = path.read_text("utf-8", "replace").lower().split('"""')[1::2]
        for paragraph in "\n\n".join(quoted).split("\n\n"):
            if ">>>" not in paragraph and paragraph not in seen:
                seen.add(paragraph)
                yield _WORD.findall(paragraph)


def _source_files() -> Iterator[Path]:
    packages = (find_spec(name) for name in ("numpy", "scipy"))
    roots = [Path(spec.origin).parent for spec in packages if spec and spec.origin]
    for root in (*roots, Path(sysconfig.get_path("stdlib"))):
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
