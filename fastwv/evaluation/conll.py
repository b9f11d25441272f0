"""Reads tagged sentences: a token and its tag a line."""

import re
from itertools import pairwise
from typing import NamedTuple

from fastwv.evaluation.lines import DELIMITERS, MAX_TITLE_LINES, Lines, read_lines
from fastwv.evaluation.tables import (
    SAMPLE_ROWS,
    Columns,
    Row,
    headed_rows,
    pick,
    rows_of,
    split_rows,
)
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of

_TOKEN_HEADINGS = ("token", "tokens", "word", "form")
_TAG_HEADINGS = ("tag", "tags", "ner", "ner_tag", "ner_tags", "label", "entity")
_CHUNK_TAG = re.compile(r"O|[BIESLU](-.+)?")


class TaggedSentence(NamedTuple):
    """Tokens, and a tag for each, such as ``B-person``, ``I-person`` or ``O``."""

    tokens: list[str]
    tags: list[str]


def read_tagged_sentences(
    source: Source, encoding: str = "utf8", columns: Columns | None = None
) -> list[TaggedSentence]:
    """The sentences of a CoNLL file: a token and its tag a line, and a blank line after each.

    `columns` names or numbers the token's column and the tag's, if not the first and the last.
    """
    name, lines = name_of(source), read_lines(source, encoding)
    rows = headed_rows(name, lines, columns, _TOKEN_HEADINGS, _TAG_HEADINGS, by_line=True)
    if rows is None:
        rows = _conll_rows(name, lines, columns)
    # Tags are bare types, such as PERSON, unless some show where entities begin.
    chunked = any(tag[1:2] == "-" and _CHUNK_TAG.fullmatch(tag) for _, (_, tag) in rows)
    kept: list[Row] = []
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


def _conll_rows(name: str, lines: Lines, columns: Columns | None) -> list[Row]:
    head = lines[:SAMPLE_ROWS]
    fits = {d: sum(len(c) > 1 for _, c in split_rows(head, d, quotes=False)) for d in DELIMITERS}
    delimiter = next(d for d in fits if 2 * fits[d] > max(fits.values()) or d == " ")
    rows = rows_of(lines, delimiter, by_line=True)
    if columns:
        return [(number, pick(cells, *map(int, columns))) for number, cells in rows]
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
