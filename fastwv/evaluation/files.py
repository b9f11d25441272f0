"""Reads files of analogies and of rated word pairs, as people and spreadsheets save them."""

import csv
import io
import re
import statistics
from typing import NamedTuple, TypeAlias

from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of, open_input

#: Words a, b, c and d, where a is to b as c is to d.
Analogy: TypeAlias = tuple[str, str, str, str]

_MAX_TITLE_LINES = 10
_DELIMITERS = ("\t", ";", ",", "|", " ")
_RATING = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")
_FAILED_RATING = re.compile(r"n/?a|nan|null|none|-?inf(inity)?|#.*|\W*\d.*|\W+", re.I)


class WordPair(NamedTuple):
    """Two words, and how alike people rated them."""

    first: str
    second: str
    rating: float


def read_analogies(source: Source, encoding: str = "utf8") -> dict[str, list[Analogy]]:
    """The questions of each section: four words a line, under a line such as ``: capitals``."""
    name = name_of(source)
    lines = _lines(source, encoding)
    has_sections = any(line.lstrip().startswith(": ") for _, line in lines)
    sections: dict[str, list[Analogy]] = {}
    questions = None
    for position, (number, line) in enumerate(lines):
        words = line.split()
        if words[0] == ":" or (words[0].startswith(":") and len(words) == 1):
            questions = sections.setdefault(line.strip()[1:].strip(), [])
        elif len(words) == 4 and (questions is not None or not has_sections):
            if questions is None:
                questions = sections["analogies"] = []
            questions.append((words[0], words[1], words[2], words[3]))
        elif len(words) == 4 or questions is not None or position >= _MAX_TITLE_LINES:
            expected = "four words" if questions is not None or not has_sections else "': section'"
            raise FormatError(
                f"{name}, line {number:,}: expected {expected}, but found {line[:60]!r}; "
                "start the line with # if it is a comment"
            )
    if not any(sections.values()):
        raise FormatError(f"{name} holds no analogies: lines of four words separated by spaces")
    return sections


def read_word_pairs(
    source: Source, delimiter: str = "\t", encoding: str = "utf8"
) -> list[WordPair]:
    """The pairs of a table whose rows hold two words, and the rating as their first number.

    If `delimiter` does not fit, tabs, semicolons, commas, bars and spaces are tried.
    """
    name = name_of(source)
    lines = _lines(source, encoding)

    def fit(candidate: str) -> int:
        return sum(_rating_column(_cells(line, candidate)) is not None for _, line in lines[:50])

    # Spaces fit whatever tabs fit and some titles too, so a narrow win does not count.
    fits = {candidate: fit(candidate) for candidate in (delimiter, *_DELIMITERS)}
    delimiter = next(candidate for candidate in fits if 2 * fits[candidate] >= max(fits.values()))
    rows = [(number, line, _cells(line, delimiter)) for number, line in lines]
    rows = [row for row in rows if any(row[2])]
    titles = [cells for *_, cells in rows[: _MAX_TITLE_LINES + 1]]
    start = next((i for i, cells in enumerate(titles) if _rating_column(cells) is not None), None)
    if start is None:
        raise FormatError(f"{name} holds no word pairs: lines of two words and a rating")
    if start and delimiter != " " and _is_damaged_pair(titles[start - 1]):
        start -= 1
    heading, rows = titles[start - 1] if start else [], rows[start:]

    table = [cells for *_, cells in rows]
    first = 1 if _is_numbered(table) else 0
    column = first + statistics.mode(_rating_column(cells[first:]) or 2 for cells in table[:50])
    pairs = []
    for number, line, cells in rows:
        place = f"{name}, line {number:,}"
        if len(cells) <= column or not (
            all(cells[first : first + 2]) and _RATING.fullmatch(cells[column])
        ):
            raise FormatError(f"{place}: expected two words and a rating, but found {line[:60]!r}")
        if delimiter == "," and len(heading) < len(cells) and _is_split_number(cells[column:]):
            raise FormatError(
                f"{place}: {line[:60]!r} may have a decimal comma or one more column; "
                "use a decimal point, quote the rating, or add a heading for each column"
            )
        pairs.append(
            WordPair(cells[first], cells[first + 1], float(cells[column].replace(",", ".")))
        )
    return pairs


def _lines(source: Source, encoding: str) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    name = name_of(source)
    with open_input(source) as stream:
        data = stream.read()
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        error.reason += f" in {name}; pass the file's encoding="
        raise
    if "\0" in text:
        raise FormatError(f"{name} holds NUL bytes: it is not text, or needs another encoding=")
    numbered = enumerate(io.StringIO(text, newline=None), 1)
    return [(n, line.rstrip("\n")) for n, line in numbered if line.strip() and line[0] != "#"]


def _cells(line: str, delimiter: str) -> list[str]:
    """The line's cells, unquoted and trimmed, less the empty ones at either end."""
    cells = line.split(None if delimiter == " " else delimiter)
    if line.count('"') > 1 and len(delimiter) == 1 and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    filled = [i for i, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _rating_column(cells: list[str]) -> int | None:
    return next((i for i in range(2, len(cells)) if _RATING.fullmatch(cells[i])), None)


def _is_damaged_pair(cells: list[str]) -> bool:
    """Whether a line without a rating is a pair that lost it, rather than a title or a heading."""
    if len(cells) == 2:
        return " " not in cells[0] + cells[1]
    return len(cells) > 2 and bool(_FAILED_RATING.fullmatch(cells[2]))


def _is_numbered(table: list[list[str]]) -> bool:
    """Whether the first column only numbers the rows, as a data frame's index does."""
    return all(
        len(cells) > 3 and cells[0].isdecimal() and _rating_column(cells[1:]) for cells in table
    ) and len({cells[0] for cells in table}) == len(table)


def _is_split_number(cells: list[str]) -> bool:
    return len(cells) > 1 and cells[0].lstrip("-").isdecimal() and cells[1].isdecimal()
