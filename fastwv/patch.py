"""Makes code that imports gensim's embedding classes get fastwv's."""

import importlib
import importlib.metadata
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

#: The release whose API fastwv follows.
GENSIM_VERSION = "4.4.0"

_MODEL_MODULES = ("keyedvectors", "word2vec", "fasttext", "doc2vec", "phrases", "callbacks")


def patch_gensim() -> None:
    """From now on, ``from gensim.models import Word2Vec`` and the like give fastwv's classes.

    Call it before importing the library that uses gensim. If gensim is installed, the rest of it
    works as before; if not, a stand-in holds the embedding classes alone.
    """
    try:
        models = importlib.import_module("gensim.models")
    except (ImportError, ValueError):  # Absent, or built for another NumPy or SciPy.
        models = _install_stand_in()
    for name in _MODEL_MODULES:
        if find_spec(f"fastwv.models.{name}") is None:
            continue
        theirs = f"gensim.models.{name}"
        original = importlib.import_module(theirs) if models.__path__ else None
        exports = _exports(f"fastwv.models.{name}")
        _publish(theirs, exports, original)
        for export, value in exports.items():
            if hasattr(models, export) or (original is None and isinstance(value, type)):
                setattr(models, export, value)


def _exports(module_name: str) -> dict[str, Any]:
    module = importlib.import_module(module_name)
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if name.isupper() or getattr(value, "__module__", "").startswith("fastwv.")
    ]
    return {name: getattr(module, name) for name in names if not name.startswith("_")}


def _publish(name: str, exports: dict[str, Any], original: ModuleType | None = None) -> ModuleType:
    """Put a new module in the place of `name`.

    gensim's own module is left unchanged behind it, since its code looks its classes up by name.
    """
    module = sys.modules[name] = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None)
    if original is not None:
        vars(module).update(vars(original))
    vars(module).update(exports)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _install_stand_in() -> ModuleType:
    for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
        del sys.modules[name]  # Left by the import that failed.
    _publish("gensim", {"__path__": [], "__version__": GENSIM_VERSION})
    _publish("gensim.utils", _exports("fastwv.utils"))
    sys.meta_path.append(_StandInFinder())
    return _publish("gensim.models", {"__path__": []})


class _StandInDistribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: gensim\nVersion: {GENSIM_VERSION}\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)


class _StandInFinder:
    """Answers libraries that ask for gensim's installed version, as node2vec does."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name.startswith("gensim."):
            raise ModuleNotFoundError(
                f"{name} is not among the modules that fastwv provides; install gensim", name=name
            )

    def find_distributions(self, context: Any = None) -> Iterator[importlib.metadata.Distribution]:
        if getattr(context, "name", None) == "gensim":
            yield _StandInDistribution()
