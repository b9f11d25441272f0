from typing import Any

from fastwv.arrays import Floats

class Rows:
    count: int
    dim: int
    def __init__(self, matrix: Floats, plan: Any, locks: Floats | None = None) -> None: ...

class FrozenRows(Rows): ...

class HogwildRows(Rows):
    def flush(self) -> None: ...
