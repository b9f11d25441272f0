import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toy import topic_text

import fastwv
from fastwv._native import kernels
from fastwv.cli import main

TEXT = topic_text(tokens=5000)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(map(" ".join, TEXT)))
    return str(tmp_path / "corpus.txt")


@pytest.mark.parametrize("name", ["out.fastwv", "out.bin", "out.vec.gz"])
@pytest.mark.parametrize(("model", "sg"), [("skipgram", 1), ("cbow", 0)])
def test_train_writes_what_the_class_gives(corpus, tmp_path, capsys, model, sg, name):
    options = ["--model", model, "--vector-size", "8", "--workers", "1", "--hs"]
    assert main(["train", corpus, "-o", str(tmp_path / name), *options]) == 0
    assert "30 vectors from 5,000 words" in capsys.readouterr().out
    expected = fastwv.Word2Vec(TEXT, sg=sg, vector_size=8, workers=1, hs=1).wv
    loaded = fastwv.load(tmp_path / name)
    np.testing.assert_array_equal(getattr(loaded, "wv", loaded).vectors, expected.vectors)


def test_train_reads_standard_input(tmp_path):
    command = [sys.executable, "-m", "fastwv", "train", "-", "--tokenizer", "words"]
    result = subprocess.run(
        [*command, "-o", tmp_path / "out"], input=b"The cat, the hat.\n" * 9, capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert fastwv.load(tmp_path / "out").wv.get_vecattr("the", "count") == 18


def test_train_reads_several_files_or_a_column(corpus, tmp_path):
    output, table = str(tmp_path / "out"), tmp_path / "reviews.csv"
    assert main(["train", corpus, corpus, "-o", output, "--tokenizer", "whitespace"]) == 0
    assert fastwv.load(output).corpus_total_words == 10_000
    table.write_text("stars,text\n" + '5,"Good, very good"\n' * 9)
    assert main(["train", str(table), "--column", "text", "-o", output]) == 0
    assert set(fastwv.load(output).wv) == {"Good,", "very", "good"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "0"], "window must be"),
        (["--min-count", "99999"], "removes every word"),
        (["--alpha", "1000"], "diverged"),
        (["-o", "no/such/folder/out"], "cannot write"),
        (["-o", "corpus.txt"], "is part of the corpus"),
    ],
)
def test_train_reports_errors_in_one_line(corpus, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["train", corpus, "-o", "out", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir() == ["corpus.txt"]


@pytest.mark.parametrize("name", [".", "*.txt"])
def test_train_keeps_a_file_that_a_folder_or_glob_names(corpus, monkeypatch, capsys, name):
    monkeypatch.chdir(Path(corpus).parent)
    text = Path(corpus).read_bytes()
    assert main(["train", name, "-o", corpus]) == 1
    assert "is part of the corpus" in capsys.readouterr().err
    assert Path(corpus).read_bytes() == text


def test_info(capsys):
    assert main(["info"]) == 0
    assert f"kernel set: {kernels.active()}" in capsys.readouterr().out


def test_demo_finds_sensible_neighbours(capsys):
    assert main(["demo", "matrix", "qwertyuiop"]) == 0
    *_, speed, _, matrix, unknown = capsys.readouterr().out.splitlines()
    assert "million words a second" in speed
    assert any(word in matrix for word in ("matrices", "symmetric", "triangular", "definite"))
    assert "too rare" in unknown


def test_unbuilt_sources_say_what_to_run(tmp_path):
    compiled = shutil.ignore_patterns("*.so", "*.pyd")
    shutil.copytree(Path(fastwv.__file__).parent, tmp_path / "fastwv", ignore=compiled)
    command = [sys.executable, "-c", "import fastwv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "pip install -e ." in result.stderr.splitlines()[-1]
