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
from gensim.models import Word2Vec as GensimWord2Vec
from measures import micro_f1, random_walks
from quality_jobs import Data, blogcatalog

import fastwv

# pecanpy's defaults.
SETTINGS = {"sg": 1, "vector_size": 128, "window": 10, "min_count": 0, "epochs": 1}


def main() -> None:
    """Train each library on each kind of input, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--walks", type=int, default=10, help="from each node")
    parser.add_argument("--length", type=int, default=80)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    edges, nodes, labels = blogcatalog(Data(arguments.data))
    walks = random_walks(edges, arguments.walks, arguments.length)
    names = [str(node) for node in range(walks.max() + 1)]
    lists = [[names[node] for node in walk] for walk in walks.tolist()]

    def train(model: Any, corpus: Any, key: type) -> harness.Measurement:
        run = harness.timed(partial(model, corpus, **SETTINGS, workers=arguments.workers))
        return harness.Measurement(run.seconds, value=run.value.wv[list(map(key, nodes))])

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
