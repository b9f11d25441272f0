"""pecanpy and node2vec, unmodified, through patch_gensim. They need NumPy 1: see .ci/full."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

# Two cliques of ten nodes, joined by one edge.
PRELUDE = """
import itertools, sys
import numpy as np
import fastwv

fastwv.patch_gensim()
nodes = [str(node) for node in range(20)]
edges = [*itertools.combinations(nodes[:10], 2), *itertools.combinations(nodes[10:], 2)]
edges.append(("9", "10"))
"""
CHECK = """
assert type(model) is fastwv.Word2Vec
nearest = [model.wv.most_similar(node, topn=1)[0][0] for node in nodes]
assert [int(node) // 10 for node in nearest] == [0] * 10 + [1] * 10
"""
PROGRAMS = {
    "node2vec": """
import networkx
from node2vec import Node2Vec
from node2vec.edges import HadamardEmbedder

walker = Node2Vec(networkx.Graph(edges), dimensions=16, walk_length=20, num_walks=50, quiet=True)
model = walker.fit(window=5, min_count=1, batch_words=4)
assert (HadamardEmbedder(model.wv)["0", "1"] == model.wv["0"] * model.wv["1"]).all()
""",
    "pecanpy": """
from pecanpy import pecanpy

with open(sys.argv[1], "w") as file:
    file.writelines(f"{a}\\t{b}\\n" for a, b in edges)
graph = pecanpy.FirstOrderUnweighted(workers=1)
graph.read_edg(sys.argv[1], weighted=False, directed=False)

# embed returns only a matrix, so note which model is trained on the way.
trained, train = [], fastwv.Word2Vec.train
fastwv.Word2Vec.train = lambda self, **options: trained.append(self) or train(self, **options)
matrix = graph.embed(dim=16, num_walks=50, walk_length=20, window_size=5, epochs=5)
[model] = trained
assert np.array_equal(matrix, model.wv[graph.nodes])
""",
}


@pytest.mark.parametrize("library", PROGRAMS)
def test_the_library_trains_with_fastwv(library, tmp_path):
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    program = PRELUDE + PROGRAMS[library] + CHECK
    subprocess.run([sys.executable, "-c", program, tmp_path / "edges"], check=True)
