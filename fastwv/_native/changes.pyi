import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Doubles, Floats, Ids

def pack(now: Floats, before: Floats | None, rows: Ids) -> tuple[Ids, Floats, NDArray[np.int8]]: ...
def add(
    totals: Floats, sizes: Doubles, rows: Ids, scales: Floats, steps: NDArray[np.int8]
) -> None: ...
def damp(
    totals: Floats, sizes: Doubles, effort: Floats, directions: Floats, along: Floats
) -> None: ...
def apply(
    agreed: Floats, replica: Floats, rows: Ids, scales: Floats, steps: NDArray[np.int8]
) -> None: ...
