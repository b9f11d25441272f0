"""The transformer pools as plain NumPy does, and behaves as scikit-learn expects."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import topic_precision, topic_text

from fastwv import FastText, KeyedVectors, features

pytest.importorskip("sklearn", minversion="1.6")

import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fastwv.sklearn import EmbeddingVectorizer

WV = KeyedVectors(3)
WV.add_vectors(["aa", "bb", "Paris"], np.random.default_rng(0).normal(size=(3, 3)))
SENTENCES = topic_text(3000, topics=3)
TEXTS, LABELS = list(map(" ".join, SENTENCES)), [sorted(words)[5][0] for words in SENTENCES]
SMALL = {"tokenizer": "whitespace", "vector_size": 8, "epochs": 10}


class NumbersAsText(EmbeddingVectorizer):
    """The checks feed only numbers, and skip a transformer of text; this spells them as words."""

    def fit(self, X, y=None):
        return super().fit(self._spelled(X, reset=True), y)

    def fit_transform(self, X, y=None):
        return super().fit_transform(self._spelled(X, reset=True), y)

    def transform(self, X):
        check_is_fitted(self)
        return super().transform(self._spelled(X))

    def _spelled(self, X, reset=False):
        rows = validate_data(self, X, reset=reset)
        return [" ".join(f"w{x:.0f}" for x in row) for row in rows]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = False, True
        return tags


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(EmbeddingVectorizer())
    estimator = NumbersAsText(vector_size=4, min_count=1, epochs=1, pooling="idf")
    results = check_estimator(estimator, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 25
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed <= {"check_fit2d_1feature"}  # It would train on texts of one word each.


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.sampled_from(["aa", "bb", "Paris", "zz"]), max_size=9), max_size=9))
def test_pooling_equals_numpys(documents):
    rows = [WV[[word for word in words if word in WV]] for words in documents]
    for pooling in ("mean", "max"):
        expected = [getattr(np, pooling)(r, axis=0) if len(r) else np.zeros(3) for r in rows]
        vectorizer = EmbeddingVectorizer(WV, pooling=pooling).fit([])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(features, "_TOKENS_AT_ONCE", 4)
            for texts in (documents, [" \n".join(words) for words in documents]):
                pooled = vectorizer.transform(texts)
                np.testing.assert_allclose(pooled, np.reshape(expected, (-1, 3)), atol=1e-6)


@given(st.lists(st.lists(st.sampled_from(["U.S.", "A-1", "aa", "Aa!", "(b-2)", "Z", "z"]))))
def test_keys_stay_whole_and_the_rest_is_split(documents):
    keys = {"U.S.", "a-1", "aa", "Z"}
    tokens = {"A-1": ["a-1"], "Aa!": ["aa", "!"], "(b-2)": list("(b-2)")}
    corpus = features.encode_to_fit(keys, map(" ".join, documents), None)
    assert list(corpus) == [[t for w in words for t in tokens.get(w, [w])] for words in documents]


def test_idf_weights_are_scikit_learns():
    texts = ["bb aa bb", "aa", "aa paris"]
    expected = TfidfVectorizer(norm="l1").fit_transform(texts) @ WV.vectors
    pooled = EmbeddingVectorizer(WV, pooling="idf").fit_transform(texts)
    np.testing.assert_allclose(pooled, expected, atol=1e-6)
    units = EmbeddingVectorizer(WV, normalize=True).fit_transform([*texts, ""])
    np.testing.assert_allclose(np.linalg.norm(units, axis=1), [1, 1, 1, 0], atol=1e-6)


@pytest.mark.parametrize("model", ["skipgram", "cbow", "fasttext", "glove"])
def test_fit_trains_its_own_vectors_repeatably(model):
    params = {"bucket": 99, "min_n": 5} if model == "fasttext" else {}
    params |= {"epochs": 200} if model == "glove" else {"sample": 0}
    vectorizer = EmbeddingVectorizer(model=model, model_params=params, **SMALL)
    pooled = vectorizer.fit_transform(iter(TEXTS))
    assert topic_precision(vectorizer.wv_) > 0.9
    np.testing.assert_array_equal(pooled, clone(vectorizer).fit(TEXTS).transform(TEXTS))


def test_in_a_grid_search():
    pipeline = make_pipeline(EmbeddingVectorizer(**SMALL), StandardScaler(), LogisticRegression())
    grid = {"embeddingvectorizer__pooling": ["mean", "max"], "embeddingvectorizer__window": [2, 5]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_score_ > 0.95


def test_in_a_table(tmp_path):
    WV.save(tmp_path / "v")
    frame = pd.DataFrame({"text": ["aa", "bb"], "other": [1, 2]}, index=[5, 3])
    for column in ("text", ["text"]):
        steps = make_column_transformer((EmbeddingVectorizer(tmp_path / "v"), column))
        result = steps.set_output(transform="pandas").fit_transform(frame)
        np.testing.assert_array_equal(result, WV[["aa", "bb"]])
        assert result.index.tolist() == [5, 3]


def test_a_clone_shares_the_vectors():
    assert clone(make_pipeline(EmbeddingVectorizer(WV).fit([])))[0].vectors is WV
    assert not hasattr(clone(EmbeddingVectorizer(WV).fit([])), "wv_")


def test_unknown_words_are_reported():
    vectorizer = EmbeddingVectorizer(WV).fit(["aa bb bb zz"])
    assert vectorizer.coverage_ == 0.75
    assert vectorizer.unknown_words(["zz aa zz", "yy"]) == {"zz": 2, "yy": 1}
    with pytest.warns(UserWarning, match="became zeros"):
        vectorizer.transform(["aa bb", "zz"])
    with pytest.warns(UserWarning, match="most tokens are unknown"):
        vectorizer.transform(["aa zz zz"])


def test_fasttext_composes_unknown_words():
    model = FastText(SENTENCES, vector_size=4, bucket=99, epochs=1, workers=1)
    pooled = EmbeddingVectorizer(model).fit_transform([["Unseen"]])
    np.testing.assert_array_equal(pooled[0], model.wv["unseen"])


def test_a_text_that_names_a_file_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "aa").write_text("bb")
    np.testing.assert_array_equal(EmbeddingVectorizer(WV).fit_transform(["aa"])[0], WV["aa"])


@pytest.mark.parametrize(
    ("options", "texts", "cause"),
    [
        ({}, "one text", "list of texts"),
        ({}, ["a", float("nan")], "text 1 is nan"),
        ({}, pd.DataFrame({"a": ["x"], "b": ["y"]}), "one column"),
        ({}, ["", ""], "no words|empty|min_count"),
        ({"pooling": "sum"}, ["a a"], "pooling must be"),
        ({"model": "bert"}, ["a a"], "model must be"),
    ],
)
def test_bad_input_is_named(options, texts, cause):
    with pytest.raises(ValueError, match=cause):
        EmbeddingVectorizer(**options).fit(texts)


def test_extras_are_imported_lazily_and_named_if_missing():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "torch", "transformers", "matplotlib", "pooch"]))
import fastwv.cli.evaluate, fastwv.cli.plot, fastwv.contextual
wv = fastwv.KeyedVectors(2)
for call in (
    lambda: __import__("fastwv.sklearn"),
    wv.to_torch,
    lambda: fastwv.contextual.ContextualEncoder("."),
    lambda: fastwv.plot.word_map(wv),
):
    try:
        call()
    except ImportError as error:
        print(str(error).partition("pip install ")[2])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert printed == [f"'fastwv[{x}]'`" for x in ("sklearn", "torch", "contextual", "plot")]
