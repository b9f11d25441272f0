"""SST-2 and WNUT-17: one-hot words, static vectors and BERT under one linear classifier.

python benchmarks/tasks.py DATA VECTORS... --contextual google-bert/bert-base-uncased --cache DIR
"""

import argparse
from pathlib import Path
from typing import Any

from harness import print_header, print_row
from joblib import Memory

import fastwv
from fastwv.contextual import ContextualEncoder
from fastwv.evaluation import Score, evaluate_classification, evaluate_tagging

SST2 = ("sst2/stsa.binary.train", "sst2/stsa.binary.test", "sst2/stsa.binary.dev")
WNUT17 = ("wnut17/wnut17train.conll", "wnut17/emerging.test.annotated", "wnut17/emerging.dev.conll")


def encode(model: str, method: str, inputs: list[Any]) -> Any:
    return getattr(ContextualEncoder(model), method)(inputs)


class CachedEncoder:
    """Keeps an encoder's features on disk, since they take far longer than all the rest."""

    def __init__(self, model: str, folder: Path | None) -> None:
        self.model, self.encode = model, Memory(folder, verbose=0).cache(encode)

    def text_vectors(self, texts: list[str]) -> Any:
        return self.encode(self.model, "text_vectors", texts)

    def token_vectors(self, sentences: list[list[str]]) -> Any:
        return self.encode(self.model, "token_vectors", sentences)


def cell(score: Score) -> str:
    return f"{100 * score.value:.1f} [{100 * score.low:.1f}, {100 * score.high:.1f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tasks/sst2 and tasks/wnut17")
    parser.add_argument("vectors", type=Path, nargs="+")
    parser.add_argument("--contextual", help="a Hugging Face encoder")
    parser.add_argument("--cache", type=Path, help="a folder for the encoder's features")
    arguments = parser.parse_args()
    models = {path.stem: fastwv.load(path) for path in arguments.vectors}
    if arguments.contextual:
        models[arguments.contextual] = CachedEncoder(arguments.contextual, arguments.cache)
    tasks = arguments.data / "tasks"
    sentiment = evaluate_classification(models, *(tasks / name for name in SST2))
    entities = evaluate_tagging(models, *(tasks / name for name in WNUT17))
    print_header("Features", "SST-2 accuracy", "WNUT-17 F1", "WNUT-17 test tokens known")
    for name in ("one-hot", *models):
        found = entities.score("F1", model=name)
        accuracy = sentiment.score("accuracy", model=name)
        print_row(name, cell(accuracy), cell(found), f"{found.covered / found.total:.0%}")


if __name__ == "__main__":
    main()
