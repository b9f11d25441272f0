"""Give each line of a text a vector, with a Doc2Vec model. Its key is the line's number, from 0.

  fastwv infer reviews.fastwv new-reviews.txt -o new-reviews.vec

Text is split as it was for training, unless --tokenizer says otherwise.
"""

import argparse

from fastwv.cli import corpora, vector_files
from fastwv.loading import load
from fastwv.models import Doc2Vec, KeyedVectors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="a Doc2Vec that fastwv or gensim saved")
    corpora.add_arguments(parser)
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the file to write")
    vector_files.add_format_option(parser)
    parser.add_argument("--epochs", type=int, metavar="int", help="default: the model's")
    parser.add_argument("--workers", type=int, default=-1, metavar="int", help="default: all cores")


def run(arguments: argparse.Namespace) -> None:
    """Infer the vectors and write them."""
    corpora.check_output(arguments.output, arguments, arguments.model)
    model = load(arguments.model)
    if not isinstance(model, Doc2Vec):
        raise ValueError(f"{arguments.model} holds a {type(model).__name__}, not a Doc2Vec")
    vars(model).update(corpora.text_options(arguments), workers=arguments.workers)
    inferred = model.infer_vectors(corpora.source(arguments), epochs=arguments.epochs)
    if not len(inferred):
        raise ValueError("the corpus is empty: it holds no lines")
    vectors = KeyedVectors(model.vector_size)
    vectors.add_vectors(range(len(inferred)), inferred)
    vector_files.write(vectors, arguments.output, arguments.format)
    unknown = int((~inferred.any(axis=1)).sum())
    print(f"{arguments.output}: {len(vectors):,} vectors; {unknown:,} are zero, for no known word")
