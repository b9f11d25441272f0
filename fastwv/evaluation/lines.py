"""What the readers of evaluation files share."""

import io
from typing import TypeAlias

from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of, open_input

#: Lines with their numbers.
Lines: TypeAlias = list[tuple[int, str]]

#: In order of preference, since the later ones also occur within cells.
DELIMITERS = ("\t", ";", ",", "|", " ")
MAX_TITLE_LINES = 10


def read_lines(source: Source, encoding: str) -> Lines:
    """Every line of a text file, without its ending."""
    name = name_of(source)
    with open_input(source) as stream:
        data = stream.read()
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        error.reason += f" in {name}; pass the file's encoding="
        raise
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding") from None
    if "\0" in text:
        raise FormatError(f"{name} holds NUL bytes: it is not text, or needs another encoding=")
    return [(n, line.rstrip("\n")) for n, line in enumerate(io.StringIO(text, newline=None), 1)]
