import enum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Counts, Ids

_Bytes: TypeAlias = NDArray[np.uint8]
_Words: TypeAlias = NDArray[np.uint32]
_Keys: TypeAlias = NDArray[np.uint64]

class Kind(enum.IntEnum):
    PLAIN = 0
    CONNECTOR = 1
    COMPOUND = 2

def neighbours(
    ids: Ids, ends: Counts, kinds: _Bytes, singles: Counts
) -> tuple[_Keys, Counts, int]: ...
def join_runs(
    data: _Bytes, spans: _Words, runs: Counts, delimiter: bytes
) -> tuple[_Bytes, _Words]: ...
def find_delimiters(data: _Bytes, spans: _Words, delimiter: bytes) -> _Words: ...
def count_sorted(keys: _Keys) -> _Words: ...
def add_known(keys: _Keys, counts: _Words, new_keys: _Keys, new_counts: _Words) -> int: ...
def insert_sorted(keys: _Keys, counts: _Words, new_keys: _Keys, new_counts: _Words) -> None: ...
