"""Reads labelled texts and tagged sentences, as people and spreadsheets save them."""

import csv
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

from fastwv.corpus.table_files import find_column
from fastwv.evaluation.lines import DELIMITERS, MAX_TITLE_LINES, Lines, read_lines
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of

logger = logging.getLogger(__name__)

#: The headings of two columns, or their positions from 0.
Columns: TypeAlias = tuple[str, str] | tuple[int, int]
_Row: TypeAlias = tuple[int, list[str]]

_TEXT_HEADINGS = ("text", "sentence", "review", "document", "content", "tweet", "message")
_LABEL_HEADINGS = ("label", "labels", "class", "category", "sentiment", "target", "topic", "intent")
_TOKEN_HEADINGS = ("token", "tokens", "word", "form")
_TAG_HEADINGS = ("tag", "tags", "ner", "ner_tag", "ner_tags", "label", "entity")
_FASTTEXT_MARK = "__label__"
_SAMPLE_ROWS = 500
_CHUNK_TAG = re.compile(r"O|[BIESLU](-.+)?")


class LabelledText(NamedTuple):
    """A text and its class."""

    text: str
    label: str


class TaggedSentence(NamedTuple):
    """Tokens, and a tag for each, such as ``B-person``, ``I-person`` or ``O``."""

    tokens: list[str]
    tags: list[str]


def read_labelled_texts(
    source: Source, encoding: str = "utf8", columns: Columns | None = None
) -> list[LabelledText]:
    """The texts and labels of a table, of JSON Lines, or of lines that start with their label.

    `columns` names or numbers the text's column and the label's. Without it, they are found by
    usual headings, or else the label is whichever end of a line repeats.
    """
    name, lines = name_of(source), read_lines(source, encoding)
    filled = [line for line in lines if line[1].strip(" \t;,|")]
    if filled and filled[0][1].lstrip().startswith('{"'):
        rows = list(_json_rows(name, filled, columns))
    elif (table := _table(name, lines, columns, _TEXT_HEADINGS, _LABEL_HEADINGS)) is not None:
        rows = table
    else:
        rows = _without_titles(name, _bare_rows(name, lines, filled, columns))
    texts = []
    for number, (text, label) in rows:
        if not label.removeprefix(_FASTTEXT_MARK):
            raise FormatError(f"{name}, line {number:,}: {text[:60]!r} has no label")
        if label.startswith(_FASTTEXT_MARK) and text.startswith(_FASTTEXT_MARK):
            raise FormatError(f"{name}, line {number:,} has several labels, but a text takes one")
        texts.append(LabelledText(text, label.removeprefix(_FASTTEXT_MARK)))
    if not any(text for text, _ in texts):
        raise FormatError(f"{name} holds no labelled texts")
    return texts


def read_tagged_sentences(
    source: Source, encoding: str = "utf8", columns: Columns | None = None
) -> list[TaggedSentence]:
    """The sentences of a CoNLL file: a token and its tag a line, and a blank line after each.

    `columns` names or numbers the token's column and the tag's, if not the first and the last.
    """
    name, lines = name_of(source), read_lines(source, encoding)
    rows = _table(name, lines, columns, _TOKEN_HEADINGS, _TAG_HEADINGS, by_line=True)
    if rows is None:
        rows = _conll_rows(name, lines, columns)
    # Tags are bare types, such as PERSON, unless some show where entities begin.
    chunked = any(tag[1:2] == "-" and _CHUNK_TAG.fullmatch(tag) for _, (_, tag) in rows)
    kept: list[_Row] = []
    for position, (number, (token, tag)) in enumerate(rows):
        is_tag = _CHUNK_TAG.fullmatch(tag) if chunked else tag
        if token == "-DOCSTART-":
            continue
        if token and is_tag:
            kept.append((number, [token, tag]))
        elif not token.startswith("#") and (kept or position >= MAX_TITLE_LINES):
            raise FormatError(
                f"{name}, line {number:,}: expected a token and a tag such as O or B-person, "
                f"but found {lines[number - 1][1][:60]!r}"
            )
    if not any(tag == "O" or chunked for _, (_, tag) in kept):
        raise FormatError(f"{name} holds no tagged sentences: lines of a token and its tag")
    # Where a blank line follows every row, a sentence ends at a longer gap.
    gaps = [0] + [after[0] - before[0] for before, after in pairwise(kept)]
    step = min(gaps[1:], default=1) if len(set(gaps)) > 2 else 1
    sentences: list[TaggedSentence] = []
    for gap, (_, (token, tag)) in zip(gaps, kept, strict=True):
        if gap > step or not sentences:
            sentences.append(TaggedSentence([], []))
        sentences[-1].tokens.append(token)
        sentences[-1].tags.append(tag)
    return sentences


