"""What every training driver gives back."""

from dataclasses import dataclass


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
