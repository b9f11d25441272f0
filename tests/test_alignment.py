"""Alignment recovers a known rotation, and retrofitting solves its equations."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fastwv import KeyedVectors, align, read_wordnet, retrofit
from fastwv.formats.errors import FormatError

MATRIX = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32) + 0.5
ROTATION = stats.ortho_group.rvs(6, random_state=0)
PAIRS = [(f"en{i}", f"de{i}") for i in range(200)]


def keyed(prefix, matrix=MATRIX):
    wv = KeyedVectors(matrix.shape[1])
    wv.add_vectors([f"{prefix}{i}" for i in range(len(matrix))], matrix)
    return wv


def test_a_rotation_is_recovered(tmp_path, caplog):
    source, target = keyed("en"), keyed("de", MATRIX @ ROTATION)
    (path := tmp_path / "pairs.csv").write_text(
        "".join(f"{a},{b.title()}\n" for a, b in PAIRS[:20])
    )
    for pairs in (path, dict(PAIRS[:20]), [*PAIRS[:20], ("en1", "missing")]):
        alignment = align(source, target, pairs)
        np.testing.assert_allclose(alignment.rotation, ROTATION, atol=1e-5)
        assert alignment.pairs == PAIRS[:20]
    assert alignment.unknown == ["missing"]
    assert "'missing'" in caplog.text
    assert alignment.translate("en77", 1) == [("de77", pytest.approx(1))]
    np.testing.assert_array_equal(source.vectors, MATRIX)
    plain = align(source, target, PAIRS, normalize=False)
    np.testing.assert_allclose(plain.source.vectors, target.vectors, atol=1e-4)


@pytest.mark.parametrize("method", ["cosine", "csls"])
def test_precision_at_k_equals_the_obvious_count(method):
    noisy = MATRIX @ ROTATION + np.random.default_rng(1).normal(0, 0.4, MATRIX.shape)
    alignment = align(keyed("en"), keyed("de", noisy), PAIRS[:50])
    scores = alignment.source.vectors @ alignment.target.vectors.T
    if method == "csls":
        scores = 2 * scores - np.sort(scores, axis=0)[-10:].mean(axis=0)
    order = np.argsort(-scores, axis=1)
    held_out = {f"en{i}": [f"de{i}", "de0"] for i in range(200)} | {"unseen": "de0"}
    report = alignment.evaluate(held_out, (1, 5), method)
    for k in (1, 5):
        score = report.score(f"P@{k}")
        assert score.value == np.mean([bool({i, 0} & {*order[i, :k]}) for i in range(50, 200)]) < 1
        assert (score.scored, score.covered, score.total) == (150, 200, 201)
    assert alignment.translate("en60", 1, method)[0][0] == f"de{order[60, 0]}"
    assert "no items" in alignment.evaluate([("x", "y")]).table()
    with pytest.raises(ValueError, match="hold some pairs out"):
        alignment.evaluate(PAIRS[:50])


def test_drift_finds_the_word_that_changed():
    later = MATRIX.copy()
    later[42] *= -1
    (word, distance), (_, runner_up) = align(keyed("w"), keyed("w", later @ ROTATION)).drift(2)
    assert (word, distance > 1, runner_up < 0.01) == ("w42", True, True)


@pytest.mark.parametrize(
    ("target", "pairs", "cause"),
    [
        (keyed("de", MATRIX[:, :3]), PAIRS, "one vector_size"),
        (keyed("de"), None, "none of the 0 pairs"),
        (keyed("de"), [("de1", "en1")], "'de1' is unknown"),
        (keyed("de"), ["en1", "de1"], "list of pairs"),
        (keyed("de", MATRIX * np.nan), PAIRS, "NaN"),
    ],
)
def test_what_cannot_be_aligned_is_named(target, pairs, cause):
    with pytest.raises(ValueError, match=cause):
        align(keyed("en"), target, pairs)


@pytest.mark.parametrize("strength", [1, 3])
def test_retrofitting_equals_updates_word_by_word(caplog, strength):
    links = dict(enumerate(np.random.default_rng(0).integers(0, 60, (40, 3)).tolist()))
    lengths = np.linalg.norm(MATRIX, axis=1, keepdims=True)
    first = MATRIX / lengths
    expected = first.copy()
    for _ in range(50):
        for i, others in links.items():
            pull = strength * expected[list({*others} - {i})].mean(axis=0)
            expected[i] = (first[i] + pull) / (1 + strength)
    expected *= lengths / np.linalg.norm(expected, axis=1, keepdims=True)
    wv = keyed("w")
    synonyms = {f"w{i}": [f"w{j}" for j in others] for i, others in links.items()} | {"x": "w1"}
    fitted = retrofit(wv, synonyms, strength=strength, iterations=50, center=False)
    np.testing.assert_allclose(fitted.vectors, expected, atol=1e-4)
    np.testing.assert_array_equal(fitted.vectors[40:], MATRIX[40:])
    np.testing.assert_array_equal(wv.vectors, MATRIX)
    assert "no vector for 'x'" in caplog.text
    with pytest.raises(ValueError, match="none of the 1 pairs"):
        retrofit(wv, {"x": ["w1"]})


def test_centring_keeps_synonyms_from_drifting_to_the_common_direction():
    wv = keyed("w", MATRIX + 1)
    synonyms = {f"w{i}": [f"w{j}" for j in range(i - i % 5, i - i % 5 + 5)] for i in range(100)}
    centred, plain = (retrofit(wv, synonyms, center=center) for center in (True, False))
    np.testing.assert_allclose(*(np.linalg.norm(v.vectors, axis=1) for v in (wv, centred)), 1e-5)
    np.testing.assert_array_equal(centred.vectors[100:], wv.vectors[100:])

    def mean_cosine(vectors, gap):
        return np.mean([vectors.similarity(f"w{i}", f"w{i + gap}") for i in range(0, 90, 5)])

    assert mean_cosine(centred, 1) > mean_cosine(wv, 1) + 0.1
    assert abs(mean_cosine(centred, 5) - mean_cosine(wv, 5)) < 0.05
    assert mean_cosine(plain, 5) > mean_cosine(wv, 5) + 0.1


def test_wordnet_from_a_folder_or_a_zip(tmp_path):
    files = dict.fromkeys(["data.verb", "data.adv"], "  1 A licence\n") | {
        "data.noun": "01 05 n 02 big 0 big_one 1 000 | a gloss\n02 05 n 01 alone 0 000 | x\n",
        "data.adj": "03 00 a 02 big(a) 0 large 0 000 | a gloss\r\n",
    }
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"wordnet/{name}", text)
            (tmp_path / name).write_text(text)
    expected = {"big": {"big_one", "large"}, "big_one": {"big"}, "large": {"big"}}
    assert read_wordnet(tmp_path) == read_wordnet(tmp_path / "wordnet.zip") == expected
    (tmp_path / "data.adv").write_text("something else")
    with pytest.raises(FormatError, match=r"data\.adv, line 1"):
        read_wordnet(tmp_path)
    with pytest.raises(FileNotFoundError, match="not WordNet"):
        read_wordnet(tmp_path / "missing")


@pytest.mark.skipif(not Path("/usr/share/wordnet").is_dir(), reason="needs Debian's wordnet-base")
def test_debians_wordnet():
    assert {"automobile", "railcar"} <= read_wordnet("/usr/share/wordnet")["car"]
