from fastwv._native.rows import Rows
from fastwv._native.window import Window
from fastwv.arrays import Counts, Doubles, Floats, Ids
from fastwv.training.holding import Holding

def damped_shares(starts: Counts, rows: Ids, pending: Doubles, workers: int) -> Floats: ...

class SubwordWindow(Window):
    def __init__(
        self, words: Rows, ngrams: Floats, starts: Counts, rows: Ids, holding: Holding, seed: int
    ) -> None: ...
