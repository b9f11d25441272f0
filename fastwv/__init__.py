"""Fast word vectors, with the API of gensim's embedding models."""

from fastwv import evaluation, plot
from fastwv._version import __version__
from fastwv.alignment import Alignment, align
from fastwv.corpus import (
    Column,
    EncodedCorpus,
    LineSentence,
    PathLineSentences,
    Ragged,
    Text8Corpus,
    encode_corpus,
)
from fastwv.lexicons import read_wordnet, retrofit
from fastwv.loading import load
from fastwv.models import ApproximateIndex, Cooccurrences, GloVe, KeyedVectors, Word2Vec
from fastwv.models.callbacks import CallbackAny2Vec, Checkpoint, EarlyStopping
from fastwv.models.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from fastwv.models.fasttext import (
    FastText,
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from fastwv.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases
from fastwv.models.vocabulary import NothingToTrainError
from fastwv.patch import patch_gensim
from fastwv.training.epoch import DivergenceError

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "Alignment",
    "ApproximateIndex",
    "CallbackAny2Vec",
    "Checkpoint",
    "Column",
    "Cooccurrences",
    "DivergenceError",
    "Doc2Vec",
    "EarlyStopping",
    "EncodedCorpus",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "GloVe",
    "KeyedVectors",
    "LineSentence",
    "NothingToTrainError",
    "PathLineSentences",
    "Phrases",
    "Ragged",
    "TaggedDocument",
    "TaggedLineDocument",
    "Text8Corpus",
    "Word2Vec",
    "__version__",
    "align",
    "encode_corpus",
    "evaluation",
    "load",
    "load_facebook_model",
    "load_facebook_vectors",
    "patch_gensim",
    "plot",
    "read_wordnet",
    "retrofit",
    "save_facebook_model",
]
