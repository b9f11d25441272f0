"""Lookup, editing and queries: the same as gensim's, and right where gensim is not."""

import sys

import numpy as np
import pytest

from fastwv import ApproximateIndex, KeyedVectors

WORDS = [f"w{i}" for i in range(300)]
MATRIX = np.random.default_rng(0).standard_normal((300, 12), np.float32)
RAW = MATRIX[7] * 3


def filled(keys=WORDS, kind=KeyedVectors):
    wv = kind(12)
    wv.add_vectors(list(keys), MATRIX[: len(keys)].copy())
    return wv


def assert_alike(ours, theirs):
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, type(theirs))
        for mine, other in zip(ours, theirs, strict=True):
            assert_alike(mine, other)
    elif isinstance(theirs, str | int):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-6)


QUERIES = [
    lambda wv: wv["w3"],
    lambda wv: wv[3],
    lambda wv: wv["w3", "w1"],
    lambda wv: wv[np.array(["w3", "w1"])],
    lambda wv: wv.get_vector("w3", norm=True),
    lambda wv: [len(wv), "w1" in wv, "x" in wv, 5 in wv, 300 in wv, -1 in wv, wv.get_index("x", 9)],
    lambda wv: wv.get_normed_vectors(),
    lambda wv: wv.most_similar("w1"),
    lambda wv: wv.most_similar(4),
    lambda wv: wv.most_similar(negative="w1"),
    lambda wv: wv.most_similar(["w1", "w2"], ["w3"], topn=400),
    lambda wv: wv.most_similar([("w1", 0.3), RAW], [("w2", -2)]),
    lambda wv: wv.most_similar(RAW),
    lambda wv: wv.most_similar(MATRIX[:3]),
    lambda wv: wv.most_similar("w1", topn=None),
    lambda wv: wv.most_similar("w1", topn=0),
    lambda wv: wv.most_similar("w60", clip_start=50, clip_end=90),
    lambda wv: wv.most_similar("w60", topn=None, clip_start=50),
    lambda wv: wv.most_similar("w60", clip_start=50, restrict_vocab=20),
    lambda wv: wv.most_similar_cosmul(["w1", "w2"], "w3"),
    lambda wv: wv.most_similar_cosmul([RAW / 10, "w2"], topn=None),
    lambda wv: wv.similar_by_word("w1", 3, 100),
    lambda wv: wv.similar_by_key("w1"),
    lambda wv: wv.similar_by_vector(RAW, 4),
    lambda wv: wv.similarity("w1", "w2"),
    lambda wv: wv.n_similarity(["w1", "x", "w2"], ["w3"]),
    lambda wv: wv.distance("w1", "w2"),
    lambda wv: wv.distances("w1"),
    lambda wv: wv.distances(RAW, ["w5", "w2"]),
    lambda wv: wv.cosine_similarities(RAW, MATRIX[:9]),
    lambda wv: wv.get_mean_vector(["w1", "x", RAW], [1, 5, -2]),
    lambda wv: wv.get_mean_vector(["w1", "w2"], pre_normalize=False, post_normalize=True),
    lambda wv: wv.get_mean_vector(["x"]),
    lambda wv: wv.doesnt_match([*WORDS[:6], "x"]),
    lambda wv: wv.rank_by_centrality(WORDS[:6]),
    lambda wv: wv.rank_by_centrality(WORDS[:6], use_norm=False),
    lambda wv: wv.most_similar_to_given("w1", WORDS[5:30]),
    lambda wv: wv.closer_than("w1", "w2"),
    lambda wv: wv.rank("w1", "w2"),
    lambda wv: wv.relative_cosine_similarity("w1", "w2", 5),
    lambda wv: wv.wmdistance(["w1", "w1", "x", "w2"], ["w2", "w5", "w6"]),
    lambda wv: wv.wmdistance(["w1", "w3"], ["w2"], norm=False),
    lambda wv: wv.wmdistance(["x"], ["w2"]),
    lambda wv: wv.vectors_for_all(["w5", "x", "w2", "w5"]).vectors,
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_every_query_agrees_with_gensim(query):
    gensim = pytest.importorskip("gensim")
    assert_alike(query(filled()), query(filled(kind=gensim.models.KeyedVectors)))


def test_results_have_gensims_types():
    wv = filled()
    assert type(wv.similarity("w1", "w2")) is np.float32
    assert type(wv.most_similar("w1")[0][1]) is float
    assert wv.get_mean_vector(["w1"]).dtype == np.float32
    assert np.shares_memory(wv["w1"], wv.vectors)
    assert not wv["w1"].flags.writeable
    assert wv[[]].shape == (0, 12)


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (lambda wv: wv["x"], KeyError),
        (lambda wv: wv["w1", "x"], KeyError),
        (lambda wv: wv.most_similar(["w1", "x"]), KeyError),
        (lambda wv: wv.get_mean_vector(["x"], ignore_missing=False), KeyError),
        (lambda wv: wv.most_similar(), ValueError),
        (lambda wv: wv.most_similar(np.ones(5)), ValueError),
        (lambda wv: wv.get_mean_vector([]), ValueError),
        (lambda wv: wv.get_mean_vector(["w1"], [1, 2]), ValueError),
        (lambda wv: wv.doesnt_match(["x"]), ValueError),
        (lambda wv: wv.n_similarity([], ["w1"]), ZeroDivisionError),
        (lambda wv: wv.most_similar_batch("w1"), TypeError),
    ],
)
def test_bad_queries_raise(query, error):
    with pytest.raises(error):
        query(filled())


