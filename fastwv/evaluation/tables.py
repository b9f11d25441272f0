"""Cuts lines into cells and finds two columns, as people and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from fastwv.corpus.table_files import find_column
from fastwv.evaluation.lines import DELIMITERS, MAX_TITLE_LINES, Lines
from fastwv.formats.errors import FormatError

#: The headings of two columns, or their positions from 0.
Columns: TypeAlias = tuple[str, str] | tuple[int, int]
Row: TypeAlias = tuple[int, list[str]]
SAMPLE_ROWS = 500


def split_rows(lines: Lines, delimiter: str, quotes: bool) -> Iterator[Row]:
    """The cells of each row that has any, with the number of its first line."""
    plain = ((n, line.split(None if delimiter == " " else delimiter)) for n, line in lines)
    for number, cells in _csv_rows(lines, delimiter) if quotes else plain:
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _csv_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    # The module has one limit for the whole process, and its default is too low for a document.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    ended = (f"{line.rstrip(' ')}\n" for _, line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 0
    for cells in reader:
        yield lines[first][0], cells
        first = reader.line_num


def rows_of(lines: Lines, delimiter: str, by_line: bool = False) -> list[Row]:
    """Rows by the rules of CSV, unless the quotation marks show that they are only text."""
    if delimiter != " ":
        try:
            rows = list(split_rows(lines, delimiter, quotes=True))
        except csv.Error:
            pass
        else:
            spanning = [cells for _, cells in rows if "\n" in "".join(cells)]
            if not spanning or not (by_line or _swallows_rows(spanning, rows)):
                return rows
    return list(split_rows(lines, delimiter, quotes=False))


def _swallows_rows(spanning: list[list[str]], rows: list[Row]) -> bool:
    """Whether rows of several lines lie between stray marks, in a file that quotes nothing."""
    widest = max(len(trimmed(cells)) for _, cells in rows)
    narrowest = min(map(len, spanning))
    return widest > narrowest or all("\t" in "".join(cells) for cells in spanning)


def find_heading(cells: Sequence[str], wanted: Sequence[object]) -> int | None:
    """The place of the first of the `wanted` headings that the cells hold."""
    return next((i for name in wanted if (i := find_column(cells, name)) is not None), None)


def headed_rows(
    name: str,
    lines: Lines,
    columns: Columns | None,
    first_headings: Sequence[str],
    second_headings: Sequence[str],
    by_line: bool = False,
) -> list[Row] | None:
    """Two columns of the rows under a header, or None if the file has no header to go by."""
    if columns and isinstance(columns[0], int):
        return None
    wanted = [[c] for c in columns] if columns else [first_headings, second_headings]
    for line in islice((line for line in lines if line[1].strip()), MAX_TITLE_LINES + 1):
        for delimiter in DELIMITERS:
            header = next(iter(rows_of([line], delimiter)), (0, []))[1]
            first, second = (find_heading(header, names) for names in wanted)
            # A sentence, too, may hold the words "text" and "label".
            if first is None or second is None or (delimiter == " " and len(header) > 2 + by_line):
                continue
            if delimiter == " " and not by_line:
                return cut_label(lines[line[0] :], " ", label_first=second == 0)
            rows = rows_of(lines[line[0] :], delimiter, by_line)
            for number, cells in rows:
                if any(cells[len(header) :]):
                    raise FormatError(
                        f"{name}, line {number:,} has {len(cells)} cells under a header of "
                        f"{len(header)}; quote a text that holds {delimiter!r}, and pair its quotes"
                    )
            return [(number, pick(cells, first, second)) for number, cells in rows]
    if columns:
        raise FormatError(
            f"{name} has no header with the columns {columns[0]!r} and {columns[1]!r}"
        )
    return None


def pick(cells: list[str], *places: int) -> list[str]:
    """The cells at these places, which are empty where the row is too short."""
    return [cells[i] if -len(cells) <= i < len(cells) else "" for i in places]


def cut_label(lines: Lines, delimiter: str, label_first: bool) -> list[Row]:
    """Text and label, where the label is at one end and the text may hold the delimiter."""
    rows = []
    for number, cells in rows_of(lines, delimiter):
        if len(cells) > 2 and len(trimmed(cells)) == 2:
            cells = trimmed(cells)
        if len(cells) > 2 or delimiter == " ":  # The line itself has the text's own spacing.
            line = lines[number - lines[0][0]][1].strip(" " + delimiter)
            mark = None if delimiter == " " else delimiter
            cells = line.split(mark, 1) if label_first else line.rsplit(mark, 1)
        if len(cells) < 2 and delimiter != " ":
            rows.append((number, [*cells, ""]))
        else:
            text, label = pick(cells, 1, 0) if label_first else pick(cells, -2, -1)
            rows.append((number, [text.strip(), label.strip()]))
    return rows


def trimmed(cells: list[str]) -> list[str]:
    """The cells that are not empty."""
    return [cell for cell in cells if cell]
