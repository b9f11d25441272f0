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
_SAMPLED_LINES = 30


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
    lines = list(islice(filled, _SAMPLED_LINES))
    if not lines:
        raise FormatError(f"{name} holds no vectors: it is blank")
    titles = next((i for i, line in enumerate(lines) if not _is_title(line[1])), _SAMPLED_LINES)
    # Rows of one number under keys with spaces look like titles, but then nothing follows them.
    first, *others = lines[titles:] if titles <= _MAX_TITLE_LINES else lines
    widths = [_trailing_numbers(line[1]) for line in (first, *others)]

    header = HEADER.fullmatch(first[1] + b"\n")
    if header and (max(widths) > 1 or not no_header):
        return Layout(int(header[1]), int(header[2]), first.end())
    if widths[0]:
        # By vote, since the first row may be damaged, or its key may end in a number.
        return Layout(None, max(statistics.multimode(filter(None, widths))), first.start())
    number = len(LINE.findall(text, 0, first.start())) + 1
    raise FormatError(
        f"{name}, line {number}: expected a header such as '50000 300', or a key and numbers "
        f"separated by spaces, but found {_quote(first[1])}{_advice(first[1])}"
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
    """How many fields end the line as numbers, after its key."""
    fields = _fields(line)
    blank_key = GAP.match(line) and b"." in fields[0]
    backwards = fields[::-1] if blank_key else fields[:0:-1]
    strangers = (i for i, field in enumerate(backwards) if not NUMBER.fullmatch(field))
    return next(strangers, len(backwards))


def _is_title(line: bytes) -> bool:
    """Whether `line` looks like a title or a heading, rather than a row, even a damaged one."""
    if len(re.findall(rb"\d[.,]\d", line)) > 1 and not line.startswith(b"#"):
        return False
    numbers = _trailing_numbers(line)
    return numbers == 0 or (numbers == 1 and len(_fields(line)) > 2) or _numbers_columns(line)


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