def test_a_batch_equals_single_queries():
    wv = filled()
    queries = [*WORDS[:20], RAW, ["w1", "w2", ("w3", -1)]]
    for limit in (None, 40, 3):
        singles = [wv.most_similar(query, topn=5, restrict_vocab=limit) for query in queries]
        assert_alike(wv.most_similar_batch(queries, 5, restrict_vocab=limit), singles)
    assert_alike(wv.most_similar_batch(MATRIX[:9]), [wv.most_similar(row) for row in MATRIX[:9]])
    assert wv.most_similar_batch([]) == []


def test_cosines_are_true_after_any_change():
    wv = filled()
    wv.fill_norms()
    wv.vectors[1] = 100 * wv.vectors[0]
    wv["w2"] = -50 * wv["w0"]
    wv.add_vector("zero", np.zeros(12))
    wv.add_vector("broken", np.full(12, np.nan))
    found = wv.most_similar("w0", topn=1000)
    assert found[0] == ("w1", pytest.approx(1))
    assert found[-1] == ("w2", pytest.approx(-1))
    assert dict(found)["zero"] == wv.similarity("zero", "w0") == 0
    assert "broken" not in dict(found)
    assert all(-1 <= cosine <= 1 for _, cosine in found)
    np.testing.assert_allclose(np.linalg.norm(wv.get_normed_vectors()[:3], axis=1), 1, rtol=1e-6)


def test_cosmul_respects_restrict_vocab():
    found = filled().most_similar_cosmul(["w1", "w2"], ["w3"], restrict_vocab=8)
    assert {key for key, _ in found} == {"w0", "w4", "w5", "w6", "w7"}


def test_an_integer_is_only_a_key_among_integer_keys():
    wv = filled([50, 2, "word"])
    assert (wv[2] == MATRIX[1]).all()
    assert (wv[np.int64(50)] == MATRIX[0]).all()
    assert 0 not in wv
    with pytest.raises(KeyError):
        wv.most_similar(1)

    words = filled(["a", "b"])
    assert 1 in words
    words.add_vector(7, RAW)
    assert 1 not in words


def test_an_integer_is_ambiguous_among_numerals():
    wv = filled(["</s>", "5", "0"])
    for use in (wv.get_vector, wv.__contains__, lambda i: wv.get_mean_vector([i])):
        with pytest.raises(KeyError, match=r"wv\[str\(0\)\].*wv.vectors\[0\]"):
            use(0)


def test_tuples_and_bytes_are_keys():
    wv = filled([("a", 1), ("b", 2), b"c"])
    wv[("d", 3)] = RAW
    assert (wv["a", 1] == MATRIX[0]).all()
    assert (wv["d", 3] == RAW).all()
    assert wv[[("a", 1), b"c"]].shape == (2, 12)
    assert {key for key, _ in wv.most_similar(("a", 1))} == {("b", 2), b"c", ("d", 3)}


