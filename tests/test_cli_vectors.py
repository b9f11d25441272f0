"""``fastwv similar`` and ``fastwv convert``."""

import json
from pathlib import Path

import pytest

import fastwv
from fastwv.cli import main
from fastwv.formats.detect import Format, format_of

VECTORS = "4 2\nking 1.0 1.0\nman 1.0 0.0\nwoman -1.0 0.0\nqueen -1.0 1.0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(VECTORS)


def test_similar_prints_neighbours(capsys):
    assert main(["similar", "in.txt", "king", "-n", "2"]) == 0
    assert capsys.readouterr().out.splitlines()[0] == "man\t0.7071"
    assert main(["similar", "in.txt", "king", "woman", "--minus", "man", "--json"]) == 0
    assert [word for word, _ in json.loads(capsys.readouterr().out)] == ["queen"]


def test_similar_finds_ids_and_prints_no_control_characters(capsys):
    wv = fastwv.KeyedVectors(1)
    wv.add_vectors([5, "a\x1b\nb"], [[1], [2]])
    wv.save("ids")
    assert main(["similar", "ids", "5"]) == 0
    assert capsys.readouterr().out == "'a\\x1b\\nb'\t1.0000\n"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (["out.bin"], Format.BINARY),
        (["out.VEC.gz"], Format.TEXT),
        (["out.model"], Format.NATIVE),
        (["out.bin", "--format", "glove"], Format.TEXT),
    ],
)
def test_converting_there_and_back(output, expected):
    assert main(["convert", "in.txt", *output]) == 0
    assert format_of(output[0]) is expected
    assert main(["convert", output[0], "back.txt"]) == 0
    assert Path("back.txt").read_text() == VECTORS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["similar", "in.txt", "quen"],
            "'quen' is not among the 4 keys of in.txt; did you mean 'queen'?",
        ),
        (["similar", "absent", "king"], "absent: No such file or directory"),
        (["similar", "in.txt", "king", "-n", "0"], "--topn must be at least 1"),
        (["convert", "in.txt", "out", "--encoding", "klingon"], "not a text encoding"),
        (["convert", __file__, "out"], "expected a header"),
    ],
)
def test_an_error_is_one_line(capsys, arguments, message):
    assert main(arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("out").exists()
