"""The life of every model: training runs, callbacks, resuming and saving."""

import copy
import inspect
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fastwv.corpus import Corpus, EncodedCorpus
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.vocabulary import NothingToTrainError, VocabularyModel
from fastwv.training.backends import Backend
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.progress import Report, progress_bar
from fastwv.training.settings import Run, real_number, whole_number
from fastwv.vocab import TrimRule

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound="EmbeddingModel")
EpochTrainer: TypeAlias = Callable[[Run, np.random.SeedSequence, Report], Tally]

# Constructor arguments that describe one call, or this machine, rather than the model.
_NOT_SETTINGS = frozenset(
    {
        "self",
        "sentences",
        "corpus_file",
        "trim_rule",
        "callbacks",
        "hashfxn",
        "pretrained",
        "freeze",
    }
)
# Up to this rate divergence is too rare to be worth a second copy of the weights.
_SAFE_RATE = 0.1
_RECORDS = (
    "corpus_count",
    "corpus_total_words",
    "effective_min_count",
    "history",
    "running_training_loss",
    "total_train_time",
    "train_count",
)
_GENSIM_TRAINING_HOOKS = (
    "_do_train_job",
    "_do_train_epoch",
    "_train_epoch",
    "_train_epoch_corpusfile",
    "_worker_loop",
    "_worker_loop_corpusfile",
    "_job_producer",
    "_get_next_alpha",
)


