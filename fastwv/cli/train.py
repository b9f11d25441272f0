"""Train vectors on text with one sentence, or for doc2vec one document, a line.

  fastwv train wiki.txt -o wiki.fastwv
  fastwv train news/ --model cbow --tokenizer words -o news.vec

A setting that is not given takes the default of the model's Python class.
"""

import argparse
import inspect
from typing import Any

from fastwv.cli import corpora, running, vector_files
from fastwv.models import Doc2Vec, FastText, GloVe, Word2Vec
from fastwv.models.base import EmbeddingModel

# Each name's class, and the settings that the name stands for.
_MODELS: dict[str, tuple[type[EmbeddingModel], dict[str, Any]]] = {
    "skipgram": (Word2Vec, {"sg": 1}),
    "cbow": (Word2Vec, {"sg": 0}),
    "fasttext": (FastText, {"sg": 1}),
    "fasttext-cbow": (FastText, {"sg": 0}),
    "glove": (GloVe, {}),
    "doc2vec": (Doc2Vec, {"dm": 1}),
    "doc2vec-dbow": (Doc2Vec, {"dm": 0}),
}

# Keywords of the constructors; a bool is a flag.
_SETTINGS: dict[str, tuple[type, str]] = {
    "vector_size": (int, "numbers in each vector"),
    "window": (int, "the farthest that a context word lies from the centre"),
    "min_count": (int, "ignore rarer words"),
    "max_final_vocab": (int, "keep at most this many words"),
    "epochs": (int, "passes over the corpus"),
    "alpha": (float, "the first learning rate"),
    "min_alpha": (float, "the last learning rate"),
    "sample": (float, "thin out words above this frequency; 0 keeps all"),
    "negative": (int, "noise words for each prediction"),
    "ns_exponent": (float, "draw noise words by their counts to this power"),
    "hs": (bool, "train the hierarchical softmax; add --negative 0 for it alone"),
    "min_n": (int, "fasttext: the shortest character n-grams"),
    "max_n": (int, "fasttext: the longest character n-grams"),
    "bucket": (int, "fasttext: the rows that n-grams are hashed into"),
    "x_max": (float, "glove: counts below this weigh less"),
    "power": (float, "glove: the exponent of those counts' weights"),
    "max_memory": (float, "glove: bytes for counting, such as 2e9, beyond which it uses the disk"),
    "dm_concat": (bool, "doc2vec: concatenate the inputs instead of taking their mean"),
    "dbow_words": (bool, "doc2vec-dbow: train word vectors too"),
    "pretrained": (str, "a file of vectors to start from"),
    "freeze": (bool, "keep the pretrained vectors fixed"),
    "seed": (int, "with one worker, the same seed gives the same vectors"),
    "deterministic": (bool, "the same seed and number of workers give the same vectors"),
    "workers": (int, "threads (default: one for each core)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    corpora.add_arguments(parser)
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the file to write")
    parser.add_argument("--model", choices=_MODELS, default="skipgram", help="default: skipgram")
    vector_files.add_format_option(parser)
    running.add_options(parser)
    settings = parser.add_argument_group("settings")
    for name, (kind, meaning) in _SETTINGS.items():
        if kind is bool:
            settings.add_argument(_option(name), action="store_true", default=None, help=meaning)
        else:
            settings.add_argument(_option(name), type=kind, metavar=kind.__name__, help=meaning)


def run(arguments: argparse.Namespace) -> None:
    """Train the model and write it."""
    model_class, implied = _MODELS[arguments.model]
    chosen = {name: getattr(arguments, name) for name in _SETTINGS}
    settings = {name: value for name, value in chosen.items() if value is not None}
    known = {*inspect.signature(model_class).parameters, *model_class._setting_names()}
    if model_class is Doc2Vec:
        known = (known | {"pretrained", "freeze"}) - {
            "dbow_words" if implied["dm"] else "dm_concat"
        }
    for name in settings.keys() - known:
        raise ValueError(f"{_option(name)} does not apply to --model {arguments.model}")
    if arguments.format == "fasttext" and model_class is not FastText:
        raise ValueError(f"--format fasttext does not apply to --model {arguments.model}")
    if arguments.ray and model_class is Doc2Vec:
        raise ValueError(f"--ray does not apply to --model {arguments.model}")
    corpora.check_output(arguments.output, arguments)

    settings |= implied | corpora.text_options(arguments)
    model = running.train(model_class, settings, arguments)
    vectors = model.dv if isinstance(model, Doc2Vec) else model.wv
    vector_files.write(model, arguments.output, arguments.format, vectors)
    print(
        f"{arguments.output}: {len(vectors):,} vectors from {model.corpus_total_words:,} words, "
        f"trained in {model.total_train_time:.1f} s to a loss of {model.history[-1]:.4f}"
    )


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
