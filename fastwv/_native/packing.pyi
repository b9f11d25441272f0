from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Counts, Key

class Packer:
    def __init__(
        self,
        sentences: Iterable[Any],
        as_list: Callable[[Any, int], list[Any]],
        known: dict[Key, str | int | tuple[int]],
        stand_in: Callable[[Any, int], str | int | tuple[int]],
    ) -> None: ...
    def __iter__(self) -> Packer: ...
    def __next__(self) -> tuple[NDArray[np.uint8], NDArray[np.uint32], Counts]: ...

def pack_integers(values: Counts) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]: ...
def unpack(data: NDArray[np.uint8], spans: NDArray[np.uint32], objects: list[Key]) -> list[Key]: ...
