from collections.abc import Sequence
from typing import Any

from fastwv._native.examples import Examples
from fastwv._native.inputs import Inputs
from fastwv._native.objectives import Objective

class SkipGramExamples(Examples):
    def __init__(
        self, inputs: Inputs, objectives: Sequence[Objective], plan: Any, max_radius: int, seed: int
    ) -> None: ...

class TagExamples(Examples):
    def __init__(self, inputs: Inputs, objectives: Sequence[Objective], plan: Any) -> None: ...
