"""DeepWalk on BlogCatalog beside gensim: training time and node classification, on the same walks.

python benchmarks/graph.py DATA_FOLDER

Needs scikit-learn, and graph/blogcatalog-edges.txt.xz and graph/blogcatalog-labels.txt.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from gensim.models import Word2Vec as GensimWord2Vec
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import fastwv

# pecanpy's defaults.
SETTINGS = {"sg": 1, "vector_size": 128, "window": 10, "min_count": 0, "epochs": 1}


def random_walks(edges: np.ndarray, per_node: int, length: int) -> np.ndarray:
    """Uniform walks on an undirected graph, one a row."""
    arcs = np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0)
    degrees = np.bincount(arcs[:, 0])
    first_arcs = np.cumsum(degrees) - degrees
    random = np.random.default_rng(0)
    steps = [random.permutation(np.repeat(np.flatnonzero(degrees), per_node))]
    while len(steps) < length:
        steps.append(arcs[first_arcs[steps[-1]] + random.integers(degrees[steps[-1]]), 1])
    return np.stack(steps, axis=1)


def micro_f1(vectors: np.ndarray, labels: np.ndarray, splits: int = 3) -> float:
    """DeepWalk's protocol: train on half the nodes, and predict as many labels as each has."""
    scores = []
    for seed in range(splits):
        x, test_x, y, test_y = train_test_split(vectors, labels, test_size=0.5, random_state=seed)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(x, y)
        ranks = (-classifier.decision_function(test_x)).argsort(axis=1).argsort(axis=1)
        scores.append(f1_score(test_y, ranks < test_y.sum(axis=1, keepdims=True), average="micro"))
    return statistics.fmean(scores)


def main() -> None:
    """Train each library on each kind of input, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--walks", type=int, default=10, help="from each node")
    parser.add_argument("--length", type=int, default=80)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    edges = np.loadtxt(arguments.data / "graph" / "blogcatalog-edges.txt.xz", np.int64)
    lines = (arguments.data / "graph" / "blogcatalog-labels.txt").read_text().splitlines()
    groups = {node: own for node, *own in map(str.split, lines)}
    labels = MultiLabelBinarizer().fit_transform(groups.values())
    walks = random_walks(edges, arguments.walks, arguments.length)
    names = [str(node) for node in range(walks.max() + 1)]
    lists = [[names[node] for node in walk] for walk in walks.tolist()]

    def train(model: Any, corpus: Any, key: type) -> harness.Measurement:
        run = harness.timed(partial(model, corpus, **SETTINGS, workers=arguments.workers))
        return harness.Measurement(run.seconds, value=run.value.wv[list(map(key, groups))])

    # Token lists are what the graph libraries pass, and here gensim's faster input.
    jobs = {
        "gensim, token lists": partial(train, GensimWord2Vec, lists, str),
        "fastwv, token lists": partial(train, fastwv.Word2Vec, lists, str),
        "fastwv, array": partial(train, fastwv.Word2Vec, walks, int),
    }
    results = harness.alternate(jobs, arguments.repeats)

    seconds = {name: harness.median_seconds(runs) for name, runs in results.items()}
    peer = seconds["gensim, token lists"]
    harness.print_header(f"{walks.size:,} steps", "Seconds", "Ratio", "Micro-F1")
    for name, runs in results.items():
        score = statistics.fmean(micro_f1(run.value, labels) for run in runs)
        harness.print_row(
            name, f"{seconds[name]:.2f}", f"{peer / seconds[name]:.1f}x", f"{score:.3f}"
        )


if __name__ == "__main__":
    main()