def _split(lines: Lines, delimiter: str, quotes: bool) -> Iterator[_Row]:
    """The cells of each row that has any, with the number of its first line."""
    plain = ((n, line.split(None if delimiter == " " else delimiter)) for n, line in lines)
    for number, cells in _csv_rows(lines, delimiter) if quotes else plain:
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _csv_rows(lines: Lines, delimiter: str) -> Iterator[_Row]:
    # The module has one limit for the whole process, and its default is too low for a document.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    ended = (f"{line.rstrip(' ')}\n" for _, line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 0
    for cells in reader:
        yield lines[first][0], cells
        first = reader.line_num


def _rows(lines: Lines, delimiter: str, by_line: bool = False) -> list[_Row]:
    """Rows by the rules of CSV, unless the quotation marks show that they are only text."""
    if delimiter != " ":
        try:
            rows = list(_split(lines, delimiter, quotes=True))
        except csv.Error:
            pass
        else:
            spanning = [cells for _, cells in rows if "\n" in "".join(cells)]
            if not spanning or not (by_line or _swallows_rows(spanning, rows)):
                return rows
    return list(_split(lines, delimiter, quotes=False))


def _swallows_rows(spanning: list[list[str]], rows: list[_Row]) -> bool:
    """Whether rows of several lines lie between stray marks, in a file that quotes nothing."""
    widest = max(len(_trimmed(cells)) for _, cells in rows)
    narrowest = min(map(len, spanning))
    return widest > narrowest or all("\t" in "".join(cells) for cells in spanning)


def _find(cells: Sequence[str], wanted: Sequence[object]) -> int | None:
    return next((i for name in wanted if (i := find_column(cells, name)) is not None), None)


def _table(
    name: str,
    lines: Lines,
    columns: Columns | None,
    first_headings: Sequence[str],
    second_headings: Sequence[str],
    by_line: bool = False,
) -> list[_Row] | None:
    """Two columns of the rows under a header, or None if the file has no header to go by."""
    if columns and isinstance(columns[0], int):
        return None
    wanted = [[c] for c in columns] if columns else [first_headings, second_headings]
    for line in islice((line for line in lines if line[1].strip()), MAX_TITLE_LINES + 1):
        for delimiter in DELIMITERS:
            header = next(iter(_rows([line], delimiter)), (0, []))[1]
            first, second = (_find(header, names) for names in wanted)
            # A sentence, too, may hold the words "text" and "label".
            if first is None or second is None or (delimiter == " " and len(header) > 2 + by_line):
                continue
            if delimiter == " " and not by_line:
                return _cut(lines[line[0] :], " ", label_first=second == 0)
            rows = _rows(lines[line[0] :], delimiter, by_line)
            for number, cells in rows:
                if any(cells[len(header) :]):
                    raise FormatError(
                        f"{name}, line {number:,} has {len(cells)} cells under a header of "
                        f"{len(header)}; quote a text that holds {delimiter!r}, and pair its quotes"
                    )
            return [(number, _pick(cells, first, second)) for number, cells in rows]
    if columns:
        raise FormatError(
            f"{name} has no header with the columns {columns[0]!r} and {columns[1]!r}"
        )
    return None


def _pick(cells: list[str], *places: int) -> list[str]:
    return [cells[i] if -len(cells) <= i < len(cells) else "" for i in places]


def _json_rows(name: str, lines: Lines, columns: Columns | None) -> Iterator[_Row]:
    wanted = [[c] for c in columns] if columns else [_TEXT_HEADINGS, _LABEL_HEADINGS]
    for number, line in lines:
        try:
            record = json.loads(line)
            places = [_find(list(record), names) for names in wanted]
            text, label = (list(record.values())[place] for place in places)  # type: ignore[index]
            if not isinstance(text, str) or not isinstance(label, str | int | float):
                raise TypeError
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise FormatError(
                f"{name}, line {number:,} is not a JSON object with a text and one label; "
                "columns= names their fields"
            ) from None
        yield number, [text, str(label)]


