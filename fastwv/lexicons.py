"""Moves vectors towards their synonyms' (Faruqui et al. 2015), and reads WordNet's synonyms."""

import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import features, search
from fastwv.arrays import Key
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Location
from fastwv.models.keyedvectors import KeyedVectors, with_vectors
from fastwv.training.settings import real_number, whole_number

__all__ = ["read_wordnet", "retrofit"]

_WORDNET_FILES = ("data.noun", "data.verb", "data.adj", "data.adv")
# Where an adjective may stand, as in "galore(ip)".
_POSITION_MARK = re.compile(r"\((a|p|ip)\)$")


def retrofit(
    vectors: Any,
    synonyms: Mapping[Any, Iterable[Any]],
    *,
    strength: float = 1.0,
    iterations: int = 10,
    center: bool = True,
) -> KeyedVectors:
    """New vectors, in which each word of `synonyms` has turned towards the words that it lists.

    Every vector keeps its length, and that of any other word is unchanged.

    Args:
        vectors: A model or its vectors, which are not changed.
        synonyms: For a word, the words that pull on it. List a pair both ways to move both.
        strength: The pull of all a word's synonyms together, against 1 for its own first vector.
        iterations: Rounds of averaging; at the default `strength`, each halves the error.
        center: Sets aside the direction that all vectors share, which averaging would amplify.
            False is the published method.
    """
    from scipy import sparse

    real_number("strength", strength, 0)
    whole_number("iterations", iterations, 1)
    wv = features.vectors_of(vectors)
    links = [
        (word, other)
        for word, others in synonyms.items()
        for other in ([others] if isinstance(others, str) else others)
    ]
    words: list[Key] = list(dict.fromkeys(chain.from_iterable(links)))
    row_of = dict(zip(words, features.rows_of(wv.key_to_index, words).tolist(), strict=True))
    rows = np.array([(row_of[word], row_of[other]) for word, other in links], int).reshape(-1, 2)
    rows = rows[(rows >= 0).all(axis=1) & (rows[:, 0] != rows[:, 1])]
    if not len(rows):
        raise ValueError(f"none of the {len(links)} pairs of synonyms has two words with vectors")
    unknown = (word for word, row in row_of.items() if row < 0)
    features.warn_of_unknown(unknown, f"{len(rows):,} of {len(links):,} links are used")

    matrix = features.finite_copy(wv.vectors)
    linked, places = np.unique(rows, return_inverse=True)
    ends = tuple(places.reshape(-1, 2).T)
    graph = sparse.csr_matrix((np.ones(len(rows), np.float32), ends), (len(linked),) * 2).sign()
    degrees = graph.getnnz(axis=1)[:, np.newaxis].astype(np.float32)
    pulls = np.float32(strength) * (degrees > 0)
    shared = search.unit(matrix).mean(axis=0) if center else 0
    own = search.unit(matrix[linked]) - shared
    present = first = search.unit(own)
    for _ in range(iterations):
        present = (first + pulls * (graph @ present) / np.maximum(degrees, 1)) / (1 + pulls)
    turned = _as_long_as(_as_long_as(present, own) + shared, matrix[linked])
    moved = degrees[:, 0] > 0
    matrix[linked[moved]] = turned[moved]
    return with_vectors(wv, matrix)


def _as_long_as(vectors: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(search.unit(vectors) * search.norms(others)[:, np.newaxis])


def read_wordnet(location: Location) -> dict[str, set[str]]:
    """For each word of WordNet, the others that share a sense with it.

    `location` is the folder of ``data.noun``, or NLTK's ``wordnet.zip``. Underscores join the
    words of a phrase.
    """
    folder: Any = Path(location).expanduser()
    if zipfile.is_zipfile(folder):
        root = zipfile.Path(folder)
        folder = next((entry for entry in root.iterdir() if entry.is_dir()), root)
    synonyms: dict[str, set[str]] = {}
    for name in _WORDNET_FILES:
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{os.fspath(location)} is not WordNet: it has no {name}")
        for number, line in enumerate((folder / name).read_bytes().splitlines(), 1):
            try:
                sense = _sense(line)
            except ValueError:
                raise FormatError(f"{folder / name}, line {number:,} is not a synset") from None
            if len(sense) > 1:
                for word in sense:
                    synonyms.setdefault(word, set()).update(sense - {word})
    return synonyms


def _sense(line: bytes) -> set[str]:
    """The words of a line such as ``02084071 05 n 02 dog 0 domestic_dog 0 ...``."""
    if not line.strip() or line.startswith(b"  "):  # The licence is indented.
        return set()
    _, _, _, count, rest = line.decode().split(" ", 4)
    fields = 2 * int(count, 16)
    return {_POSITION_MARK.sub("", word) for word in rest.split(" ", fields)[:fields:2]}
