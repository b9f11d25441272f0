"""Pictures are readable, account for every word, and keep words as text."""

import io
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from toy import topic_text

from fastwv import KeyedVectors, Word2Vec, plot
from fastwv.cli import main

pytest.importorskip("matplotlib").use("agg")
decomposition = pytest.importorskip("sklearn.decomposition")

from matplotlib import pyplot  # noqa: E402

AWKWARD = ["</script><b>", "$x^$", "_under", "<!--", "a\tb\n", " ", 7]
SHOWN = ["</script><b>", "$x^$", "_under", "<!--", "a\\tb\\n", "' '", "7"]
WV = KeyedVectors(8)
WV.add_vectors(
    [*AWKWARD, *(f"word{i}" for i in range(293))], np.random.default_rng(0).normal(size=(300, 8))
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def labels_of(figure):
    return [text for text in figure.axes[0].texts if text.get_text()]


def test_pca_is_scikit_learns():
    for count in (5, 300):
        units = WV.get_normed_vectors()[:count].astype(float)
        expected = decomposition.PCA(2).fit_transform(units)
        np.testing.assert_allclose(plot.project(WV.vectors[:count]), expected, atol=1e-5)


def test_tsne_keeps_clusters_apart():
    centres = np.repeat(np.eye(8)[:3] * 9, 6, axis=0)
    points = plot.project(centres + WV.vectors[:18], "tsne")
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (np.argsort(distances, axis=1)[:, 1] // 6 == np.arange(18) // 6).all()
    assert np.isfinite(plot.project(np.ones((6, 3)), "tsne")).all()


def test_labels_never_overlap_and_the_rest_are_counted():
    figure = plot.word_map(WV, 80, ax=pyplot.subplots(figsize=(4, 3))[1])
    boxes = [text.get_window_extent() for text in labels_of(figure)]
    assert 20 < len(boxes) < 80
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert f"no room for {80 - len(boxes)} of 80 labels" in figure.axes[0].get_xlabel()


def test_words_stay_text_and_unknown_ones_are_named(caplog):
    groups = {"$y_$": AWKWARD[:3], "_rest": [*AWKWARD[3:], "$z^$"]}
    figure = plot.word_map(WV, groups, title="$t^$")
    assert [text.get_text() for text in labels_of(figure)] == SHOWN
    assert len({text.get_color() for text in labels_of(figure)}) == 2
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image := io.StringIO(), format="svg")
    for text in ("&lt;/script&gt;&lt;b&gt;", "$x^$", "$y_$", "_rest", "$t^$", "vector for $z^$"):
        assert f"{text}</text>" in image.getvalue()
    assert "'$z^$'" in caplog.text


def test_arrows_of_one_relation_run_left_to_right():
    wv = KeyedVectors(8)
    stems = WV.get_normed_vectors()[:4] * np.sign(np.arange(8))
    wv.add_vectors(
        list("abcdABCD"), np.vstack([stems - np.eye(8)[0] / 9, stems + np.eye(8)[0] / 9])
    )
    axes = plot.analogies(wv, [*zip("abcd", "ABCD", strict=True), ("a", "zz")]).axes[0]
    arrows = np.array([np.subtract(t.xy, t.xyann) for t in axes.texts[:4]])
    assert (arrows[:, 0] > 100 * abs(arrows[:, 1])).all()
    assert "mean cosine 1.00; no vector for zz" in axes.get_xlabel()
    for method in ("offset", "pca"):
        legend = plot.analogies(wv, {"x": [("a", "A")], "y": [("b", "c")]}, method).axes[0].legend_
        assert [text.get_text() for text in legend.get_texts()] == ["x", "y"]


def test_loss_curves():
    model = Word2Vec(topic_text(500), vector_size=4, epochs=3, workers=1)
    (curve,) = plot.losses(model).axes[0].lines
    assert curve.get_xydata().tolist() == [[i, loss] for i, loss in enumerate(model.history, 1)]
    model.save("m")
    assert main(["plot", "m", "--loss", "-o", "loss.svg"]) == 0


def test_the_page_holds_words_as_data():
    plot.write_page(WV, "page.html", title="</title>$script")
    page = Path("page.html").read_text("utf-8")
    data = json.loads(re.search('application/json">(.*?)</script', page)[1])
    assert data["words"][:7] == SHOWN
    assert [WV.index_to_key[row] for row, _ in data["neighbours"][9]] == [
        key for key, _ in WV.most_similar("word2", topn=8)
    ]
    assert "<title>&lt;/title&gt;$script</title>" in page
    assert not re.search(r"<b>|<!--|https?:|\b(src|href)=", page)


def test_the_projectors_files():
    Path("logs").mkdir()
    (config := Path("logs/projector_config.pbtxt")).write_text('embeddings { tensor_name: "own" }')
    plot.write_projector(WV, "logs")
    np.testing.assert_allclose(np.loadtxt("logs/fastwv-vectors.tsv"), WV.vectors, rtol=1e-5)
    assert Path("logs/fastwv-words.tsv").read_text().split("\n")[:8] == [*SHOWN, "word0"]
    plot.write_projector(WV, "logs", {"g": ["word1"]})
    assert Path("logs/fastwv-words.tsv").read_text() == "word\tgroup\nword1\tg\n"
    assert re.findall('name: "(.*)"', config.read_text()) == ["fastwv", "own"]


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ("-o a.PNG --words word1", b"\x89PNG"),
        ("-o a.pdf --group x word1 7 --group y zz", b"%PDF"),
        ("-o a.svg --pair word1 word2", b"<?xml"),
        ("-o a.html --around word1 word2", b"<!DOCTYPE html>"),
    ],
)
def test_the_command_writes_each_kind(options, start):
    WV.save("v")
    assert main(["plot", "v", *options.split()]) == 0
    assert Path(options.split()[1]).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.png --top 3 --method tsne", "t-SNE takes 5 to"),
        ("-o a.png --words zz", "no vector for any of ['zz']"),
        ("-o a.png --pair word1 zz", "each pair has an unknown word"),
        ("-o a.png --pair word1 word2 --method tsne", "'offset' or 'pca'"),
        ("-o a.png --around wordd1", "did you mean 'word1'"),
        ("-o a.png --loss", "has no losses"),
        ("-o a.png --top 0", "at least 1"),
        ("-o a.png --group x", "'x' has none"),
        ("-o a.html --loss", "draw an image"),
        ("-o a.doc", "must end in"),
        ("word1 -o a.png", "give words with --words"),
    ],
)
def test_the_command_names_a_mistake_and_writes_nothing(capsys, options, cause):
    WV.save("v")
    assert main(["plot", "v", *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["v"]
