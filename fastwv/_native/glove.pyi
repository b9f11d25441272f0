import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Floats

def row_stride(dim: int) -> int: ...

class TileWorker:
    def __init__(self, dim: int, x_max: float, power: float) -> None: ...
    def stop(self) -> None: ...
    def train(
        self,
        cells: NDArray[np.uint64],
        words: tuple[Floats, Floats],
        contexts: tuple[Floats, Floats],
        rate: float,
        seed: int,
    ) -> tuple[float, float, float]: ...
