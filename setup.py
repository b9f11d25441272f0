"""Builds one extension module for each .pyx file; the metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# FASTWV_DEBUG=1 restores Cython's bounds checks and keeps debugging symbols.
DEBUG = os.environ.get("FASTWV_DEBUG") == "1"
UNIX_FLAGS = ["-O1", "-g"] if DEBUG else ["-O3", "-g0"]
COMPILE_FLAGS = ["/O2"] if sys.platform == "win32" else UNIX_FLAGS
# Cython's support code is compiled once, into this module, rather than into each.
RUNTIME = "fastwv._native._runtime"


def files(folder: str, pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path(folder).glob(pattern))


def extension(source: str) -> Extension:
    name = Path(source).stem
    # The C kernels are linked once; other modules reach them through kernels.pxd.
    c_sources = files("csrc", "*.c") if name == "kernels" else []
    return Extension(
        f"fastwv._native.{name}",
        [source, *c_sources],
        include_dirs=["csrc"],
        depends=files("csrc", "*.h") if c_sources else [],
        extra_compile_args=COMPILE_FLAGS,
    )


setup(
    ext_modules=cythonize(
        [Extension(RUNTIME, []), *map(extension, files("fastwv/_native", "*.pyx"))],
        shared_utility_qualified_name=RUNTIME,
        build_dir="build/cython-debug" if DEBUG else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
