"""The saved format, the import of gensim's pickles, and atomic writing."""

import copy
import functools
import http.server
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import fastwv
from fastwv import KeyedVectors
from fastwv.formats.atomic import atomic_write
from fastwv.formats.errors import FormatError

KEYS = ["word", "two\nlines \ud800", 7, -(2**70), b"\xff", ("pair", (1, b"")), 2.5]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


class Mine(KeyedVectors):
    def __init__(self, label):
        super().__init__(3)
        self.label = label


def sample(wv=None):
    wv = KeyedVectors(3) if wv is None else wv
    wv.add_vectors(KEYS, np.arange(21).reshape(7, 3) / 4)
    wv.expandos["count"] = np.arange(7, 0, -1, dtype=np.int64)
    return wv


def assert_same(wv, other):
    assert [(type(key), key) for key in wv.index_to_key] == [
        (type(key), key) for key in other.index_to_key
    ]
    assert wv.key_to_index == other.key_to_index
    assert (wv.vectors.dtype, wv.vectors.tolist()) == (other.vectors.dtype, other.vectors.tolist())
    assert {name: column.tolist() for name, column in wv.expandos.items()} == {
        name: column.tolist() for name, column in other.expandos.items()
    }


def reloaded(wv, kind=KeyedVectors):
    stream = io.BytesIO()
    wv.save(stream)
    stream.seek(0)
    return kind.load(stream)


@pytest.mark.parametrize("name", ["saved", "saved.gz"])
def test_keys_keep_their_types(tmp_path, name):
    sample().save(tmp_path / name)
    loaded = fastwv.load(tmp_path / name)
    assert_same(loaded, sample())
    assert loaded.vectors.flags.writeable
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize(
    "clone",
    [copy.deepcopy, lambda wv: pickle.loads(pickle.dumps(wv)), lambda wv: reloaded(wv, Mine)],
)
def test_a_copy_keeps_what_users_added(clone):
    wv = sample(Mine({"$when": (1, float("inf")), 2: {b"x"}}))
    wv.vectors = np.asfortranarray(wv.vectors)
    wv.vectors_lockf = np.zeros(7, np.float32)
    wv.set_vecattr("word", "tag", "noun")
    wv.key_to_index["alias"] = 2
    del wv.key_to_index[2.5]
    other = clone(wv)
    assert_same(other, wv)
    assert (type(other), other.label, other.vectors_lockf.tolist()) == (Mine, wv.label, [0] * 7)
    assert not np.shares_memory(other.vectors, wv.vectors)


def test_what_a_file_cannot_hold_is_reported(tmp_path):
    wv = sample()
    wv.hook = print
    with pytest.warns(UserWarning, match="'hook' is not saved"):
        assert not hasattr(reloaded(wv), "hook")
    wv.add_vector(object(), np.ones(3))
    with pytest.raises(TypeError, match="object in index_to_key"):
        wv.save(tmp_path / "saved", ignore=["hook"])
    assert os.listdir(tmp_path) == []


def test_an_empty_set_survives(tmp_path):
    KeyedVectors(5).save(tmp_path / "empty")
    assert fastwv.load(tmp_path / "empty", mmap="r").vectors.shape == (0, 5)


def test_mapping(tmp_path):
    sample().save(tmp_path / "saved")
    mapped = KeyedVectors.load(tmp_path / "saved", mmap="r")
    assert isinstance(mapped.vectors, np.memmap)
    assert not mapped.vectors.flags.writeable
    assert mapped.most_similar("word") == sample().most_similar("word")
    mapped.save(tmp_path / "saved.gz")
    with pytest.raises(OSError, match="cannot be mapped"):
        KeyedVectors.load(tmp_path / "saved.gz", mmap="r")
    with pytest.raises(ValueError, match="mmap must be"):
        KeyedVectors.load(tmp_path / "saved", mmap="w+")


def test_version_1_stays_readable():
    assert_same(fastwv.load(Path(__file__).parent / "data" / "keyedvectors-v1.fastwv"), sample())


def test_a_url_is_read(tmp_path):
    pytest.importorskip("requests")
    sample().save(tmp_path / "saved.gz")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert_same(fastwv.load(f"http://127.0.0.1:{server.server_port}/saved.gz"), sample())
        finally:
            server.shutdown()


def test_every_truncation_is_an_error(tmp_path):
    sample().save(tmp_path / "whole")
    content = (tmp_path / "whole").read_bytes()
    for length in range(0, len(content), 13):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(FormatError, match="cut"):
            KeyedVectors.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda meta, tensors: meta.update(fastwv="2"), "version 2.*upgrade"),
        (lambda meta, tensors: meta.pop("fastwv"), "not one saved by fastwv"),
        (lambda meta, tensors: meta.update(tree='{"$record": ["os.system", {}]}'), "not a model"),
        (lambda meta, tensors: tensors.update(vectors=np.ones((6, 3))), "7 keys do not fit"),
        (lambda meta, tensors: tensors.pop("expandos.count"), "damaged"),
    ],
)
def test_a_file_that_does_not_add_up_is_refused(tmp_path, change, cause):
    sample().save(tmp_path / "saved")
    with safe_open(tmp_path / "saved", "np") as file:
        metadata, names = file.metadata(), file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    assert json.loads(metadata["tree"])["$record"][0] == "KeyedVectors"
    change(metadata, tensors)
    save_file(tensors, tmp_path / "changed", metadata)
    with pytest.raises(FormatError, match=cause):
        fastwv.load(tmp_path / "changed")


