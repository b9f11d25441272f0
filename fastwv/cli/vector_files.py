"""The options by which commands read and write files of vectors."""

import argparse
import difflib
import os
import re
from collections.abc import Sequence
from typing import Any

from fastwv.arrays import Key
from fastwv.formats.streams import compression_of
from fastwv.loading import load
from fastwv.models.doc2vec import Doc2Vec
from fastwv.models.fasttext import FastText, save_facebook_model
from fastwv.models.keyedvectors import KeyedVectors

READABLE = "a model saved by fastwv or gensim, or a word2vec, GloVe or fastText file"
FORMATS = ("native", "text", "binary", "glove", "fasttext")
_FORMAT_OF_SUFFIX = {".txt": "text", ".vec": "text", ".bin": "binary"}
# Suggestions come from the commonest words, which keeps them quick.
_SUGGESTIBLE = 50_000


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read` takes."""
    parser.add_argument(
        "--documents", action="store_true", help="take a Doc2Vec's tags instead of its words"
    )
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
    model = load(path, **{name: value for name, value in options.items() if value is not None})
    if arguments.documents and not isinstance(model, Doc2Vec):
        raise ValueError(f"{path} holds a {type(model).__name__}, which has no documents")
    return model.dv if arguments.documents else model


def read_named(paths: Sequence[str], arguments: argparse.Namespace) -> dict[str, Any]:
    """What `read` gives for each file, by its name, or by its path if two share a name."""
    names = list(map(os.path.basename, paths))
    distinct = names if len(set(names)) == len(names) else paths
    return {name: read(path, arguments) for name, path in zip(distinct, paths, strict=True)}


def vectors_of(model: Any, path: str) -> KeyedVectors:
    """The word vectors of what `read` gave for `path`."""
    if isinstance(model, Doc2Vec) and not (model.dm or model.dbow_words):
        raise ValueError(f"{path} holds a Doc2Vec that trained no word vectors; pass --documents")
    vectors = getattr(model, "wv", model)
    if not isinstance(vectors, KeyedVectors):
        raise ValueError(f"{path} holds a {type(model).__name__}, which has no word vectors")
    return vectors


def spelled_key(word: str, wv: KeyedVectors) -> Key:
    """The key that an argument spells: itself, or an integer that `wv` has."""
    is_id = word not in wv.key_to_index and re.fullmatch(r"-?\d+", word)
    return int(word) if is_id and int(word) in wv.key_to_index else word


def key_for(word: str, wv: KeyedVectors, path: str) -> Key:
    """`spelled_key`, or an error with a suggestion if it has no vector."""
    if (key := spelled_key(word, wv)) in wv:
        return key
    common = [key for key in wv.index_to_key[:_SUGGESTIBLE] if isinstance(key, str)]
    close = [form for form in (word.lower(), word.title()) if form in wv.key_to_index]
    close = close or difflib.get_close_matches(word, common, n=1, cutoff=0.75)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise KeyError(f"{word!r} is not among the {len(wv):,} keys of {path}{hint}")


def add_format_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--format``, for `write`."""
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="the output's format (default: word2vec text for .txt and .vec, word2vec binary "
        "for .bin, else native, which keeps a whole model; a FastText model's .bin is fastText's "
        "own); .gz and the like compress it",
    )


def write(
    model: Any, path: str, file_format: str | None = None, vectors: KeyedVectors | None = None
) -> None:
    """Save a model or its `vectors`, by default those of its words, in one of `FORMATS`.

    The default format is the one that `path` suggests.
    """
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
        (vectors or vectors_of(model, "the input")).save_word2vec_format(
            path, binary=chosen == "binary", write_header=chosen != "glove"
        )
