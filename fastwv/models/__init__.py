"""The public classes, under the module names that gensim gives them."""

from fastwv.models.approximate import ApproximateIndex
from fastwv.models.cooccurrences import Cooccurrences
from fastwv.models.doc2vec import Doc2Vec
from fastwv.models.fasttext import FastText, FastTextKeyedVectors
from fastwv.models.glove import GloVe
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.phrases import FrozenPhrases, Phrases
from fastwv.models.word2vec import Word2Vec

__all__ = [
    "ApproximateIndex",
    "Cooccurrences",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "GloVe",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
]
