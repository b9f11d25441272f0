from typing import Any

from fastwv._native.batch import Batch
from fastwv._native.examples import Examples
from fastwv._native.worker import Worker
from fastwv.arrays import Counts, Floats, Ids

class Inferrer(Worker):
    def __init__(
        self, batch: Batch, examples: Examples, tag_vectors: Floats, seed: int, tuning: Any
    ) -> None: ...
    def infer(
        self,
        ids: Ids,
        offsets: Counts,
        rows: Ids,
        vectors: Floats,
        epochs: int,
        first_rate: float,
        last_rate: float,
    ) -> None: ...
