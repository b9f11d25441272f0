"""Scores vectors by what a linear classifier learns from them, beside one-hot words."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import features
from fastwv.arrays import Counts, Flags, Floats, Key
from fastwv.corpus import EncodedCorpus, Tokenizer
from fastwv.evaluation import entities, intervals, probe
from fastwv.evaluation.labelled import Columns, read_labelled_texts, read_tagged_sentences
from fastwv.evaluation.report import Report, Score, named_models
from fastwv.formats.streams import name_of

BASELINE = "one-hot"

# One example in so many is held out, for testing or for tuning.
_HOLD_OUT = 5
# What may be taken off the log-odds of "O", since a tagger of rare entities guesses too few.
_OUTSIDE_HANDICAPS = np.arange(0, 4.1, 0.5)


@dataclass(frozen=True)
class _Task:
    """All the examples, and the positions of those for training, for tuning and for testing."""

    name: str
    inputs: list[Any]
    outputs: list[Any]
    train: Counts
    dev: Counts
    test: Counts
    #: Whether `dev` was taken from the training set, to which it returns once it has served.
    borrowed_dev: bool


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
    task = _task(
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
    for name, model in _with_baseline(models).items():
        corpus, matrix, found = _text_features(model, task, tokenizer)
        tokens = _token_positions(corpus, task.test)
        classifier, _, tested = _fit(task, matrix, labels, lambda examples: examples)
        truth, guesses = labels[task.test], classifier.predict(tested)
        estimates = {
            "accuracy": intervals.share(truth == guesses),
            "macro-F1": _macro_f1(truth, guesses),
        }
        covered = features.known_per_text(corpus, found)[task.test] > 0
        counts = len(truth), int(covered.sum()), len(truth)
        _record(report, task, name, estimates, counts, _unknown(corpus, tokens, found))
    return report


def evaluate_tagging(
    models: Any,
    train: Any,
    test: Any = None,
    dev: Any = None,
    *,
    columns: Columns | None = None,
    encoding: str = "utf8",
    seed: int = 0,
) -> Report:
    """Tag named entities token by token; report F1, precision and recall over whole entities.

    A token's features are its vector and its two neighbours', or its one contextual vector, and
    the capitalisation of all three. The sets are files for `read_tagged_sentences`, or pairs of
    tokens and tags. The rest is as in `evaluate_classification`.
    """
    probe.require_scikit_learn()
    task = _task(
        (train, test, dev),
        lambda file: read_tagged_sentences(file, encoding, columns),
        lambda tags: any(tag != entities.OUTSIDE for tag in tags),
        seed,
    )
    for position, (words, tags) in enumerate(zip(task.inputs, task.outputs, strict=True)):
        if isinstance(words, str) or len(words) != len(tags):
            raise ValueError(f"sentence {position} needs a list of tokens, and one tag for each")
    corpus = features.encode_texts(task.inputs, None)
    labels = np.array([tag for tags in task.outputs for tag in entities.as_iob(tags)])
    if len(np.unique(labels[_token_positions(corpus, task.train)])) < 2:
        raise ValueError(f"{task.name}: training needs both entities and other tokens")
    tokens = _token_positions(corpus, task.test)
    report = Report()
    for name, model in _with_baseline(models).items():
        matrix, found = _token_features(model, corpus, task)
        classifier, tuning, tested = _fit(
            task, matrix, labels, lambda sentences: _token_positions(corpus, sentences)
        )
        handicap = max(
            _OUTSIDE_HANDICAPS,
            key=lambda h: entities.f1(_tally(task, task.dev, *tuning, h), np.ones_like(task.dev)),
        )
        tallies = _tally(task, task.test, *_log_chances(classifier, tested), handicap)
        measures = {"F1": entities.f1, "precision": entities.precision, "recall": entities.recall}
        estimates = {key: intervals.bootstrap(tallies, value) for key, value in measures.items()}
        counts = len(tokens), int(found[corpus.ids[tokens]].sum()), len(tokens)
        _record(report, task, name, estimates, counts, _unknown(corpus, tokens, found))
    return report


def _task(
    sources: tuple[Any, Any, Any],
    read: Callable[[Any], Sequence[Any]],
    stratum: Callable[[Any], Key],
    seed: int,
) -> _Task:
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
    return _Task(name, inputs, outputs, train, dev, test, borrowed_dev)


def _class(label: Any) -> str:
    """A label as it is compared: "Spam" and "spam" are one class."""
    if label is None or label != label:
        raise ValueError(f"a label is {label}; leave out the texts that have none")
    return unicodedata.normalize("NFKC", str(label)).casefold()


def _with_baseline(models: Any) -> dict[str, Any]:
    named = named_models(models)
    for model in named.values():
        if not _is_contextual(model):
            features.vectors_of(model)
    return {BASELINE: None, **named}


def _is_contextual(model: Any) -> bool:
    return hasattr(model, "token_vectors")


def _fit(
    task: _Task, matrix: Any, labels: NDArray[Any], rows_of: Callable[[Counts], Counts]
) -> tuple[Any, tuple[Any, Floats], Any]:
    """A tuned classifier, what it made of the tuning set, and the test set's features."""
    train, dev, test = map(rows_of, (task.train, task.dev, task.test))
    both = np.concatenate([train, dev])
    known, tested = probe.standardized(matrix[both], matrix[test])
    training, tuning = known[: len(train)], known[len(train) :]
    classifier = probe.tuned(training, labels[train], tuning, labels[dev])
    on_dev = _log_chances(classifier, tuning)
    if task.borrowed_dev:
        same_classes = np.isin(labels[dev], classifier.classes_).all()
        probe.refit(classifier.set_params(warm_start=bool(same_classes)), known, labels[both])
    return classifier, on_dev, tested


