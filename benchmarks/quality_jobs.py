"""The jobs of the quality benchmark. Each trains a model of any library, and scores it.

A job is called with a library's `models` module, the data, and the keywords `seed` and `workers`.
"""

import lzma
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import harness
import measures
import numpy as np

Text = list[list[str]]
Scores = dict[str, float]
Job = Callable[..., Scores]

ITEM_SETTINGS = {"sg": 1, "vector_size": 64, "sample": 0, "min_count": 1, "epochs": 10}
GRAPH_SETTINGS = {"sg": 1, "vector_size": 128, "window": 10, "min_count": 1, "epochs": 1}
TREE = {"hs": 1, "negative": 0}


@dataclass(frozen=True)
class Data:
    """Where the data lies, and which part of it is held out."""

    folder: Path
    movielens: Path | None = None
    split: int = 0
    """Seeds the choice of held-out users and edges, so that tuning can use another choice."""


def read_lines(path: Path) -> Iterable[list[str]]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        yield from map(str.split, lines)


@cache
def ratings(data: Data) -> list[tuple[str, str]]:
    """MovieLens's users and items, in order of time."""
    assert data.movielens is not None
    rows = [line.split() for line in data.movielens.read_text().splitlines() if line[0].isdigit()]
    return [(user, item) for user, item, _, _ in sorted(rows, key=lambda row: float(row[3]))]


def by_user(events: list[tuple[str, str]]) -> Text:
    sessions = defaultdict(list)
    for user, item in events:
        sessions[user].append(item)
    return list(sessions.values())


