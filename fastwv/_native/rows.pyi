from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Floats, Ids

class _HotRows(Protocol):
    @property
    def rows(self) -> Ids: ...
    @property
    def periods(self) -> Ids: ...
    @property
    def slot_of(self) -> NDArray[np.uint16]: ...
    @property
    def stiffness(self) -> float: ...
    @property
    def workers(self) -> int: ...

class Rows:
    count: int
    dim: int
    def __init__(self, matrix: Floats, hot: _HotRows, locks: Floats | None = None) -> None: ...
    def flush(self) -> None: ...
