from fastwv._native.rows import Rows
from fastwv.arrays import Counts, Ids

class Window:
    def __init__(
        self,
        words: Rows,
        ngrams: Rows | None = None,
        ngram_starts: Counts | None = None,
        ngram_rows: Ids | None = None,
    ) -> None: ...