@cache
def item_log(name: str, data: Data) -> tuple[Text, Text]:
    """The sessions to train on, and the fifth of them that is held out."""
    if name == "MovieLens":
        sessions = by_user(ratings(data))
    else:
        lines = read_lines(data.folder / "items" / f"{name.lower()}.txt.xz")
        sessions = [line[name == "Beauty" :] for line in lines]  # Its lines begin with the user.
    shuffled = [sessions[i] for i in np.random.default_rng(data.split).permutation(len(sessions))]
    return shuffled[len(sessions) // 5 :], shuffled[: len(sessions) // 5]


def next_item(name: str, settings: dict[str, Any], models: Any, data: Data, **run: Any) -> Scores:
    known, held_out = item_log(name, data)
    model = models.Word2Vec(known, **ITEM_SETTINGS | settings, **run)
    return {"HR@10": measures.hit_rate(model.wv, held_out)}


def daily_updates(models: Any, data: Data, **run: Any) -> Scores:
    """Train on the first 70% by time, update ten times up to 90%, and score on the rest."""
    events = ratings(data)
    cuts = [len(events) * percent // 100 for percent in range(70, 91, 2)]
    settings = ITEM_SETTINGS | {"epochs": 5, "sample": 1e-3}
    model = models.Word2Vec(by_user(events[: cuts[0]]), **settings, **run)
    for day in (by_user(events[start:stop]) for start, stop in pairwise(cuts)):
        model.build_vocab(day, update=True)
        model.train(day, total_examples=len(day), epochs=5)
    return {"HR@10": measures.hit_rate(model.wv, by_user(events[cuts[-1] :]))}


@cache
def blogcatalog(data: Data) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges in random order, the labelled nodes, and a row of label indicators for each."""
    from sklearn.preprocessing import MultiLabelBinarizer

    edges = np.loadtxt(data.folder / "graph" / "blogcatalog-edges.txt.xz", np.int64)
    lines = (data.folder / "graph" / "blogcatalog-labels.txt").read_text().splitlines()
    groups = {int(node): own for node, *own in map(str.split, lines)}
    labels = MultiLabelBinarizer().fit_transform(groups.values())
    return np.random.default_rng(data.split).permutation(edges), np.array(list(groups)), labels


def graph(walks: int, settings: dict[str, Any], models: Any, data: Data, **run: Any) -> Scores:
    """Walk on nine tenths of the edges; predict the other tenth, and the nodes' labels."""
    edges, nodes, labels = blogcatalog(data)
    held_out, known = np.split(edges, [len(edges) // 10])
    text = measures.random_walks(known, walks, 40).astype(str).tolist()
    wv = models.Word2Vec(text, **GRAPH_SETTINGS | settings, **run).wv
    vectors = np.zeros((edges.max() + 1, wv.vector_size), np.float32)
    vectors[list(map(int, wv.index_to_key))] = wv.vectors
    return {
        "Link AUC": measures.link_auc(vectors, known, held_out),
        "Micro-F1": measures.micro_f1(vectors[nodes], labels),
    }


@cache
def wikipedia(language: str, data: Data) -> Text:
    tokens: dict[str, str] = {}  # One object for each word, which saves a gigabyte.
    lines = read_lines(data.folder / "corpora" / f"wiki-{language}.txt.xz")
    return [list(map(tokens.setdefault, line, line)) for line in lines]


def words(
    language: str, kind: str, settings: dict[str, Any], models: Any, data: Data, **run: Any
) -> Scores:
    """The reference job, scored on the standard sets of its language."""
    text: list[Any] = wikipedia(language, data)
    if kind == "Doc2Vec":
        text = [models.doc2vec.TaggedDocument(line, [i]) for i, line in enumerate(text)]
    wv = getattr(models, kind)(text, **{"epochs": 5} | settings, **run).wv
    if language == "de":
        return dict(zip(harness.GERMAN_NAMES, harness.german_scores(wv, data.folder), strict=True))
    return dict(zip(harness.SCORE_NAMES, harness.five_scores(wv, data.folder), strict=True))


def small_text(
    tokens: int, length: int, settings: dict[str, Any], models: Any, data: Data, **run: Any
) -> Scores:
    """The first tokens of the English corpus, which are too few for the standard sets."""
    lines = read_lines(data.folder / "corpora" / "wiki-en.txt.xz")
    flat = list(islice(chain.from_iterable(lines), tokens))
    text = [flat[first : first + length] for first in range(0, tokens, length)]
    model = models.Word2Vec(text, **settings, **run)
    return {"PMI agreement": measures.pmi_agreement(model.wv, text, settings.get("window", 5))}


def described(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


ITEM_JOBS = [
    ("MovieLens", {}),
    ("MovieLens", {"epochs": 30}),
    ("MovieLens", {"negative": 15}),
    ("MovieLens", {"window": 10, "negative": 10, "sample": 1e-3, "min_count": 5, "epochs": 20}),
    ("MovieLens", {"window": 30, "epochs": 3}),
    ("MovieLens", {"window": 3, "ns_exponent": -0.5, "sample": 1e-4, "epochs": 60}),
    ("MovieLens", {"sg": 0, "epochs": 20}),
    ("MovieLens", TREE),
    ("MovieLens", {"sg": 0, **TREE}),
    ("Retail", {"window": 10, "negative": 10, "epochs": 5}),
    ("Retail", {"sample": 1e-3, "epochs": 5}),
    ("Retail", {"sg": 0}),
    ("Retail", {"epochs": 5, **TREE}),
    ("Beauty", {}),
    ("Beauty", {"sg": 0}),
]
_TEXT_MODELS = {
    "skip-gram": ("Word2Vec", {"sg": 1}),
    "CBOW": ("Word2Vec", {"sg": 0}),
    "skip-gram, tree": ("Word2Vec", {"sg": 1, **TREE}),
    "CBOW, tree": ("Word2Vec", {"sg": 0, **TREE}),
    "subword skip-gram": ("FastText", {"sg": 1}),
    "subword CBOW": ("FastText", {"sg": 0}),
    "DM": ("Doc2Vec", {"dm": 1}),
    "DBOW with words": ("Doc2Vec", {"dm": 0, "dbow_words": 1}),
}
_SMALL_TEXTS = [
    (50_000, 100, {"epochs": 20}),
    (50_000, 100, {"epochs": 200}),
    (1_000_000, 100, {"max_final_vocab": 30}),
    (200_000, 1000, {"window": 200, "sample": 0, "epochs": 2}),
]

PARTS: dict[str, dict[str, Job]] = {
    "items": {
        **{
            f"{name} {described(settings)}".strip(): partial(next_item, name, settings)
            for name, settings in ITEM_JOBS
        },
        "MovieLens, daily updates": daily_updates,
    },
    "graphs": {f"BlogCatalog, {walks} walks": partial(graph, walks, {}) for walks in (5, 10)},
    **{
        part: {name: partial(words, language, *model) for name, model in _TEXT_MODELS.items()}
        for part, language in (("english", "en"), ("german", "de"))
    },
    "small": {
        f"{tokens:,} tokens, {described(settings)}": partial(small_text, tokens, length, settings)
        for tokens, length, shared in _SMALL_TEXTS
        for settings in ({"sg": 1, **shared}, {"sg": 0, **shared})
    },
}