def test_adding_keeps_known_keys_unless_told():
    wv = filled(["a", "b"])
    wv.add_vectors(["b", "c", "c"], MATRIX[10:13], extras={"count": [7, 8, 9]})
    assert list(wv) == ["a", "b", "c"]
    assert (wv.vectors == MATRIX[[0, 1, 11]]).all()
    assert wv.expandos["count"].tolist() == [0, 0, 8]
    wv[["a", "d"]] = MATRIX[20:22]
    assert (wv.vectors == MATRIX[[20, 1, 11, 21]]).all()
    assert wv.get_vecattr("d", "count") == 0


def test_a_failed_addition_changes_nothing():
    wv = filled(["a"])
    for keys, vectors in [
        (["b"], np.ones((1, 5))),
        (["b", "c"], np.ones(12)),
        (["b", []], MATRIX[:2]),
    ]:
        with pytest.raises((ValueError, TypeError)):
            wv.add_vectors(keys, vectors)
    assert (wv.index_to_key, wv.vectors.shape) == (["a"], (1, 12))


def test_adding_one_at_a_time_seldom_copies():
    wv = KeyedVectors(12)
    copies = 0
    for word, vector in zip(WORDS, MATRIX, strict=True):
        before = wv.vectors
        wv.add_vector(word, vector)
        copies += not np.shares_memory(before, wv.vectors)
    assert (wv.vectors == MATRIX).all()
    assert copies < 30
    wv.vectors = wv.vectors * 2
    wv.add_vector("last", RAW)
    assert (wv.vectors[:-1] == MATRIX * 2).all()


def test_preallocated_rows_are_filled_and_never_found():
    wv = KeyedVectors(12, count=3)
    assert [wv.add_vector(key, MATRIX[i]) for i, key in enumerate("ab")] == [0, 1]
    assert wv.index_to_key == ["a", "b", None]
    assert [key for key, _ in wv.most_similar("a")] == ["b"]


def test_attributes_keep_their_values():
    wv = filled("abc")
    wv.set_vecattr("a", "score", 1)
    wv.set_vecattr("b", "score", 2.5)
    wv.set_vecattr("c", "label", "a long label")
    wv.set_vecattr("a", "path", [1, 2])
    assert wv.expandos["score"].tolist() == [1, 2.5, 0]
    assert wv.get_vecattr("c", "label") == "a long label"
    assert wv.get_vecattr("a", "path") == [1, 2]


def test_sorting_moves_everything_together():
    wv = filled("abc")
    wv.expandos["count"] = np.array([1, 9, 5])
    wv.vectors_lockf = np.array([0, 1, 1], np.float32)
    wv.sort_by_descending_frequency()
    assert wv.key_to_index == {"b": 0, "c": 1, "a": 2}
    assert (wv["a"] == MATRIX[0]).all()
    assert (wv.get_vecattr("a", "count"), wv.vectors_lockf.tolist()) == (1, [1, 1, 0])


def test_queries_use_a_subclasses_lookup():
    class Guessing(KeyedVectors):
        def __contains__(self, key):
            return True

        def get_vector(self, key, norm=False):
            return super().get_vector(key.lower(), norm)

    wv = filled(kind=Guessing)
    assert wv.most_similar("W5")[0] == ("w5", pytest.approx(1))
    assert wv.most_similar_batch([["W5", "W5"]])[0][0][0] == "w5"
    assert wv.n_similarity(["W1"], ["w1"]) == 1
    assert wv.vectors_for_all(["W1", "w2"]).index_to_key == ["W1", "w2"]
    assert wv.vectors_for_all(["W1", "w2"], allow_inference=False).index_to_key == ["w2"]


def test_an_approximate_index_finds_the_neighbours():
    pytest.importorskip("usearch")
    wv = filled()
    index = ApproximateIndex(wv)
    for word in WORDS[:20]:
        assert_alike(wv.most_similar(word, indexer=index), wv.most_similar(word))
    few = wv.most_similar("w1", indexer=index, restrict_vocab=4)
    assert {key for key, _ in few} == {"w0", "w2", "w3"}


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "usearch.index", None)
    with pytest.raises(ImportError, match=r"pip install 'fastwv\[ann\]'"):
        ApproximateIndex(filled())
