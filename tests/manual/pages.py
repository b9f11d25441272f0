"""Finds and runs the code blocks of a Markdown page. docs/development.md gives the conventions.

As a script, it runs one page in the current folder: python pages.py PAGE
"""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^(?:<!-- (.*?) -->\n+)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
_LANGUAGES = ("python", "sh", "console")
# Ray listens on every interface, so only tests in a private network may start it.
_USES_RAY = re.compile(r"\bray\b|\bdistributed\b")


class Block(NamedTuple):
    line: int
    language: str
    code: str
    note: str

    @property
    def missing_modules(self):
        needed = self.note.split()[1:] if self.note.startswith("needs:") else []
        return [name for name in needed if find_spec(name) is None]

    def run(self, page, namespace):
        if self.language == "python":
            # Padded, so that a traceback shows the page's own line.
            exec(compile("\n" * self.line + self.code, str(page), "exec"), namespace)
            return
        script = self.code
        if self.language == "console":
            script = "\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", script, re.MULTILINE))
        subprocess.run(["bash", "-euxo", "pipefail", "-c", script], check=True)


def blocks(page):
    """The page's blocks that are meant to run here."""
    text = page.read_text("utf-8")
    for match in _BLOCK.finditer(text):
        note, language, code = match.groups("")
        is_exempt = note.startswith("not run:") or _USES_RAY.search(f"{note}\n{code}")
        if language in _LANGUAGES and not is_exempt:
            yield Block(text.count("\n", 0, match.start(3)), language, code, note)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    # The real __main__, so that what a block defines can be pickled.
    module = sys.modules["__main__"] = type(sys)("__main__")
    for block in blocks(page):
        if not block.missing_modules:
            block.run(page, vars(module))
