"""Scores vectors on analogies, word pairs and labelled tasks. Every score has its coverage."""

from fastwv.evaluation.classification import evaluate_classification
from fastwv.evaluation.comparison import evaluate
from fastwv.evaluation.conll import TaggedSentence, read_tagged_sentences
from fastwv.evaluation.files import (
    Analogy,
    WordPair,
    read_analogies,
    read_dictionary,
    read_word_pairs,
)
from fastwv.evaluation.intrinsic import (
    AnalogyScore,
    PairScore,
    Section,
    Vectors,
    score_analogies,
    score_word_pairs,
)
from fastwv.evaluation.labelled import LabelledText, read_labelled_texts
from fastwv.evaluation.report import Report, Score
from fastwv.evaluation.standard import STANDARD_SETS, fetch_set
from fastwv.evaluation.tagging import evaluate_tagging

__all__ = [
    "STANDARD_SETS",
    "Analogy",
    "AnalogyScore",
    "LabelledText",
    "PairScore",
    "Report",
    "Score",
    "Section",
    "TaggedSentence",
    "Vectors",
    "WordPair",
    "evaluate",
    "evaluate_classification",
    "evaluate_tagging",
    "fetch_set",
    "read_analogies",
    "read_dictionary",
    "read_labelled_texts",
    "read_tagged_sentences",
    "read_word_pairs",
    "score_analogies",
    "score_word_pairs",
]
