from typing import Any

from fastwv._native.rows import Rows
from fastwv._native.window import Window
from fastwv.arrays import Counts, Doubles, Floats, Ids

class NgramLists:
    def __init__(self, starts: Counts, rows: Ids) -> None: ...
    def damped_shares(self, pending: Doubles, workers: int) -> Floats: ...

class SubwordWindow(Window):
    def __init__(
        self, words: Rows, ngrams: Rows, lists: NgramLists, holding: Any, seed: int
    ) -> None: ...
