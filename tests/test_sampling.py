import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastwv import sampling
from fastwv._native import tables

counts_lists = st.lists(st.integers(1, 10**12), min_size=2, max_size=60).map(np.int64)


@pytest.mark.parametrize("exponent", [0.75, 1, 0, -0.5])
def test_alias_draws_pass_a_chi_squared_test(exponent):
    counts = 100_000 // np.arange(1, 501)
    expected = counts**exponent / (counts**exponent).sum()
    table = sampling.alias_table(sampling.noise_probabilities(counts, exponent))
    seen = np.bincount(tables.draw(table, 2_000_000, 7), minlength=500)
    assert stats.chisquare(seen, expected * seen.sum()).pvalue > 0.001


@given(counts_lists, st.floats(-40, 40))
def test_the_alias_table_holds_exactly_the_distribution(counts, exponent):
    probabilities = sampling.noise_probabilities(counts, exponent)
    thresholds, aliases = sampling.alias_table(probabilities).T
    own = thresholds / 2**32
    held = own + np.bincount(aliases, 1 - own, len(counts))
    np.testing.assert_allclose(held / len(counts), probabilities, atol=1e-8)


def test_keep_chances():
    counts = np.int64([9000, 900, 90, 10])
    chances = sampling.keep_thresholds(counts, 0.009) / sampling.ALWAYS_KEEP
    np.testing.assert_allclose(chances, [0.11, 0.1**0.5 + 0.1, 1, 1], rtol=1e-6)
    assert (sampling.keep_thresholds(counts, 0) == sampling.ALWAYS_KEEP).all()


def codes(tree):
    starts, branches = tree.paths
    return [tuple(path) for path in np.split(branches, starts[1:-1])]


def assert_complete(tree):
    """Every node has both branches, and no word lies on the way to another."""
    paths = codes(tree)
    assert {branch for path in paths for branch in path} == set(range(2 * len(paths) - 2))
    assert len({path[-1] for path in paths}) == len(paths)
    assert sum(2.0 ** -len(path) for path in paths) == pytest.approx(1)


@given(counts_lists)
def test_the_huffman_tree_is_optimal(counts):
    heap, best = sorted(counts.tolist()), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        best += joined
    tree = sampling.Tree.huffman(counts)
    assert_complete(tree)
    assert np.diff(tree.paths[0]) @ counts == best


@given(counts_lists, st.data())
def test_a_grown_tree_keeps_every_old_path(counts, data):
    old = sampling.Tree.huffman(counts[: data.draw(st.integers(1, len(counts)))])
    grown = old.grown(counts)
    assert_complete(grown)
    for before, after in zip(codes(old), codes(grown), strict=False):
        assert after[: len(before)] == before


def test_a_tree_with_a_cycle_is_refused():
    with pytest.raises(ValueError, match="damaged"):
        _ = sampling.Tree(np.int32([[0, 1], [0, -1]])).paths
