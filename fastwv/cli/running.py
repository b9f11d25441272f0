"""Where and how ``fastwv train`` runs: on this machine or on Ray, afresh or from a checkpoint."""

import argparse
from typing import Any, TypeVar

from fastwv.cli import corpora
from fastwv.models.base import EmbeddingModel
from fastwv.models.callbacks import Checkpoint

Model = TypeVar("Model", bound=EmbeddingModel)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Describe the options that `train` reads."""
    group = parser.add_argument_group("long runs")
    group.add_argument("--checkpoint", metavar="FILE", help="save the model here after each epoch")
    group.add_argument("--resume", action="store_true", help="finish the run in --checkpoint")
    group.add_argument("--ray", action="store_true", help="train on Ray; by default, a local one")
    group.add_argument("--address", metavar="HOST:PORT", help="with --ray: the cluster, or 'auto'")
    group.add_argument("--actors", type=int, metavar="N", help="with --ray (default: one a node)")


def train(kind: type[Model], settings: dict[str, Any], arguments: argparse.Namespace) -> Model:
    """A model of this kind, trained on the corpus that the arguments name."""
    _check(arguments)
    model = _resumed(kind, settings, arguments.checkpoint) if arguments.resume else kind(**settings)
    source = corpora.source(arguments)
    callbacks = [Checkpoint(arguments.checkpoint)] if arguments.checkpoint else []
    if arguments.ray:
        from fastwv.distributed import fit

        place = {"threads": settings.get("workers"), "address": arguments.address}
        fit(model, source, arguments.actors, callbacks=callbacks, resume=arguments.resume, **place)
    elif arguments.resume:
        model.resume(corpus_file=source, callbacks=callbacks)
    else:
        model.update(corpus_file=source, callbacks=callbacks)
    return model


def _check(arguments: argparse.Namespace) -> None:
    for name in ("address", "actors"):
        if getattr(arguments, name) is not None and not arguments.ray:
            raise ValueError(f"--{name} needs --ray")
    if arguments.ray and "-" in arguments.corpus:
        raise ValueError("actors cannot read standard input: name the files")
    if arguments.ray and arguments.phrases:
        raise ValueError("--phrases does not apply to --ray: write the joined text to files first")
    if arguments.checkpoint:
        corpora.check_output(arguments.checkpoint, arguments)
    elif arguments.resume:
        raise ValueError("--resume needs the --checkpoint to resume from")


def _resumed(kind: type[Model], settings: dict[str, Any], checkpoint: str) -> Model:
    model = kind.load(checkpoint)
    if type(model) is not kind or model._run is None:
        raise ValueError(f"{checkpoint} holds no run of a {kind.__name__}")
    model.workers = settings.get("workers", model.workers)
    for name, value in settings.items():
        if (saved := getattr(model, name, value)) != value:
            raise ValueError(f"the run in {checkpoint} has {name}={saved}, not {value}")
    return model
