"""The pytest plugin under which gensim's tests meet fastwv's classes."""

import sys
from fnmatch import fnmatchcase
from pathlib import Path

import gensim.test.utils
import pytest

import fastwv
from fastwv.training import plan

LISTS = Path(__file__).parent / "expected_failures"


def pytest_configure():
    # Whatever fastwv lacks, such as a private helper that a test imports, stays gensim's.
    fastwv.patch_gensim()
    keyedvectors = sys.modules["gensim.models.keyedvectors"]
    assert keyedvectors.KeyedVectors is fastwv.KeyedVectors
    keyedvectors._load_word2vec_format = load_word2vec_format

    # Many tests assert a word's rank, which Hogwild would leave to chance: train on one worker.
    plan._MIN_PAIRS_TO_SHARE = float("inf")

    datapath = gensim.test.utils.datapath
    # One test writes this file, which must not land in the installed package.
    gensim.test.utils.datapath = lambda name: (
        gensim.test.utils.get_tmpfile(name) if name == "high_precision.kv.bin" else datapath(name)
    )


def load_word2vec_format(cls, binary_chunk_size, **options):
    """Stands in for the private reader, which the tests call to vary its block size."""
    return cls.load_word2vec_format(**options)


def expected_failures(module):
    lines = (LISTS / f"{module}.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if line and not line.startswith("#"))


def pytest_collection_modifyitems(items):
    # A module that imports another's test class would run it again.
    items[:] = [
        item for item in items if not item.cls or item.cls.__module__ == item.module.__name__
    ]
    for module in {item.path.stem for item in items}:
        for pattern, reason in expected_failures(module).items():
            listed = [
                item for item in items if fnmatchcase(item.nodeid.partition("::")[2], pattern)
            ]
            if not listed:
                raise pytest.UsageError(f"{module}.txt lists {pattern}, which matches no test")
            for item in listed:
                strict = not reason.startswith("sometimes")
                item.add_marker(pytest.mark.xfail(reason=reason, strict=strict))
