"""Reads labelled texts: tables, JSON Lines, and lines that start with their label."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fastwv.evaluation.lines import DELIMITERS, MAX_TITLE_LINES, Lines, read_lines
from fastwv.evaluation.tables import (
    SAMPLE_ROWS,
    Columns,
    Row,
    cut_label,
    find_heading,
    headed_rows,
    pick,
    rows_of,
    trimmed,
)
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of

logger = logging.getLogger(__name__)
_TEXT_HEADINGS = ("text", "sentence", "review", "document", "content", "tweet", "message")
_LABEL_HEADINGS = ("label", "labels", "class", "category", "sentiment", "target", "topic", "intent")
_FASTTEXT_MARK = "__label__"


class LabelledText(NamedTuple):
    """A text and its class."""

    text: str
    label: str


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
    elif (table := headed_rows(name, lines, columns, _TEXT_HEADINGS, _LABEL_HEADINGS)) is not None:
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


def _json_rows(name: str, lines: Lines, columns: Columns | None) -> Iterator[Row]:
    wanted = [[c] for c in columns] if columns else [_TEXT_HEADINGS, _LABEL_HEADINGS]
    for number, line in lines:
        try:
            record = json.loads(line)
            places = [find_heading(list(record), names) for names in wanted]
            text, label = (list(record.values())[place] for place in places)  # type: ignore[index]
            if not isinstance(text, str) or not isinstance(label, str | int | float):
                raise TypeError
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise FormatError(
                f"{name}, line {number:,} is not a JSON object with a text and one label; "
                "columns= names their fields"
            ) from None
        yield number, [text, str(label)]


def _bare_rows(name: str, lines: Lines, filled: Lines, columns: Columns | None) -> list[Row]:
    """Text and label from a file without a known header, by the likeliest layout."""
    sample = filled[:SAMPLE_ROWS]
    present = [
        delimiter
        for delimiter in DELIMITERS
        if 2 * sum(delimiter in line.strip(" ") for _, line in sample) > len(sample)
    ] or [" "]
    if columns:
        return [(n, pick(cells, *map(int, columns))) for n, cells in rows_of(lines, present[0])]
    head = lines[: sample[-1][0]] if sample else []

    def unlikeliness(layout: tuple[str, bool]) -> tuple[bool, bool, int, int]:
        labels = [label for _, (_, label) in cut_label(head, *layout) if label]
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
        widths = Counter(len(trimmed(cells)) for _, cells in rows_of(head, delimiter))
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        if width > 2 and count > 0.9 * widths.total():
            raise FormatError(
                f"{name} has {width} columns; say which hold the text and the label with "
                "columns=, by their headings or their positions from 0"
            )
    return cut_label(lines, delimiter, label_first)


def _without_titles(name: str, rows: list[Row]) -> list[Row]:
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