class EmbeddingModel(VocabularyModel):
    """What Word2Vec, FastText and GloVe share. Each keeps its constructor's settings as
    attributes of the same names, which are read afresh by every `train`, and saved.
    """

    alpha: float
    min_alpha: float | None
    """The last learning rate; None keeps the rate constant."""
    epochs: int
    seed: int | None
    progress: bool | None

    _unsaved = frozenset({"raw_vocab", "stop_training", "hashfxn", "callbacks"})

    def __init__(self, pretrained: Any, freeze: bool) -> None:
        super().__init__(pretrained, freeze)
        self.running_training_loss = 0.0
        self.total_train_time = 0.0
        self.stop_training = False
        self._run: Run | None = None
        self._divergence: DivergenceError | None = None
        self._check_settings()

    def _check_settings(self) -> None:
        super()._check_settings()
        whole_number("epochs", self.epochs, 1)
        real_number("alpha", self.alpha, 0)
        if self.min_alpha is not None:
            real_number("min_alpha", self.min_alpha, 0)
        if self.seed is not None:
            whole_number("seed", self.seed, 0, 2**128)

    def _trainer(self, corpus: Corpus, run: Run, backend: Backend) -> EpochTrainer:
        """Prepare a run, and return the function that trains its next epoch."""
        raise NotImplementedError

    def _weight_state(self) -> dict[str, Any]:
        """What to save beyond the settings and `wv`."""
        raise NotImplementedError

    def _restore_weights(self, state: dict[str, Any]) -> None:
        """Take back what `_weight_state` gave."""
        raise NotImplementedError

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        *,
        backend: Backend | None = None,
    ) -> tuple[int, int]:
        """Train on a corpus; return the words trained and the words read, over all epochs.

        The rate falls from `start_alpha` to `end_alpha` over `epochs`; these default to the
        model's `alpha`, `min_alpha` and `epochs`. The totals only save a counting pass over an
        iterable that is read afresh in each epoch. The other options of gensim have no effect.
        The `backend` is how `fastwv.distributed.fit` moves the work to a cluster.
        """
        self._check_can_train()
        epochs = whole_number("epochs", self.epochs if epochs is None else epochs, 1)
        first = real_number("start_alpha", self.alpha if start_alpha is None else start_alpha, 0)
        if end_alpha is None:
            end_alpha = first if self.min_alpha is None else self.min_alpha
        last = real_number("end_alpha", end_alpha, 0)
        if not (first or last):
            raise ValueError("alpha and min_alpha are both 0, so nothing would be learned")
        corpus = self._open(corpus_iterable, corpus_file)
        words, sentences = self._epoch_size(corpus, total_words, total_examples)
        run = Run(epochs, first, last, words, sentences)
        with self._undoing_divergence(max(first, last)):
            return self._train(corpus, run, callbacks, backend)

    def resume(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        *,
        callbacks: Iterable[CallbackAny2Vec] = (),
        backend: Backend | None = None,
    ) -> tuple[int, int]:
        """Finish a run that was checkpointed, stopped or interrupted, on the same rate schedule.

        Pass the run's corpus again. An epoch that was cut short is trained from its start, and a
        finished run is left as it is.
        """
        self._check_can_train()
        if self._run is None:
            raise RuntimeError("this model has no run to resume: call train")
        return self._train(self._open(corpus_iterable, corpus_file), self._run, callbacks, backend)

    def update(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        *,
        trim_rule: TrimRule | None = None,
        **training: Any,
    ) -> tuple[int, int]:
        """Add a corpus's new words and train on it. Other keywords go to `train`."""
        with self._reading_once(corpus_iterable, corpus_file):
            self.build_vocab(
                corpus_iterable=corpus_iterable,
                corpus_file=corpus_file,
                update=bool(self.wv.index_to_key),
                trim_rule=trim_rule,
            )
            return self.train(
                corpus_iterable=corpus_iterable,
                corpus_file=corpus_file,
                total_examples=self.corpus_count,
                total_words=self.corpus_total_words,
                **{"epochs": self.epochs, **training},
            )

    def get_latest_training_loss(self) -> float:
        """The loss summed since the latest `train` began; `history` has each epoch's mean."""
        return self.running_training_loss

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}<vocab={len(self.wv.index_to_key)}, "
            f"vector_size={self.vector_size}, alpha={self.alpha}>"
        )

    @contextmanager
    def _reading_once(self, corpus_iterable: Any, corpus_file: Any) -> Iterator[None]:
        """Lets the calls inside share one encoding of the corpus."""
        self._check_settings()
        self._open(corpus_iterable, corpus_file, remember=True)
        try:
            yield
        finally:
            if self._opened is not None and not isinstance(self._opened[0], Iterator):
                self._opened = None

    @contextmanager
    def _undoing_divergence(self, rate: float) -> Iterator[None]:
        """Keeps a copy of a trained model while it trains at a rate that could ruin it."""
        at_risk = self._is_trained and rate > _SAFE_RATE
        before = copy.deepcopy(self._state()) if at_risk else None
        try:
            yield
        except DivergenceError:
            if before is not None:
                vars(self.wv).update(vars(before["wv"]))  # The caller may hold this object.
                self._restore_progress(before)
                self._divergence = None
            raise

    def _check_can_train(self) -> None:
        self._check_settings()
        self._check_not_diverged()
        if not self.wv.index_to_key:
            raise NothingToTrainError("the model has no vocabulary: call build_vocab before train")
        for hook in _GENSIM_TRAINING_HOOKS:
            if hasattr(self, hook):
                raise NotImplementedError(
                    f"{type(self).__name__} overrides {hook}, a private hook of gensim's trainer "
                    "that fastwv never calls; pass an iterable that yields the real sentences"
                )

    def _check_not_diverged(self) -> None:
        if self._divergence is not None:
            raise DivergenceError(
                f"this model's weights are ruined, so start again or load a saved one: "
                f"{self._divergence}"
            )

    def _epoch_size(
        self, corpus: Corpus, words: int | None, sentences: int | None
    ) -> tuple[int, int]:
        """The words and non-empty sentences to expect. If the caller knows a total, no pass."""
        known_words, known_sentences = self.corpus_total_words, self.corpus_count
        if known_words and words and not sentences:
            sentences = int(words) * known_sentences // known_words
        elif known_sentences and sentences and not words:
            words = int(sentences) * known_words // known_sentences
        if words and sentences and not isinstance(corpus, EncodedCorpus):
            return int(words), round(sentences * (1 - self._blank_share))
        census = corpus.census()
        return census.words, census.sentences - census.blanks

    def _train(
        self,
        corpus: Corpus,
        run: Run,
        callbacks: Iterable[CallbackAny2Vec] | None,
        backend: Backend | None,
    ) -> tuple[int, int]:
        listeners = list(callbacks or ())

        def announce(event: str) -> None:
            for listener in listeners:
                getattr(listener, event)(self)

        train_epoch = self._trainer(corpus, run, backend or Backend())
        self._run, self.stop_training = run, False
        if not run.epochs_done:
            self.running_training_loss = 0.0
        total = Tally()
        announce("on_train_begin")
        with progress_bar(run, self.progress) as report:
            while self._run.epochs_done < run.epochs and not self.stop_training:
                announce("on_epoch_begin")
                total.add(self._train_next_epoch(train_epoch, self._run, report))
                announce("on_epoch_end")
        self.train_count += 1
        announce("on_train_end")
        return total.trained_words, total.raw_words

    def _train_next_epoch(self, train_epoch: EpochTrainer, run: Run, report: Report) -> Tally:
        # Seeded by the model's age, so that a resumed run draws what the whole one would have.
        seed = None if self.seed is None else int(self.seed)
        seeds = np.random.SeedSequence(seed, spawn_key=(len(self.history),))
        began = time.perf_counter()
        try:
            tally = train_epoch(run, seeds, report)
        except DivergenceError as error:
            self._divergence = DivergenceError(*error.args)  # without the frames and their arrays
            raise
        finally:
            self._refresh_vectors()
        if not tally.raw_words:
            raise NothingToTrainError(
                "the corpus is empty; if it had text before, its __iter__ does not start afresh"
            )
        if not tally.predictions:
            problem = "nothing was trained: no sentence holds two words of the vocabulary"
            if not self._is_trained:
                raise NothingToTrainError(problem)
            logger.warning(problem)
        seconds = time.perf_counter() - began
        self.history.append(tally.mean_loss)
        self.running_training_loss += tally.loss
        self.total_train_time += seconds
        self._run = replace(run, epochs_done=run.epochs_done + 1, words=tally.raw_words)
        logger.info(
            "epoch %d of %d: loss %.4f, %d words in %.2f s",
            *(run.epochs_done + 1, run.epochs, tally.mean_loss, tally.raw_words, seconds),
        )
        return tally

    def _forget_epoch(self, tally: Tally) -> None:
        """Take back the record of an epoch that never reached the weights."""
        assert self._run is not None
        self.history.pop()
        self.running_training_loss -= tally.loss
        self._run = replace(self._run, epochs_done=self._run.epochs_done - 1)

    @classmethod
    def _own_constructor(cls) -> Callable[..., None]:
        """fastwv's constructor, since that of a user's subclass may take anything."""
        own = next(base for base in cls.__mro__ if base.__module__.startswith("fastwv."))
        return vars(own)["__init__"]  # type: ignore[no-any-return]

    @classmethod
    def _setting_names(cls) -> list[str]:
        names = inspect.signature(cls._own_constructor()).parameters
        return [name for name in names if name not in _NOT_SETTINGS]

    def _state(self) -> dict[str, Any]:
        self._check_not_diverged()
        plain = {name: getattr(self, name) for name in (*self._setting_names(), *_RECORDS)}
        return {
            # A function, such as a tokenizer, is left to be treated as the user's own attribute.
            **{name: value for name, value in plain.items() if not callable(value)},
            "wv": self.wv,
            "run": None if self._run is None else asdict(self._run),
            **self._weight_state(),
        }

    @classmethod
    def _from_state(cls: type[Model], state: dict[str, Any]) -> Model:
        model = cls.__new__(cls)
        settings = {name: state[name] for name in cls._setting_names() if name in state}
        cls._own_constructor()(model, **settings)
        model.wv = state["wv"]
        model._restore_progress(state)
        return model

    def _restore_progress(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _RECORDS if name in state})
        self.history = list(self.history)
        self._run = Run(**state["run"]) if state.get("run") else None
        self._restore_weights(state)