def _cut(lines: Lines, delimiter: str, label_first: bool) -> list[_Row]:
    """Text and label, where the label is at one end and the text may hold the delimiter."""
    rows = []
    for number, cells in _rows(lines, delimiter):
        if len(cells) > 2 and len(_trimmed(cells)) == 2:
            cells = _trimmed(cells)
        if len(cells) > 2 or delimiter == " ":  # The line itself has the text's own spacing.
            line = lines[number - lines[0][0]][1].strip(" " + delimiter)
            mark = None if delimiter == " " else delimiter
            cells = line.split(mark, 1) if label_first else line.rsplit(mark, 1)
        if len(cells) < 2 and delimiter != " ":
            rows.append((number, [*cells, ""]))
        else:
            text, label = _pick(cells, 1, 0) if label_first else _pick(cells, -2, -1)
            rows.append((number, [text.strip(), label.strip()]))
    return rows


def _bare_rows(name: str, lines: Lines, filled: Lines, columns: Columns | None) -> list[_Row]:
    """Text and label from a file without a known header, by the likeliest layout."""
    sample = filled[:_SAMPLE_ROWS]
    present = [
        delimiter
        for delimiter in DELIMITERS
        if 2 * sum(delimiter in line.strip(" ") for _, line in sample) > len(sample)
    ] or [" "]
    if columns:
        return [(n, _pick(cells, *map(int, columns))) for n, cells in _rows(lines, present[0])]
    head = lines[: sample[-1][0]] if sample else []

    def unlikeliness(layout: tuple[str, bool]) -> tuple[bool, bool, int, int]:
        labels = [label for _, (_, label) in _cut(head, *layout) if label]
        repeat = 2 * len(set(labels)) <= len(labels)
        spaced = sum(" " in label for label in labels) * 2 > len(labels)
        return (
            not repeat,
            spaced and not repeat,
            present.index(layout[0]),
            len("".join(set(labels))),
        )

    layouts = [(d, first) for d in present for first in (True, False) if first or d != " "]
    delimiter, label_first = min(layouts, key=unlikeliness)
    if delimiter != " ":
        widths = Counter(len(_trimmed(cells)) for _, cells in _rows(head, delimiter))
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        if width > 2 and count > 0.9 * widths.total():
            raise FormatError(
                f"{name} has {width} columns; say which hold the text and the label with "
                "columns=, by their headings or their positions from 0"
            )
    return _cut(lines, delimiter, label_first)


def _trimmed(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _without_titles(name: str, rows: list[_Row]) -> list[_Row]:
    """Drop top rows whose label is missing, or is theirs alone where every other label repeats."""
    counts = Counter(label for _, (_, label) in rows)
    top = [label for _, (_, label) in rows[: MAX_TITLE_LINES + 1]]
    start = next((i for i, label in enumerate(top) if label and counts[label] > 1), 0)
    rest = Counter(label for _, (_, label) in rows[start:])
    if len(rest) < 2 or min(rest.values()) < 2:
        start = next((i for i, label in enumerate(top) if label), 0)
    if start:
        logger.warning("%s: the lines above line %d are taken for a title", name, rows[start][0])
    return rows[start:]


def _conll_rows(name: str, lines: Lines, columns: Columns | None) -> list[_Row]:
    head = lines[:_SAMPLE_ROWS]
    fits = {d: sum(len(c) > 1 for _, c in _split(head, d, quotes=False)) for d in DELIMITERS}
    delimiter = next(d for d in fits if 2 * fits[d] > max(fits.values()) or d == " ")
    rows = _rows(lines, delimiter, by_line=True)
    if columns:
        return [(number, _pick(cells, *map(int, columns))) for number, cells in rows]
    pairs = []
    for number, cells in rows:
        while not cells[-1]:
            cells.pop()
        # An unquoted comma between commas leaves two empty cells.
        token = delimiter if cells[:2] == ["", ""] and delimiter in ",;|" else cells[0]
        pairs.append((number, [token, cells[-1] if len(cells) > 1 else ""]))
    numerals = sum(token.isdecimal() for _, (token, _) in pairs)
    if len(pairs) > MAX_TITLE_LINES and numerals > 0.9 * len(pairs):
        raise FormatError(
            f"the first column of {name} holds numbers; say which hold the token and the tag "
            "with columns=, by their positions from 0"
        )
    return pairs
