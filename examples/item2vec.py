"""item2vec: learn vectors for products from shopping baskets, and recommend with them.

The baskets are made up. For a log of your own in pandas, the corpus is
``log.groupby("basket")["item"].agg(list)``.
"""

import numpy as np

import fastwv

AISLES, ITEMS_PER_AISLE, BASKETS = 50, 40, 20_000

# A basket mostly keeps to one aisle, and item 317 is the 17th of aisle 3.
rng = np.random.default_rng(0)
sizes = rng.integers(2, 12, BASKETS)
aisles = np.repeat(rng.integers(AISLES, size=BASKETS), sizes)
strays = rng.random(len(aisles)) < 0.2
aisles[strays] = rng.integers(AISLES, size=strays.sum())
items = 100 * aisles + rng.integers(ITEMS_PER_AISLE, size=len(aisles))
baskets = fastwv.Ragged(items, offsets=np.concatenate([[0], np.cumsum(sizes)]))

model = fastwv.Word2Vec(
    baskets,
    sg=1,
    vector_size=32,
    window=int(sizes.max()),  # A basket has no order, so every item is context for every other,
    shrink_windows=False,  # and near ones count no more than far ones.
    min_count=1,
    epochs=10,
)
wv = model.wv  # Its keys are the integers themselves.

print("like 317:", [item for item, _ in wv.most_similar(317, topn=5)])
print("to go with 317 and 305:", [item for item, _ in wv.most_similar([317, 305], topn=5)])

# The whole catalogue's recommendations, in one call.
recommended = wv.most_similar_batch(wv.index_to_key, topn=10)
hits = [
    other // 100 == item // 100
    for item, neighbours in zip(wv.index_to_key, recommended, strict=True)
    for other, _ in neighbours
]
print(f"recommendations from the same aisle: {np.mean(hits):.0%}")
