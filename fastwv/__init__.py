"""Fast word vectors, with the API of gensim's embedding models."""

from fastwv._version import __version__
from fastwv.loading import load
from fastwv.models import ApproximateIndex, KeyedVectors
from fastwv.patch import patch_gensim

__all__ = [
    "ApproximateIndex",
    "KeyedVectors",
    "__version__",
    "load",
    "patch_gensim",
]
