"""The users' own measures of vectors for items and graph nodes, and one for small texts.

The functions take the vectors of fastwv or of gensim, and import neither library.
"""

import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Sessions = Sequence[Sequence[str]]


def hit_rate(vectors: Any, sessions: Sessions, neighbours: int = 10) -> float:
    """The share of steps from one item to another that end among the first one's nearest.

    Nearness is the cosine. A step counts only if both of its items have a vector.
    """
    index = vectors.key_to_index
    steps = np.array(
        [
            (index[item], index[following])
            for session in sessions
            for item, following in pairwise(session)
            if item != following and item in index and following in index
        ]
    )
    unit, hits = vectors.get_normed_vectors(), 0
    items, places = np.unique(steps[:, 0], return_inverse=True)
    for first in range(0, len(items), 1024):
        some = items[first : first + 1024]
        cosines = unit[some] @ unit.T
        cosines[np.arange(len(some)), some] = -np.inf
        least = np.partition(cosines, -neighbours, axis=1)[:, -neighbours]
        inside = (first <= places) & (places < first + len(some))
        rows = places[inside] - first
        hits += int((cosines[rows, steps[inside, 1]] >= least[rows]).sum())
    return hits / len(steps)


def random_walks(edges: np.ndarray, per_node: int, length: int) -> np.ndarray:
    """Uniform walks on an undirected graph, one in each row."""
    arcs = np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0)
    degrees = np.bincount(arcs[:, 0])
    first_arcs = np.cumsum(degrees) - degrees
    random = np.random.default_rng(0)
    steps = [random.permutation(np.repeat(np.flatnonzero(degrees), per_node))]
    while len(steps) < length:
        steps.append(arcs[first_arcs[steps[-1]] + random.integers(degrees[steps[-1]]), 1])
    return np.stack(steps, axis=1)


def link_auc(vectors: np.ndarray, known: np.ndarray, held_out: np.ndarray) -> float:
    """How well the product of two nodes' vectors tells held-out edges from random pairs.

    Node i has the row ``vectors[i]``. A logistic regression learns from a sample of the `known`
    edges that is as large as the held-out set.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    random, nodes = np.random.default_rng(0), np.unique(known)

    def with_random_pairs(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = np.concatenate([edges, random.choice(nodes, edges.shape)])
        return vectors[pairs[:, 0]] * vectors[pairs[:, 1]], np.repeat([1, 0], len(edges))

    sample = random.permutation(known)[: len(held_out)]
    classifier = LogisticRegression(max_iter=300).fit(*with_random_pairs(sample))
    features, truth = with_random_pairs(held_out[np.isin(held_out, nodes).all(axis=1)])
    return float(roc_auc_score(truth, classifier.decision_function(features)))


def micro_f1(vectors: np.ndarray, labels: np.ndarray, splits: int = 3) -> float:
    """DeepWalk's protocol: train on half the nodes, and predict as many labels as each has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split
    from sklearn.multiclass import OneVsRestClassifier

    scores = []
    for seed in range(splits):
        x, test_x, y, test_y = train_test_split(vectors, labels, test_size=0.5, random_state=seed)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(x, y)
        ranks = (-classifier.decision_function(test_x)).argsort(axis=1).argsort(axis=1)
        scores.append(f1_score(test_y, ranks < test_y.sum(axis=1, keepdims=True), average="micro"))
    return statistics.fmean(scores)


def pmi_agreement(vectors: Any, text: Sessions, window: int) -> float:
    """A score for corpora that are too small for the standard sets.

    It is Spearman's correlation, over pairs of the commonest words, between a model's cosines and
    those of the words' positive PMI rows, which word2vec approximately factorises.
    """
    from scipy.stats import spearmanr

    keys, index, size = vectors.index_to_key[:300], vectors.key_to_index, min(len(vectors), 2000)
    counts = np.zeros((size + 1, size + 1))
    for sentence in text:
        rows = np.minimum([index[word] for word in sentence if word in index], size)
        for gap in range(1, min(window + 1, len(rows))):
            np.add.at(counts, (rows[:-gap], rows[gap:]), window + 1 - gap)
    counts += counts.T
    ratios = counts * counts.sum() / np.maximum(np.outer(counts.sum(0), counts.sum(0)), 1)
    profiles = np.log(np.maximum(ratios, 1))[: len(keys), :size]
    pairs = np.triu_indices(len(keys), 1)
    return float(spearmanr(np.corrcoef(profiles)[pairs], np.corrcoef(vectors[keys])[pairs])[0])
