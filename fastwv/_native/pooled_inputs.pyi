from typing import Any

from fastwv._native.inputs import Inputs
from fastwv._native.rows import Rows
from fastwv.arrays import Counts, Doubles, Ids

class FeatureLists:
    row_frequencies: Doubles
    def __init__(self, starts: Counts, rows: Ids, frequencies: Doubles) -> None: ...

class PooledInputs(Inputs):
    def __init__(
        self, rows: Rows, features: Rows, lists: FeatureLists, plan: Any, seed: int
    ) -> None: ...
