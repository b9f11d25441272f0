"""Phrases, against gensim's on texts made to be awkward, and through every kind of corpus."""

import copy
import pickle
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastwv
from fastwv import Column, FrozenPhrases, LineSentence, Phrases, Word2Vec, encode_corpus
from fastwv.cli import main
from fastwv.corpus import blocks, open_corpus, pair_counts
from fastwv.formats import native
from fastwv.formats.errors import FormatError

CITIES = [
    ["the", "mayor", "of", "new", "york", "spoke"],
    ["new", "york", "times", "readers"],
    [],
    ["bank", "of", "the", "west", "in", "new", "york", "times"],
    ["a", "bank", "of", "the", "west", "opened"],
]
SETTINGS = {"min_count": 1, "threshold": 1, "connector_words": ["of", "the", "in", "a"]}
JOINED = [
    ["the", "mayor", "of", "new_york", "spoke"],
    ["new_york", "times", "readers"],
    [],
    ["bank_of_the_west", "in", "new_york", "times"],
    ["a", "bank_of_the_west", "opened"],
]


def zipf_text(tokens, words=300, seed=0):
    rng = np.random.default_rng(seed)
    names = np.array(["of", "the", *(f"wö{i}" if i % 7 else f"w{i}" for i in range(words))])
    ids = rng.zipf(1.3, tokens) % len(names)
    follows = np.flatnonzero((ids[:-1] % 5 == 0) & (rng.random(tokens - 1) < 0.5))
    ids[follows + 1] = (ids[follows] + 1) % len(names)
    cuts = np.unique(rng.integers(1, tokens, tokens // 20))
    return [part.tolist() for part in np.split(names[ids], cuts)]


def write(path, sentences):
    path.write_text("".join(" ".join(tokens) + "\n" for tokens in sentences), encoding="utf-8")
    return path


def lenient(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count * len_vocab / (worda_count + 2 * wordb_count) + 1 / corpus_word_count


@pytest.fixture(scope="module")
def theirs():
    return pytest.importorskip("gensim.models.phrases")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 400)
    monkeypatch.setattr("fastwv.corpus.text.BLOCK_BYTES", 400)
    monkeypatch.setattr(pair_counts, "_LEAST_KEYS_TO_MERGE", 50)
    monkeypatch.setattr(pair_counts, "_ENTRIES_AT_ONCE", 64)


def assert_agree(ours, peer, text):
    assert dict(ours.vocab.items()) == peer.vocab
    assert (len(ours.vocab), ours.corpus_word_count) == (len(peer.vocab), peer.corpus_word_count)
    assert ours.export_phrases() == peer.export_phrases()
    for a, b in ((ours, peer), (ours.freeze(), peer.freeze())):
        assert list(a.apply(text)) == list(encode_corpus(a.apply(text))) == [b[s] for s in text]
        assert list(a.find_phrases(text).items()) == list(b.find_phrases(text).items())
        assert list(a.analyze_sentence(text[0])) == list(b.analyze_sentence(text[0]))


AWKWARD = ["a", "b", "é", "of", "a_b", "b_a", "a_of", "of_b", "a_", "_", "_b", "a_b_a", "x" * 40]


@given(
    st.lists(st.lists(st.sampled_from(AWKWARD), max_size=25), min_size=2, max_size=12),
    st.sampled_from(["_", "__", " ", "é"]),
    st.sets(st.sampled_from(["of", "a_of", "b"])),
    st.sampled_from([("default", 0.3), ("npmi", -0.2), (lenient, 3)]),
    st.integers(1, 2),
)
def test_agrees_with_gensim_where_words_hold_the_delimiter(
    theirs, text, delimiter, connectors, scoring, min_count
):
    options = {"delimiter": delimiter, "connector_words": connectors, "min_count": min_count}
    options["scoring"], options["threshold"] = scoring
    ours, peer = Phrases(text[:1], **options), theirs.Phrases(text[:1], **options)
    ours.export_phrases(), ours[["a"]]  # What this prepares must not outlive the new counts.
    ours.add_vocab(text[1:])
    peer.add_vocab(text[1:])
    assert_agree(ours, peer, text)


@pytest.mark.parametrize("connectors", [(), ("of", "the")])
@pytest.mark.parametrize("one_line", [False, True])
def test_stacked_layers_over_a_file_agree_with_gensim(
    theirs, tmp_path, small_batches, connectors, one_line
):
    text = zipf_text(2000, words=100)
    text = [[token for tokens in text for token in tokens]] if one_line else text
    corpus = write(tmp_path / "text", text)
    for _ in range(3):
        options = {"min_count": 2, "threshold": 2, "connector_words": connectors}
        ours, peer = Phrases(corpus, **options), theirs.Phrases(text, **options)
        assert len(ours.export_phrases()) > 5
        assert_agree(ours, peer, text)
        corpus, text = ours[corpus], list(peer[text])
        assert list(corpus) == list(encode_corpus(corpus)) == text


class Again:
    def __iter__(self):
        return iter(CITIES)


SOURCES = {
    "lists": lambda folder: CITIES,
    "tuples": lambda folder: tuple(map(tuple, CITIES)),
    "generator": lambda folder: (iter(tokens) for tokens in CITIES),
    "iterable": lambda folder: Again(),
    "path": lambda folder: write(folder / "text", CITIES),
    "reader": lambda folder: LineSentence(write(folder / "text", CITIES)),
    "column": lambda folder: Column([{"text": " ".join(tokens)} for tokens in CITIES], "text"),
    "encoded": lambda folder: encode_corpus(CITIES),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_kind_of_corpus_is_learned_joined_and_trained_on(source, tmp_path):
    phrases = Phrases(source(tmp_path), **SETTINGS)
    assert list(filter(None, phrases[source(tmp_path)])) == list(filter(None, JOINED))
    assert list(phrases.find_phrases(source(tmp_path))) == ["new_york", "bank_of_the_west"]
    model, joined = Word2Vec(min_count=1, sample=0, workers=1), phrases[source(tmp_path)]
    model.build_vocab(joined)
    model.train(joined)
    expected = Word2Vec(JOINED, min_count=1, sample=0, workers=1).wv
    assert model.wv.index_to_key == expected.index_to_key
    np.testing.assert_array_equal(model.wv.vectors, expected.vectors)


def test_a_model_reads_a_joined_corpus_without_iterating_it(monkeypatch):
    joined = Phrases(CITIES, **SETTINGS)[CITIES]
    assert (len(joined), joined[1], joined[3:]) == (5, JOINED[1], JOINED[3:])
    monkeypatch.setattr(type(joined), "__iter__", None)
    assert list(open_corpus(joined, workers=2)) == JOINED


def test_raw_text_is_split_as_it_was_for_learning(tmp_path):
    texts = ["New York, New York!", "", "Old New York."]
    phrases = Phrases(texts, min_count=1, threshold=1.5, tokenizer="words").freeze()
    expected = [["new_york", ",", "new_york", "!"], [], ["old", "new_york", "."]]
    assert list(phrases.apply(texts)) == expected
    assert "new_york" in Word2Vec(phrases.apply(texts), min_count=1).wv


def test_a_sentence_of_any_kind_gives_a_new_list():
    phrases, tokens = Phrases(CITIES, **SETTINGS), ["", "new", "york", 7, "\ud800"]
    for sentence in (tokens, tuple(tokens), iter(tokens)):
        assert phrases[sentence] == ["", "new_york", 7, "\ud800"]
    assert len(tokens) == 5
    assert phrases[np.array(["new", "york"])] == ["new_york"]
    assert phrases[[]] == []
    assert Phrases()[["new", "york"]] == ["new", "york"]


def test_edits_take_effect():
    phrases = Phrases(CITIES, **SETTINGS)
    frozen, tokens = phrases.freeze(), ["new", "york", "mayor", "spoke"]
    assert phrases[tokens] == frozen[tokens] == ["new_york", "mayor", "spoke"]
    phrases.threshold = 100
    assert phrases[tokens] == tokens
    phrases.vocab = {"mayor": 1, "spoke": 1, "mayor_spoke": 50, "never_seen": 0}
    assert (phrases[tokens], len(phrases.vocab)) == (["new", "york", "mayor_spoke"], 3)
    frozen.phrasegrams["mayor_spoke"] = float("inf")
    assert frozen[tokens] == ["new_york", "mayor_spoke"]
    del frozen.phrasegrams["new_york"]
    assert frozen[tokens] == ["new", "york", "mayor_spoke"]


def test_vocab_is_a_mapping():
    vocab = Phrases(CITIES, **SETTINGS).vocab
    assert (vocab["york"], vocab["new_york"], vocab["bank_of_the_west"]) == (3, 3, 2)
    assert not any(key in vocab for key in ("of", "york_new", "of_the_west", "", 7))
    assert dict(vocab) == dict(vocab.items())


@pytest.mark.parametrize("connectors", [(), ("of",)])
def test_pruning_is_a_hard_bound_that_keeps_the_commonest(tmp_path, small_batches, connectors):
    path = write(tmp_path / "text", zipf_text(6000))
    whole = Counter(dict(Phrases(path, connector_words=connectors).vocab.items()))
    first, second = (
        Phrases(path, max_vocab_size=400, connector_words=connectors, workers=n) for n in (1, 4)
    )
    assert dict(first.vocab.items()) == dict(second.vocab.items())
    assert 10 < len(first.vocab) <= 400 < len(whole)
    assert all(count <= whole[key] for key, count in first.vocab.items())
    assert all(first.vocab[key] > 0.9 * count for key, count in whole.most_common(5))
    first.add_vocab([[f"new{i}" for i in range(150)]] * 50)
    assert len(first.vocab) <= 400
    assert first.vocab["new3_new4"] == 50


def test_a_count_stops_at_its_limit():
    phrases = Phrases()
    phrases.vocab = {"a_b": 2**32 - 2}
    phrases.add_vocab([["a", "b"]] * 3)
    assert phrases.vocab["a_b"] == 2**32 - 1


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("way", ["file", "mmap", "pickle", "deepcopy", "gensim"])
def test_a_copy_joins_like_the_original(way, frozen, tmp_path, request):
    options = SETTINGS | {"scoring": "npmi", "threshold": 0.95, "delimiter": "+"}
    kind = request.getfixturevalue("theirs").Phrases if way == "gensim" else Phrases
    model = kind(CITIES, **options).freeze() if frozen else kind(CITIES, **options)
    model.save(str(tmp_path / "saved"))
    twin = {
        "mmap": lambda: fastwv.load(tmp_path / "saved", mmap="r"),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
        "deepcopy": lambda: copy.deepcopy(model),
    }.get(way, lambda: Phrases.load(tmp_path / "saved"))()
    assert type(twin) is (FrozenPhrases if frozen else Phrases)
    assert twin[["new", "york"]] == ["new+york"]
    if not frozen:
        for each in (model, twin):
            each.add_vocab([["old", "york"]])
    assert twin.find_phrases(CITIES) == model.find_phrases(CITIES)


def test_version_1_stays_readable():
    phrases = fastwv.load(Path(__file__).parent / "data" / "phrases-v1.fastwv")
    frozen = fastwv.load(Path(__file__).parent / "data" / "frozenphrases-v1.fastwv")
    assert list(phrases[CITIES]) == list(frozen[CITIES]) == JOINED
    assert phrases.export_phrases() == frozen.phrasegrams
    assert phrases.vocab["bank_of_the_west"] == 2


def test_a_scorer_of_ones_own_is_pickled_but_not_saved(tmp_path):
    model = Phrases(CITIES, scoring=lenient, threshold=1)
    assert pickle.loads(pickle.dumps(model)).export_phrases() == model.export_phrases() != {}
    with pytest.warns(UserWarning, match="'scoring' is not saved"):
        model.save(tmp_path / "saved")
    loaded = Phrases.load(tmp_path / "saved")
    with pytest.raises(ValueError, match=r"assign it to \.scoring"):
        loaded[["new", "york"]]
    loaded.scoring = lenient
    assert loaded.export_phrases() == model.export_phrases()


@pytest.mark.parametrize("part", ["keys", "counts", "singles", "texts"])
def test_damaged_counts_are_refused(part, tmp_path):
    record = Phrases(CITIES)._record()
    record.state[part] = record.state[part][1:]
    native.write(tmp_path / "saved", record)
    with pytest.raises(FormatError, match="damaged Phrases"):
        fastwv.load(tmp_path / "saved")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("min_count", 0), ("threshold", 0), ("threshold", "high"), ("max_vocab_size", 0)],
        *[("delimiter", ""), ("delimiter", b"_"), ("scoring", "pmi"), ("scoring", len)],
        *[("connector_words", "of the"), ("connector_words", [1]), ("workers", 0)],
    ],
)
def test_an_invalid_setting_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Phrases(**{name: value})


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("new york", "sentence 1 is the str"),
        (["new", None], "sentence 1 holds None"),
        (["new", 7], "made of strings"),
        (["new", *["of"] * 600_000, "york"], "exceed the limit"),
    ],
)
def test_a_bad_sentence_leaves_the_model_as_it_was(sentence, message):
    phrases, threads = Phrases(CITIES, **SETTINGS), threading.active_count()
    before = dict(phrases.vocab.items()), phrases.corpus_word_count
    with pytest.raises((TypeError, ValueError), match=message):
        phrases.add_vocab([["new", "words"], sentence])
    assert (dict(phrases.vocab.items()), phrases.corpus_word_count) == before
    assert threading.active_count() == threads


