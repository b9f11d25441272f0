from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv._native.objectives import Objective
from fastwv._native.sgd import Worker
from fastwv._native.window import DirectWindow, Window
from fastwv.arrays import Counts, Floats, Ids

SPAN_TOKENS: int

class UnusedWindow(DirectWindow): ...

class DocumentWorker(Worker):
    def __init__(
        self,
        window: Window,
        tags: Window,
        objectives: Sequence[Objective],
        keep: NDArray[np.uint32],
        settings: Any,
        documents: Any,
        seed: int,
        tile_height: int,
    ) -> None: ...

class Inferrer(Worker):
    def __init__(
        self,
        window: DirectWindow,
        objectives: Sequence[Objective],
        keep: NDArray[np.uint32],
        settings: Any,
        documents: Any,
        seed: int,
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
