from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv._native.token_table import TokenTable
from fastwv.arrays import Counts, Ids

class Matcher:
    def __init__(
        self,
        words: dict[str, int],
        table: TokenTable,
        connectors: int,
        edges: dict[int, int],
        phrases: list[str],
    ) -> None: ...
    def find(self, words: Ids, ends: Counts) -> tuple[Counts, int]: ...
    def join(self, sentence: Iterable[Any]) -> list[Any]: ...

def replace_runs(
    spans: NDArray[np.uint32], runs: Counts, run_spans: NDArray[np.uint32]
) -> NDArray[np.uint32]: ...
