"""Scores vectors on analogies and on rated word pairs. Every score comes with its coverage."""

from fastwv.evaluation.files import Analogy, WordPair, read_analogies, read_word_pairs
from fastwv.evaluation.intrinsic import (
    AnalogyScore,
    PairScore,
    Section,
    Vectors,
    score_analogies,
    score_word_pairs,
)

__all__ = [
    "Analogy",
    "AnalogyScore",
    "PairScore",
    "Section",
    "Vectors",
    "WordPair",
    "read_analogies",
    "read_word_pairs",
    "score_analogies",
    "score_word_pairs",
]
