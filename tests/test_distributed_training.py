"""Whole runs, on actors in this process. `tests/cluster` repeats the chief ones on Ray."""

import json
import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
from local_team import LocalTeam, fit, write_shards
from toy import topic_precision, topic_text

from fastwv import (
    CallbackAny2Vec,
    Checkpoint,
    Column,
    Cooccurrences,
    DivergenceError,
    FastText,
    GloVe,
    KeyedVectors,
    Word2Vec,
    distributed,
    load,
)
from fastwv.cli import main
from fastwv.distributed import fitting, glove, replica, sgd
from fastwv.models import base
from fastwv.training import tiles, tuning

TEXT = topic_text(30_000, topics=12, words_per_topic=10)
SMALL = {"vector_size": 16, "epochs": 3, "workers": 1}
MODELS = {
    "skip-gram": lambda **more: Word2Vec(**SMALL | {"sg": 1, "sample": 0} | more),
    "fasttext": lambda **more: FastText(**SMALL | {"sample": 0, "bucket": 5000} | more),
    "glove": lambda **more: GloVe(**SMALL | more),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"), TEXT, 5)


@pytest.fixture(autouse=True)
def several_groups_and_slices(monkeypatch):
    for module in (tiles, glove):
        monkeypatch.setattr(module, "group_count", lambda words: min(words, 7))
    monkeypatch.setattr(sgd, "_LEAST_SLICE_FLOATS", 2000)
    monkeypatch.setattr(replica, "_CHUNK_FLOATS", 4000)


@pytest.fixture
def few_rounds(monkeypatch):
    monkeypatch.setattr(tuning, "LEGS_PER_OTHER_ACTOR", 0)
    monkeypatch.setattr(tuning, "MIN_ROUNDS_PER_LEG", 2)


def in_pairs(line):
    return [tuple(word.split(":")) for word in line.split()]


def assert_same(model, expected):
    assert model.wv.index_to_key == expected.wv.index_to_key
    assert model.history == expected.history
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


@pytest.mark.usefixtures("few_rounds")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sorted_vocab": 0},
        {"max_final_vocab": 50, "tokenizer": "words"},
        {"tokenizer": in_pairs},
    ],
)
def test_the_vocabulary_is_that_of_one_machine(shards, settings):
    model, expected = (Word2Vec(vector_size=4, epochs=1, **settings) for _ in range(2))
    fit(model, shards, 3)
    expected.build_vocab(shards)
    assert model.wv.index_to_key == expected.wv.index_to_key
    np.testing.assert_array_equal(model._counts(), expected._counts())
    assert (model.corpus_count, model.corpus_total_words) == (3000, expected.corpus_total_words)


@pytest.mark.parametrize(
    ("name", "settings", "actors"),
    [
        ("skip-gram", {}, 8),
        ("skip-gram", {"hs": 1, "negative": 0}, 4),
        ("skip-gram", {"softmax": True}, 4),
        ("skip-gram", {"sg": 0, "hs": 1}, 4),
        ("skip-gram", {"sg": 0, "cbow_mean": 0}, 4),
        ("skip-gram", {"sg": 0, "cbow_exact": True}, 4),
        ("fasttext", {"sg": 1}, 4),
        ("fasttext", {}, 4),
    ],
)
def test_replicas_learn_as_one_machine_does(shards, name, settings, actors):
    model, alone = MODELS[name](**settings), MODELS[name](**settings)
    outcome = fit(model, shards, actors).outcome
    assert (outcome.trained_words, outcome.raw_words) == alone.update(shards)
    assert topic_precision(model.wv) > topic_precision(alone.wv) - 0.03
    assert model.history[-1] == pytest.approx(alone.history[-1], rel=0.08)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(("actors", "threads"), [(1, 1), (3, 2), (9, 1)])
def test_glove_has_the_counts_and_the_bits_of_one_machine(shards, symmetric, actors, threads):
    model = MODELS["glove"](symmetric=symmetric, max_memory=100_000 if threads > 1 else None)
    team = fit(model, shards, actors, threads)
    assert_same(model, MODELS["glove"](sentences=shards, symmetric=symmetric))

    def cells(kept):
        return {tile: kept.shelf.get(ticket).tolist() for tile, ticket in kept.tickets.items()}

    everywhere = {k: v for actor in team.actors for k, v in cells(actor._role.tiles).items()}
    assert everywhere == cells(Cooccurrences.from_corpus(shards, symmetric=symmetric)._tiles)


