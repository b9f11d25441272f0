"""The quality benchmark in small: the cosines of items and of graph nodes, beside gensim's."""

import statistics

import measures
import numpy as np
import pytest

from fastwv import Word2Vec

gensim = pytest.importorskip("gensim")


def sessions_of_drifting_taste(count, length=60, items=500, seed=0):
    """Each step picks an item that is popular, and near a taste that follows the last pick."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(items, 6))
    traits /= np.linalg.norm(traits, axis=1, keepdims=True)
    popularity, taste, steps = rng.normal(size=items), rng.normal(size=(count, 6)) / 2, []
    for _ in range(length):
        appeal = popularity + 4 * taste @ traits.T + rng.gumbel(size=(count, items))
        steps.append(appeal.argmax(axis=1))
        taste = 0.7 * taste + 0.3 * traits[steps[-1]] + rng.normal(size=taste.shape) / 10
    return np.stack(steps, axis=1).astype(str).tolist()


def edges_with_hubs_and_groups(nodes=1500, count=30_000, seed=0):
    rng = np.random.default_rng(seed)
    weights, groups = rng.pareto(1.5, nodes) + 1, rng.integers(15, size=nodes)
    pairs = rng.choice(nodes, (8 * count, 2), p=weights / weights.sum())
    kept = (groups[pairs[:, 0]] == groups[pairs[:, 1]]) | (rng.random(len(pairs)) < 0.07)
    return rng.permutation(np.unique(np.sort(pairs[kept & (pairs[:, 0] != pairs[:, 1])]), axis=0))


def mean_scores(text, score, seeds, **settings):
    """Those of fastwv and of gensim."""
    settings |= {"sg": 1, "min_count": 1, "workers": 1}
    return [
        statistics.fmean(score(model(text, seed=seed, **settings).wv) for seed in seeds)
        for model in (Word2Vec, gensim.models.Word2Vec)
    ]


@pytest.mark.parametrize("loss", [{"negative": 15}, {"hs": 1, "negative": 0}], ids=str)
def test_the_next_item_is_found_as_often_as_by_gensim(loss):
    sessions = sessions_of_drifting_taste(1300)
    known, held_out = sessions[:300], sessions[300:]
    settings = {"vector_size": 64, "sample": 0, "epochs": 15, **loss}
    ours, theirs = mean_scores(
        known, lambda wv: measures.hit_rate(wv, held_out), [1, 2], **settings
    )
    assert ours > 0.97 * theirs


def test_links_are_predicted_as_well_as_by_gensim():
    pytest.importorskip("sklearn")
    edges = edges_with_hubs_and_groups()
    held_out, known = np.split(edges, [len(edges) // 10])

    def link_auc(wv):
        vectors = np.zeros((edges.max() + 1, wv.vector_size))
        vectors[list(map(int, wv.index_to_key))] = wv.vectors
        return measures.link_auc(vectors, known, held_out)

    walks = measures.random_walks(known, 20, 40).astype(str).tolist()
    ours, theirs = mean_scores(walks, link_auc, [1, 2], vector_size=64, window=10, epochs=1)
    assert ours > theirs - 0.006
