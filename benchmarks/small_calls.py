"""Times `train` on one sentence beside gensim's, for vocabularies of several sizes.

python benchmarks/small_calls.py
"""

from functools import partial

import gensim
import numpy as np
from harness import median_times, print_header, print_row

import fastwv


def main() -> None:
    print_header("Keys", "Milliseconds", "gensim's", "Ratio")
    for size in (3_000, 300_000):
        counts = {f"w{rank}": 10**7 // rank + 5 for rank in range(1, size + 1)}
        sentence = np.random.default_rng(0).choice(list(counts), 15).tolist()
        jobs = {}
        for name, model in (("ours", fastwv.Word2Vec()), ("theirs", gensim.models.Word2Vec())):
            model.build_vocab_from_freq(counts)
            jobs[name] = partial(model.train, [sentence], total_examples=1, epochs=1)
        ours, theirs = median_times(jobs, 200).values()
        print_row(
            f"{size:,}", f"{1000 * ours:.2f}", f"{1000 * theirs:.2f}", f"{theirs / ours:.1f}x"
        )


if __name__ == "__main__":
    main()
