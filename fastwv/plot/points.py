"""Chooses the words of a picture, and gives each a place in the plane."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastwv import features, search
from fastwv.arrays import Doubles, Floats, Key
from fastwv.extras import import_extra
from fastwv.limits import MAX_TSNE_POINTS

#: How many of the first keys, or a list of words, or lists of words by the name of their group.
Words: TypeAlias = int | Iterable[Key] | Mapping[Any, Iterable[Key]]

METHODS = {"pca": "PCA", "tsne": "t-SNE"}
#: Paul Tol's vibrant and muted colours, which most colour-blind readers can tell apart.
COLOURS = (
    *("#0077bb", "#cc3311", "#009988", "#ee7733", "#aa4499"),
    *("#999933", "#332288", "#ee3377", "#117733", "#666666"),
)

_LEAST_FOR_TSNE = 5


@dataclass(frozen=True)
class Selection:
    """Words with their vectors, and for each the position of its group in `group_names`."""

    labels: list[str]
    vectors: Floats
    groups: list[int]
    group_names: list[str]
    unknown: list[Key]


def select(model: Any, words: Words | None) -> Selection:
    """The words that have a vector, or with None all keys. Unknown words are logged."""
    wv = features.vectors_of(model)
    if isinstance(words, int | np.integer) and words < 1:
        raise ValueError(f"the number of words must be at least 1, not {words}")
    if words is None or isinstance(words, int | np.integer):
        words = wv.index_to_key[:words]
    grouped = words if isinstance(words, Mapping) else {None: words}
    group_of: dict[Key, int] = {}
    for group, members in enumerate(grouped.values()):
        if isinstance(members, str):
            raise TypeError(f"expected a list of words, not the str {members!r:.40}")
        for word in members:
            group_of.setdefault(word, group)
    vectors, found = features.look_up(wv, list(group_of))
    known = [word for word, is_known in zip(group_of, found, strict=True) if is_known]
    missing = [word for word, is_known in zip(group_of, found, strict=True) if not is_known]
    if not known:
        raise ValueError(f"nothing to show: no vector for any of {missing!r:.100}")
    if not np.isfinite(vectors).all():
        word = list(group_of)[np.isfinite(vectors).all(axis=1).argmin()]
        raise ValueError(f"the vector of {word!r} holds NaN or infinity")
    return Selection(
        list(map(label_of, known)),
        vectors[found],
        [group_of[word] for word in known],
        list(map(label_of, grouped)) if isinstance(words, Mapping) else [],
        features.warn_of_unknown(missing, "they are left out"),
    )


def label_of(key: Any) -> str:
    """A key as visible text on one line."""
    text = str(key)
    if not text.strip():
        return repr(text)
    # Persian, Indic scripts and emoji are spelled with the two joiners.
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def project(vectors: ArrayLike, method: str = "pca", seed: int | None = 0) -> Doubles:
    """Two coordinates for each row, by "pca" or "tsne". Only the rows' directions count."""
    units = search.unit(np.asarray(vectors, np.float64))
    if method_name(method) == "PCA":
        centred = units - units.mean(axis=0)
        return np.asarray(centred @ _principal_axes(centred, 2))
    if not _LEAST_FOR_TSNE <= len(units) <= MAX_TSNE_POINTS:
        raise ValueError(
            f"t-SNE takes {_LEAST_FOR_TSNE} to {MAX_TSNE_POINTS:,} known words, not "
            f"{len(units):,}; change their number, or use the method 'pca'"
        )
    start = project(units)
    if not np.ptp(start[:, 0]) > 1e-9:  # All one point, which t-SNE would turn into NaN.
        return start
    tsne = import_extra("sklearn.manifold", "plot").TSNE(
        perplexity=min(30, (len(units) - 1) / 3),
        init=start / start[:, 0].std() * 1e-4,
        random_state=seed,
    )
    return np.asarray(tsne.fit_transform(units), np.float64)


def relation_plane(units: Doubles, offsets: Doubles) -> Doubles:
    """Coordinates in the plane that best shows the rows of `offsets`, one for each relation.

    A single relation runs from left to right, and the words spread out as far as they can across.
    """
    centred = units - units.mean(axis=0)
    if len(offsets) > 1:
        return np.asarray(centred @ _principal_axes(search.unit(offsets), 2))
    direction = search.unit(offsets[0])
    along = centred @ direction
    rest = centred - np.outer(along, direction)
    return np.column_stack([along, rest @ _principal_axes(rest, 1)])


def method_name(method: str) -> str:
    """How a projection is spelled in a caption."""
    if (name := METHODS.get(str(method).lower().replace("-", ""))) is None:
        raise ValueError(f"method must be 'pca' or 'tsne', not {method!r}")
    return name


def _principal_axes(centred: Doubles, count: int) -> Doubles:
    """The directions of most variance, as columns; zeros stand for any that the space lacks."""
    few_rows = len(centred) < centred.shape[1]
    rows = np.linalg.svd(centred if few_rows else centred.T @ centred, full_matrices=False)[2]
    axes = rows[:count].T
    # An axis's sign is arbitrary, and would otherwise mirror the picture from machine to machine.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))
