"""A column of texts or of token lists as a corpus, from a file or from a table in memory.

pandas, Arrow, Polars and Hugging Face objects are known by their attributes, so that none of
those libraries is imported for a user who does not use it.
"""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np

from fastwv.arrays import Counts
from fastwv.corpus import table_files
from fastwv.corpus.arrays import even_chunks, integer_chunks
from fastwv.corpus.blocks import long_token
from fastwv.corpus.encoder import Chunk, Layout
from fastwv.corpus.files import find_files, is_file, names_files
from fastwv.corpus.lexicon import Codec, Packed, is_missing
from fastwv.corpus.table_files import ARROW_ROWS, column_name
from fastwv.corpus.text import TextOptions, row_chunks, sentence_chunks
from fastwv.formats.streams import name_of
from fastwv.limits import MAX_TOKEN_BYTES

logger = logging.getLogger(__name__)

# Spark and Dask leave these beside a table's parts.
_MARKER_FILES = ("_SUCCESS", "_metadata", "_common_metadata")
_PRINTED_LIST = re.compile(r"""(?s)\[('[^']*'|"[^"]*"|\d+), ?['"\d].*\]""")


class Column:
    """One column of a table, whose rows are texts or lists of tokens.

    `source` is a CSV, TSV, JSON Lines or Parquet file (or a list, folder or glob of them), a pandas
    or Polars DataFrame, an Arrow table, a Hugging Face dataset, or an iterable of dicts. `format`
    (``"csv"``, ``"tsv"``, ``"jsonl"`` or ``"parquet"``) overrides a file's suffix. With
    ``quotes=False``, quotation marks in a CSV or TSV file are ordinary characters.

    Missing rows are skipped. After the column has been read, `missing` is their number.
    """

    def __init__(
        self, source: Any, name: Any, *, format: str | None = None, quotes: bool = True
    ) -> None:
        if format not in (None, *table_files.FORMATS.values()):
            raise ValueError(f"format must be 'csv', 'tsv', 'jsonl' or 'parquet', not {format!r}")
        self.source, self.name, self.format, self.quotes = source, name, format, quotes
        self.missing = 0

    @property
    def is_fixed(self) -> bool:
        """Whether one pass stands for all."""
        kinds = (list, tuple, Mapping, Iterator)
        return isinstance(self.source, kinds) or is_file(self.source) or is_tabular(self.source)

    def chunks(self, options: TextOptions, codec: Codec) -> Iterator[Chunk]:
        """One pass over the column, for the encoder."""
        self.missing = 0
        for table, rows in self._tables(options.encoding):
            before, place = self.missing, f"{table}, row"
            if isinstance(rows, _ArrowRows):
                yield from self._arrow_chunks(rows.arrays, options, codec, place)
            else:
                yield from self._python_chunks(iter(rows), options, codec, place)
            if self.missing > before:
                logger.warning("%s: missing rows skipped: %d", table, self.missing - before)

    def _tables(self, encoding: str) -> Iterator[tuple[str, Any]]:
        source = self.source
        if is_file(source) or (isinstance(source, list | tuple) and names_files(source, False)):
            for file in find_files(source):
                if os.path.basename(name_of(file)) not in _MARKER_FILES:
                    yield name_of(file), self._file_rows(file, encoding)
        else:
            table = "the column" if self.name is None else f"the column {self.name!r}"
            yield table, _rows_in_memory(source, self.name)

    def _file_rows(self, file: Any, encoding: str) -> Any:
        format = self.format or table_files.table_format(file)
        if format is None:
            raise ValueError(
                f"the name of {name_of(file)} does not tell its format; "
                "pass format='csv', 'tsv', 'jsonl' or 'parquet'"
            )
        if format == "parquet":
            return _ArrowRows(table_files.parquet_arrays(file, self.name))
        if format == "jsonl":
            return table_files.jsonl_rows(file, self.name, encoding)
        delimiter = "\t" if format == "tsv" else ","
        return table_files.csv_rows(file, self.name, encoding, delimiter, self.quotes)

    def _python_chunks(
        self, rows: Iterator[Any], options: TextOptions, codec: Codec, place: str
    ) -> Iterator[Chunk]:
        before, rows = self.missing, self._counted(rows)
        first = next((row for row in rows if row is not None), None)
        leading = self.missing - before
        # A missing row stays as a blank one, so that errors give true row numbers.
        blank = "" if isinstance(first, str) else ()
        rest = (blank if row is None else row for row in rows)
        filled = chain(repeat(blank, leading), [] if first is None else [first], rest)
        if not isinstance(first, str):
            return _named(sentence_chunks(filled, codec, Layout(options.keep_blank)), place)
        if options.tokenizer is None and _PRINTED_LIST.fullmatch(first):
            raise ValueError(
                f"{place} {leading} is a list printed as text, {first[:40]!r}; "
                "pass tokenizer=ast.literal_eval to read it as a list"
            )
        return row_chunks(filled, options, codec, place)

    def _counted(self, rows: Iterator[Any]) -> Iterator[Any]:
        for row in rows:
            if type(row) is not str and is_missing(row):
                self.missing += 1
                row = None
            yield row

    def _arrow_chunks(
        self, arrays: Iterator[Any], options: TextOptions, codec: Codec, place: str
    ) -> Iterator[Chunk]:
        first = next(arrays, None)
        if first is None:
            return
        arrays = chain([first], arrays)
        if not _holds_native_lists(first.type):
            rows = chain.from_iterable(array.to_pylist() for array in arrays)
            yield from self._python_chunks(rows, options, codec, place)
            return
        row = 0
        for array in arrays:
            self.missing += array.null_count
            for chunk in _list_chunks(array, place, row):
                yield chunk._replace(layout=Layout(options.keep_blank))
            row += len(array)


