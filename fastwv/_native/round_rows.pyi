from collections.abc import Sequence

from fastwv._native.rows import Rows

class RoundRows(Rows):
    def merge(self, team: Sequence[RoundRows]) -> None: ...
    def release(self) -> None: ...