def _log_chances(classifier: Any, matrix: Any) -> tuple[Any, Floats]:
    return classifier.classes_, np.log(np.maximum(classifier.predict_proba(matrix), 1e-30))


def _tally(task: _Task, sentences: Counts, tags: Any, scores: Floats, handicap: float) -> Counts:
    guesses = tags[(scores - handicap * (tags == entities.OUTSIDE)).argmax(axis=1)].tolist()
    truth = [task.outputs[i] for i in sentences]
    bounds = np.cumsum([0, *map(len, truth)]).tolist()
    return entities.tally(truth, [guesses[start:stop] for start, stop in pairwise(bounds)])


def _token_positions(corpus: EncodedCorpus, sentences: Counts) -> Counts:
    """Where the tokens of `sentences`, which are in order, lie in the corpus."""
    chosen = np.zeros(len(corpus), bool)
    chosen[sentences] = True
    return np.flatnonzero(np.repeat(chosen, np.diff(corpus.offsets)))


def _seen_in_training(corpus: EncodedCorpus, task: _Task) -> Flags:
    sentences = np.union1d(task.train, task.dev) if task.borrowed_dev else task.train
    ids = corpus.ids[_token_positions(corpus, sentences)]
    return np.bincount(ids, minlength=len(corpus.keys)) > 0


def _text_features(
    model: Any, task: _Task, tokenizer: Tokenizer
) -> tuple[EncodedCorpus, Any, Flags]:
    """The texts' tokens, a row of features for each text, and which tokens the model knows."""
    if model is None or _is_contextual(model):
        corpus = features.encode_texts(task.inputs, tokenizer or "words")
        if model is not None:
            return corpus, model.text_vectors(task.inputs), np.ones(len(corpus.keys), bool)
        found = _seen_in_training(corpus, task)
        return corpus, features.presence(corpus, found), found
    wv = features.vectors_of(model)
    corpus = features.encode_to_fit(wv.key_to_index, task.inputs, tokenizer)
    vectors, found = features.look_up(wv, corpus.keys)
    return corpus, features.mean_pool(corpus, vectors, found), found


def _token_features(model: Any, corpus: EncodedCorpus, task: _Task) -> tuple[Any, Flags]:
    """A row of features for each token of the corpus, and which distinct tokens the model knows."""
    from scipy import sparse

    words = list(map(str, corpus.keys))
    shapes = np.array(
        [(w.istitle(), w.isupper(), w.islower(), w.isalpha(), True) for w in words], np.float32
    )
    if model is None:
        columns = np.unique([word.lower() for word in words], return_inverse=True)[1]
        found = np.isin(columns, columns[_seen_in_training(corpus, task)])
        one_hot = sparse.identity(columns.max() + 1, np.float32, format="csr")
        table = sparse.hstack([one_hot[columns], shapes], format="csr")
        table = sparse.vstack([table, sparse.csr_matrix((1, table.shape[1]))], format="csr")
        return sparse.hstack([table[ids] for ids in _windows(corpus)], format="csr"), found
    if _is_contextual(model):
        table, found = shapes, np.ones(len(words), bool)
        own = [np.concatenate(model.token_vectors(task.inputs))]
    else:
        vectors, found = features.look_up(features.vectors_of(model), corpus.keys)
        table, own = np.column_stack([vectors, shapes, found]), []
    table = np.pad(table, ((0, 1), (0, 0)))
    return np.hstack([*own, *(table[ids] for ids in _windows(corpus))]), found


def _windows(corpus: EncodedCorpus) -> Iterator[Counts]:
    """The id before each token, its own, and the one after; beyond a sentence, an id of no key."""
    owners = np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))
    for shift in (1, 0, -1):
        within = np.roll(owners, shift) == owners
        within[0 if shift > 0 else -1] = shift == 0
        yield np.where(within, np.roll(corpus.ids, shift), len(corpus.keys))


def _macro_f1(truth: Counts, guesses: Counts) -> intervals.Estimate:
    size = max(truth.max(), guesses.max()) + 1

    def statistic(pairs: Counts, counts: Counts) -> float:
        real, guessed = (np.bincount(column, counts, size) for column in pairs.T)
        right = np.bincount(pairs[:, 0], counts * (pairs[:, 0] == pairs[:, 1]), size)
        present = real + guessed > 0
        return float(np.mean(2 * right[present] / (real + guessed)[present]))

    return intervals.bootstrap(np.column_stack([truth, guesses]), statistic)


def _unknown(corpus: EncodedCorpus, tokens: Counts, found: Flags) -> Counter[Key]:
    return features.unknown_counts(corpus.keys, corpus.ids[tokens], found)


def _record(
    report: Report,
    task: _Task,
    model: str,
    estimates: dict[str, intervals.Estimate],
    counts: tuple[int, int, int],
    unknown: Counter[Key],
) -> None:
    for measure, estimate in estimates.items():
        report.scores.append(Score(task.name, "", measure, model, *estimate, *counts))
    report.note_unknown(task.name, model, unknown)
