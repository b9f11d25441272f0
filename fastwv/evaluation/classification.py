"""Scores vectors by how well a linear classifier labels texts from their means."""

import unicodedata
from typing import Any

import numpy as np

from fastwv import features
from fastwv.arrays import Counts, Flags
from fastwv.corpus import EncodedCorpus, Tokenizer
from fastwv.evaluation import intervals, probe
from fastwv.evaluation.labelled import read_labelled_texts
from fastwv.evaluation.report import Report
from fastwv.evaluation.tables import Columns
from fastwv.evaluation.tasks import (
    Task,
    fit_probe,
    is_contextual,
    record,
    seen_in_training,
    split_task,
    token_positions,
    unknown_words,
    with_baseline,
)


def evaluate_classification(
    models: Any,
    train: Any,
    test: Any = None,
    dev: Any = None,
    *,
    tokenizer: Tokenizer = None,
    columns: Columns | None = None,
    encoding: str = "utf8",
    seed: int = 0,
) -> Report:
    """Classify texts by the mean of their vectors; report accuracy and macro-F1.

    Args:
        models: A model, its vectors or a `ContextualEncoder`, or a dict of them by name.
        train: A file for `read_labelled_texts`, or pairs of a text and its label.
        test: The same; by default, a fifth of `train` is held out.
        dev: For tuning the classifier's penalty; by default, a fifth of `train`.
        tokenizer: How texts are split; by default "words", but a model's keys stay whole.
        columns, encoding: As in `read_labelled_texts`.
        seed: Chooses what is held out.
    """
    probe.require_scikit_learn()
    task = split_task(
        (train, test, dev), lambda file: read_labelled_texts(file, encoding, columns), _class, seed
    )
    classes, labels = np.unique(list(map(_class, task.outputs)), return_inverse=True)
    trained = np.unique(labels[task.train])
    if len(trained) < 2:
        raise ValueError(f"{task.name}: training needs examples of at least two labels")
    if not np.isin(labels[task.test], trained).any():
        raise ValueError(
            f"no label of the test set, such as {str(classes[labels[task.test[0]]])!r}, is among "
            f"those of the training set, such as {str(classes[trained[0]])!r}"
        )
    report = Report()
    for name, model in with_baseline(models).items():
        corpus, matrix, found = _text_features(model, task, tokenizer)
        tokens = token_positions(corpus, task.test)
        classifier, _, tested = fit_probe(task, matrix, labels, lambda examples: examples)
        truth, guesses = labels[task.test], classifier.predict(tested)
        estimates = {
            "accuracy": intervals.share(truth == guesses),
            "macro-F1": _macro_f1(truth, guesses),
        }
        covered = features.known_per_text(corpus, found)[task.test] > 0
        counts = len(truth), int(covered.sum()), len(truth)
        record(report, task, name, estimates, counts, unknown_words(corpus, tokens, found))
    return report


def _class(label: Any) -> str:
    """A label as it is compared: "Spam" and "spam" are one class."""
    if label is None or label != label:
        raise ValueError(f"a label is {label}; leave out the texts that have none")
    return unicodedata.normalize("NFKC", str(label)).casefold()


def _text_features(
    model: Any, task: Task, tokenizer: Tokenizer
) -> tuple[EncodedCorpus, Any, Flags]:
    """The texts' tokens, a row of features for each text, and which tokens the model knows."""
    if model is None or is_contextual(model):
        corpus = features.encode_texts(task.inputs, tokenizer or "words")
        if model is not None:
            return corpus, model.text_vectors(task.inputs), np.ones(len(corpus.keys), bool)
        found = seen_in_training(corpus, task)
        return corpus, features.presence(corpus, found), found
    wv = features.vectors_of(model)
    corpus = features.encode_to_fit(wv.key_to_index, task.inputs, tokenizer)
    vectors, found = features.look_up(wv, corpus.keys)
    return corpus, features.mean_pool(corpus, vectors, found), found


def _macro_f1(truth: Counts, guesses: Counts) -> intervals.Estimate:
    size = max(truth.max(), guesses.max()) + 1

    def statistic(pairs: Counts, counts: Counts) -> float:
        real, guessed = (np.bincount(column, counts, size) for column in pairs.T)
        right = np.bincount(pairs[:, 0], counts * (pairs[:, 0] == pairs[:, 1]), size)
        present = real + guessed > 0
        return float(np.mean(2 * right[present] / (real + guessed)[present]))

    return intervals.bootstrap(np.column_stack([truth, guesses]), statistic)
