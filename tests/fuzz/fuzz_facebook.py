"""fastText's .bin files, and the n-gram hashes. An input's first byte picks the options."""

import io
import struct
import tempfile
from pathlib import Path

import numpy as np

import fastwv
from fastwv.formats.errors import FormatError

ENCODINGS = ["utf-8", "cp852", "cp932", "ascii"]
SCRATCH = tempfile.TemporaryDirectory()


def written(model):
    stream = io.BytesIO()
    fastwv.save_facebook_model(model, stream)
    return stream.getvalue()


def fuzz_one(data):
    """What is read must be whole, and must come back the same when it is written."""
    options, content = data[0] if data else 0, data[1:]
    encoding, source = ENCODINGS[options % 4], io.BytesIO(content)
    if options & 4:
        source = Path(SCRATCH.name, "model.bin")
        source.write_bytes(content)
    try:
        model = fastwv.load_facebook_model(
            source, encoding, mmap="r" if options & 12 == 12 else None
        )
    except FormatError:
        return
    wv = model.wv
    assert len(wv.vectors) == len(wv.index_to_key) == len(wv.key_to_index)
    if len(wv):
        words = [word for word in (*wv.index_to_key, content[-20:]) if word in wv]
        back = fastwv.load_facebook_vectors(io.BytesIO(written(model)), encoding)
        assert back.index_to_key == wv.index_to_key
        assert np.array_equal(back[words], wv[words], equal_nan=True)


def seeds():
    text = [["größe", b"caf\xe9", "caf\\xe9", "</s>"]] * 9
    for settings in ({"bucket": 3}, {"bucket": 2, "hs": 1, "min_n": 1}, {"bucket": 0, "sg": 1}):
        data = written(fastwv.FastText(text, vector_size=2, workers=1, **settings))
        inputs = data.index(b"\0" + struct.pack("<2q", 4 + settings["bucket"], 2))
        unversioned = data[8:84] + data[92:inputs] + data[inputs + 1 : -49] + data[-48:]
        for options in (0, 2, 4, 13):
            yield from (bytes([options]) + data, bytes([options]) + unversioned)
