"""Scores models side by side on analogies and word pairs, over the items that all of them cover."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any

import numpy as np

from fastwv import parallel
from fastwv.arrays import Flags
from fastwv.evaluation import intervals
from fastwv.evaluation.files import Analogy, WordPair, read_set
from fastwv.evaluation.intrinsic import ANALOGY_METHODS, AnalogyScore, pair_cosines, score_analogies
from fastwv.evaluation.report import Report, Score, named_models
from fastwv.evaluation.standard import STANDARD_SETS, fetch_set, standard_name
from fastwv.features import vectors_of
from fastwv.formats.streams import Source, local_path, name_of
from fastwv.machine import usable_cores


def evaluate(
    models: Any,
    sets: Source | Iterable[Source] | Mapping[str, Any] | None = None,
    *,
    restrict_vocab: int | None = 300_000,
    ignore_case: bool = True,
    subwords: bool = False,
    encoding: str = "utf8",
) -> Report:
    """Score one model, or several on the items that they share, with coverage and intervals.

    Args:
        models: A model or its vectors, or a dict of them by name.
        sets: Names from `STANDARD_SETS`, by default all, or files of analogies or word pairs.
            A dict names them, and may also hold what `read_analogies` or `read_word_pairs` gives.
        restrict_vocab: Only so many of each model's first keys count as known, and as answers.
        ignore_case: Matches words whatever their case; of several keys that fit, the first.
        subwords: Lets a FastText model compose vectors for the unseen words of word pairs.
        encoding: Of the files.
    """
    if restrict_vocab is not None and restrict_vocab < 1:
        raise ValueError(f"restrict_vocab must be None or at least 1, not {restrict_vocab}")
    vectors = {name: vectors_of(model) for name, model in named_models(models).items()}
    report = Report()
    # All are read first, so that a bad file fails before the work.
    for name, items in list(_read_sets(sets, encoding, report)):
        if isinstance(items, Mapping):
            _compare_analogies(report, name, items, vectors, restrict_vocab, ignore_case)
        else:
            _compare_pairs(report, name, items, vectors, restrict_vocab, ignore_case, subwords)
    return report


def _read_sets(sets: Any, encoding: str, report: Report) -> Iterator[tuple[str, Any]]:
    if sets is None:
        sets = list(STANDARD_SETS)
    elif isinstance(sets, str | os.PathLike) or hasattr(sets, "read"):
        sets = [sets]
    if not isinstance(sets, Mapping):
        sets = _by_name(list(sets))
    for name, source in sets.items():
        if isinstance(source, list | tuple | Mapping):
            yield name, source
        elif standard := standard_name(source):
            report.credits[name] = STANDARD_SETS[standard].credit
            yield name, read_set(fetch_set(standard))
        elif (path := local_path(source)) and not os.path.exists(path):
            raise FileNotFoundError(
                f"{path} is neither a file nor a standard set ({', '.join(STANDARD_SETS)})"
            )
        else:
            yield name, read_set(source, encoding)


def _by_name(sources: list[Any]) -> dict[str, Source]:
    if any(isinstance(source, list | tuple | Mapping) for source in sources):
        raise TypeError("give items that are not in a file a name: sets={'mine': items}")
    named: dict[str, Source] = {}
    for number, source in enumerate(sources, 1):
        name = standard_name(source) or os.path.basename(name_of(source))
        named[f"{name} ({number})" if name in named else name] = source
    return named


def _counts(known: Flags, shared: Flags) -> tuple[int, int, int]:
    return int(shared.sum()), int(known.sum()), len(known)


def _compare_pairs(
    report: Report,
    dataset: str,
    pairs: Sequence[WordPair],
    models: dict[str, Any],
    restrict_vocab: int | None,
    ignore_case: bool,
    subwords: bool,
) -> None:
    results = {
        model: pair_cosines(vectors, pairs, restrict_vocab, ignore_case, subwords)
        for model, vectors in models.items()
    }
    shared = np.all([known for _, known, _ in results.values()], axis=0)
    ratings = np.array([pair[2] for pair in pairs], np.float64)[shared]
    for model, (cosines, known, unknown) in results.items():
        report.note_unknown(dataset, model, unknown)
        for measure, correlate in (
            ("Spearman", intervals.spearman),
            ("Pearson", intervals.pearson),
        ):
            estimate = correlate(ratings, cosines[shared])
            report.scores.append(
                Score(dataset, "", measure, model, *estimate, *_counts(known, shared))
            )


def _compare_analogies(
    report: Report,
    dataset: str,
    sections: Mapping[str, Sequence[Analogy]],
    models: dict[str, Any],
    restrict_vocab: int | None,
    ignore_case: bool,
) -> None:
    def answer(job: tuple[str, str]) -> AnalogyScore:
        method, model = job
        options: dict[str, Any] = {"restrict_vocab": restrict_vocab, "ignore_case": ignore_case}
        return score_analogies(models[model], sections, method=method, **options)

    jobs = list(product(ANALOGY_METHODS, models))
    results = dict(zip(jobs, parallel.run(answer, jobs, usable_cores()), strict=True))
    for model in models:
        report.note_unknown(dataset, model, results[ANALOGY_METHODS[0], model].unknown)
    shared = np.all([result.known for result in results.values()], axis=0)
    # Sets cross a few pairs of words into many questions, and a hard answer is hard in them all.
    answers: dict[tuple[str, str], int] = {}
    questions = chain.from_iterable(sections.values())
    clusters = np.array([answers.setdefault((c, d), len(answers)) for _, _, c, d in questions], int)
    bounds = np.cumsum([0, *map(len, sections.values())]).tolist()
    parts = list(zip(sections, map(slice, bounds, bounds[1:]), strict=True))
    for section, part in [("", slice(None)), *(parts if len(parts) > 1 else [])]:
        asked = shared[part]
        for (method, model), result in results.items():
            estimate = intervals.share(result.right[part][asked], clusters[part][asked])
            counts = _counts(result.known[part], asked)
            report.scores.append(Score(dataset, section, method, model, *estimate, *counts))
