"""The public classes, under the module names that gensim gives them."""

from fastwv.models.approximate import ApproximateIndex
from fastwv.models.keyedvectors import KeyedVectors

__all__ = [
    "ApproximateIndex",
    "KeyedVectors",
]
