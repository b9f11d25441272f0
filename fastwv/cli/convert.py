"""Convert a model or a file of vectors to another format.

fastwv convert glove.6B.100d.txt glove.bin
fastwv convert saved-by-gensim.model news.fastwv
"""

import argparse

from fastwv.cli import vector_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("input", metavar="IN", help=vector_files.READABLE)
    parser.add_argument("output", metavar="OUT", help="the file to write")
    vector_files.add_format_option(parser)
    vector_files.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Read the input and write the output."""
    model = vector_files.read(arguments.input, arguments)
    vector_files.write(model, arguments.output, arguments.format)
