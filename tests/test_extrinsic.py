"""Classification and tagging, on tasks where only the vectors know the test set's words."""

import json

import numpy as np
import pytest

from fastwv import KeyedVectors
from fastwv.cli import main
from fastwv.evaluation import classification, entities, evaluate_classification, evaluate_tagging

metrics = pytest.importorskip("sklearn.metrics")


def vectors(signal):
    """Words a0 to a39 lie apart from b0 to b39, by `signal`."""
    matrix = np.random.default_rng(0).normal(size=(80, 4))
    matrix[:40, 0] += signal
    wv = KeyedVectors(4)
    wv.add_vectors([f"{kind}{i}" for kind in "ab" for i in range(40)], matrix)
    return wv


def texts(first):
    return [(f"{k}{i} {k.upper()}{i + 1}!", k) for k in "ab" for i in range(first, first + 19)]


def sentences(first):
    tags = ["O", "B-name", "I-name", "O"]
    return [
        ([f"b{i}", f"a{i}", f"a{i + 1}", f"b{i + 1}"], tags) for i in range(first, first + 19)
    ] + [([f"b{i}", f"b{i + 1}", f"b{i}", f"b{i}"], ["O"] * 4) for i in range(first, first + 19)]


def test_good_vectors_classify_unseen_words():
    test = [*texts(20), ("", "a"), ("zzz", "B")]
    report = evaluate_classification({"good": vectors(9), "noise": vectors(0)}, texts(0), test)
    scores = {score.model: score for score in report.scores if score.measure == "accuracy"}
    assert scores["good"].value == 39 / 40
    assert scores["noise"].high < scores["good"].low
    assert scores["one-hot"].value == 0.5
    assert (scores["good"].covered, scores["good"].total) == (38, 40)
    assert report.unknown["test set"]["good"] == ["!", "zzz"]


def test_the_baseline_learns_the_words_that_it_sees():
    report = evaluate_classification(vectors(0), texts(0) * 5)
    assert report.score("accuracy", model="one-hot").value == 1
    assert report.score("accuracy", model="one-hot").total == 38


def test_good_vectors_tag_unseen_words():
    models = {"good": vectors(9), "noise": vectors(0)}
    report = evaluate_tagging(models, sentences(0), [*sentences(20), ([], [])])
    assert report.score("F1", model="good").value == 1
    assert report.score("F1", model="noise").high < 0.9
    assert report.score("F1", model="one-hot").high < 0.9
    assert report.score("F1", model="one-hot").covered == 0


def test_macro_f1_is_scikit_learns():
    truth, guesses = np.random.default_rng(0).integers(0, [[4], [5]], (2, 200))
    value, low, high = classification._macro_f1(truth, guesses)
    assert low < value < high
    assert value == pytest.approx(metrics.f1_score(truth, guesses, average="macro"))


@pytest.mark.parametrize(
    "tags",
    [
        "B-x I-x O B-x B-y B-y I-y",
        "I-x I-x O I-x I-y B-y I-y",
        "B-x E-x O S-x S-y B-y E-y",
        "B-x L-x O U-x U-y B-y L-y",
        "x x O x y B-y y",
    ],
)
def test_entities_in_any_scheme(tags):
    assert entities.entities(tags.split()) == [(0, 2, "x"), (3, 4, "x"), (4, 5, "y"), (5, 7, "y")]


def test_only_a_whole_entity_counts():
    tallies = entities.tally([["B-x", "I-x", "B-y"], ["B-x"]], [["B-x", "O", "B-y"], ["O"]])
    measures = entities.precision, entities.recall, entities.f1
    assert [each(tallies, np.ones(2)) for each in measures] == pytest.approx([1 / 2, 1 / 3, 0.4])


@pytest.mark.parametrize(
    ("evaluate", "sets", "cause"),
    [
        (evaluate_classification, [texts(0)[:19]], "two labels"),
        (evaluate_classification, [texts(0), [("a1", "yes")]], "no label of the test set"),
        (evaluate_classification, [texts(0), []], "test holds no examples"),
        (evaluate_classification, [[("a1", "a"), ("b1", "b")]], "too few"),
        (evaluate_classification, [[*texts(0), (None, "a")]], "text 38 is None"),
        (evaluate_classification, [[*texts(0), ("a1", None)]], "a label is None"),
        (evaluate_classification, [["ab", "cd"]], "list of pairs"),
        (evaluate_tagging, [sentences(0)[19:]], "both entities and other"),
        (evaluate_tagging, [[*sentences(0), (["a1"], ["O", "O"])]], "sentence 38"),
    ],
)
def test_a_bad_task_is_named(evaluate, sets, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(vectors(9), *sets)


def test_the_command_takes_labelled_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    vectors(9).save("v")
    (tmp_path / "texts").write_text("".join(f"7,{text},{label}\n" for text, label in texts(0)))
    rows = ("".join(map("{} {}\n".format, *sentence)) for sentence in sentences(0))
    (tmp_path / "tags").write_text("\n".join(rows))
    for options in ("--classify texts --columns 1 2", "--tag tags --test tags --dev tags"):
        assert main(["evaluate", "v", "--json", *options.split()]) == 0
        scores = json.loads(capsys.readouterr().out)["scores"]
        assert (scores[0]["model"], scores[-1]["model"], scores[-1]["value"]) == ("one-hot", "v", 1)
    assert main(["evaluate", "v", "--classify", "texts"]) == 1
    assert "--columns" in capsys.readouterr().err