def test_the_wrong_loader_names_the_right_one(tmp_path):
    (tmp_path / "vectors").write_text("1 2\nword 1.5 2.5\n")
    with pytest.raises(FormatError, match="load_word2vec_format"):
        KeyedVectors.load(tmp_path / "vectors")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("kv", {}),
        ("kv", {"sep_limit": 1}),
        ("kv.gz", {"sep_limit": 1}),
        ("kv", {"pickle_protocol": 2}),
        ("kv", {"pickle_protocol": 5}),
    ],
)
def test_gensims_pickles_are_imported(tmp_path, name, options):
    theirs = sample(pytest.importorskip("gensim").models.KeyedVectors(3))
    theirs.set_vecattr("word", "path", np.arange(3).tolist())
    theirs.note = np.float32(1.5)
    theirs.save(str(tmp_path / name), **options)
    ours = fastwv.load(tmp_path / name)
    assert_same(ours, theirs)
    assert (type(ours), ours.note, ours.vectors.flags.writeable) == (KeyedVectors, 1.5, True)
    assert_same(reloaded(ours), theirs)


def test_gensims_side_files_are_mapped_and_missed(tmp_path):
    theirs = sample(pytest.importorskip("gensim").models.KeyedVectors(3))
    theirs.save(str(tmp_path / "kv"), sep_limit=1)
    assert isinstance(KeyedVectors.load(tmp_path / "kv", mmap="r").vectors, np.memmap)
    side = tmp_path / "kv.vectors.npy"
    side.write_bytes(side.read_bytes()[:-5])
    with pytest.raises(FormatError, match=r"kv\.vectors\.npy is truncated"):
        KeyedVectors.load(tmp_path / "kv")
    side.unlink()
    with pytest.raises(FileNotFoundError, match=r"kv\.vectors\.npy"):
        KeyedVectors.load(tmp_path / "kv")


def test_a_pickle_that_names_anything_else_is_refused(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(FormatError, match=r"mkdir, which is not on fastwv's allow-list"):
        fastwv.load(io.BytesIO(pickle.dumps(MakesAFolder())))
    assert not (tmp_path / "ran").exists()
    with pytest.raises(FormatError, match="not of a model"):
        fastwv.load(io.BytesIO(pickle.dumps({"word": [1.0]})))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"Nr\xff\xff\xff\x07.", "cannot hold 134,217,727 objects"),
        (b"Np134217727\n.", "breaks off"),
        (b"B\xff\xff\xff\x7f.", "lacks the 2,147,483,647 bytes"),
        (b"\x96" + bytes(5) + b"\x01\0\0.", "lacks the 1,099,511,627,776 bytes"),
        (b"\x95\x02" + bytes(7) + b"J\0\0\0\0.", "breaks off"),
        (b"cnumpy\ndtype", "breaks off"),
    ],
)
def test_a_damaged_pickle_is_refused_before_it_allocates(body, cause):
    with pytest.raises(FormatError, match=f"damaged pickle.*{cause}"):
        fastwv.load(io.BytesIO(b"\x80\x04" + body))


SAVE_UNDER_A_SIZE_LIMIT = """
import resource, signal, sys, numpy, fastwv
wv = fastwv.KeyedVectors(100)
wv.add_vectors(list(range(1000)), numpy.ones((1000, 100)))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    getattr(wv, sys.argv[2])(sys.argv[1])
except OSError:
    sys.exit(3)
"""


@posix_only
@pytest.mark.parametrize("method", ["save", "save_word2vec_format"])
@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "killed"])
def test_a_failed_save_leaves_the_previous_file(tmp_path, method, killed):
    (tmp_path / "saved").write_bytes(b"previous")
    arguments = [tmp_path / "saved", method, "SIG_DFL" if killed else "SIG_IGN"]
    process = subprocess.run([sys.executable, "-B", "-c", SAVE_UNDER_A_SIZE_LIMIT, *arguments])
    assert process.returncode == (-signal.SIGXFSZ if killed else 3)
    assert (tmp_path / "saved").read_bytes() == b"previous"
    assert killed or os.listdir(tmp_path) == ["saved"]


@posix_only
def test_saving_keeps_links_and_modes(tmp_path):
    (tmp_path / "plain").touch()
    sample().save(tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "plain").chmod(0o640)
    (tmp_path / "link").symlink_to("plain")
    sample().save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "plain").stat().st_mode & 0o777 == 0o640
    assert_same(fastwv.load(tmp_path / "plain"), sample())


@posix_only
def test_a_pipe_is_written_and_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=sample().save, args=[tmp_path / "pipe"])
    writer.start()
    assert_same(fastwv.load(tmp_path / "pipe"), sample())
    writer.join()


def test_a_missing_folder_is_named_not_the_draft(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match=r"absent.out'"),
        atomic_write(tmp_path / "absent/out"),
    ):
        pass
