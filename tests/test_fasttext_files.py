"""Facebook's .bin files, against the real fastText program and against damage."""

import gzip
import io
import os
import shutil
import struct
import subprocess
import tracemalloc
from functools import partial

import numpy as np
import pytest
from corpus_sources import Repeatable
from numpy.testing import assert_allclose, assert_array_equal
from test_fasttext import TEXT, UNSEEN, make

import fastwv
from fastwv import load_facebook_model, load_facebook_vectors, save_facebook_model
from fastwv.cli import main
from fastwv.formats.errors import FormatError, TruncatedError

# Invalid UTF-8, and beside the first two the valid text that their escapes look like.
ODD_WORDS = [b"caf\xe9", b"caf\\xe9", b"caf\xe8", b"\xe8\xaa", b"\x80abc"]
QUERIES = [word.encode() for word in UNSEEN if word] + [b"</s>", b"caf\xe7s"]


@pytest.fixture(scope="module")
def program():
    path = shutil.which("fasttext")
    if path is None:
        pytest.skip("needs the fasttext program, as from `apt-get install fasttext`")
    return lambda *words, **options: (
        subprocess.run([path, *map(str, words)], check=True, capture_output=True, **options).stdout
    )


@pytest.fixture(scope="module")
def train_real(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    lines = [" ".join(sentence).encode() for sentence in TEXT]
    lines += [b" ".join([b"__label__odd", *ODD_WORDS])] * 9
    (folder / "text").write_bytes(b"\n".join(lines) + b"\n")

    def train(name, command, *flags):
        # With fewer than eleven threads, fastText leaves part of its matrix uninitialised.
        settings = "-dim", 12, "-bucket", 500, "-thread", 11, "-epoch", 5, "-t", 1, *flags
        program(command, "-input", folder / "text", "-output", folder / name, *settings)
        return folder / f"{name}.bin"

    return train


def real_vectors(program, path, words):
    lines = program("print-word-vectors", path, input=b"\n".join(words)).splitlines()
    return np.array([line.split()[1:] for line in lines], float)


@pytest.mark.parametrize(
    "job",
    [("skipgram",), ("cbow", "-minn", 1, "-maxn", 3), ("cbow", "-loss", "softmax", "-maxn", 0)],
    ids=str,
)
def test_a_real_model_gives_the_same_vectors(program, train_real, job, tmp_path):
    path = train_real("model", *job)
    model = fastwv.load(path)
    wv = model.wv
    words = [line.split()[0] for line in path.with_suffix(".vec").read_bytes().splitlines()[1:]]
    assert len(words) == len(wv.key_to_index) == 30 + 1 + len(ODD_WORDS)
    assert wv.key_to_index["caf\\xe9"] == words.index(b"caf\\xe9")
    assert_allclose(wv.vectors, real_vectors(program, path, words), rtol=1e-3, atol=1e-5)
    if wv.bucket:
        keys = [word.decode(errors="surrogateescape") for word in QUERIES]
        assert_allclose(wv[keys], real_vectors(program, path, QUERIES), rtol=1e-3, atol=1e-5)

    model.save(tmp_path / "native")
    save_facebook_model(fastwv.load(tmp_path / "native"), tmp_path / "again.bin")
    same = (real_vectors(program, each, words + QUERIES) for each in (path, tmp_path / "again.bin"))
    assert_array_equal(*same)


@pytest.mark.parametrize("loss", ["hs", "ns", "softmax"])
def test_training_goes_on_from_a_real_models_loss(train_real, loss):
    model = load_facebook_model(train_real("model", "skipgram", "-loss", loss))
    if loss == "hs":
        model.negative = 0
    text = [[*sentence, "</s>"] for sentence in TEXT]

    def present_loss():
        model.train(text, epochs=1, start_alpha=1e-9, end_alpha=1e-9)
        return model.history[-1]

    loaded = present_loss()
    model.train(text, epochs=3)
    # Output rows that were misread, as under another tree, would be far from the optimum.
    assert loaded == pytest.approx(present_loss(), rel=0.1)


def test_the_tree_is_fasttexts_even_where_counts_tie(program, tmp_path):
    """A classifier with hs prints each leaf's probability, which only the same tree gives."""
    counts = np.int64([8, 4, 4, 4, 2, 2, 2, 1, 1, 1, 1])
    lines = [f"__label__{label} a" for label in np.repeat(np.arange(len(counts)), counts)]
    (tmp_path / "text").write_text("\n".join(lines) + "\n")
    flags = "-input", tmp_path / "text", "-output", tmp_path / "m", "-loss", "hs", "-thread", 1
    program("supervised", *flags, "-dim", 4, "-epoch", 1)
    data = bytearray((tmp_path / "m.bin").read_bytes())
    rng = np.random.default_rng(0)
    inputs, nodes = rng.normal(size=(2, 4)).astype("<f4"), rng.normal(size=(11, 4)).astype("<f4")
    data[-nodes.nbytes :] = nodes.tobytes()
    data[-nodes.nbytes - 17 - inputs.nbytes : -nodes.nbytes - 17] = inputs.tobytes()
    (tmp_path / "m.bin").write_bytes(data)
    printed = program("predict-prob", tmp_path / "m.bin", "-", 11, input=b"a\n").split()
    in_file_order = sorted(
        zip(printed[::2], map(float, printed[1::2]), strict=True),
        key=lambda pair: data.index(pair[0] + b"\0"),
    )

    starts, branches = fastwv.sampling.Tree.huffman(counts).paths
    scores = nodes[branches >> 1] @ inputs.mean(axis=0) * np.where(branches & 1, 1, -1)
    ours = np.multiply.reduceat(1 / (1 + np.exp(-scores)), starts[:-1])
    assert_allclose(ours, [chance for _, chance in in_file_order], atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{"sg": 1}, {"hs": 1, "negative": 0, "min_n": 1}, {"bucket": 0}], ids=str
)
def test_fasttext_opens_a_model_saved_here(program, settings, tmp_path):
    model = make([[*sentence, "</s>"] for sentence in TEXT], **settings)
    model.update([["walks", "größte"]] * 99)
    save_facebook_model(model, tmp_path / "model.bin")
    words = [word for word in (*model.wv.index_to_key, *UNSEEN) if word and word in model.wv]
    found = real_vectors(program, tmp_path / "model.bin", [word.encode() for word in words])
    assert_allclose(found, model.wv[words], rtol=1e-3, atol=1e-5)


