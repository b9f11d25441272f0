"""Reads the vocabulary file that may accompany vectors: a key and its count on each line."""

import io
import re

from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of, open_input
from fastwv.formats.word2vec.rows import DECODING_ADVICE, ReadOptions

_COUNT = re.compile(r"[ \t](\d{1,18})$")


def read_counts(source: Source, options: ReadOptions) -> dict[str, int]:
    """The count of each key. Of a repeated key, the first is kept, as with vectors."""
    name = name_of(source)
    with open_input(source) as stream:
        try:
            text = stream.read().decode(options.encoding, options.unicode_errors)
        except UnicodeDecodeError as error:
            error.reason += f" in {name}; {DECODING_ADVICE}"
            raise
    counts: dict[str, int] = {}
    heading = None
    for number, line in enumerate(io.StringIO(text.removeprefix("\ufeff"), newline=None), 1):
        line = line.rstrip(" \t\n")
        if match := _COUNT.search(line):
            key = line[: match.start()]
            counts.setdefault(key.strip(" \t") or key, int(match[1]))
        elif line:
            heading = FormatError(
                f"{name}, line {number:,}: expected a key and its count, but found {line[:40]!r}"
            )
            if counts or number > 10:
                raise heading
    if heading and not counts:
        raise heading
    return counts
