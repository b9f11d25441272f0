"""Hooks around training. They run on the caller's thread, while the workers are idle."""

import os
from typing import Any

from fastwv.training.settings import real_number, whole_number


class CallbackAny2Vec:
    """Override any of these. Each may query or save the model, or set ``model.stop_training``."""

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch, whose mean loss is ``model.history[-1]``."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch, also when a callback stopped the run early."""


class Checkpoint(CallbackAny2Vec):
    """Saves the model after each `every` epochs, so that `resume` can finish the run.

    ``{epoch}`` in `path` becomes the number of epochs trained; without it, each checkpoint
    replaces the last.
    """

    def __init__(self, path: str | os.PathLike[str], every: int = 1) -> None:
        self.path = os.fspath(path)
        self.every = whole_number("every", every, 1)

    def on_epoch_end(self, model: Any) -> None:
        """Save the model if a checkpoint is due."""
        epoch = len(model.history)
        if epoch % self.every == 0:
            model.save(self.path.replace("{epoch}", str(epoch)))


class EarlyStopping(CallbackAny2Vec):
    """Stops once `patience` epochs in a row fail to cut the best loss by the share `tolerance`."""

    def __init__(self, tolerance: float = 1e-3, patience: int = 2) -> None:
        self.tolerance = real_number("tolerance", tolerance, 0)
        self.patience = whole_number("patience", patience, 1)
        self._first_epoch = 0

    def on_train_begin(self, model: Any) -> None:
        """Ignore the losses of earlier runs, which may have been on other text."""
        self._first_epoch = len(model.history)

    def on_epoch_end(self, model: Any) -> None:
        """Stop the run if its loss has levelled off."""
        losses = model.history[self._first_epoch :]
        earlier, recent = losses[: -self.patience], losses[-self.patience :]
        if earlier and min(recent) > min(earlier) * (1 - self.tolerance):
            model.stop_training = True