def test_real_classifiers_are_named(program, train_real):
    path = train_real("classifier", "supervised", "-maxn", 3, "-epoch", 1)
    with pytest.raises(NotImplementedError, match="supervised"):
        fastwv.load(path)
    for pruning in ((), ("-cutoff", 300)):
        program(
            "quantize", "-input", path.parent / "text", "-output", path.with_suffix(""), *pruning
        )
        with pytest.raises(FormatError, match="quantized"):
            load_facebook_vectors(path.with_suffix(".ftz"))


@pytest.fixture(scope="module")
def model():
    return make(TEXT, bucket=100)


@pytest.fixture(scope="module")
def data(model):
    stream = io.BytesIO()
    save_facebook_model(model, stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "mmap"), [("m.bin", None), ("m.bin", "r"), ("m.bin.gz", None), ("m.zst", None)]
)
def test_a_round_trip_loses_nothing(model, data, tmp_path, name, mmap):
    save_facebook_model(model, tmp_path / name)
    loaded, again = fastwv.load(tmp_path / name, mmap=mmap), io.BytesIO()
    words = [*model.wv.index_to_key, *UNSEEN]
    assert_array_equal(loaded.wv[words], model.wv[words])
    assert_array_equal(load_facebook_vectors(tmp_path / name, mmap=mmap)[words], model.wv[words])
    save_facebook_model(loaded, again)
    assert again.getvalue() == data
    with pytest.raises(RuntimeError, match="update=True"):
        loaded.build_vocab(TEXT)
    loaded.train(TEXT)
    assert loaded.history[0] < 1.05 * model.history[-1]
    loaded.update([["walks", "walkable"]] * 9)
    assert loaded.wv.has_index_for("walkable")


def test_a_loaded_model_trains_on_a_stream_of_a_stated_length(data):
    model = load_facebook_model(io.BytesIO(data))  # which knows its words, but not its sentences
    _, read = model.train(Repeatable(TEXT), total_examples=len(TEXT), epochs=1)
    assert read == sum(map(len, TEXT))


def test_a_matrix_of_many_blocks(tmp_path):
    model = make(TEXT, bucket=800_000, epochs=1)
    save_facebook_model(model, tmp_path / "m.bin")
    with open(tmp_path / "m.bin", "rb") as stream:
        for source in (tmp_path / "m.bin", stream):
            assert np.array_equal(
                load_facebook_vectors(source).vectors_ngrams, model.wv.vectors_ngrams
            )


