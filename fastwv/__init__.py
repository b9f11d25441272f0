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
from fastwv.models import ApproximateIndex, Cooccurrences, GloVe, KeyedVectors, Word2Vec
from fastwv.models.callbacks import CallbackAny2Vec, Checkpoint, EarlyStopping
from fastwv.models.fasttext import (
    FastText,
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from fastwv.models.vocabulary import NothingToTrainError
from fastwv.patch import patch_gensim
from fastwv.training.epoch import DivergenceError

__all__ = [
    "ApproximateIndex",
    "CallbackAny2Vec",
    "Checkpoint",
    "Column",
    "Cooccurrences",
    "DivergenceError",
    "EarlyStopping",
    "EncodedCorpus",
    "FastText",
    "FastTextKeyedVectors",
    "GloVe",
    "KeyedVectors",
    "LineSentence",
    "NothingToTrainError",
    "PathLineSentences",
    "Ragged",
    "Text8Corpus",
    "Word2Vec",
    "__version__",
    "encode_corpus",
    "load",
    "load_facebook_model",
    "load_facebook_vectors",
    "patch_gensim",
    "save_facebook_model",
]
