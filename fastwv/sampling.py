"""What training derives from word counts: noise words, subsampling and the Huffman tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastwv._native import tables
from fastwv.arrays import Counts, Doubles, Ids

ALWAYS_KEEP = 2**32 - 1

# No tree over 64-bit counts comes near this depth; a deeper one has a cycle.
_MOST_DEPTH = 1024


def noise_probabilities(counts: Counts, exponent: float) -> Doubles:
    """Probabilities in proportion to ``counts ** exponent``; a count of zero is taken as one."""
    powers = exponent * np.log(np.maximum(counts, 1))
    weights: Doubles = np.exp(powers - powers.max())
    return weights / float(weights.sum())


def alias_table(probabilities: Doubles) -> NDArray[np.uint32]:
    """A table that draws from the distribution with one random number and one 8-byte read."""
    return tables.alias_table(probabilities * len(probabilities))


def keep_thresholds(counts: Counts, sample: float) -> NDArray[np.uint32]:
    """Each word's chance of surviving subsampling, as a share of `ALWAYS_KEEP`.

    A `sample` below 1 is a share of the corpus; from 1 on, it is the count above which words
    start to be dropped.
    """
    if not sample:
        return np.full(len(counts), ALWAYS_KEEP, np.uint32)
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    ratio = max(threshold, 1e-300) / np.maximum(counts, 1)
    chances: Doubles = np.minimum(np.sqrt(ratio) + ratio, 1)
    return (chances * ALWAYS_KEEP).astype(np.uint32)


@dataclass(frozen=True)
class Tree:
    """A binary tree whose leaves are words and whose nodes are rows of an output matrix.

    A branch is ``2 * node + label``, where the label is the outcome that the node's row predicts
    on that side. ``parents[0, w]`` is the branch above word w and ``parents[1, n]`` the one above
    node n, or -1.
    """

    parents: Ids

    @classmethod
    def huffman(cls, counts: Counts) -> "Tree":
        """The tree with the shortest paths; ties fall as in fastText, whose files store none."""
        order = np.argsort(-counts, kind="stable")[::-1]
        parents = tables.huffman_parents(np.maximum(counts[order], 1).astype(np.float64))
        parents[0, order] = parents[0].copy()
        return cls(parents)

    @classmethod
    def from_paths(cls, nodes: list[Ids], labels: list[Ids]) -> "Tree":
        """The tree in which word w lies along ``nodes[w]``, from the root, on those sides."""
        parents = np.full((2, len(nodes)), -1, np.int32)
        for word, (path, sides) in enumerate(zip(nodes, labels, strict=True)):
            if len(path):
                branches = 2 * path + sides
                parents[0, word] = branches[-1]
                parents[1, path[1:]] = branches[:-1]
        return cls(parents)

    @cached_property
    def paths(self) -> tuple[Counts, Ids]:
        """Starts and branches: word w lies along ``branches[starts[w] : starts[w + 1]]``."""
        return tables.tree_paths(self.parents, _MOST_DEPTH)

    def grown(self, counts: Counts) -> "Tree":
        """The tree with a leaf for each further count, and every present node kept in place.

        A new word splits a leaf under a new node, whose zero row shares that leaf's probability
        evenly. The leaves split first are those that sit highest for their count.
        """
        tree = self
        while (size := tree.parents.shape[1]) < len(counts):
            added = np.arange(size, min(2 * size, len(counts)))
            depths = np.diff(tree.paths[0])
            slack = np.log2(np.maximum(counts[:size], 1)) + depths
            split = np.argsort(slack, kind="stable")[: len(added)]
            nodes = added - 1
            parents = np.pad(tree.parents, ((0, 0), (0, len(added))), constant_values=-1)
            parents[1, nodes] = parents[0, split]
            parents[0, split] = 2 * nodes
            parents[0, added] = 2 * nodes + 1
            tree = Tree(parents)
        return tree
