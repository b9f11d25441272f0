"""Score vectors on analogies, word pairs or a labelled task, with coverage and intervals.

fastwv evaluate vectors.bin
fastwv evaluate old.bin new.bin --sets simlex999 my-pairs.csv --json
fastwv evaluate vectors.bin --classify train.csv --test test.csv
fastwv evaluate vectors.bin --tag train.conll --contextual google-bert/bert-base-uncased
"""

import argparse
import sys
from typing import Any

from fastwv import evaluation
from fastwv.cli import vector_files
from fastwv.corpus import TOKENIZERS
from fastwv.formats.errors import FormatError

_TASK_OPTIONS = ("test", "dev", "columns", "contextual")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("vectors", metavar="VECTORS", nargs="+", help=vector_files.READABLE)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument(
        "--data-encoding", default="utf8", metavar="NAME", help="of the sets (default: UTF-8)"
    )
    what = parser.add_argument_group("what to score on").add_mutually_exclusive_group()
    what.add_argument(
        "--sets",
        metavar="SET",
        nargs="+",
        action="extend",
        help="files of analogies or word pairs, or any of these, which are the default and are "
        f"downloaded once: {', '.join(evaluation.STANDARD_SETS)}",
    )
    what.add_argument("--classify", metavar="TRAIN", help="a file of labelled texts")
    what.add_argument("--tag", metavar="TRAIN", help="a CoNLL file of named entities")

    sets = parser.add_argument_group("analogies and word pairs")
    sets.add_argument(
        "--restrict-vocab",
        type=int,
        default=300_000,
        metavar="N",
        help="use only each model's first N words (default: 300000)",
    )
    sets.add_argument("--case-sensitive", action="store_true", help="match words as written")
    sets.add_argument(
        "--subwords", action="store_true", help="let FastText compose the unseen words of pairs"
    )

    tasks = parser.add_argument_group("labelled tasks")
    tasks.add_argument("--test", metavar="FILE", help="to score on (default: a fifth of TRAIN)")
    tasks.add_argument("--dev", metavar="FILE", help="to tune on (default: a fifth of TRAIN)")
    tasks.add_argument(
        "--columns",
        nargs=2,
        metavar=("TEXT", "LABEL"),
        help="the columns' headings, or their positions from 0",
    )
    tasks.add_argument(
        "--tokenizer", choices=TOKENIZERS, help="for texts (default: words, keeping keys whole)"
    )
    tasks.add_argument(
        "--contextual", metavar="MODEL", help="add a Hugging Face encoder, by name or folder"
    )
    vector_files.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print the report."""
    if "" in (arguments.classify, arguments.tag):  # Not a request to download the default sets.
        raise ValueError("the name of the task's file is empty")
    is_task = arguments.classify or arguments.tag
    if not is_task and (stray := [name for name in _TASK_OPTIONS if getattr(arguments, name)]):
        raise ValueError(f"--{stray[0]} needs --classify or --tag")
    models = {
        name: vector_files.vectors_of(model, name)
        for name, model in vector_files.read_named(arguments.vectors, arguments).items()
    }
    try:
        report = _on_task(models, arguments) if is_task else _on_sets(models, arguments)
    except (FormatError, UnicodeDecodeError) as error:  # They name the library's keywords.
        message = str(error).replace("encoding=", "encoding= as --data-encoding")
        raise FormatError(message.replace("columns=", "--columns")) from error
    text = report.to_json() if arguments.json else report.table()
    # A word that the console cannot show must not cost the scores.
    encoding = sys.stdout.encoding or "utf8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _on_sets(models: dict[str, Any], arguments: argparse.Namespace) -> evaluation.Report:
    return evaluation.evaluate(
        models,
        arguments.sets,
        restrict_vocab=arguments.restrict_vocab,
        ignore_case=not arguments.case_sensitive,
        subwords=arguments.subwords,
        encoding=arguments.data_encoding,
    )


def _on_task(models: dict[str, Any], arguments: argparse.Namespace) -> evaluation.Report:
    if arguments.contextual:
        from fastwv.contextual import ContextualEncoder

        models[arguments.contextual] = ContextualEncoder(arguments.contextual)
    columns = arguments.columns
    if columns and all(name.lstrip("-").isdecimal() for name in columns):
        columns = list(map(int, columns))
    options = {"columns": columns and tuple(columns), "encoding": arguments.data_encoding}
    files = arguments.classify or arguments.tag, arguments.test, arguments.dev
    if arguments.tag:
        return evaluation.evaluate_tagging(models, *files, **options)
    return evaluation.evaluate_classification(
        models, *files, tokenizer=arguments.tokenizer, **options
    )
