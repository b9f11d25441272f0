"""Side-by-side scores, their intervals, the standard sets' download, and ``fastwv evaluate``."""

import hashlib
import http.server
import json
import math
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from test_evaluation import grid, stream
from toy import topic_text

from fastwv import FastText, KeyedVectors
from fastwv.cli import main
from fastwv.evaluation import STANDARD_SETS, evaluate, fetch_set, intervals

DRAWS = np.random.default_rng(0).integers(0, 33, (100, 3)).tolist()
PAIRS = "".join(f"s{a}e0\ts{b}e1\t{c / 4}\n" for a, b, c in DRAWS)
ANALOGIES = "".join(
    f": ending {e}\n" + "".join(f"s{a}e0 s{a}e{e} s{b}e0 s{b}e{e}\n" for a, b, _ in DRAWS)
    for e in (1, 2)
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs").write_text(PAIRS)
    (tmp_path / "questions").write_text(ANALOGIES)


def test_scores_equal_gensims_and_scipys():
    theirs = grid(pytest.importorskip("gensim").models.KeyedVectors)
    report = evaluate(grid(KeyedVectors), ["pairs", "questions"])
    pearson, spearman, unknown = theirs.evaluate_word_pairs("pairs")
    ours = report.score("Pearson")
    assert (ours.value, ours.low, ours.high) == pytest.approx(
        (pearson.statistic, *pearson.confidence_interval()), abs=1e-6
    )
    assert report.score("Spearman").value == pytest.approx(spearman.statistic, abs=1e-6)
    assert ours.total - ours.covered == unknown
    accuracy, sections = theirs.evaluate_word_analogies("questions")
    assert report.score("3CosAdd").value == accuracy
    second = report.score("3CosAdd", section="ending 2")
    assert round(second.value * second.scored) == len(sections[1]["correct"])
    assert report.score("3CosMul").value != accuracy
    assert set(report.unknown["pairs"]["vectors"]) <= {f"s3{i}e{e}" for i in "012" for e in "01"}


def test_models_are_compared_on_the_items_that_they_share():
    whole = grid(KeyedVectors)
    part = whole.vectors_for_all(whole.index_to_key[:60])
    report = evaluate({"whole": whole, "part": part}, ["pairs", "questions"])
    first, second = (report.score("Spearman", model=name) for name in ("whole", "part"))
    assert first.value == second.value == evaluate(part, "pairs").score("Spearman").value
    assert first.scored == second.scored == second.covered < first.covered
    assert len({s.scored for s in report.scores if s.measure[0] == "3" and not s.section}) == 1
    assert "coverage" in report.table()
    with pytest.raises(KeyError, match=r"name the .*model"):
        report.score("Spearman")


def test_a_set_with_no_covered_item_says_so():
    sets = {"p": [("x", "y", 1), ("y", "z", 2)], "q": stream("w x y z\n")}
    report = evaluate(grid(KeyedVectors), sets)
    assert all(math.isnan(score.value) and not score.covered for score in report.scores)
    assert "no items" in repr(report)
    assert "no vector for 'y', 'x', 'z'" in repr(report)
    assert json.loads(report.to_json())["scores"][0]["value"] is None


def test_subwords_cover_unseen_words_on_request():
    model = FastText(topic_text(500), vector_size=8, bucket=500, min_count=1, epochs=1, workers=1)
    pairs = {"p": [("0:0", "0:1", 3), ("0:0", "1:1", 1), ("0:0x", "2:1", 2)]}
    assert evaluate(model, pairs).score("Pearson").covered == 2
    cosines = [model.wv.similarity(a, b) for a, b, _ in pairs["p"]]
    assert evaluate(model, pairs, subwords=True).score("Pearson").value == pytest.approx(
        stats.pearsonr(cosines, [3, 1, 2]).statistic, abs=1e-4
    )


def test_an_accuracys_interval_is_wilsons_unless_items_repeat():
    right = np.arange(50) < 12
    wilson = stats.binomtest(12, 50).proportion_ci(method="wilson")
    assert intervals.share(right)[1:] == pytest.approx(wilson)
    copies = intervals.share(np.repeat(right, 9), np.repeat(np.arange(50), 9))
    assert copies[1:] == pytest.approx(wilson)


def test_spearmans_interval_holds_the_truth_19_times_in_20():
    samples = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (1000, 60))
    truth = 6 / math.pi * math.asin(0.3)
    bounds = [intervals.spearman(*sample.T)[1:] for sample in samples]
    assert 0.93 < np.mean([low < truth < high for low, high in bounds]) < 0.97


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Points every standard set at a server on loopback, which serves `files`."""
    pytest.importorskip("pooch")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            if (body := served.files.get(self.path[1:])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body) + served.bytes_lost))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.requests, served.bytes_lost = {}, [], 0
        served.cache = tmp_path / "cache"
        monkeypatch.setenv("FASTWV_CACHE", str(served.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, known in STANDARD_SETS.items():
            url = f"http://127.0.0.1:{served.server_port}/{known.file}"
            monkeypatch.setitem(STANDARD_SETS, name, replace(known, url=url))
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


@pytest.fixture
def men(server, monkeypatch):
    server.files["men.txt"] = PAIRS.encode()
    digest = hashlib.sha256(PAIRS.encode()).hexdigest()
    monkeypatch.setitem(STANDARD_SETS, "men", replace(STANDARD_SETS["men"], sha256=digest))


def test_a_set_is_downloaded_once_and_credited(server, men):
    wv = grid(KeyedVectors)
    reports = [evaluate(wv, name) for name in ("men", "MEN", "pairs")]
    assert len({report.score("Pearson").value for report in reports}) == 1
    assert "Bruni" in reports[0].table()
    assert server.requests == ["/men.txt"]
    (server.cache / "men.txt").write_text("damaged")
    assert fetch_set("men").read_text() == PAIRS


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda server: server.files.clear(), "404"),
        (lambda server: server.files.update({"men.txt": b"a b 1"}), "SHA256"),
        (lambda server: setattr(server, "bytes_lost", 9), "IncompleteRead"),
    ],
)
def test_a_failed_download_leaves_nothing(server, men, fault, cause):
    fault(server)
    with pytest.raises(OSError, match=f"(?s)could not fetch men.*{cause}.*offline"):
        fetch_set("men")
    assert not list(server.cache.iterdir())


def test_the_published_sets_have_the_pinned_checksums(server, shared_data):
    for known in STANDARD_SETS.values():
        server.files[known.file] = (shared_data / "eval" / known.file).read_bytes()
    totals = {s.dataset: s.total for s in evaluate(grid(KeyedVectors)).scores if not s.section}
    assert list(totals.values()) == [19_544, 353, 999, 3000, 2034]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(ImportError, match=r"fastwv\[evaluate\]"):
        fetch_set("men")


def test_the_command_prints_a_table_or_json(capsys):
    wv = grid(KeyedVectors)
    wv.save("a")
    wv.save_word2vec_format("b.txt")
    assert main(["evaluate", "a", "b.txt", "--sets", "pairs", "questions"]) == 0
    value = wv.evaluate_word_pairs("pairs")[1].statistic
    assert capsys.readouterr().out.count(f"{value:.3f} [") == 2
    assert main(["evaluate", "a", "--sets", "pairs", "--json", "--restrict-vocab", "90"]) == 0
    score = json.loads(capsys.readouterr().out)["scores"][0]
    assert score["covered"] == wv.evaluate_word_pairs("pairs", restrict_vocab=90).covered


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--sets simlex", "neither a file nor a standard set"),
        ("--sets latin", "--data-encoding"),
        ("--sets pairs --data-encoding nope", "not a known text encoding"),
        ("--sets pairs --restrict-vocab 0", "at least 1"),
        ("--sets pairs --test pairs", "--test needs"),
    ],
)
def test_the_command_names_a_mistake(tmp_path, capsys, options, cause):
    grid(KeyedVectors).save("a")
    (tmp_path / "latin").write_bytes("café\tthé\t1\n".encode("latin-1"))
    assert main(["evaluate", "a", *options.split()]) == 1
    assert cause in capsys.readouterr().err
