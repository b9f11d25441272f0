"""The compiled loops. Each checks its arrays on entry, then runs without the GIL."""

from importlib.util import find_spec
from pathlib import Path

if find_spec(f"{__name__}.kernels") is None:
    raise ImportError(
        f"Python found fastwv's unbuilt sources in {Path(__file__).parents[2]}. "
        "Run `pip install -e .` in that folder, or start Python in another folder "
        "to use a copy installed with `pip install .`"
    )
