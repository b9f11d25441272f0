"""Runs gensim's own tests, from its installed wheel, against fastwv.

Each file in expected_failures/ is named after one of gensim's test modules, and has it run. Its
lines are ``pattern: reason``, where the pattern matches ``Class::test``. A listed test must fail,
unless its reason begins with "sometimes".
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODULES = sorted(path.stem for path in HERE.glob("expected_failures/*.txt"))


@pytest.mark.parametrize("module", MODULES)
def test_gensims_tests_pass(module, tmp_path):
    if not (find_spec("gensim") and find_spec("testfixtures")):
        pytest.skip("needs gensim and testfixtures")
    (tmp_path / "pytest.ini").touch()
    # In a process of its own, since the patch cannot be undone.
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings"]
    command += ["-c", tmp_path / "pytest.ini", "-p", "gensim_plugin"]
    paths = [str(HERE), *filter(None, sys.path)]
    result = subprocess.run(
        [*command, "--pyargs", f"gensim.test.{module}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    print(result.stdout, result.stderr)
    assert result.returncode == 0
