"""Fast word vectors, with the API of gensim's embedding models."""

from fastwv._version import __version__
from fastwv.corpus import (
    Column,
    EncodedCorpus,
    LineSentence,
    PathLineSentences,
    Ragged,
    Text8Corpus,
    encode_corpus,
)
from fastwv.loading import load
from fastwv.models import ApproximateIndex, KeyedVectors
from fastwv.patch import patch_gensim

__all__ = [
    "ApproximateIndex",
    "Column",
    "EncodedCorpus",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Ragged",
    "Text8Corpus",
    "__version__",
    "encode_corpus",
    "load",
    "patch_gensim",
]
