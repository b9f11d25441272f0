from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv._native.objectives import Objective
from fastwv._native.window import Window

class Worker:
    def __init__(
        self,
        window: Window,
        objectives: Sequence[Objective],
        keep: NDArray[np.uint32],
        settings: Any,
        seed: int,
        tile_height: int = ...,
        pieces: int = ...,
    ) -> None: ...
    def stop(self) -> None: ...
    def train(
        self, piece: Any, start: int, stop: int, schedule: Any, done: int
    ) -> tuple[int, int]: ...
