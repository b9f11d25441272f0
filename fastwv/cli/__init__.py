"""The ``fastwv`` command.

Each command is a module of this package with ``add_arguments(parser)`` and ``run(arguments)``.
Its docstring is its help.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from fastwv._version import __version__

COMMANDS = [
    "demo",
    "train",
    "phrases",
    "infer",
    "info",
    "similar",
    "convert",
    "evaluate",
    "plot",
]

# What bad input raises. Anything else is a fault in fastwv, and keeps its traceback.
_USER_ERRORS = (
    ArithmeticError,
    EOFError,
    ImportError,
    KeyError,
    MemoryError,
    NotImplementedError,  # From smart_open, for a URL of an unknown kind.
    OSError,
    TypeError,
    ValueError,
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        status: int | None = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except _USER_ERRORS as error:
        if sys.flags.dev_mode:
            raise
        print(f"fastwv {arguments.command}: {_describe(error)}", file=sys.stderr)
        return 1
    return status or 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Report a wrong argument in one line, where argparse would bury it under the usage."""
        self.exit(2, f"{self.prog}: {_one_line(message)} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fastwv",
        description="Train and use word vectors.",
        epilog="Start with `fastwv demo`. Each command has a --help of its own.",
    )
    parser.add_argument("--version", action="version", version=f"fastwv {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return _one_line(f"{error.filename}: {error.strerror}")
    message = error.args[0] if isinstance(error, KeyError) and error.args else error
    return _one_line(str(message)) or type(error).__name__


def _one_line(message: str) -> str:
    return " ".join(message.splitlines())
