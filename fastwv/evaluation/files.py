"""Reads analogies, rated word pairs and dictionaries, as people and spreadsheets save them."""

import csv
import re
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from fastwv.evaluation.lines import DELIMITERS, MAX_TITLE_LINES, Lines, read_lines
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of

#: Words a, b, c and d, where a is to b as c is to d.
Analogy: TypeAlias = tuple[str, str, str, str]

_SAMPLE_LINES = 50
_TABLE_MARK = re.compile(r'[\t;,|"]')
_ANALOGY_HEADING = re.compile(r"(\w{0,9} ?)[1a] \1[2b] \1[3c] \1[4d]", re.I)
_DICTIONARY_HEADINGS = (["source", "target"], ["src", "tgt"], ["word", "translation"])
_RATING = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")
_FAILED_RATING = re.compile(
    r"n/?a|nan|null|none|-?inf(inity)?|#.*|\W*\d.*|\S+ \d+[.,]\d+|\W+", re.I
)


class WordPair(NamedTuple):
    """Two words, and how alike people rated them."""

    first: str
    second: str
    rating: float


def read_set(source: Source, encoding: str = "utf8") -> dict[str, list[Analogy]] | list[WordPair]:
    """A file of analogies or of rated word pairs, whichever it holds."""
    name, lines = name_of(source), _lines(source, encoding)
    head = [line for _, line in lines[:_SAMPLE_LINES]]
    rated = any(_rating_column(_cells(line, d)) for line in head[-5:] for d in DELIMITERS)
    if any(map(_section_name, head)) or (not rated and any(len(_words(x)) == 4 for x in head)):
        return _analogies(name, lines)
    return _word_pairs(name, lines, "\t")


def read_analogies(source: Source, encoding: str = "utf8") -> dict[str, list[Analogy]]:
    """The questions of each section: four words a line, under a line such as ``: capitals``."""
    return _analogies(name_of(source), _lines(source, encoding))


def read_word_pairs(
    source: Source, delimiter: str = "\t", encoding: str = "utf8"
) -> list[WordPair]:
    """The pairs of a table whose rows hold two words, and the rating as their first number.

    If `delimiter` does not fit, tabs, semicolons, commas, bars and spaces are tried.
    """
    return _word_pairs(name_of(source), _lines(source, encoding), delimiter)


def read_dictionary(source: Source, encoding: str = "utf8") -> list[tuple[str, str]]:
    """The pairs of a table of two columns, such as a word and one of its translations."""
    name, lines = name_of(source), _lines(source, encoding)
    delimiter = _best_delimiter(lines, DELIMITERS, lambda cells: len(cells) == 2)
    pairs: list[tuple[str, str]] = []
    for position, (number, line) in enumerate(lines):
        cells = _cells(line, delimiter)
        if len(cells) == 2:
            if pairs or [cell.lower() for cell in cells] not in _DICTIONARY_HEADINGS:
                pairs.append((cells[0], cells[1]))
        elif cells and (pairs or position >= MAX_TITLE_LINES):
            raise FormatError(
                f"{name}, line {number:,}: expected two words, but found {line[:60]!r}"
            )
    if not pairs:
        raise FormatError(f"{name} holds no pairs: lines of two words")
    return pairs


def _analogies(name: str, lines: Lines) -> dict[str, list[Analogy]]:
    has_sections = any(line.lstrip(' \t"').startswith(": ") for _, line in lines)
    sections: dict[str, list[Analogy]] = {}
    questions = None
    for position, (number, line) in enumerate(lines):
        words = _words(line)
        if not words or (questions is None and _ANALOGY_HEADING.fullmatch(" ".join(words))):
            continue
        if (section := _section_name(line)) is not None:
            questions = sections.setdefault(section, [])
        elif len(words) == 4 and (questions is not None or not has_sections):
            if questions is None:
                questions = sections["analogies"] = []
            questions.append((words[0], words[1], words[2], words[3]))
        elif len(words) == 4 or questions is not None or position >= MAX_TITLE_LINES:
            expected = "four words" if questions is not None or not has_sections else "': section'"
            raise FormatError(
                f"{name}, line {number:,}: expected {expected}, but found {line[:60]!r}; "
                "start the line with # if it is a comment"
            )
    if not any(sections.values()):
        raise FormatError(f"{name} holds no analogies: lines of four words")
    return sections


def _words(line: str) -> list[str]:
    """The words of an analogy, which a spreadsheet may have put in four cells."""
    if _TABLE_MARK.search(line):
        for delimiter in DELIMITERS:
            if len(cells := _cells(line, delimiter)) in (0, 4):
                return cells
    return line.split()


def _section_name(line: str) -> str | None:
    if ":" not in line:
        return None
    words = line.strip(' \t",;|').split()
    if words[0] == ":" or (words[0].startswith(":") and len(line.split()) == 1):
        return " ".join(words)[1:].strip()
    return None


def _word_pairs(name: str, lines: Lines, delimiter: str) -> list[WordPair]:
    delimiter = _best_delimiter(
        lines, (delimiter, *DELIMITERS), lambda cells: _rating_column(cells) is not None
    )
    rows = [(number, line, _cells(line, delimiter)) for number, line in lines]
    rows = [row for row in rows if any(row[2])]
    titles = [cells for *_, cells in rows[: MAX_TITLE_LINES + 1]]
    start = next((i for i, cells in enumerate(titles) if _rating_column(cells) is not None), None)
    if start is None:
        raise FormatError(f"{name} holds no word pairs: lines of two words and a rating")
    if start and delimiter != " " and _is_damaged_pair(titles[start - 1]):
        start -= 1
    heading, rows = titles[start - 1] if start else [], rows[start:]

    table = [cells for *_, cells in rows]
    first = 1 if _is_numbered(table) else 0
    column = first + statistics.mode(
        _rating_column(cells[first:]) or 2 for cells in table[:_SAMPLE_LINES]
    )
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


def _lines(source: Source, encoding: str) -> Lines:
    """The lines that are neither blank nor comments."""
    return [
        (n, line) for n, line in read_lines(source, encoding) if line.strip() and line[0] != "#"
    ]


def _best_delimiter(
    lines: Lines, candidates: Sequence[str], is_row: Callable[[list[str]], bool]
) -> str:
    fits = {
        candidate: sum(is_row(_cells(line, candidate)) for _, line in lines[:_SAMPLE_LINES])
        for candidate in candidates
    }
    # Spaces fit whatever tabs fit and some titles too, so a narrow win does not count.
    return next(candidate for candidate in fits if 2 * fits[candidate] >= max(fits.values()))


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