def test_a_string_is_not_taken_for_its_letters():
    phrases = Phrases(CITIES, **SETTINGS)
    with pytest.raises(TypeError, match=r"text\.split\(\)"):
        phrases["new york"]
    with pytest.raises(TypeError, match="sentence 1 is the str"):
        list(phrases[[["new"], "new york"]])


def test_a_row_of_delimiters_is_no_burden():
    rule = "_" * 100_000
    phrases = Phrases([[rule, "a", "_" * 900, ""]] * 9, threshold=0.1, connector_words=["", "_"])
    assert phrases[[rule, "a", "_" * 900]] == [rule, "a" + "_" * 901]


def test_overriding_the_scoring_of_candidates_is_refused():
    with pytest.raises(NotImplementedError, match="scoring="):
        type("Mine", (Phrases,), {"score_candidate": lambda *_: (None, None)})


def test_the_command_finds_saves_joins_and_stacks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "text", CITIES)
    learn = ["phrases", "text", "--min-count", "1", "--threshold", "1"]
    assert main([*learn, "--connector-words", "english", "-o", "one", "--text", "joined"]) == 0
    assert capsys.readouterr().out.startswith("3 phrases in 24 words\nbank_of_the_west\t4.250\n")
    assert [line.split() for line in Path("joined").read_text().splitlines()] == JOINED
    assert main([*learn, "--phrases", "one", "-o", "two"]) == 0
    layers = ["--phrases", "one", "--phrases", "two"]
    assert main(["train", "text", *layers, "--min-count", "1", "-o", "model"]) == 0
    assert "bank_of_the_west" in fastwv.load("model").wv
    for options in (["--text", "text"], ["--phrases", "model"], ["-o", "x", "--text", "x"]):
        assert main([*learn, *options]) == 1
