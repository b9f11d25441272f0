"""What the labelled tasks share: holding examples out, a linear probe, and a one-hot baseline."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import features
from fastwv.arrays import Counts, Flags, Floats, Key
from fastwv.corpus import EncodedCorpus
from fastwv.evaluation import intervals, probe
from fastwv.evaluation.report import Report, Score, named_models
from fastwv.formats.streams import name_of

BASELINE = "one-hot"
# One example in so many is held out, for testing or for tuning.
_HOLD_OUT = 5


@dataclass(frozen=True)
class Task:
    """All the examples, and the positions of those for training, for tuning and for testing."""

    name: str
    inputs: list[Any]
    outputs: list[Any]
    train: Counts
    dev: Counts
    test: Counts
    #: Whether `dev` was taken from the training set, to which it returns once it has served.
    borrowed_dev: bool


def split_task(
    sources: tuple[Any, Any, Any],
    read: Callable[[Any], Sequence[Any]],
    stratum: Callable[[Any], Key],
    seed: int,
) -> Task:
    """Read the train, test and dev sources, and hold examples out for those that are None."""
    inputs: list[Any] = []
    outputs: list[Any] = []
    name, parts = "test set", []
    for role, source in zip(("train", "test", "dev"), sources, strict=True):
        start = len(inputs)
        if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
            name = os.path.basename(name_of(source)) if role != "dev" else name
            source = read(source)
        for given, expected in features.as_pairs(() if source is None else source):
            inputs.append(given)
            outputs.append(expected)
        if source is not None and len(inputs) == start:
            raise ValueError(f"{role} holds no examples")
        parts.append(np.arange(start, len(inputs)))
    train, test, dev = parts
    strata = np.unique([stratum(output) for output in outputs], return_inverse=True)[1]
    random = np.random.default_rng(seed)

    def hold_out(examples: Counts) -> tuple[Counts, Counts]:
        """A fifth of each stratum, but never a stratum's first, which training needs."""
        order = random.permutation(examples)
        order = order[np.argsort(strata[order], kind="stable")]
        held = np.arange(len(order)) % _HOLD_OUT == 1
        held[1:] &= np.diff(strata[order]) == 0
        if not held.any():
            raise ValueError(f"{name}: too few examples of each label to hold some out")
        return np.sort(order[~held]), np.sort(order[held])

    if not len(test):
        train, test = hold_out(train)
    if borrowed_dev := not len(dev):
        train, dev = hold_out(train)
    return Task(name, inputs, outputs, train, dev, test, borrowed_dev)


def with_baseline(models: Any) -> dict[str, Any]:
    """The models by name, after None for one-hot words."""
    named = named_models(models)
    for model in named.values():
        if not is_contextual(model):
            features.vectors_of(model)
    return {BASELINE: None, **named}


def is_contextual(model: Any) -> bool:
    """Whether a token's vector depends on its sentence."""
    return hasattr(model, "token_vectors")


def fit_probe(
    task: Task, matrix: Any, labels: NDArray[Any], rows_of: Callable[[Counts], Counts]
) -> tuple[Any, tuple[Any, Floats], Any]:
    """A tuned classifier, what it made of the tuning set, and the test set's features."""
    train, dev, test = map(rows_of, (task.train, task.dev, task.test))
    both = np.concatenate([train, dev])
    known, tested = probe.standardized(matrix[both], matrix[test])
    training, tuning = known[: len(train)], known[len(train) :]
    classifier = probe.tuned(training, labels[train], tuning, labels[dev])
    on_dev = log_chances(classifier, tuning)
    if task.borrowed_dev:
        same_classes = np.isin(labels[dev], classifier.classes_).all()
        probe.refit(classifier.set_params(warm_start=bool(same_classes)), known, labels[both])
    return classifier, on_dev, tested


def log_chances(classifier: Any, matrix: Any) -> tuple[Any, Floats]:
    """The classes, and the log-probability of each for each row."""
    return classifier.classes_, np.log(np.maximum(classifier.predict_proba(matrix), 1e-30))


def token_positions(corpus: EncodedCorpus, sentences: Counts) -> Counts:
    """Where the tokens of `sentences`, which are in order, lie in the corpus."""
    chosen = np.zeros(len(corpus), bool)
    chosen[sentences] = True
    return np.flatnonzero(np.repeat(chosen, np.diff(corpus.offsets)))


def seen_in_training(corpus: EncodedCorpus, task: Task) -> Flags:
    """For each distinct token, whether the probe is trained on it."""
    sentences = np.union1d(task.train, task.dev) if task.borrowed_dev else task.train
    ids = corpus.ids[token_positions(corpus, sentences)]
    return np.bincount(ids, minlength=len(corpus.keys)) > 0


def unknown_words(corpus: EncodedCorpus, tokens: Counts, found: Flags) -> Counter[Key]:
    """How often each word that was not `found` occurs at these positions."""
    return features.unknown_counts(corpus.keys, corpus.ids[tokens], found)


def record(
    report: Report,
    task: Task,
    model: str,
    estimates: dict[str, intervals.Estimate],
    counts: tuple[int, int, int],
    unknown: Counter[Key],
) -> None:
    """Add one model's scores to the report."""
    for measure, estimate in estimates.items():
        report.scores.append(Score(task.name, "", measure, model, *estimate, *counts))
    report.note_unknown(task.name, model, unknown)
