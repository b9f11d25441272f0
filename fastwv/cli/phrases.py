"""Find phrases, such as new_york, and print the best with their scores.

fastwv phrases wiki.txt -o wiki.phrases --connector-words english
fastwv train wiki.txt --phrases wiki.phrases -o wiki.fastwv
fastwv phrases wiki.txt --phrases wiki.phrases --text longer.txt
"""

import argparse
import os
from itertools import islice

from fastwv.cli import corpora
from fastwv.corpus import encode_corpus
from fastwv.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from fastwv.utils import save_as_line_sentence

_THRESHOLDS = {"default": 10.0, "npmi": 0.5}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    corpora.add_arguments(parser)
    parser.add_argument("-o", "--output", metavar="OUT", help="save the phrases, for --phrases")
    parser.add_argument("--text", metavar="OUT", help="write the corpus with its phrases joined")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="print N (default: 20)")
    add = parser.add_argument_group("settings").add_argument
    add("--min-count", type=int, default=5, metavar="int", help="ignore rarer pairs (default: 5)")
    add("--scoring", choices=_THRESHOLDS, default="default", help="npmi scores from -1 to 1")
    add("--threshold", type=float, metavar="float", help="score to beat (default: 10; npmi: 0.5)")
    add("--delimiter", default="_", help="what joins the words (default: _)")
    add(
        "--connector-words",
        default="",
        metavar="WORDS",
        help="words that may stand inside a phrase, such as de,la,du; or 'english'",
    )
    add("--workers", type=int, metavar="int", help="threads (default: one for each core)")


def run(arguments: argparse.Namespace) -> None:
    """Learn the phrases, and write what was asked for."""
    outputs = [path for path in (arguments.output, arguments.text) if path is not None]
    for output in outputs:
        corpora.check_output(output, arguments)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise ValueError("--output and --text name the same file")
    if arguments.top < 0:
        raise ValueError(f"--top must be at least 0, not {arguments.top}")
    words, threshold = arguments.connector_words.replace(",", " ").split(), arguments.threshold
    options = corpora.text_options(arguments)
    phrases = Phrases(
        min_count=arguments.min_count,
        threshold=_THRESHOLDS[arguments.scoring] if threshold is None else threshold,
        delimiter=arguments.delimiter,
        scoring=arguments.scoring,
        connector_words=ENGLISH_CONNECTOR_WORDS if words == ["english"] else words,
        workers=arguments.workers,
        **options,
    )
    corpus = corpora.source(arguments)
    if arguments.text is not None:  # A pipe cannot be read twice.
        corpus = encode_corpus(corpus, workers=phrases.workers, keep_blank=True, **options)
    phrases.add_vocab(corpus)
    if not phrases.corpus_word_count:
        raise ValueError("the corpus is empty: it holds no tokens")
    frozen = phrases.freeze()
    if arguments.output is not None:
        frozen.save(arguments.output)
    if arguments.text is not None:
        save_as_line_sentence(frozen.apply(corpus), arguments.text)  # type: ignore[arg-type]
    print(f"{len(frozen.phrasegrams):,} phrases in {phrases.corpus_word_count:,} words")
    for phrase, score in islice(frozen.phrasegrams.items(), arguments.top):
        # Text from a file must not steer the terminal.
        print(f"{phrase if phrase.isprintable() else ascii(phrase)}\t{score:.3f}")
