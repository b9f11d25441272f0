"""What every training driver gives back."""

from dataclasses import dataclass

# Training has diverged once its loss is this many times that of zero weights. The margin
# lets a confident model meet a few surprising words.
_DIVERGED_LOSS = 5
_DIVERGED_MARGIN = 200


class DivergenceError(ArithmeticError):
    """The loss grew without bound, which a rate that is too high causes."""

    @classmethod
    def at_rate(cls, rate: float) -> "DivergenceError":
        """The error for a run that began at this rate."""
        return cls(f"training diverged at alpha={rate:g}; choose a lower alpha")


@dataclass
class Tally:
    """Totals over a stretch of training."""

    loss: float = 0
    predictions: int = 0
    """What the loss is a sum over: context words, pooled windows or matrix cells."""
    trained_words: int = 0
    raw_words: int = 0
    chance_loss: float = 0
    """The loss that weights of zero would have had, where that is known."""

    @property
    def has_diverged(self) -> bool:
        """Whether the loss is far above the `chance_loss`, or is not a number."""
        return not self.loss <= _DIVERGED_LOSS * self.chance_loss + _DIVERGED_MARGIN

    @property
    def mean_loss(self) -> float:
        """The loss for each prediction."""
        return self.loss / max(self.predictions, 1)

    def add(self, other: "Tally") -> None:
        """Add the totals of another stretch to these."""
        self.loss += other.loss
        self.predictions += other.predictions
        self.trained_words += other.trained_words
        self.raw_words += other.raw_words
        self.chance_loss += other.chance_loss
