from collections.abc import Sequence
from typing import Any

from fastwv._native.examples import Examples
from fastwv._native.inputs import Inputs
from fastwv._native.objectives import Objective

class CbowExamples(Examples):
    def __init__(
        self,
        words: Inputs,
        tags: Inputs | None,
        objectives: Sequence[Objective],
        plan: Any,
        average: bool,
        divide_error: bool,
    ) -> None: ...

class ConcatenatedExamples(Examples):
    def __init__(
        self,
        words: Inputs,
        tags: Inputs,
        objectives: Sequence[Objective],
        plan: Any,
        radius: int,
        tag_count: int,
        padding_word: int,
    ) -> None: ...
