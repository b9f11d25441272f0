"""Synthetic text whose right answer is known: words of one topic occur together."""

import numpy as np


def topic_text(tokens=20_000, topics=6, words_per_topic=5, length=10, noise=0.1, seed=0):
    """Sentences on one topic each, with a share of stray words. Word j of topic i is "i:j"."""
    rng = np.random.default_rng(seed)
    shape = tokens // length, length
    own = rng.integers(topics, size=(shape[0], 1))
    topic = np.where(rng.random(shape) < noise, rng.integers(topics, size=shape), own)
    zipf = 1 / np.arange(1, words_per_topic + 1)
    word = rng.choice(words_per_topic, shape, p=zipf / zipf.sum())
    names = np.array([[f"{i}:{j}" for j in range(words_per_topic)] for i in range(topics)])
    return names[topic, word].tolist()


def topic_precision(wv):
    """The share of each word's nearest neighbours, as many as its topic holds, in that topic."""
    topics = np.array([key.split(":")[0] for key in wv.index_to_key])
    unit = wv.get_normed_vectors()
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    same = topics[np.argsort(-cosines, axis=1)] == topics[:, None]
    return np.mean([row[: row.sum() - 1].mean() for row in same if row.sum() > 1])
