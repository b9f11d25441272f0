"""What a source of examples expects an epoch to do, if its text resembles the counted one."""

from dataclasses import dataclass
from typing import NamedTuple

from fastwv.arrays import Doubles
from fastwv.training.settings import Losses
from fastwv.training.vocabularies import InputVocabulary, OutputVocabulary

# A full softmax bends the loss about as much as this many noise words do.
_SOFTMAX_AS_NEGATIVES = 7


@dataclass(frozen=True)
class ExampleKind:
    """One way in which the positions of a text become examples."""

    name: str
    labels: float
    """The predictions that are made for each position."""
    pooled: float = 0
    """The inputs that make up one example's vector, or 0 if it is a single input."""
    has_tags: bool = False
    """Whether all examples of a document share an input."""
    input_gain: float = 1
    """How far an example's vector moves, as a multiple of its error."""
    vector_gain: float = 1
    """The length of the part that the inputs share, in an example's vector over that in one."""
    pieces: int = 1
    """The width of an example's vector, as a multiple of that of an input."""


class InputUse(NamedTuple):
    """How the examples use one matrix of inputs."""

    vocabulary: InputVocabulary
    visits: float
    """The rows that are fetched for each position."""
    labels: float
    """The predictions whose errors a row takes on one visit."""
    locked: bool = False
    """Whether some rows take less than their whole updates."""


class Traffic(NamedTuple):
    """What one position does to each row of a matrix, on average."""

    visits: Doubles
    pairs: Doubles
    """The pairs of an input and an output that are scored with the row."""


@dataclass(frozen=True)
class Workload:
    """All that planning knows about a source. Matrices have their names in `Weights`."""

    kept_share: float
    """The positions that are trained for each token."""
    kinds: tuple[ExampleKind, ...]
    inputs: dict[str, InputUse]
    outputs: OutputVocabulary
    losses: Losses
    dim: int

    @property
    def labels(self) -> float:
        """The predictions that are made for each position."""
        return sum(kind.labels for kind in self.kinds)

    @property
    def pairs_per_label(self) -> dict[str, float]:
        """For each matrix of outputs, the pairs that one prediction scores with it."""
        losses, pairs = self.losses, {}
        if self.outputs.tree is not None:
            pairs["nodes"] = self.outputs.path_length
        if losses.full_softmax or losses.negative:
            pairs["outputs"] = 1 + (
                _SOFTMAX_AS_NEGATIVES if losses.full_softmax else losses.negative
            )
        return pairs

    @property
    def all_pairs_per_label(self) -> float:
        """The pairs that one prediction scores, over all matrices of outputs."""
        return sum(self.pairs_per_label.values())

    @property
    def matrices(self) -> list[str]:
        """The names of the matrices that training changes."""
        pools = any(use.vocabulary.features is not None for use in self.inputs.values())
        return [*self.inputs, *["features"] * pools, *self.pairs_per_label]

    def slope(self, matrix: str) -> float:
        """The slope of the sigmoid at a typical pair of a matrix: p (1 - p) for a chance of p."""
        pairs = self.pairs_per_label
        slopes = {name: 1 / 4 if name == "nodes" else (1 - 1 / n) / n for name, n in pairs.items()}
        if matrix in slopes:
            return slopes[matrix]
        return sum(slopes[name] * pairs[name] for name in pairs) / max(sum(pairs.values()), 1)

    def traffic(self, matrix: str) -> Traffic:
        """The traffic of one of the `matrices`."""
        if matrix == "nodes":
            visits = self.outputs.node_frequencies()
            return Traffic(visits, visits * self.labels)
        if matrix == "outputs":
            visits = noise = self.outputs.frequencies
            if not self.losses.full_softmax:
                noise = self.outputs.noise_probabilities()
            pairs = visits + noise * (self.pairs_per_label[matrix] - 1)
            return Traffic(visits, pairs * self.labels)
        if matrix == "features":
            [use] = (use for use in self.inputs.values() if use.vocabulary.features is not None)
            visits = use.visits * use.vocabulary.feature_lists().row_frequencies
        else:
            use = self.inputs[matrix]
            visits = use.visits * use.vocabulary.frequencies
        return Traffic(visits, visits * use.labels * self.all_pairs_per_label)

    @property
    def scored_pairs(self) -> float:
        """The pairs of rows that one position scores, as a measure of its cost."""
        pairs = self.pairs_per_label
        if self.losses.full_softmax:
            pairs["outputs"] = len(self.outputs.frequencies) / max(self.labels, 1)
        vectors = sum(kind.labels * kind.pieces for kind in self.kinds)
        return vectors * max(sum(pairs.values()), 1)
