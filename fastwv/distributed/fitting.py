"""`fit`: an ordinary model's ordinary run, on a corpus that actors hold."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from fastwv.corpus.text import TextOptions
from fastwv.distributed import cluster, shards
from fastwv.distributed.backend import ClusterBackend
from fastwv.distributed.corpus import ShardedCorpus
from fastwv.distributed.team import Team
from fastwv.limits import MAX_ACTORS, MAX_WORKERS
from fastwv.models import FastText, GloVe, Word2Vec
from fastwv.models.base import EmbeddingModel
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.training.settings import real_number, whole_number, worker_count
from fastwv.vocab import TrimRule


@dataclass(frozen=True)
class Outcome:
    """What one call of `fit` did."""

    actors: int
    threads: int
    """Of each actor."""
    trained_words: int
    """Over all epochs, after subsampling."""
    raw_words: int
    exchanged_bytes: int
    """Of weights and co-occurrence counts, among the actors and with the driver."""
    recoveries: int
    """How often the run went back for a lost actor."""


def fit(
    model: EmbeddingModel,
    corpus: Any,
    actors: int | None = None,
    *,
    threads: int | None = None,
    address: str | None = None,
    callbacks: Iterable[CallbackAny2Vec] = (),
    trim_rule: TrimRule | None = None,
    resume: bool | None = None,
    timeout: float = 60,
) -> Outcome:
    """Train a Word2Vec, FastText or GloVe on Ray, and leave it as one machine would have.

    A new model gets its vocabulary from the corpus, and a trained one gains the new words.

    Args:
        model: Its settings are those of the run.
        corpus: Files, a folder, a glob or URLs that every node can read, perhaps within a `Column`
            or a `LineSentence`; or a Ray Dataset of one column, or a `Column` of one.
        actors: How many share the corpus; by default, one for each node.
        threads: Of each actor; by default its share of the cluster's cores, up to `model.workers`.
        address: The cluster to join; see `connect`. By default, a local Ray runs for this call.
        callbacks: `CallbackAny2Vec` objects, such as `Checkpoint`, which run in this process.
        trim_rule: ``rule(word, count, min_count)``, which can overrule `min_count`.
        resume: Whether to finish the model's last run, rather than begin one. By default, a run
            is finished if it has epochs left and its corpus was of this size.
        timeout: The seconds that Ray may take to place the actors, or to replace one.

    Raises:
        ClusterError: The cluster cannot be reached, or cannot place the actors.
    """
    _check_model(model, resume)
    actors = None if actors is None else whole_number("actors", actors, 1, MAX_ACTORS)
    threads = None if threads is None else whole_number("threads", threads, 1, MAX_WORKERS)
    timeout = real_number("timeout", timeout, 0)
    TextOptions(model.tokenizer, model.encoding)
    located = shards.locate(corpus, model.encoding)
    with cluster.connect(address, cpus=cluster.local_cpus(actors, threads)):
        nodes = cluster.node_cpus()
        actors = actors or max(len(nodes), 1)
        threads = threads or even_threads(nodes, actors, worker_count(model.workers))
        team = cluster.RayTeam(located.divide(actors), threads, reading_options(model), timeout)
        with closing(team):
            return fit_on(team, model, callbacks=callbacks, trim_rule=trim_rule, resume=resume)


def even_threads(nodes: list[int], actors: int, most: int) -> int:
    """The most threads with which so many actors fit on nodes of these sizes, and at least 1."""
    fitting = (n for n in range(most, 0, -1) if sum(cpus // n for cpus in nodes) >= actors)
    return next(fitting, 1)


def reading_options(model: EmbeddingModel) -> dict[str, Any]:
    """The model's keywords for `encode_corpus`."""
    return {name: getattr(model, name) for name in ("tokenizer", "encoding", "max_vocab_size")}


def fit_on(
    team: Team,
    model: EmbeddingModel,
    *,
    callbacks: Iterable[CallbackAny2Vec] = (),
    trim_rule: TrimRule | None = None,
    resume: bool | None = None,
) -> Outcome:
    """`fit`, once there is a team."""
    callbacks = list(callbacks or ())
    own_budget = getattr(model, "max_memory", None) is None
    corpus = ShardedCorpus(team)
    backend = ClusterBackend(team, watched=bool(callbacks), own_budget=own_budget)
    census, run = corpus.census(), model._run
    same_corpus = run is not None and (run.words, run.sentences) == (census.words, census.sentences)
    if resume is None:
        resume = run is not None and same_corpus and run.epochs_done < run.epochs
    if run is not None and resume and not same_corpus:
        raise ValueError(
            f"the run to resume had {run.words:,} words in {run.sentences:,} sentences, "
            f"but these shards hold {census.words:,} in {census.sentences:,}"
        )
    try:
        if resume:
            words = model.resume(corpus, callbacks=callbacks, backend=backend)
        elif model.wv.index_to_key and not model._is_trained:  # The user chose the vocabulary.
            words = model.train(corpus, callbacks=callbacks, backend=backend)
        else:
            words = model.update(corpus, trim_rule=trim_rule, callbacks=callbacks, backend=backend)
    finally:
        for tally in backend.unfetched(model._run):
            model._forget_epoch(tally)
    return Outcome(team.size, team.threads, *words, team.exchanged_bytes, team.recoveries)


def _check_model(model: EmbeddingModel, resume: bool | None) -> None:
    own = (kind for kind in type(model).__mro__ if kind.__module__.startswith("fastwv."))
    if next(own, None) not in (Word2Vec, FastText, GloVe):
        raise TypeError(f"fit takes a Word2Vec, FastText or GloVe, not {model!r:.60}")
    model._check_settings()
    model._check_not_diverged()
    if resume and model._run is None:
        raise ValueError("this model has no run to resume")
