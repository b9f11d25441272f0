import numpy as np
from numpy.typing import NDArray

class Batch:
    def __init__(
        self,
        vocabulary_size: int,
        keep: NDArray[np.uint32],
        radius: int,
        shrink_windows: bool,
        min_words: int,
        seed: int,
    ) -> None: ...
