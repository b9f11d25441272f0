"""Show the version, the kernel set in use, and the cores and memory available."""

import argparse

from fastwv._native import kernels
from fastwv._version import __version__
from fastwv.machine import usable_cores, usable_memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command takes none."""


def run(arguments: argparse.Namespace) -> None:
    """Print one fact a line."""
    print(f"version:    {__version__}")
    print(f"kernel set: {kernels.active()}")
    print(f"supported:  {', '.join(kernels.supported())} (choose with FASTWV_KERNEL)")
    print(f"cores:      {usable_cores()}")
    print(f"memory:     {usable_memory() / 2**30:.1f} GiB")
