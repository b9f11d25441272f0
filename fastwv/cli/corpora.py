"""The arguments by which commands read a corpus."""

import argparse
import os
from typing import Any

from fastwv.corpus import TOKENIZERS, Column
from fastwv.corpus.files import find_files
from fastwv.corpus.readers import BareFiles
from fastwv.formats.streams import local_path
from fastwv.loading import load
from fastwv.models.phrases import PhraseModel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `source` and `text_options` take."""
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        nargs="+",
        help="text files (compressed or not), folders, globs or URLs; - for standard input",
    )
    group = parser.add_argument_group("reading the corpus")
    group.add_argument("--column", help="read this column of CSV, JSON Lines or Parquet files")
    group.add_argument("--encoding", help="of the text (default: UTF-8)")
    group.add_argument(
        "--tokenizer",
        choices=TOKENIZERS,
        help="'words' lower-cases and splits off punctuation (default: whitespace)",
    )
    group.add_argument(
        "--phrases",
        metavar="FILE",
        action="append",
        default=[],
        help="first join the phrases that `fastwv phrases` saved; repeat it for each layer",
    )


def source(arguments: argparse.Namespace) -> Any:
    """The corpus that the arguments name."""
    names = arguments.corpus
    if arguments.column is not None:
        corpus: Any = Column(names[0] if len(names) == 1 else names, arguments.column)
    else:
        # A single name may be a saved corpus; a bare list might be taken for texts.
        corpus = names[0] if len(names) == 1 else BareFiles(names)
    for path in arguments.phrases:
        phrases = load(path)
        if not isinstance(phrases, PhraseModel):
            raise ValueError(f"{path} holds a {type(phrases).__name__}, not phrases")
        vars(phrases).update(text_options(arguments))
        corpus = phrases.apply(corpus)
    return corpus


def text_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for reading raw text that were given."""
    options = {"tokenizer": arguments.tokenizer, "encoding": arguments.encoding}
    return {name: value for name, value in options.items() if value is not None}


def check_output(output: str, arguments: argparse.Namespace, *other_inputs: str) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    path = local_path(output)
    if path is None:
        return
    folder = os.path.dirname(path) or "."
    if os.path.isdir(path) or not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise OSError(f"cannot write {output}: name a file in a folder that exists and is writable")
    corpus = find_files([name for name in arguments.corpus if name != "-"])
    inputs = {"part of the corpus": corpus, "also an input": [*arguments.phrases, *other_inputs]}
    for role, files in inputs.items():
        if os.path.realpath(path) in map(os.path.realpath, filter(None, map(local_path, files))):
            raise ValueError(f"{output} is {role}: choose another output")