class _ArrowRows:
    def __init__(self, arrays: Iterable[Any]) -> None:
        self.arrays = (
            array.slice(start, ARROW_ROWS)
            for whole in arrays
            for array in getattr(whole, "chunks", [whole])
            for start in range(0, len(array), ARROW_ROWS)
        )


def _named(chunks: Iterator[Chunk], place: str) -> Iterator[Chunk]:
    """Reword errors about a sentence as errors about a table's row."""
    try:
        yield from chunks
    except (TypeError, ValueError) as error:
        if str(error).startswith("sentence "):
            error.args = (place + str(error).removeprefix("sentence"),)
        raise


def _library(source: Any) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((n for n in libraries if n in ("pandas", "polars", "pyarrow", "datasets")), "")


def is_tabular(source: Any) -> bool:
    """Whether `source` is a table or a column held by pandas, Polars, Arrow or Hugging Face."""
    return bool(_library(source)) and hasattr(source, "__len__")


def as_column(source: Any) -> Column | None:
    """`source` as a `Column`, if it is one, or is a library's column or table of one column."""
    if isinstance(source, Column):
        return source
    if _library(source) == "datasets" and hasattr(source, "column_name"):
        return Column(source.source, source.column_name)
    if not is_tabular(source):
        return None
    names = _column_names(source)
    if names is not None and len(names) != 1:
        raise TypeError(
            f"the {type(source).__name__} has the columns {names!r:.200}; choose one with "
            "Column(table, name), or pass table.to_numpy() if each row is a sentence"
        )
    return Column(source, names[0] if names else None)


def _column_names(table: Any) -> list[Any] | None:
    if isinstance(table, Mapping):
        return list(table)
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def _rows_in_memory(source: Any, name: Any) -> Any:
    if not is_tabular(source) and not isinstance(source, Mapping):
        return table_files.record_rows(source, name, "the table")
    names = _column_names(source)
    if names is not None:
        name = column_name(names, name, f"the {type(source).__name__}")
        if hasattr(type(source), "with_format") and not isinstance(source, Mapping):
            batches = source.select_columns([name]).with_format("arrow").iter(ARROW_ROWS)
            return _ArrowRows(batch.column(0) for batch in batches)
        source = source[name]
    library = _library(source)
    if library == "pyarrow":
        return _ArrowRows([source])
    if library == "pandas" and hasattr(source.dtype, "pyarrow_dtype"):
        return _ArrowRows([getattr(source, "array", source).__arrow_array__()])
    if library in ("pandas", "polars"):
        values = getattr(source, "array", source)
        parts = (values[start : start + ARROW_ROWS] for start in range(0, len(values), ARROW_ROWS))
        return chain.from_iterable(
            part.to_list() if library == "polars" else np.asarray(part, object) for part in parts
        )
    return source


def _holds_native_lists(kind: Any) -> bool:
    from pyarrow import types

    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return False
    item = kind.value_type
    if types.is_integer(item):
        return not types.is_uint64(item)
    return bool(types.is_string(item) or types.is_large_string(item))


def _list_chunks(lists: Any, place: str, first_row: int) -> Iterator[Chunk]:
    """The chunks of an Arrow array of lists of integers or strings, read from its buffers."""
    import pyarrow as pa

    ends = np.cumsum(lists.value_lengths().fill_null(0).to_numpy(), dtype=np.int64)
    tokens = lists.flatten()

    def place_of(token: Any) -> str:
        return f"{place} {first_row + ends.searchsorted(token, 'right')}"

    if tokens.null_count:
        null = tokens.is_null().to_numpy(zero_copy_only=False).argmax()
        raise ValueError(f"{place_of(null)} holds a null where a token belongs; remove it")
    if pa.types.is_integer(tokens.type) or not len(tokens):
        return integer_chunks(tokens.to_numpy() if len(tokens) else ends[:0], ends)

    _, offsets, text = tokens.buffers()
    width = np.int64 if pa.types.is_large_string(tokens.type) else np.int32
    bounds = np.frombuffer(offsets, width, tokens.offset + len(tokens) + 1)[tokens.offset :]
    data = np.frombuffer(text or b"", np.uint8)
    if (lengths := np.diff(bounds)).max() > MAX_TOKEN_BYTES:
        raise long_token(place_of(lengths.argmax()))

    def pack(start: int, stop: int, ends: Counts) -> Packed:
        edges = (bounds[start : stop + 1] - bounds[start]).astype(np.uint32)
        spans = np.stack([edges[:-1], edges[1:]], axis=1)
        if bounds[stop] - bounds[start] != edges[-1]:
            raise OverflowError("over 4 GB of tokens at once")
        return Packed(data[bounds[start] : bounds[stop]], spans, ends)

    return even_chunks(pack, len(tokens), ends)
