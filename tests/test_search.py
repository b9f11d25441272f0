"""The search kernels against slow, obvious twins."""

import numpy as np
import pytest

from fastwv import search


def random_rows(count, dim, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dim), np.float32)


def twin_cosines(vectors, query):
    vectors, query = vectors.astype(float), np.asarray(query, float)
    return vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 7, 255, 256, 301])
def test_cosines_agree_with_the_twin(kernel_set, count):
    for dim in [*range(1, 35), 100, 300, 1000]:
        vectors, query = random_rows(count, dim), random_rows(1, dim, seed=1)[0]
        found = search.cosines(vectors, query)
        np.testing.assert_allclose(found, twin_cosines(vectors, query), atol=2e-6)


def test_a_row_does_not_affect_its_neighbours(kernel_set):
    vectors = random_rows(40, 13)
    vectors[5], vectors[6], vectors[7] = 0, np.nan, 1e-30
    found = search.cosines(vectors, vectors[0])
    assert found[5] == 0
    assert np.isnan(found[6])
    assert abs(found[7]) < 1e-6
    others = np.r_[0:5, 8:40]
    np.testing.assert_allclose(found[others], twin_cosines(vectors[others], vectors[0]), atol=1e-6)


@pytest.mark.parametrize(
    "arrange", [np.asarray, np.asfortranarray, np.float16, np.float64, lambda rows: rows[::-2]]
)
def test_threads_and_other_layouts_give_the_same(monkeypatch, arrange):
    monkeypatch.setattr(search, "_VALUES_PER_THREAD", 500)
    monkeypatch.setattr(search, "_BLOCK_VALUES", 640)
    monkeypatch.setattr(search, "_cores", lambda: 3)
    vectors = arrange(random_rows(1001, 10))
    expected = twin_cosines(vectors, vectors[3])
    np.testing.assert_allclose(search.cosines(vectors, vectors[3]), expected, atol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 10, 999, 5000])
def test_best_is_a_stable_sort_without_nan(count):
    scores = np.random.default_rng(0).integers(-20, 20, 1000).astype(np.float32)
    scores[::7] = np.nan
    ranked = [row for row in np.argsort(-scores, kind="stable") if not np.isnan(scores[row])]
    assert search.best(scores, count) == [(row, scores[row]) for row in ranked[:count]]


@pytest.mark.parametrize("queries", [2, 9, 70])
def test_nearest_agrees_with_one_scan_each(monkeypatch, queries):
    monkeypatch.setattr(search, "_BLOCK_VALUES", 2000)
    monkeypatch.setattr(search, "_QUERIES_AT_ONCE", 32)
    vectors, asked = random_rows(777, 12), random_rows(queries, 12, seed=1)
    vectors[10], vectors[20] = 0, np.nan
    for query, ranking in zip(asked, search.nearest(vectors, asked, 5), strict=True):
        expected = search.best(search.cosines(vectors, query), 5)
        np.testing.assert_allclose(ranking, expected, atol=1e-6)


@pytest.mark.parametrize("multiply", [False, True])
def test_analogies_agree_with_the_twin(monkeypatch, multiply):
    monkeypatch.setattr(search, "_BLOCK_VALUES", 20_000)
    vectors = random_rows(500, 6)
    questions = np.random.default_rng(1).integers(0, 100, (200, 3))
    labels = np.arange(500) % 400
    expected = []
    for question in questions:
        a, b, c = (twin_cosines(vectors, vectors[row]) for row in question)
        scores = (1 + b) * (1 + c) / ((1 + a) / 2 + 1e-6) if multiply else b - a + c
        scores[np.isin(labels, labels[question])] = -np.inf
        expected.append(labels[scores.argmax()])
    found = search.complete_analogies(vectors, questions, labels, multiply=multiply)
    assert found.tolist() == expected


@pytest.mark.parametrize(("query", "cause"), [([1, 2], "shape"), ([1, np.nan, 3], "NaN")])
def test_a_bad_query_is_refused(query, cause):
    with pytest.raises(ValueError, match=cause):
        search.cosines(random_rows(4, 3), query)
