"""Reads one column of a CSV, JSON Lines or Parquet file."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fastwv.corpus.blocks import cut_blocks, lines_of, read_utf8
from fastwv.corpus.files import open_file
from fastwv.extras import import_extra
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import compression_of, local_copy, name_of

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
ARROW_ROWS = 8192

_DELIMITERS = ",\t;|"
_HEADER_LINES = 30  # Titles and notes may stand above the header.


def table_format(file: Any) -> str | None:
    """The format that a file's suffix announces, if it is a table's."""
    name = name_of(file)
    name = name.partition("?")[0] if "://" in name else name
    stem = name[: len(name) - len(compression_of(name))]
    return FORMATS.get(os.path.splitext(stem)[1].lower())


def find_column(names: Sequence[Any], wanted: Any) -> int | None:
    """Where `wanted` is among `names`: exactly, or else but for case and surrounding spaces."""
    if wanted in names:
        return list(names).index(wanted)
    folded = [str(name).strip().casefold() for name in names]
    target = str(wanted).strip().casefold()
    return folded.index(target) if folded.count(target) == 1 else None


def column_name(names: Iterable[Any], wanted: Any, table: str) -> Any:
    """The one of `names` that `wanted` means, or an error that lists them."""
    present = list(names)
    index = find_column(present, wanted)
    if index is None:
        raise ValueError(f"{table} has no column {wanted!r}; its columns are {present!r:.300}")
    return present[index]


def _lines(file: Any, encoding: str) -> Iterator[str]:
    name = name_of(file)
    with open_file(file) as stream:
        yield from lines_of(cut_blocks(read_utf8(stream, name, encoding), "line", f"{name}, line"))


def csv_rows(file: Any, column: str, encoding: str, delimiter: str, quotes: bool) -> Iterator[Any]:
    """The column's cells, with None for an empty one. The header shows the delimiter."""
    # The module has one limit for the whole process, and its default is too low for a document.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    name, lines = name_of(file), _lines(file, encoding)
    head = list(islice(lines, _HEADER_LINES))
    skipped, delimiter, header = _find_header(head, column, delimiter, name)
    index = header.index(column_name(header, column, name))
    reader = csv.reader(
        (f"{line}\n" for line in chain(head[skipped:], lines)),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    last = 0
    try:
        for row in reader:
            if len(row) > len(header) and "".join(row[len(header) :]).strip():
                raise csv.Error(f"{len(row)} fields under a header of {len(header)}")
            last = reader.line_num
            if len(row) > index:
                yield row[index] or None
            elif "".join(row).strip() or len(header) == 1:
                yield None
    except csv.Error as error:
        raise FormatError(
            f"{name}, line {skipped + last + 1}: {error}; a field that holds {delimiter!r} or a "
            "quotation mark must be quoted, or pass quotes=False if the file quotes nothing"
        ) from None


def _find_header(
    lines: list[str], column: str, usual: str, name: str
) -> tuple[int, str, list[str]]:
    """The number of lines up to and including the header, its delimiter, and its names."""

    def best_reading(line: str) -> tuple[str, list[str]]:
        readings = [
            (delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            for delimiter in usual + _DELIMITERS
        ]
        return max(readings, key=lambda r: (find_column(r[1], column) is not None, len(r[1])))

    readings = [(n, *best_reading(line)) for n, line in enumerate(lines, 1) if line.strip()]
    candidates = readings[:5]  # If no line has the name, the widest serves the error message.
    for at, (_, _, names) in enumerate(readings):
        if find_column(names, column) is not None:
            # The name alone may be a title, right above the header.
            nearby = readings[at : at + (2 if len(names) == 1 else 1)]
            candidates = [r for r in nearby if find_column(r[2], column) is not None]
            break
    return max(candidates, key=lambda r: len(r[2]), default=(0, usual, []))


def jsonl_rows(file: Any, column: str, encoding: str) -> Iterator[Any]:
    """The field's value in each line's object, with None where it is absent."""

    def records() -> Iterator[Any]:
        for number, line in enumerate(_lines(file, encoding), 1):
            if not line or line.isspace():
                continue
            try:
                record = json.loads(line)
                if not isinstance(record, dict):
                    raise ValueError(f"it is a {type(record).__name__}")
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise FormatError(
                    f"{name_of(file)}, line {number} is not a JSON object ({cause}); "
                    "JSON Lines has one whole object on each line"
                ) from None
            yield record

    return record_rows(records(), column, name_of(file))


def record_rows(records: Iterable[Any], column: Any, table: str) -> Iterator[Any]:
    """The field's value in each mapping, or None. It is an error if no mapping has the field."""
    first_names: list[Any] | None = None
    found = False
    for number, record in enumerate(records):
        if not hasattr(record, "keys"):
            raise TypeError(f"{table}, row {number} is {record!r:.40}, not a record with fields")
        if column in record:
            found = True
            yield record[column]
            continue
        names = list(record.keys())
        first_names = first_names or names
        index = find_column(names, column)
        found = found or index is not None
        yield None if index is None else record[names[index]]
    if first_names is not None and not found:
        column_name(first_names, column, table)


def parquet_arrays(file: Any, column: str) -> Iterator[Any]:
    """The column as Arrow arrays."""
    pa, parquet = import_extra("pyarrow", "tables"), import_extra("pyarrow.parquet", "tables")
    with local_copy(file) as path:
        try:
            with parquet.ParquetFile(path) as table:
                name = column_name(table.schema_arrow.names, column, name_of(file))
                for batch in table.iter_batches(ARROW_ROWS, columns=[name], use_threads=False):
                    batch.validate(full=True)
                    yield batch.column(0)
        except (pa.ArrowException, OSError) as error:
            raise FormatError(f"{name_of(file)} cannot be read as Parquet: {error}") from error
