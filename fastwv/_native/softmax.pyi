from fastwv._native.objectives import Objective
from fastwv._native.rows import Rows

class FullSoftmax(Objective):
    def __init__(self, outputs: Rows) -> None: ...
