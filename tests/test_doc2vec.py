"""Doc2Vec as users meet it. What it shares with the other models is in test_models.py."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from toy import topic_text

import fastwv
from fastwv import Column, Doc2Vec, KeyedVectors, Phrases, TaggedDocument, TaggedLineDocument
from fastwv.cli import main
from fastwv.corpus import streaming

TEXT = topic_text(tokens=9000, length=30)
TOPICS = np.array([max("012345", key=[word[0] for word in words].count) for words in TEXT])
DOCUMENTS = [TaggedDocument(words, [i]) for i, words in enumerate(TEXT)]
SETTINGS = {"vector_size": 12, "sample": 0, "workers": 1}
MODES = {
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dm-mean": {"hs": 1},
    "dm-sum": {"dm_mean": 0},
    "dm-concat": {"dm_concat": 1, "window": 1},
}


@pytest.fixture(scope="module", params=MODES)
def model(request):
    return Doc2Vec(DOCUMENTS, **SETTINGS | MODES[request.param] | {"sample": 0.02, "epochs": 20})


def write(path, sentences):
    path.write_text("".join(" ".join(words) + "\n" for words in sentences))
    return path


def test_trained_and_inferred_vectors_tell_the_topics(model):
    unit = model.dv.get_normed_vectors()
    for vectors in (unit, model.infer_vectors(TEXT)):
        cosines = vectors @ unit.T
        np.fill_diagonal(cosines, -np.inf)
        # Chance is a sixth. In DM the window's words already give the topic away.
        assert np.mean(TOPICS[cosines.argmax(axis=1)] == TOPICS) > (0.5 if model.dm else 0.9)


def test_inference_repeats_exactly_in_any_form(model, tmp_path):
    texts = [*TEXT, [], ["unknown"], [word for words in TEXT for word in words]]
    model.save(tmp_path / "model")
    mapped = fastwv.load(tmp_path / "model", mmap="r")
    mapped.workers = 3
    expected = np.array([model.infer_vector(words) for words in texts])
    tagged = [TaggedDocument(words, ["any"]) for words in texts]
    path = write(tmp_path / "text", texts)
    for source in (texts, iter(texts), tagged, iter(tagged), path, TaggedLineDocument(path)):
        np.testing.assert_array_equal(mapped.infer_vectors(source), expected)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(model.infer_vector, tagged)), expected)
    assert isinstance(mapped.syn1neg, np.memmap)
    np.testing.assert_array_equal(model.infer_vector(("unknown", *TEXT[0])), expected[0])
    assert not expected[-3:-1].any()
    assert model.infer_vectors([]).shape == (0, 12)
    assert model.similarity_unseen_docs(TEXT[0], []) == 0


def test_inference_follows_changes_to_the_model():
    model = Doc2Vec(DOCUMENTS, **SETTINGS)
    changes = [
        lambda: setattr(model, "window", 2),
        lambda: setattr(model, "epochs", 3),
        lambda: setattr(model, "syn1neg", model.syn1neg / 2),
        lambda: model.wv.vectors.__imul__(2),
        lambda: model.update([TaggedDocument(["new", "0:0"] * 9, ["new"])]),
    ]
    for change in changes:
        before = model.infer_vector(TEXT[0])
        change()
        fresh = pickle.loads(pickle.dumps(model)).infer_vector(TEXT[0])
        assert model.infer_vector(TEXT[0]).tobytes() == fresh.tobytes() != before.tobytes()


def test_ctrl_c_stops_inference_and_leaves_it_usable(interrupted):
    model = Doc2Vec(DOCUMENTS, **SETTINGS)
    before = model.infer_vector(TEXT[0])
    with interrupted(after=0.1, patience=30):
        model.infer_vectors(TEXT, epochs=10**8)
    np.testing.assert_array_equal(model.infer_vector(TEXT[0]), before)


class Again:
    def __init__(self, documents):
        self.documents = documents

    def __iter__(self):
        return iter(self.documents)


def test_every_kind_of_source_gives_the_same_vectors(tmp_path):
    texts = [TEXT[0], [], *TEXT[1:50], []]
    documents = [TaggedDocument(words, [i]) for i, words in enumerate(texts)]
    path, raw = write(tmp_path / "text", texts), [" ".join(words) for words in texts]
    assert list(TaggedLineDocument(path)) == documents
    expected = Doc2Vec(documents, **SETTINGS).dv
    assert not expected[[1, 51]].any()
    others = [SimpleNamespace(words=np.array(w), tags=np.array(t)) for w, t in documents]
    with open(path) as file:
        sources = [iter(documents), Again(documents), others, path, TaggedLineDocument(file)]
        models = [Doc2Vec(source, **SETTINGS) for source in sources]
    column = Column({"text": [text or None for text in raw]}, "text")
    for source in (path, texts, column, Phrases().apply(path)):
        models.append(Doc2Vec(corpus_file=source, **SETTINGS))
    raw_documents = [TaggedDocument(text, [i]) for i, text in enumerate(raw)]
    models.append(Doc2Vec(raw_documents, tokenizer="whitespace", **SETTINGS))
    for each in models:
        assert each.dv.index_to_key == expected.index_to_key
        np.testing.assert_array_equal(each.dv.vectors, expected.vectors)
    np.testing.assert_array_equal(each.infer_vector(raw[0]), each.infer_vectors(raw)[0])


def test_tags_stay_with_documents_that_are_shuffled_in_every_epoch(monkeypatch):
    monkeypatch.setattr(streaming, "_PIECE_SIZE", 1)
    text, rng = topic_text(tokens=300_000, length=700), np.random.default_rng(0)

    class Shuffled:
        def __iter__(self):
            return (TaggedDocument(text[i], [i]) for i in rng.permutation(len(text)))

    unit = Doc2Vec(Shuffled(), dm=0, epochs=2, **SETTINGS).dv.get_normed_vectors()
    topics = np.array([max("012345", key=[word[0] for word in words].count) for words in text])
    assert (topics[np.argsort(unit @ unit.T)[:, -2]] == topics).all()


def test_integer_tags_are_rows_and_others_follow():
    tags = [["b", np.int64(3)], (1, "a"), {"b"}, [("x", 1)]]
    model = Doc2Vec(map(TaggedDocument, TEXT, tags), min_count=1, **SETTINGS)
    assert model.dv.index_to_key == [0, 1, 2, 3, "b", "a", ("x", 1)]
    assert model.dv.vectors.any(axis=1).tolist() == [False, True, False, True, True, True, True]
    assert [model.dv.get_vecattr("b", name) for name in ("doc_count", "word_count")] == [2, 60]
    assert ["b" in model, TEXT[0][0] in model, 4 in model] == [True, True, False]
    np.testing.assert_array_equal(model[[3, TEXT[0][0]]], [model.dv[3], model.wv[TEXT[0][0]]])


def test_update_adds_tags_and_locks_hold_the_old():
    model = Doc2Vec(DOCUMENTS[:100], dm=0, **SETTINGS)
    before, model.dv.vectors_lockf = model.dv.vectors.copy(), np.zeros(100, np.float32)
    model.update([*DOCUMENTS[90:], TaggedDocument(TEXT[0], ["again"])])
    assert model.dv.index_to_key == [*range(300), "again"]
    np.testing.assert_array_equal(model.dv.vectors[:100], before)
    assert TOPICS[model.dv.most_similar("again")[0][0]] == TOPICS[0]


def test_given_vectors_are_the_start_and_reset_from_forgets_them():
    dv = KeyedVectors(12)
    dv["known"] = np.ones(12)
    model = Doc2Vec(dv=dv, **SETTINGS)
    model.build_vocab([*DOCUMENTS[:20], TaggedDocument(TEXT[0], ["known"])])
    assert model.dv is dv
    assert (len(dv), dv["known"].tolist()) == (21, [1] * 12)
    other = Doc2Vec(dm_concat=1, **SETTINGS)
    other.reset_from(model)
    other.train(DOCUMENTS[:20])
    assert other.dv.index_to_key == dv.index_to_key
    assert np.abs(other.dv["known"]).max() < 0.1


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (["a", "b"], r"document 1 is the list .*TaggedDocument"),
        ("a b", r"document 1 is the str .*TaggedDocument"),
        (TaggedDocument(["a"], []), "document 1 has no tags"),
        (TaggedDocument("a b", [1]), r"words of document 1 are the str .*split"),
        (TaggedDocument(["a"], "doc"), r"tags of document 1 are the str .*\['doc'\]"),
        (TaggedDocument(["a"], 7), r"tags of document 1 are the int .*\[7\]"),
        (TaggedDocument(["a"], [["doc"]]), "document 1 has the tags .* flat list"),
        (TaggedDocument(["a"], [None]), "document 1 has the tag None"),
        (TaggedDocument(["a"], [np.float32("nan")]), "document 1 has the tag .*nan"),
        (TaggedDocument(["a"], [10**12]), r"1000000000000 cannot be used.*str\(tag\)"),
        (TaggedDocument(["a"], [np.uint64(2**63)]), "cannot be used"),
        (TaggedDocument(["a"], [-1]), "-1 cannot be used"),
    ],
)
@pytest.mark.parametrize("kind", [list, Again])
def test_a_bad_document_is_named_and_changes_nothing(document, message, kind):
    model = Doc2Vec(DOCUMENTS[:20], epochs=1, **SETTINGS)
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.update(kind([TaggedDocument(["new"] * 9, ["new"]), document]))
    assert pickle.dumps(model) == before


def test_other_misuse_is_explained():
    model = Doc2Vec(DOCUMENTS[:20], epochs=1, **SETTINGS)
    for call, message in [
        (lambda: model.train(DOCUMENTS), "document 20 has the tag 20.*update"),
        (lambda: model.infer_vector("some text"), r"text\.split"),
        (lambda: model.infer_vector(TEXT), "infer_vectors"),
        (lambda: model.infer_vectors(["some", "words"]), "list of tokens"),
        (lambda: model.infer_vector(TEXT[0], epochs=0), "epochs"),
        (lambda: Doc2Vec().infer_vector(TEXT[0]), "no vocabulary"),
        (lambda: Doc2Vec(DOCUMENTS[0]), "iterable of TaggedDocument"),
        (lambda: Doc2Vec(DOCUMENTS, dm_concat=1, dm_tag_count=2), "document 0 has 1 tags"),
        (lambda: Doc2Vec(dm_concat=1, window=10**6), "lower window"),
        (lambda: Doc2Vec(sg=1), "dm="),
        (lambda: Doc2Vec(dm=2), "dm must"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_words_and_tags_go_into_one_word2vec_file(tmp_path):
    model = Doc2Vec(DOCUMENTS[:20], epochs=1, **SETTINGS)
    model.save_word2vec_format(tmp_path / "both", doctag_vec=True, fvocab=tmp_path / "counts")
    both = KeyedVectors.load_word2vec_format(tmp_path / "both", tmp_path / "counts")
    assert both.index_to_key == [*model.wv, *(f"*dt_{i}" for i in range(20))]
    np.testing.assert_array_equal(both.vectors, np.vstack([model.wv.vectors, model.dv.vectors]))


@pytest.mark.parametrize("mode", MODES)
def test_gensims_model_is_imported_and_infers_alike(mode, tmp_path):
    theirs = pytest.importorskip("gensim.models.doc2vec")
    documents = [theirs.TaggedDocument(words, [i or "first"]) for i, words in enumerate(TEXT)]
    options = {"cbow_mean": 0} if mode == "dm-sum" else MODES[mode]
    peer = theirs.Doc2Vec(documents, **SETTINGS | options)
    peer.save(str(tmp_path / "model"), sep_limit=0)
    ours = fastwv.load(tmp_path / "model")
    np.testing.assert_array_equal(ours.dv[[7, "first"]], peer.dv[[7, "first"]])
    a = ours.infer_vectors(TEXT[:20], epochs=100)
    b = np.array([peer.infer_vector(words, epochs=100) for words in TEXT[:20]])
    assert np.linalg.norm(a - b) < 0.35 * np.linalg.norm(b)
    ours.train(documents, epochs=1)


def test_version_1_stays_readable():
    model = fastwv.load(Path(__file__).parent / "data" / "doc2vec-v1.fastwv")
    assert (model.dm, model.dm_concat, model.window, model.layer1_size) == (True, 1, 1, 9)
    assert model.dv.index_to_key == [0, "second"]
    assert model.dv["second"] == pytest.approx([2.683142, 0.4114365, -1.72757])
    assert model.dv.most_similar([model.infer_vector(["c", "d"] * 9)])[0][0] == "second"
    model.train([TaggedDocument(["a", "b"], [0])])


def test_the_commands_train_infer_and_search(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "text", [*TEXT, []])
    train = ["train", "text", "--model", "doc2vec-dbow", "--vector-size", "12", "--sample", "0"]
    assert main([*train, "-o", "model"]) == main([*train, "-o", "trained.vec"]) == 0
    model = fastwv.load("model")
    np.testing.assert_array_equal(fastwv.load("trained.vec").vectors, model.dv.vectors)
    assert main(["infer", "model", "text", "-o", "inferred.vec"]) == 0
    assert "301 vectors; 1 are zero" in capsys.readouterr().out
    np.testing.assert_array_equal(fastwv.load("inferred.vec")["5"], model.infer_vector(TEXT[5]))
    assert main(["similar", "model", "5", "--documents"]) == 0
    assert TOPICS[int(capsys.readouterr().out.split()[0])] == TOPICS[5]
    assert main(["similar", "model", "0:0"]) == main([*train, "-o", "x", "--dm-concat"]) == 1
    assert main(["infer", "model", "text", "-o", "model"]) == 1
