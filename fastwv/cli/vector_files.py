"""The options by which commands read and write files of vectors."""

import argparse
import os
from typing import Any

from fastwv.formats.streams import compression_of
from fastwv.loading import load
from fastwv.models.fasttext import FastText, save_facebook_model
from fastwv.models.keyedvectors import KeyedVectors

FORMATS = ("native", "text", "binary", "glove", "fasttext")
_FORMAT_OF_SUFFIX = {".txt": "text", ".vec": "text", ".bin": "binary"}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read` takes."""
    group = parser.add_argument_group("reading word2vec and GloVe files")
    group.add_argument("--limit", type=int, metavar="N", help="read only the first N vectors")
    group.add_argument("--encoding", help="the encoding of the keys (default: UTF-8)")
    group.add_argument(
        "--unicode-errors",
        choices=["strict", "replace", "ignore"],
        help="what to do with a key that cannot be decoded (default: strict)",
    )


def read(path: str, arguments: argparse.Namespace) -> Any:
    """The model or the vectors in any supported file."""
    options = {name: getattr(arguments, name) for name in ("limit", "encoding", "unicode_errors")}
    return load(path, **{name: value for name, value in options.items() if value is not None})


def vectors_of(model: Any, path: str) -> KeyedVectors:
    """The word vectors of what `read` gave for `path`."""
    vectors = getattr(model, "wv", model)
    if not isinstance(vectors, KeyedVectors):
        raise ValueError(f"{path} holds a {type(model).__name__}, which has no word vectors")
    return vectors


def add_format_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--format``, for `write`."""
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="the output's format (default: word2vec text for .txt and .vec, word2vec binary "
        "for .bin, else native, which keeps a whole model; a FastText model's .bin is fastText's "
        "own); .gz and the like compress it",
    )


def write(model: Any, path: str, file_format: str | None = None) -> None:
    """Save a model or its vectors in one of `FORMATS`, by default the one that `path` suggests."""
    stem = path[: len(path) - len(compression_of(path))]
    chosen = file_format or _FORMAT_OF_SUFFIX.get(os.path.splitext(stem)[1].lower(), "native")
    if isinstance(model, FastText) and chosen == "binary" and not file_format:
        chosen = "fasttext"  # A word2vec file would lose the n-grams.
    if chosen == "native":
        model.save(path)
    elif chosen == "fasttext":
        if not isinstance(model, FastText):
            raise ValueError(f"--format fasttext needs a FastText, not a {type(model).__name__}")
        save_facebook_model(model, path)
    else:
        vectors_of(model, "the input").save_word2vec_format(
            path, binary=chosen == "binary", write_header=chosen != "glove"
        )
