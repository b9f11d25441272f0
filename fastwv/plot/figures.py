"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns the figure."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fastwv import features, search
from fastwv.arrays import Doubles, Key
from fastwv.evaluation.report import named_models
from fastwv.extras import import_extra
from fastwv.plot import labels
from fastwv.plot.points import (
    COLOURS,
    Words,
    label_of,
    method_name,
    project,
    relation_plane,
    select,
)

# Without these, a word such as "$x^$" would be read as a formula.
_PLAIN = {"parse_math": False, "usetex": False}
_FONT_SIZE = 9
_MOST_LABELS = 500
_LONGEST_LABEL = 40
_MARKERS = "os^Dv"


def word_map(
    vectors: Any,
    words: Words = 100,
    method: str = "pca",
    *,
    title: str | None = None,
    ax: Any = None,
    seed: int | None = 0,
) -> Any:
    """A map of words by "pca" or "tsne".

    `words` is a list, a dict from the name of each coloured group to its list, or a number of the
    first keys. Labels never overlap: where room runs out, later words keep only their dots. The
    caption counts those, and names any unknown words.
    """
    import_extra("matplotlib", "plot")
    chosen = select(vectors, words)
    points = project(chosen.vectors, method, seed)
    ax = _map_axes(ax, title)
    groups, dots = np.array(chosen.groups), []
    for group in range(max(len(chosen.group_names), 1)):
        marker = _MARKERS[group // len(COLOURS) % len(_MARKERS)]
        area = 18 if len(points) <= _MOST_LABELS else 4
        dots.append(
            ax.scatter(*points[groups == group].T, area, _colour(group), marker=marker, lw=0)
        )
    _legend(ax, dots, chosen.group_names)
    colours = [_colour(group) if chosen.group_names else "#222222" for group in chosen.groups]
    _label(ax, points, chosen.labels, colours, method_name(method), chosen.unknown)
    return ax.figure


def analogies(
    vectors: Any,
    pairs: Iterable[tuple[Key, Key]] | Mapping[Any, Iterable[tuple[Key, Key]]],
    method: str = "offset",
    *,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """An arrow for each pair of words, or coloured arrows for a dict of relations' pairs.

    "offset" looks along each relation's mean arrow, and "pca" at the plane of the words' greatest
    variance. A plane can flatter, so the caption gives the mean cosine between a relation's arrows
    in the full space. A pair with an unknown word is left out, and the caption names the word.
    """
    if method not in ("offset", "pca"):
        raise ValueError(f"arrows are drawn by 'offset' or 'pca', not {method!r}")
    import_extra("matplotlib", "plot")
    named = pairs if isinstance(pairs, Mapping) else {None: pairs}
    relations = [features.as_pairs(each) for each in named.values()]
    words = list(dict.fromkeys(chain.from_iterable(chain.from_iterable(relations))))
    unknown = select(vectors, words).unknown
    relations = [[pair for pair in each if not {*pair} & {*unknown}] for each in relations]
    words = list(dict.fromkeys(chain.from_iterable(chain.from_iterable(relations))))
    if not words:
        raise ValueError(f"nothing to show: each pair has an unknown word, such as {unknown[0]!r}")
    chosen = select(vectors, words)
    units = search.unit(chosen.vectors.astype(np.float64))
    unit_of = dict(zip(words, units, strict=True))
    offsets = [np.array([unit_of[b] - unit_of[a] for a, b in each]) for each in relations if each]
    means = np.array([each.mean(axis=0) for each in offsets])
    points = project(units) if method == "pca" else relation_plane(units, means)
    place_of = dict(zip(words, points, strict=True))
    ax = _map_axes(ax, title)
    ax.scatter(*points.T, 14, "#222222", lw=0, zorder=3)
    keys, shafts = [], []
    for group, relation in enumerate(relations):
        style = {"arrowstyle": "-|>", "color": _colour(group), "shrinkA": 3, "shrinkB": 3}
        keys += ax.plot([], [], color=_colour(group))
        for first, second in relation:
            ax.annotate("", place_of[second], place_of[first], arrowprops=style)
            shafts.append(np.linspace(place_of[first], place_of[second], 100))
    _legend(ax, keys, list(map(label_of, named)) if isinstance(pairs, Mapping) else [])
    colours = ["#222222"] * len(words)
    caption = "PCA" if method == "pca" else "along the mean offset"
    if agreements := [_mean_cosine(each) for each in offsets if len(each) > 1]:
        caption += "; arrows' mean cosine " + ", ".join(f"{value:.2f}" for value in agreements)
    _label(ax, points, chosen.labels, colours, caption, unknown, np.concatenate(shafts))
    return ax.figure


def losses(models: Any, *, title: str | None = None, ax: Any = None) -> Any:
    """The mean loss of each epoch, for a model or for a dict of models by name.

    Losses of different objectives, such as GloVe's and skip-gram's, are not on one scale.
    """
    named = named_models(models)
    for name, model in named.items():
        if not len(getattr(model, "history", ())):
            raise ValueError(
                f"{name} has no losses: only a model that fastwv trained, and saved whole, has them"
            )
    ax = _axes(ax, title, (7, 4.5))
    curves = [
        ax.plot(range(1, len(model.history) + 1), model.history, ".-", color=_colour(group))[0]
        for group, model in enumerate(named.values())
    ]
    _legend(ax, curves, list(map(label_of, named)) if isinstance(models, Mapping | list) else [])
    ax.set(xlabel="epoch", ylabel="mean loss")
    ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
    return ax.figure


def _mean_cosine(rows: Doubles) -> float:
    units = search.unit(rows)
    return float((units @ units.T)[np.triu_indices(len(rows), 1)].mean())


def _colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def _axes(ax: Any, title: str | None, inches: tuple[float, float]) -> Any:
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        ax = pyplot.subplots(figsize=inches, layout="constrained")[1]
    if title:
        ax.set_title(title, **_PLAIN)
    return ax


def _map_axes(ax: Any, title: str | None) -> Any:
    ax = _axes(ax, title, (9, 6.5))
    ax.set(xticks=[], yticks=[])
    ax.margins(0.14, 0.08)
    ax.spines[:].set_color("#cccccc")
    return ax


def _legend(ax: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Beside the axes, where it hides nothing."""
    if not names:
        return
    # Named afterwards, since Matplotlib may skip a name that starts with an underscore.
    legend = ax.legend(
        handles,
        ["-"] * len(names),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=_FONT_SIZE,
        ncols=1 + len(names) // 30,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_shortened(name), **_PLAIN)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _label(
    ax: Any,
    points: Doubles,
    words: Sequence[str],
    colours: Sequence[str],
    method: str,
    unknown: Sequence[Key],
    obstacles: Doubles | None = None,
) -> None:
    """Write the words that fit, and a caption that accounts for the rest."""
    caption = ax.set_xlabel(method, loc="right", color="#666666", fontsize=8, **_PLAIN)
    ax.figure.draw_without_rendering()  # Settles the layout, and so the room that there is.
    scale = 72 / ax.figure.dpi
    texts = [
        ax.annotate(
            _shortened(word),
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            color=colour,
            fontsize=_FONT_SIZE,
            in_layout=False,
            **_PLAIN,
        )
        for word, point, colour in zip(words[:_MOST_LABELS], points, colours, strict=False)
    ]
    sizes = np.array([text.get_window_extent().size for text in texts]) * scale + (3, 1)
    places = ax.transData.transform(points) * scale
    avoided = np.empty((0, 2)) if obstacles is None else ax.transData.transform(obstacles) * scale
    offsets, gaps = labels.place(places, sizes, ax.bbox.get_points() * scale, avoided)
    for text, offset, size, gap in zip(texts, offsets, sizes, gaps, strict=True):
        if np.isnan(gap):
            text.remove()
            continue
        text.set_position(offset)
        if gap > labels.GAPS[0]:
            edge = np.sign(offset) * np.maximum(np.abs(offset) - size / 2, 0)
            line = {"arrowstyle": "-", "color": "#aaaaaa", "lw": 0.5, "shrinkA": 0, "shrinkB": 2}
            ax.annotate("", text.xy, edge, textcoords="offset points", arrowprops=line, zorder=0)
    notes = [method]
    if hidden := len(words) - np.count_nonzero(~np.isnan(gaps)):
        notes.append(f"no room for {hidden:,} of {len(words):,} labels")
    if unknown:
        more = f" and {len(unknown) - 3:,} more" if len(unknown) > 3 else ""
        notes.append(f"no vector for {_shortened(', '.join(map(label_of, unknown[:3])))}{more}")
    caption.set_text("; ".join(notes))
