"""Checks an installed fastwv with nothing but its required dependencies: python smoke.py FOLDER

Trains and saves every model, then opens all models in FOLDER, including those that other
installations left there.
"""

import platform
import sys
import tempfile
from pathlib import Path

import numpy as np
from toy import topic_precision, topic_text

import fastwv

TEXT = topic_text()
DOCUMENTS = [fastwv.TaggedDocument(words, [tag]) for tag, words in enumerate(TEXT)]
SETTINGS = {"vector_size": 20, "epochs": 5, "workers": 2}


def train_every_model():
    yield fastwv.Word2Vec(TEXT, sg=1, sample=0, **SETTINGS)
    yield fastwv.FastText(TEXT, sg=1, sample=0, **SETTINGS)
    yield fastwv.GloVe(TEXT, **SETTINGS)
    yield fastwv.Doc2Vec(DOCUMENTS, dm=0, dbow_words=1, sample=0, **SETTINGS)


def answers(model):
    """Vectors that need all of a model's saved state: FastText composes the unseen word's."""
    unseen = ["0:unseen"] if isinstance(model, fastwv.FastText) else []
    return model.wv[model.wv.index_to_key + unseen]


def save_models(folder):
    for model in train_every_model():
        assert topic_precision(model.wv) > 0.9, model
        path = Path(folder, f"{type(model).__name__}.fastwv")
        model.save(path)
        np.save(path.with_suffix(".npy"), answers(model))


def check_saved_model(path):
    model = fastwv.load(path)
    np.testing.assert_allclose(answers(model), np.load(path.with_suffix(".npy")), atol=1e-6)
    neighbour, _ = model.wv.most_similar("0:0")[0]
    assert neighbour.startswith("0:"), path
    if isinstance(model, fastwv.Doc2Vec):
        [(tag, _)] = model.dv.most_similar([model.infer_vector(["0:0", "0:1"] * 5)], topn=1)
        assert sum(word.startswith("0:") for word in TEXT[tag]) > 5, path
    model.train(DOCUMENTS if isinstance(model, fastwv.Doc2Vec) else TEXT, epochs=1)
    assert topic_precision(model.wv) > 0.9, path


def main(folder):
    folder.mkdir(exist_ok=True)
    versions = f"python{platform.python_version()}-numpy{np.__version__}-"
    save_models(tempfile.mkdtemp(prefix=versions, dir=folder))
    for installation in sorted(folder.iterdir()):
        paths = sorted(installation.glob("*.fastwv"))
        for path in paths:
            check_saved_model(path)
        print(f"Opened from {installation.name}:", *(path.stem for path in paths))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
