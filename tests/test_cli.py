"""What holds for every command: help that is enough to use it, and errors in one line."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from toy import topic_text

from fastwv import Cooccurrences, Word2Vec, cli
from fastwv.utils import save_as_line_sentence

# Each way for a command to read a file.
READERS = [
    "train {} -o out",
    "train {} -o out --column text",
    "train text.txt -o out --pretrained {}",
    "train text.txt -o out --phrases {}",
    "phrases {}",
    "similar {} word",
    "convert {} out.txt",
    "evaluate {} --sets pairs.tsv",
    "evaluate model --sets {}",
    "evaluate model --classify {}",
    "evaluate model --tag {}",
    "plot {} -o out.html",
]
UNREADABLE = ["absent", "empty", "junk", "junk.gz", "folder", "counts", "unknown://kind/of/url"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("files"), topic_text(1000)
    save_as_line_sentence(text, folder / "text.txt")
    Word2Vec(text, vector_size=4, epochs=1).save(folder / "model")
    Cooccurrences.from_corpus(text).save(folder / "counts")
    (folder / "pairs.tsv").write_text("0:0\t0:1\t9\n0:0\t1:0\t1\n")
    (folder / "numbers.jsonl").write_text('{"text": 5}\n')
    (folder / "empty").touch()
    (folder / "folder").mkdir()
    for name in ("junk", "junk.gz"):
        (folder / name).write_bytes(bytes(range(256)))
    return folder


@pytest.fixture
def failure(files, monkeypatch, capsys):
    """Runs a command that must fail with one line and write nothing; gives its status and line."""
    monkeypatch.chdir(files)
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("it tried a download"))

    def run(command):
        try:
            status = cli.main(shlex.split(command))
        except SystemExit as exit:
            status = exit.code
        output, errors = capsys.readouterr()
        [line] = errors.splitlines()
        assert line.startswith("fastwv")
        assert not output
        assert not list(Path().glob("out*"))
        return status, line

    return run


@pytest.mark.parametrize("name", UNREADABLE)
@pytest.mark.parametrize("reader", READERS)
def test_an_unreadable_file_is_one_line(failure, reader, name):
    status, line = failure(reader.format(name))
    assert status == 1
    assert name != "absent" or "absent: No such file" in line or "absent is neither a file" in line


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("", 2, "required: COMMAND (see fastwv --help)"),
        ("trian", 2, "invalid choice"),
        ("train text.txt", 2, "--output (see fastwv train --help)"),
        ("train text.txt -o out --epochs many", 2, "invalid int value"),
        ("info 'two\nlines'", 2, "unrecognized arguments: two lines"),
        ("similar 'two\nlines' word", 1, "two lines: No such file"),
        ("train text.txt -o out --alpha 50", 1, "choose a lower alpha"),
        ("train text.txt -o out --model glove --max-memory nan", 1, "max_memory"),
        ("train numbers.jsonl -o out --column text", 1, "numbers.jsonl, row 0"),
        ("evaluate model --classify ''", 1, "file is empty"),
        ("convert model absent/out", 1, "No such file"),
    ],
)
def test_a_wrong_argument_is_one_line(failure, command, status, message):
    actual, line = failure(command)
    assert actual == status
    assert message in line


@pytest.mark.parametrize(("options", "traced"), [([], False), (["-X", "dev"], True)])
def test_the_process_fails_and_only_dev_mode_shows_a_traceback(tmp_path, options, traced):
    command = [sys.executable, *options, "-m", "fastwv", "similar", tmp_path / "absent", "word"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "No such file" in result.stderr
    assert ("Traceback" in result.stderr) == traced


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_help_explains_the_command_and_every_argument(name):
    parser = cli._parser()
    command = parser._subparsers._group_actions[0].choices[name]
    summary = command.description.splitlines()[0]
    assert " ".join(summary.split()[:3]) in parser.format_help()
    assert summary in command.format_help()
    assert [action.dest for action in command._actions if not action.help] == []
