"""A map of words as one HTML file, which needs no network."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from fastwv import search
from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import Source
from fastwv.limits import MAX_PAGE_WORDS
from fastwv.plot.points import COLOURS, Words, label_of, method_name, project, select

_NEIGHBOURS = 8


def write_page(
    vectors: Any,
    path: Source,
    words: Words = 2000,
    method: str = "pca",
    *,
    title: str = "Word vectors",
    seed: int | None = 0,
) -> None:
    """Write a page to zoom, search and hover over; `words` and `method` are as in `word_map`.

    Hovering shows a word's nearest neighbours on the page, by their cosines in the full space.
    """
    chosen = select(vectors, words)
    if len(chosen.labels) > MAX_PAGE_WORDS:
        raise ValueError(f"a page holds up to {MAX_PAGE_WORDS:,} words, not {len(chosen.labels):,}")
    points = project(chosen.vectors, method, seed)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    nearest = search.nearest(chosen.vectors, list(chosen.vectors), _NEIGHBOURS + 1)
    data = {
        "words": chosen.labels,
        "points": (points / np.maximum(np.ptp(points, axis=0), 1e-9)).round(5).tolist(),
        "groups": chosen.groups,
        "groupNames": chosen.group_names,
        "colours": COLOURS,
        "neighbours": [
            [(row, round(cosine, 2)) for row, cosine in ranking if row != own][:_NEIGHBOURS]
            for own, ranking in enumerate(nearest)
        ],
        "method": method_name(method),
        "unknown": list(map(label_of, chosen.unknown)),
    }
    files = resources.files("fastwv.plot")
    script = (files / "page.js").read_text("utf-8")
    page = Template((files / "page.html").read_text("utf-8")).substitute(
        title=html.escape(label_of(title)),
        # Only a "<" could end the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomic_write(path) as file:
        file.write(page.encode())
