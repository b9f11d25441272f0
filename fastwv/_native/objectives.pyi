from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv._native.rows import Rows

class Objective:
    def take_losses(self) -> tuple[float, float]: ...

class NegativeSampling(Objective):
    def __init__(
        self, outputs: Rows, noise: NDArray[np.uint32], negative: int, plan: Any, seed: int
    ) -> None: ...

class HierarchicalSoftmax(Objective):
    def __init__(self, outputs: Rows, paths: Any) -> None: ...
