"""Finds where the rows of a text file begin and how wide they are, and explains bad rows."""

import re
import statistics
from dataclasses import dataclass
from itertools import islice

from fastwv.formats.detect import HEADER
from fastwv.formats.errors import FormatError

NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I)
GAP = re.compile(rb"[ \t]+")
LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")

_MAX_TITLE_LINES = 10


@dataclass(frozen=True)
class Layout:
    """The header's count of rows, if there is one; their width; and the offset of the first."""

    count: int | None
    dim: int
    start: int


def find_layout(text: bytes, name: str, no_header: bool) -> Layout:
    """The layout of a file that begins with the whole lines of `text`.

    `no_header` settles the one doubtful case: two integers above rows of one number.
    """
    filled = (match for match in LINE.finditer(text) if match[1].strip(b" \t"))
    lines = list(islice(filled, _MAX_TITLE_LINES + 2))
    if not lines:
        raise FormatError(f"{name} holds no vectors: it is blank")
    widths = [_trailing_numbers(line[1]) for line in lines]

    for i, line in enumerate(lines):
        header = HEADER.fullmatch(line[1] + b"\n")
        if header and not any(_holds_fraction(title[1]) for title in lines[:i]):
            count, dim = int(header[1]), int(header[2])
            wide_rows_follow = max(widths[i + 1 :], default=0) > 1
            if wide_rows_follow or not (no_header or any(widths[:i])):
                return Layout(count, dim, line.end())
        if widths[i] > 1:
            break

    for i, line in enumerate(lines):
        if widths[i] and not _numbers_columns(line[1]):
            # A key may end in a number, so the first row may seem wider than it is.
            usual = statistics.mode(widths[i:])
            return Layout(None, usual if usual and widths[i] > usual else widths[i], line.start())
        if not widths[i] and _holds_fraction(line[1]) and not line[1].startswith(b"#"):
            break
    else:
        line = lines[0]
    number = len(LINE.findall(text, 0, line.start())) + 1
    raise FormatError(
        f"{name}, line {number}: expected a header such as '50000 300', or a key and numbers "
        f"separated by spaces, but found {_quote(line[1])}{_advice(line[1])}"
    )


def explain_bad_row(line: bytes, dim: int) -> str:
    """Why `line` is not a key followed by `dim` numbers."""
    fields = _fields(line)
    if len(fields) <= dim and _trailing_numbers(line) == len(fields) - 1:
        return f"{_quote(fields[0])} has {len(fields) - 1} of the {dim} numbers of a vector"
    strangers = (field for field in reversed(fields) if not NUMBER.fullmatch(field))
    stranger = next(strangers, fields[0])
    return f"expected {dim} numbers after the key, but found {_quote(stranger)}{_advice(stranger)}"


def ends_in_stray_number(line: bytes, dim: int) -> bool:
    """Whether the field before the last `dim` is one number too many, and not part of the key.

    It is if it is written about as precisely as they are, unlike the end of "web 2.0".
    """
    fields = _fields(line)
    if len(fields) < dim + 2 or not NUMBER.fullmatch(fields[-dim - 1]):
        return False
    stray, *others = (len(field.partition(b".")[2]) for field in fields[-dim - 1 :])
    return 2 * stray >= statistics.median(others)


def explain_long_row(line: bytes, dim: int) -> str:
    """The message for a row that `ends_in_stray_number`."""
    return (
        f"{_quote(_fields(line)[0])} has {_trailing_numbers(line)} numbers, but a vector has {dim}"
    )


def _fields(line: bytes) -> list[bytes]:
    return GAP.split(line.strip(b" \t"))


def _trailing_numbers(line: bytes) -> int:
    """How many fields end the line as numbers, the first field being a key."""
    fields = _fields(line)[:0:-1]
    return next((i for i, field in enumerate(fields) if not NUMBER.fullmatch(field)), len(fields))


def _holds_fraction(line: bytes) -> bool:
    """Whether `line` looks more like a damaged row than like a title."""
    return len(re.findall(rb"\d[.,]\d", line)) > 1


def _numbers_columns(line: bytes) -> bool:
    """Whether `line` is the heading that a data frame gets by default: 0, 1, 2 and so on."""
    fields = _fields(line)
    numbers = fields if fields[0] == b"0" else fields[1:]
    is_heading = fields[0].lower() in (b"0", b"word", b"key", b"token") and len(numbers) > 2
    return is_heading and numbers == [b"%d" % column for column in range(len(numbers))]


def _advice(text: bytes) -> str:
    if b"\0" in text:
        return "; NUL bytes mean that the file is binary, damaged, or needs encoding='utf-16'"
    if re.search(rb"\d[,;]-?\d", text):
        return "; numbers take a decimal point, and are separated by spaces or tabs"
    return ""


def _quote(text: bytes) -> str:
    return repr(text[:40].decode("utf-8", "replace") + ("..." if len(text) > 40 else ""))
