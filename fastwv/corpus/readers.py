"""gensim's readers of text files. A model reads their files natively, without iterating them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from fastwv.corpus.encoder import Chunk
from fastwv.corpus.files import find_files, is_hidden, is_location
from fastwv.corpus.lexicon import Codec
from fastwv.corpus.text import Block, TextOptions, block_chunks, cut_blocks, first_lines, read_utf8
from fastwv.formats.streams import name_of, open_input

MAX_WORDS_IN_BATCH = 10_000


class TextFiles:
    """The lines of text files as sentences: what a path means when it is given as a corpus."""

    _rewinds = False
    _joins_lines = False

    def __init__(
        self,
        source: Any,
        max_sentence_length: int | None = None,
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
            with self._open(file) as stream:
                parts = read_utf8(stream, name_of(file), options.encoding)
                if self.limit is not None:
                    parts = first_lines(parts, self.limit)
                blocks = cut_blocks(parts, name_of(file), options)
                yield from _as_one_line(blocks) if self._joins_lines else blocks

    def _open(self, file: Any) -> AbstractContextManager[Any]:
        if is_location(file):
            return open_input(file)
        if self._rewinds and getattr(file, "seekable", lambda: hasattr(file, "seek"))():
            file.seek(0)
        return nullcontext(file)


def _as_one_line(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        if b"\n" in block.text:
            block.decode()  # While an error can still name its line.
        yield block._replace(text=block.text.replace(b"\n", b" "))
    yield Block(b"\n", "", 0)


class LineSentence(TextFiles):
    """The lines of a file, each split on whitespace. Blank lines yield nothing.

    `source` is a path, a URL or an open file, which is rewound for each pass. A line of over
    `max_sentence_length` tokens yields several sentences. `limit` is the number of lines to read.
    """

    _rewinds = True

    def __init__(
        self,
        source: Any,
        max_sentence_length: int | None = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        *,
        encoding: str | None = None,
    ) -> None:
        super().__init__(source, max_sentence_length, limit, encoding=encoding)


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


class Text8Corpus(TextFiles):
    """A file's tokens in sentences of `max_sentence_length`, whatever its line breaks."""

    _rewinds = True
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
        if options.function is not None:
            raise TypeError("Text8Corpus takes no tokenizer function, since it has no lines")
        return super().chunks(options, codec)

    def _files(self) -> list[Any]:
        return find_files(self.fname)
