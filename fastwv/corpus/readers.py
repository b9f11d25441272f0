"""gensim's readers of text files. A model reads their files natively, without iterating them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fastwv.corpus.blocks import Block, cut_blocks, first_lines, read_utf8
from fastwv.corpus.encoder import Chunk
from fastwv.corpus.files import find_files, is_hidden, is_location, open_file
from fastwv.corpus.lexicon import Codec
from fastwv.corpus.table_files import table_format
from fastwv.corpus.text import TextOptions, block_chunks
from fastwv.formats.streams import name_of

MAX_WORDS_IN_BATCH = 10_000


class LineSentence:
    """The lines of a file, each split on whitespace. Blank lines yield nothing.

    `source` is a path, a URL or an open file, which is rewound for each pass. A line of over
    `max_sentence_length` tokens yields several sentences. `limit` is the number of lines to read.
    """

    _joins_lines = False

    def __init__(
        self,
        source: Any,
        max_sentence_length: int | None = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        *,
        encoding: str | None = None,
    ) -> None:
        if max_sentence_length is not None and max_sentence_length < 1:
            raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}")
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be None or at least 0, not {limit}")
        self.source = source
        self.max_sentence_length = max_sentence_length
        self.limit = limit
        self.encoding = encoding

    def __iter__(self) -> Iterator[list[str]]:
        length = self.max_sentence_length
        tokens: list[str] = []
        for block in self._blocks(TextOptions()):
            for number, line in enumerate(block.decode().split("\n")):
                if number and tokens:
                    yield tokens
                    tokens = []
                tokens += line.split()
                if length is not None and len(tokens) > length:
                    last = (len(tokens) - 1) // length * length
                    yield from (tokens[start : start + length] for start in range(0, last, length))
                    tokens = tokens[last:]

    def chunks(self, options: TextOptions, codec: Codec) -> Iterator[Chunk]:
        """One pass over the text, for the encoder."""
        return block_chunks(self._blocks(options), options, codec, self.max_sentence_length)

    def _files(self) -> list[Any]:
        return find_files(self.source)

    def _blocks(self, options: TextOptions) -> Iterator[Block]:
        options = replace(options, encoding=self.encoding or options.encoding)
        for file in self._files():
            self._prepare(file)
            with open_file(file) as stream:
                parts = read_utf8(stream, name_of(file), options.encoding)
                if self.limit is not None:
                    parts = first_lines(parts, self.limit)
                blocks = cut_blocks(parts, options.unit, f"{name_of(file)}, line")
                yield from _as_one_line(blocks) if self._joins_lines else blocks

    def _prepare(self, file: Any) -> None:
        if not is_location(file) and getattr(file, "seekable", lambda: hasattr(file, "seek"))():
            file.seek(0)


class BareFiles(LineSentence):
    """What a path or an open file means when it is given as a corpus: each line is a sentence."""

    def __init__(self, source: Any) -> None:
        super().__init__(source, max_sentence_length=None)

    def _prepare(self, file: Any) -> None:
        # No rewinding: the caller may have skipped a header.
        if table_format(file) not in (None, "tsv"):
            raise ValueError(
                f"{name_of(file)} is a table; choose a column with Column(path, name) or "
                "--column, or pass LineSentence(path) to read it as plain text"
            )


def _as_one_line(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        if b"\n" in block.text:
            block.decode()  # While an error can still name its line.
        yield block._replace(text=block.text.replace(b"\n", b" "))
    yield Block(b"\n", "", 0)


class PathLineSentences(LineSentence):
    """`LineSentence` over one file, or over a folder's files in order of name.

    Subfolders and hidden files are skipped, and `limit` applies to each file.
    """

    def __init__(
        self,
        source: Any,
        max_sentence_length: int | None = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        *,
        encoding: str | None = None,
    ) -> None:
        super().__init__(source, max_sentence_length, limit, encoding=encoding)
        if os.path.isdir(source):
            names = sorted(name for name in os.listdir(source) if not is_hidden(name))
            paths = (os.path.join(source, name) for name in names)
            self.input_files = [path for path in paths if not os.path.isdir(path)]
        elif os.path.isfile(source):
            self.input_files = [os.fspath(source)]
        else:
            raise ValueError(f"{os.fspath(source)} is neither a file nor a folder")

    def _files(self) -> list[Any]:
        return self.input_files


class Text8Corpus(LineSentence):
    """A file's tokens in sentences of `max_sentence_length`, whatever its line breaks."""

    _joins_lines = True

    def __init__(
        self,
        fname: Any,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        *,
        encoding: str | None = None,
    ) -> None:
        super().__init__(fname, max_sentence_length, encoding=encoding)
        self.fname = fname

    def chunks(self, options: TextOptions, codec: Codec) -> Iterator[Chunk]:
        """One pass over the text, for the encoder."""
        if options.unit == "line":
            raise TypeError("Text8Corpus takes no tokenizer function, since it has no lines")
        return super().chunks(options, codec)

    def _files(self) -> list[Any]:
        return find_files(self.fname)
