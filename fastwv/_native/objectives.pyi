import numpy as np
from numpy.typing import NDArray

from fastwv._native.rows import Rows
from fastwv.arrays import Counts, Ids

TILE_HEIGHT: int

class Objective:
    def take_losses(self) -> tuple[float, float]: ...

class NegativeSampling(Objective):
    def __init__(
        self,
        outputs: Rows,
        noise: NDArray[np.uint32],
        negative: int,
        uses: int,
        seed: int,
        lap: int = ...,
    ) -> None: ...

class HierarchicalSoftmax(Objective):
    def __init__(self, outputs: Rows, starts: Counts, branches: Ids) -> None: ...
