"""Imports optional dependencies, and names the extra that provides a missing one."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, which ``pip install 'fastwv[extra]'`` provides."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs the module {module}; install it with `pip install 'fastwv[{extra}]'`"
        ) from error
