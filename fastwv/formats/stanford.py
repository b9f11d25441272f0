"""The vocabulary, co-occurrence and parameter files of Stanford's GloVe programs.

Their text vectors are word2vec's text without a header, which `formats.word2vec` handles.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from fastwv.arrays import Counts, Doubles, Floats, Ids, Key
from fastwv.formats.errors import FormatError, TruncatedError
from fastwv.formats.streams import Source, name_of, open_input
from fastwv.formats.word2vec.writing import encode_keys, write_counts
from fastwv.limits import MAX_VECTOR_SIZE

# Words are numbered from 1, by their lines in the vocabulary file.
_RECORD = np.dtype([("word", "<i4"), ("context", "<i4"), ("count", "<f8")])
_VOCABULARY_LINE = re.compile(r"([^ \t]+)[ \t]+([0-9]{1,18})")
_ROWS_AT_ONCE = 1 << 12


def read_vocabulary(source: Source, encoding: str) -> tuple[list[Key], Counts]:
    """The words and their counts. A word's position is its id, so no line can be passed over."""
    name = name_of(source)
    with open_input(source) as stream:
        try:
            text = stream.read().decode(encoding)
        except UnicodeDecodeError as error:
            error.reason += f" in {name}; pass its encoding="
            raise
    counts: dict[Key, int] = {}
    for number, raw_line in enumerate(re.split("\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if not (line := raw_line.strip(" \t")):
            continue
        if not (match := _VOCABULARY_LINE.fullmatch(line)):
            raise FormatError(
                f"{name}, line {number:,}: expected a word and its count, but found {line[:40]!r}"
            )
        if match[1] in counts:
            raise FormatError(f"{name}, line {number:,}: the word {match[1]!r} is listed twice")
        counts[match[1]] = int(match[2])
    if not counts:
        raise FormatError(f"{name} holds no words")
    return list(counts), np.fromiter(counts.values(), np.int64, len(counts))


def write_vocabulary(stream: BinaryIO, keys: Sequence[Key], counts: Counts) -> None:
    """Write the words in the order of their ids."""
    for key in keys:
        if not re.fullmatch(r"\S+", str(key), re.ASCII):
            raise ValueError(
                f"the key {key!r} is empty or holds whitespace, so Stanford's vocabulary file "
                "cannot hold it; rename the key, or use save(), which holds any key"
            )
    write_counts(stream, encode_keys(keys, binary=True), counts.tolist())


def read_cells(source: Source, words: int, at_once: int) -> Iterator[tuple[Ids, Ids, Doubles]]:
    """Batches of rows, columns and counts, with words numbered from 0."""
    name, done = name_of(source), 0
    with open_input(source) as stream:
        while data := stream.read(at_once * _RECORD.itemsize):
            records = np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)
            rows, columns = records["word"] - 1, records["context"] - 1
            counts = records["count"].astype(np.float64)
            sound = np.maximum(rows.view(np.uint32), columns.view(np.uint32)) < words
            sound &= (counts >= 0) & (counts <= np.finfo(np.float32).max)
            if not sound.all():
                bad = int(sound.argmin())
                word, context, count = records[bad].tolist()
                raise FormatError(
                    f"{name} is damaged, or was not counted with this vocabulary of {words:,} "
                    f"words: record {done + bad + 1:,} gives words {word} and {context} "
                    f"the count {count}"
                )
            done += len(records)
            if len(data) % _RECORD.itemsize:
                raise TruncatedError(f"{name} ends in the middle of record {done + 1:,}")
            yield rows, columns, counts


def write_cells(stream: BinaryIO, batches: Iterable[tuple[Ids, Ids, Floats]]) -> None:
    """Write batches of rows, columns and counts, with words numbered from 0."""
    for rows, columns, counts in batches:
        records = np.empty(len(rows), _RECORD)
        records["word"], records["context"], records["count"] = rows + 1, columns + 1, counts
        stream.write(records.view(np.uint8).data)


def read_parameters(source: Source, words: int) -> tuple[Floats, Floats]:
    """The vectors and the biases: of the words, then of the contexts."""
    name = name_of(source)
    with open_input(source) as stream:
        data = stream.read()
    width, surplus = divmod(len(data), 2 * words * 8)
    if surplus or not 1 < width <= MAX_VECTOR_SIZE + 1:
        raise FormatError(
            f"{name} is damaged, or is not a parameter file for this vocabulary: its "
            f"{len(data):,} bytes are not two rows of float64 for each of {words:,} words"
        )
    table = np.frombuffer(data, "<f8").reshape(2, words, width)
    if not max(table.max(), -table.min()) <= np.finfo(np.float32).max:
        raise FormatError(f"{name} is damaged: it holds values that are not finite")
    return table[..., :-1].astype(np.float32), table[..., -1].astype(np.float32)


def write_parameters(stream: BinaryIO, sides: Iterable[tuple[Floats, Floats]]) -> None:
    """Write the vectors and the biases: of the words, then of the contexts."""
    for vectors, biases in sides:
        for first in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            stream.write(np.column_stack([vectors[part], biases[part]]).astype("<f8").tobytes())