def test_files_older_than_the_magic_number(model, data):
    inputs = data.index(b"\0" + struct.pack("<2q", 130, 12))
    outputs = data.rindex(b"\0" + struct.pack("<2q", 30, 12))
    old = data[8:84] + data[92:inputs] + data[inputs + 1 : outputs] + data[outputs + 1 :]
    loaded = fastwv.load(io.BytesIO(old))
    assert_array_equal(loaded.wv[UNSEEN], model.wv[UNSEEN])
    assert_array_equal(loaded.syn1neg, model.syn1neg)


def test_another_encoding_keeps_its_hashes():
    model, stream = make(min_count=1), io.BytesIO()
    model.update([["který".encode("cp852"), "žádný".encode("cp852")]] * 9)
    save_facebook_model(model, stream)
    loaded = load_facebook_model(io.BytesIO(stream.getvalue()), encoding="cp852")
    for word in ("který", "žádná"):
        assert_array_equal(loaded.wv[word], model.wv[word.encode("cp852")])
    assert loaded.wv["日本語"].any()
    with pytest.raises(ValueError, match="hashed in cp852"):
        save_facebook_model(loaded, io.BytesIO(), encoding="utf-8")


@pytest.mark.parametrize(("keys", "message"), [(["a\0", "b"], "NUL"), ([1, "1"], "one word")])
def test_keys_that_the_file_cannot_hold(keys, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        save_facebook_model(make([keys] * 9), tmp_path / "m.bin")
    assert not os.listdir(tmp_path)


def test_every_cut_is_reported(data, tmp_path):
    for size in [*range(4, 200), *range(200, len(data), 97), len(data) - 1]:
        (tmp_path / "m.bin").write_bytes(data[:size])
        for source in (tmp_path / "m.bin", io.BytesIO(data[:size])):
            with pytest.raises(TruncatedError, match="truncated"):
                load_facebook_model(source)


def patched(data, offset, layout, *values):
    return data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout) :]


def with_buckets(data, bucket):
    shape = data.index(struct.pack("<2q", 130, 12))
    return patched(patched(data, 40, "<i", bucket), shape, "<q", 30 + bucket)


LIES = {
    "version 13": lambda data: patched(data, 4, "<i", 13),
    "dim is -1": lambda data: patched(data, 8, "<i", -1),
    "supervised": lambda data: patched(data, 36, "<i", 3),
    "max_n is 1,000,000": lambda data: patched(data, 48, "<i", 10**6),
    "sample is nan": lambda data: patched(data, 56, "<d", float("nan")),
    "input matrix of 2,000,000,030": lambda data: patched(data, 40, "<i", 2 * 10**9),
    "do not make 31 entries": lambda data: patched(data, 64, "<i", 31),
    "2,000,000,000": lambda data: patched(data, 64, "<2i", 2 * 10**9, 2 * 10**9),
    "a word twice": lambda data: data.replace(b"walkers\0", b"walking\0"),
    "quantized": lambda data: patched(data, 84, "<q", 0),
    "truncated": partial(with_buckets, bucket=10**7),
    "truncated|GB of matrices": partial(with_buckets, bucket=2 * 10**9),
    "not a fastText model: it is text": lambda data: b"2 1\na 0.5\nb 0.5\n",
}


@pytest.mark.parametrize("message", LIES)
@pytest.mark.parametrize("name", ["m.bin", "m.bin.gz"])
def test_a_lying_file_is_refused_without_a_large_allocation(data, message, name, tmp_path):
    lie = LIES[message](data)
    (tmp_path / name).write_bytes(gzip.compress(lie) if name.endswith(".gz") else lie)
    __import__("smart_open")  # so that its own memory is not counted
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=message):
            load_facebook_model(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_the_commands_train_and_convert(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").write_text("\n".join(map(" ".join, TEXT)), encoding="utf-8")
    for command in (
        "train text --model fasttext --vector-size 8 --bucket 300 --min-n 2 -o trained.bin",
        "convert trained.bin native",
        "convert native again.gz --format fasttext",
        "convert native plain.bin --format binary",
        "similar trained.bin walkable",
    ):
        assert not main(command.split())
    assert "walk" in capsys.readouterr().out
    trained = load_facebook_vectors("trained.bin")
    assert (trained.min_n, trained.bucket) == (2, 300)
    assert_array_equal(load_facebook_vectors("again.gz")[UNSEEN], trained[UNSEEN])
    assert_array_equal(fastwv.load("plain.bin").vectors, trained.vectors)
    assert main(["convert", "plain.bin", "no.bin", "--format", "fasttext"])
    assert "needs a FastText" in capsys.readouterr().err
