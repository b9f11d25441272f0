from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Floats

def parse_text(
    text: bytes | memoryview, vectors: NDArray[Any]
) -> tuple[list[bytes], NDArray[np.intp], int, int]: ...
def parse_binary(data: bytes | memoryview, vectors: Floats) -> tuple[list[bytes], int]: ...
def format_rows(keys: list[bytes], vectors: Floats, binary: bool) -> memoryview: ...
