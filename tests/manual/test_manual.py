"""The README, the pages under docs/ and the examples: their code runs, and their links lead on."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import sample_files
from pages import PAGES, ROOT, blocks

import fastwv

# Python imports this at its start, so a block that would download something fails instead.
NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise RuntimeError("a block that needs the network must be marked <!-- not run: why -->")

sys.addaudithook(refuse)
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    sample_files.write_all(folder)
    return folder


@pytest.fixture
def python(tmp_path):
    """Runs Python in a new folder, offline, with a `fastwv` command for the package under test."""
    tools, work = tmp_path / "tools", tmp_path / "work"
    tools.mkdir()
    work.mkdir()
    (tools / "sitecustomize.py").write_text(NO_NETWORK)
    (tools / "fastwv").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m fastwv "$@"')
    (tools / "fastwv").chmod(0o755)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(tools), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(tools), os.path.dirname(fastwv.__path__[0])]),
        "MPLBACKEND": "agg",
    }

    def run(*arguments, files=None):
        if files:
            shutil.copytree(files, work, dirs_exist_ok=True)
        command = [sys.executable, *arguments]
        result = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        if result.returncode:
            pytest.fail(result.stderr, pytrace=False)
        return result.stdout

    return run


@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p))], ids=lambda page: page.name)
def test_a_pages_blocks_run(page, python, samples):
    python(ROOT / "tests/manual/pages.py", page, files=samples)
    if missing := sorted({name for block in blocks(page) for name in block.missing_modules}):
        pytest.skip(f"ran all but the blocks that need {', '.join(missing)}")


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("```python\nx = 1\n```\n\n```python\nx / 0\n```", r"(?s)line 6.*ZeroDivisionError"),
        ("```sh\nfastwv similar absent word\ntrue\n```", "No such file"),
        ("```console\n$ fastwv trian\noutput\n```", "invalid choice"),
        ("```python\nimport socket\nsocket.getaddrinfo('127.0.0.1', 0)\n```", "must be marked"),
    ],
    ids=["python", "sh", "console", "network"],
)
def test_a_broken_block_fails_unless_it_is_marked(python, tmp_path, block, error):
    page = tmp_path / "page.md"
    page.write_text(block)
    with pytest.raises(pytest.fail.Exception, match=error):
        python(ROOT / "tests/manual/pages.py", page)
    page.write_text(re.sub(r"```\w", r"<!-- not run: broken -->\n\g<0>", block))
    assert not any(blocks(page))


@pytest.mark.parametrize(
    ("example", "arguments", "expected"),
    [
        ("text.py", [], r"neighbours of 'integerr': integer"),
        ("text.py", ["wiki.txt", "king"], r"neighbours of 'king': \w+"),
        ("item2vec.py", [], r"same aisle: (9\d|100)%"),
        ("from_gensim.py", [], r"odd one out: hammer"),
    ],
)
def test_an_example_runs(python, samples, example, arguments, expected):
    assert re.search(expected, python(ROOT / "examples" / example, *arguments, files=samples))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("module", [fastwv, fastwv.evaluation, fastwv.plot])
def test_the_api_page_lists_every_export(module):
    code = " ".join(re.findall(r"`[^`]+`", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(module.__all__) - set(re.findall(r"\w+", code)) == set()
