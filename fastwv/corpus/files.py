"""Finds the files that a path, folder, glob or URL names."""

import errno
import glob
import os
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from fastwv.formats.streams import COMPRESSION_SUFFIXES, local_path, open_input

_URL = re.compile(r"[a-z][a-z0-9+]*://\S+")


def is_location(source: Any) -> bool:
    """Whether `source` is a path or URL."""
    return isinstance(source, str | os.PathLike)


def is_file(source: Any) -> bool:
    """Whether `source` is a path, a URL or an open file."""
    return is_location(source) or (hasattr(source, "read") and hasattr(source, "close"))


def open_file(file: Any) -> AbstractContextManager[Any]:
    """Open a path or URL for bytes. An open file, binary or text, is left as it is."""
    return open_input(file) if is_location(file) else nullcontext(file)


def find_files(source: Any) -> list[Any]:
    """The files of a source, in order of name: paths, URLs or open files.

    Folders are searched to any depth. There, and in a glob, hidden files are skipped.
    """
    if isinstance(source, list | tuple):
        return [file for item in source for file in find_files(item)]
    if isinstance(source, str) and source == "-":
        return [getattr(sys.stdin, "buffer", sys.stdin)]
    if not is_file(source):
        raise TypeError(f"expected a path, a URL or an open file, not {source!r:.60}")
    path = local_path(source)
    if path is None:
        return [source]
    if os.path.exists(path):
        matches = [path]
    elif not (matches := sorted(glob.glob(path, recursive=True))):
        hint = "; to train on a string, pass [text.split()]" if len(path.split()) > 3 else ""
        raise FileNotFoundError(errno.ENOENT, f"No such file or folder{hint}", path[:200])
    # A recursive glob matches a folder and also what it holds.
    files = dict.fromkeys(file for match in matches for file in _files_under(match))
    if not files:
        raise FileNotFoundError(errno.ENOENT, "No files here, other than hidden ones", path)
    return list(files)


def _files_under(path: str, parents: frozenset[Path] = frozenset()) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    folder = Path(path).resolve()
    if folder in parents:  # A link back to a folder above.
        return []
    names = sorted(name for name in os.listdir(path) if not is_hidden(name))
    inside = parents | {folder}
    return [file for name in names for file in _files_under(os.path.join(path, name), inside)]


def is_hidden(name: str) -> bool:
    """Whether a file of this name is one that a system or an editor keeps out of sight."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def names_files(items: list[Any] | tuple[Any, ...], may_be_text: bool) -> bool:
    """Whether a list holds files rather than sentences. An unclear one is an error."""
    if not items or not isinstance(items[0], str):
        return bool(items) and is_file(items[0])
    sample = items[:100]
    found = [_names_file(item) if isinstance(item, str) else is_file(item) for item in sample]
    # Texts may well include a URL, or a word that is also a folder's name.
    files = sum(isinstance(item, str) and _looks_like_file(item) for item in sample)
    if all(found) or 2 * files >= len(sample):
        if may_be_text:
            _refuse_if_unclear(items)
        return True
    if may_be_text:
        return False
    index = found.index(False)
    raise TypeError(
        f"sentence {index} is the {type(items[index]).__name__} "
        f"{items[index]!r:.60}, which is neither a list of tokens nor the name of a file; for "
        "texts, pass [text.split() for text in texts] or tokenizer=str.split, and for the tokens "
        "of a single sentence, pass [tokens]"
    )


def _refuse_if_unclear(items: list[Any] | tuple[Any, ...]) -> None:
    """A text that happens to be a path or a URL must not make fastwv read or fetch it."""
    urls = (item for item in items if isinstance(item, str) and local_path(item) is None)
    unclear = items[0] if len(items) == 1 else next(urls, None)
    if unclear is not None:
        raise ValueError(
            f"{unclear[:60]!r} could be a text or the name of a file; "
            "pass iter(texts) for texts, or LineSentence(names) for files"
        )


def _looks_like_file(text: str) -> bool:
    """Also when it is missing, so that mistyped names are reported rather than trained on."""
    named_so = text.lower().endswith((".txt", *COMPRESSION_SUFFIXES)) and len(text.split()) == 1
    return named_so or os.path.isfile(text)


def _names_file(text: str) -> bool:
    path = local_path(text)
    if path is None:
        return bool(_URL.fullmatch(text))
    if "\0" in path or "\n" in path:
        return False
    return os.path.exists(path) or ("." in path and next(glob.iglob(path), None) is not None)
