"""Draw a map of words, analogies or losses, or export vectors to TensorBoard.

fastwv plot vectors.bin -o map.png --group fruit apple pear --group metal iron zinc
fastwv plot vectors.bin -o map.png --around bank piano --method tsne
fastwv plot vectors.bin -o map.html --top 5000
fastwv plot vectors.bin -o arrows.svg --pair man woman --pair king queen
fastwv plot cbow.fastwv skipgram.fastwv -o loss.png --loss
fastwv plot vectors.bin -o logs --projector
"""

import argparse
import os
from typing import Any

from fastwv import plot
from fastwv.cli import vector_files
from fastwv.cli.vector_files import spelled_key
from fastwv.extras import import_extra
from fastwv.formats.atomic import atomic_write
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.plot.points import METHODS

_IMAGES = ("png", "svg", "pdf", "jpg", "jpeg")
_PAGES = ("html", "htm")
_NEIGHBOURS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("vectors", metavar="VECTORS", nargs="+", help="one file; --loss takes more")
    parser.add_argument(
        "-o", "--output", required=True, help="a .png, .svg, .pdf or .jpg, or an interactive .html"
    )
    parser.add_argument("--projector", action="store_true", help="OUTPUT is a TensorBoard folder")
    parser.add_argument(
        "--method", choices=METHODS, help="(default: pca; arrows follow their mean offset)"
    )
    parser.add_argument("--title", help="written above the picture")
    what = parser.add_argument_group("what to show").add_mutually_exclusive_group()
    what.add_argument(
        "--top", type=int, metavar="N", help="the first N words (default: 100; 2000 on a page)"
    )
    what.add_argument("--words", metavar="WORD", nargs="+", action="extend", help="these words")
    what.add_argument(
        "--group",
        metavar=("NAME", "WORD"),
        nargs="+",
        action="append",
        help="a coloured group; repeat it for each",
    )
    what.add_argument(
        "--around", metavar="WORD", nargs="+", action="extend", help="each with its neighbours"
    )
    what.add_argument(
        "--pair", metavar=("FROM", "TO"), nargs=2, action="append", help="an arrow; repeat it"
    )
    what.add_argument("--loss", action="store_true", help="the loss of each epoch")
    vector_files.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the picture."""
    kind = _kind_of_output(arguments)
    models = vector_files.read_named(arguments.vectors, arguments)
    options = {} if arguments.title is None else {"title": arguments.title}
    if kind in _IMAGES:
        import_extra("matplotlib", "plot").use("agg")
    if arguments.loss:
        return _save(plot.losses(models, **options), arguments.output, kind)
    if arguments.method:
        options["method"] = arguments.method
    wv = vector_files.vectors_of(*models.values(), *arguments.vectors)
    if arguments.pair:
        pairs = [
            (spelled_key(first, wv), spelled_key(second, wv)) for first, second in arguments.pair
        ]
        return _save(plot.analogies(wv, pairs, **options), arguments.output, kind)
    words: dict[str, Any] = {} if (chosen := _words(wv, arguments)) is None else {"words": chosen}
    if arguments.projector:
        return plot.write_projector(wv, arguments.output, **words)
    options |= words
    if kind in _PAGES:
        return plot.write_page(wv, arguments.output, **options)
    return _save(plot.word_map(wv, **options), arguments.output, kind)


def _kind_of_output(arguments: argparse.Namespace) -> str:
    suffix = os.path.splitext(arguments.output)[1][1:].lower()
    kind = "projector" if arguments.projector else suffix
    if kind not in (*_IMAGES, *_PAGES) and not arguments.projector:
        raise ValueError(f"{arguments.output} must end in .{', .'.join(_IMAGES)} or .html")
    if kind not in _IMAGES and (arguments.loss or arguments.pair):
        raise ValueError("--loss and --pair draw an image, such as a .png")
    if len(arguments.vectors) > 1 and not arguments.loss:
        raise ValueError("only --loss takes several files; give words with --words")
    return kind


def _words(wv: KeyedVectors, arguments: argparse.Namespace) -> Any:
    if arguments.words:
        return [spelled_key(word, wv) for word in arguments.words]
    groups: dict[Any, list[Any]] = {}
    for name, *members in arguments.group or ():
        if not members:
            raise ValueError(f"--group takes a name and then its words, but {name!r} has none")
        groups.setdefault(name, []).extend(spelled_key(word, wv) for word in members)
    for word in arguments.around or ():
        key = vector_files.key_for(word, wv, arguments.vectors[0])
        groups[key] = [key, *(other for other, _ in wv.most_similar([key], topn=_NEIGHBOURS))]
    return groups or arguments.top


def _save(figure: Any, path: str, kind: str) -> None:
    try:
        with atomic_write(path) as file:
            figure.savefig(file, format=kind, dpi=150)
    finally:
        import_extra("matplotlib.pyplot", "plot").close(figure)
