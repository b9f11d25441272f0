"""Scores vectors by how well a linear classifier finds named entities with them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from fastwv import features
from fastwv.arrays import Counts, Flags, Floats
from fastwv.corpus import EncodedCorpus
from fastwv.evaluation import entities, intervals, probe
from fastwv.evaluation.conll import read_tagged_sentences
from fastwv.evaluation.report import Report
from fastwv.evaluation.tables import Columns
from fastwv.evaluation.tasks import (
    Task,
    fit_probe,
    is_contextual,
    log_chances,
    record,
    seen_in_training,
    split_task,
    token_positions,
    unknown_words,
    with_baseline,
)

# What may be taken off the log-odds of "O", since a tagger of rare entities guesses too few.
_OUTSIDE_HANDICAPS = np.arange(0, 4.1, 0.5)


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
    task = split_task(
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
    if len(np.unique(labels[token_positions(corpus, task.train)])) < 2:
        raise ValueError(f"{task.name}: training needs both entities and other tokens")
    tokens = token_positions(corpus, task.test)
    report = Report()
    for name, model in with_baseline(models).items():
        matrix, found = _token_features(model, corpus, task)
        classifier, tuning, tested = fit_probe(
            task, matrix, labels, lambda sentences: token_positions(corpus, sentences)
        )
        handicap = max(
            _OUTSIDE_HANDICAPS,
            key=lambda h: entities.f1(_tally(task, task.dev, *tuning, h), np.ones_like(task.dev)),
        )
        tallies = _tally(task, task.test, *log_chances(classifier, tested), handicap)
        measures = {"F1": entities.f1, "precision": entities.precision, "recall": entities.recall}
        estimates = {key: intervals.bootstrap(tallies, value) for key, value in measures.items()}
        counts = len(tokens), int(found[corpus.ids[tokens]].sum()), len(tokens)
        record(report, task, name, estimates, counts, unknown_words(corpus, tokens, found))
    return report


def _tally(task: Task, sentences: Counts, tags: Any, scores: Floats, handicap: float) -> Counts:
    guesses = tags[(scores - handicap * (tags == entities.OUTSIDE)).argmax(axis=1)].tolist()
    truth = [task.outputs[i] for i in sentences]
    bounds = np.cumsum([0, *map(len, truth)]).tolist()
    return entities.tally(truth, [guesses[start:stop] for start, stop in pairwise(bounds)])


def _token_features(model: Any, corpus: EncodedCorpus, task: Task) -> tuple[Any, Flags]:
    """A row of features for each token of the corpus, and which distinct tokens the model knows."""
    from scipy import sparse

    words = list(map(str, corpus.keys))
    shapes = np.array(
        [(w.istitle(), w.isupper(), w.islower(), w.isalpha(), True) for w in words], np.float32
    )
    if model is None:
        columns = np.unique([word.lower() for word in words], return_inverse=True)[1]
        found = np.isin(columns, columns[seen_in_training(corpus, task)])
        one_hot = sparse.identity(columns.max() + 1, np.float32, format="csr")
        table = sparse.hstack([one_hot[columns], shapes], format="csr")
        table = sparse.vstack([table, sparse.csr_matrix((1, table.shape[1]))], format="csr")
        return sparse.hstack([table[ids] for ids in _windows(corpus)], format="csr"), found
    if is_contextual(model):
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