@each_model
@pytest.mark.usefixtures("few_rounds")
def test_a_lost_actor_changes_nothing(shards, make, monkeypatch):
    expected, reported = make(), []
    calls = fit(expected, shards, 3).calls
    monkeypatch.setattr(
        base, "progress_bar", lambda *_: nullcontext(lambda words, loss: reported.append(words))
    )
    for death in range(7, calls, calls // 6):
        model = make()
        reported.clear()
        assert fit(model, shards, 3, deaths={death}).outcome.recoveries == 1
        assert_same(model, expected)
        assert sum(reported) == 3 * 30_000


@pytest.mark.parametrize("add_context", [True, False])
@pytest.mark.parametrize("stay", [0, 1e9])
def test_glove_is_the_same_however_long_the_actors_keep_it(shards, monkeypatch, stay, add_context):
    monkeypatch.setattr(glove, "_STAY_PER_TRANSFER", stay)
    given = {"0:0": np.full(16, 0.1, np.float32)}
    settings = {"add_context": add_context, "pretrained": given, "freeze": True}
    expected = MODELS["glove"](sentences=shards, **settings)
    calls = fit(MODELS["glove"](**settings), shards, 3).calls
    for death in (0, *range(calls - 30, calls + 1, 3)):
        model = MODELS["glove"](**settings)
        assert fit(model, shards, 3, deaths={death}).outcome.recoveries == bool(death)
        assert_same(model, expected)
        np.testing.assert_array_equal(model.context_biases, expected.context_biases)


@pytest.mark.parametrize(("stay", "epochs_left"), [(0, 2), (1e9, 0)])
def test_an_interrupted_glove_records_only_the_epochs_that_it_holds(
    shards, monkeypatch, stay, epochs_left
):
    def interrupt(words, loss):
        if len(model.history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(glove, "_STAY_PER_TRANSFER", stay)
    model, expected = MODELS["glove"](), MODELS["glove"](sentences=shards)
    interrupting = mock.patch.object(base, "progress_bar", return_value=nullcontext(interrupt))
    with interrupting, pytest.raises(KeyboardInterrupt):
        fit(model, shards, 2)
    assert model.history == expected.history[:epochs_left]
    fit(model, shards, 3)
    assert_same(model, expected)
    assert model.get_latest_training_loss() == expected.get_latest_training_loss()


def test_what_a_callback_does_to_glove_counts_as_on_one_machine(shards):
    class Shrink(CallbackAny2Vec):
        def on_epoch_end(self, model):
            model.wv.vectors *= 0.5
            model.add_context = not model.add_context

    model = MODELS["glove"]()
    fit(model, shards, 2, callbacks=[Shrink()])
    assert_same(model, MODELS["glove"](sentences=shards, callbacks=[Shrink()]))


def test_a_run_from_lists_with_empty_rows_resumes_on_shards_of_the_same_rows(tmp_path):
    rows = [row for sentence in TEXT for row in (sentence, [])]
    (tmp_path / "rows.jsonl").write_text("".join(f"{json.dumps({'tokens': r})}\n" for r in rows))
    whole = MODELS["glove"](sentences=rows, callbacks=[Checkpoint(tmp_path / "{epoch}.fastwv")])
    model = load(tmp_path / "1.fastwv")
    fit(model, Column(tmp_path / "rows.jsonl", "tokens"), 1)
    assert_same(model, whole)


def test_a_long_epoch_goes_back_only_to_the_last_fetch(shards, monkeypatch):
    monkeypatch.setattr(sgd, "_SECONDS_BETWEEN_FETCHES", 0)
    expected, model = (MODELS["skip-gram"](epochs=1) for _ in range(2))
    calls = fit(expected, shards, 2).calls
    assert calls < fit(model, shards, 2, deaths={calls - 5}).calls < 1.4 * calls
    assert_same(model, expected)


@pytest.mark.usefixtures("few_rounds")
def test_actors_that_keep_dying_end_the_run(shards):
    with pytest.raises(distributed.ClusterError, match="died 4 times"):
        fit(MODELS["skip-gram"](), shards, 2, deaths=range(20, 10**6))


@pytest.mark.usefixtures("few_rounds")
def test_a_replacement_that_reads_other_text_ends_the_run(tmp_path):
    [path] = write_shards(tmp_path, TEXT, 1)
    model = MODELS["skip-gram"]()
    team = LocalTeam(model, path, 2)

    class Rewrite(CallbackAny2Vec):
        def on_epoch_end(self, model):
            path.write_text(path.read_text().replace("1:1", "2:2"))
            team.deaths = {team.calls + 1}

    with pytest.raises(ValueError, match="shards changed"):
        fitting.fit_on(team, model, callbacks=[Rewrite()])


@each_model
@pytest.mark.usefixtures("few_rounds")
def test_a_checkpoint_resumes_to_the_same_bits(shards, make, tmp_path):
    whole = make()
    fit(whole, shards, 3, callbacks=[Checkpoint(tmp_path / "{epoch}.fastwv")])
    model = load(tmp_path / "1.fastwv")
    with pytest.raises(ValueError, match="had 30,000 words in 3,000 sentences"):
        fit(model, shards[:4], 3, resume=True)
    fit(model, shards, 3)
    assert_same(model, whole)
    fit(model, shards, 3, resume=True)
    assert_same(model, whole)


@pytest.mark.usefixtures("few_rounds", "any_number_of_workers")
def test_deterministic_actors_repeat_with_several_threads(shards):
    first, second = (MODELS["skip-gram"](deterministic=True) for _ in range(2))
    for model in (first, second):
        fit(model, shards, 2, threads=2)
    assert_same(first, second)


@each_model
@pytest.mark.usefixtures("few_rounds")
def test_a_trained_model_gains_new_words(shards, make, tmp_path):
    new = write_shards(tmp_path, [[*sentence, "new"] for sentence in TEXT[:500]], 2)
    model, expected = make(sentences=shards), make(sentences=shards)
    fit(model, new, 2)
    expected.update(new)
    assert model.wv.index_to_key == expected.wv.index_to_key
    assert model.history == pytest.approx(expected.history, rel=0.1)


@pytest.mark.usefixtures("few_rounds")
def test_a_chosen_vocabulary_and_frozen_vectors_stay(shards):
    given = {"0:0": np.full(16, 0.1, np.float32)}
    model = MODELS["skip-gram"](pretrained=given, freeze=True)
    model.build_vocab_from_freq({"0:0": 900, "0:1": 500, "1:0": 800})
    before = model.wv["0:1"].copy()
    fit(model, shards, 2)
    assert model._counts().tolist() == [900, 800, 500]
    np.testing.assert_array_equal(model.wv["0:0"], given["0:0"])
    assert np.abs(model.wv["0:1"] - before).max() > 0.01


@pytest.mark.usefixtures("few_rounds")
@pytest.mark.parametrize("name", ["skip-gram", "fasttext"])
def test_what_a_callback_changes_reaches_the_actors(shards, name):
    class Freeze(CallbackAny2Vec):
        def on_epoch_end(self, model):
            if len(model.history) == 1:
                model.wv.vectors_lockf[:] = 0
                getattr(model.wv, "vectors_ngrams_lockf", np.zeros(1))[:] = 0
                getattr(model.wv, "vectors_ngrams", model.wv.vectors)[:] *= 0.5
                self.vectors = model.wv.vectors.copy()
                if name == "fasttext":
                    model.wv.adjust_vectors()
                    self.vectors = model.wv.vectors.copy()

    model, freeze = MODELS[name](), Freeze()
    fit(model, shards, 2, callbacks=[freeze])
    np.testing.assert_array_equal(model.wv.vectors, freeze.vectors)


@each_model
@pytest.mark.usefixtures("few_rounds")
def test_more_actors_than_lines(make, tmp_path):
    model = make(min_count=1)
    fit(model, write_shards(tmp_path, TEXT[:2], 1), 5)
    assert len(model.history) == 3
    assert np.isfinite(model.wv.vectors).all()


def test_divergence_names_the_runs_rate(shards):
    with pytest.raises(DivergenceError, match="alpha=50;"):
        fit(MODELS["skip-gram"](alpha=50), shards, 2)


@pytest.mark.parametrize(
    ("nodes", "actors", "most", "threads"),
    [
        ([16, 16], 2, 64, 16),
        ([16, 16], 3, 64, 8),
        ([16, 4], 2, 64, 8),
        ([16], 2, 3, 3),
        ([], 2, 8, 1),
    ],
)
def test_threads_fill_the_nodes(nodes, actors, most, threads):
    assert fitting.even_threads(nodes, actors, most) == threads


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (KeyedVectors(4), {}, TypeError, "takes a Word2Vec, FastText or GloVe"),
        (Word2Vec(), {"actors": 0}, ValueError, "actors must be from 1"),
        (Word2Vec(), {"threads": "2"}, TypeError, "threads must be a whole number"),
        (Word2Vec(), {"resume": True}, ValueError, "no run to resume"),
        (Word2Vec(tokenizer="nope"), {}, ValueError, "tokenizer must be"),
        (Word2Vec(), {}, ImportError, r"pip install 'fastwv\[ray\]'"),
    ],
)
def test_bad_arguments_and_a_missing_ray(shards, monkeypatch, model, options, error, message):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(error, match=message):
        distributed.fit(model, shards, **options)


def test_the_command_resumes_from_its_checkpoint(shards, tmp_path, capsys):
    whole = Word2Vec(shards, sg=1, callbacks=[Checkpoint(tmp_path / "{epoch}.fastwv")], **SMALL)
    checkpoint, output = tmp_path / "1.fastwv", tmp_path / "out.fastwv"
    command = ["train", *map(str, shards), "-o", str(output)]
    resuming = [*command, "--checkpoint", str(checkpoint), "--resume"]
    for wrong, message in [
        ([*resuming, "--vector-size", "8"], "has vector_size=16, not 8"),
        ([*command, "--resume"], "needs the --checkpoint"),
        ([*command, "--actors", "2"], "--actors needs --ray"),
        ([*command, "--checkpoint", str(shards[0])], "is part of the corpus"),
    ]:
        assert main(wrong) == 1
        assert message in capsys.readouterr().err
    assert main(resuming) == 0
    assert_same(load(output), whole)
    assert_same(load(checkpoint), whole)
