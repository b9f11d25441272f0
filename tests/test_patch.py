"""patch_gensim, with gensim and without. Each test has its own process: the patch is for good."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

EMBEDDING_CLASSES = """
import importlib.metadata
import fastwv

fastwv.patch_gensim()
fastwv.patch_gensim()
import gensim
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import FAST_VERSION, LineSentence
from gensim.utils import simple_preprocess

assert Word2Vec is gensim.models.word2vec.Word2Vec is fastwv.Word2Vec
assert KeyedVectors is gensim.models.keyedvectors.KeyedVectors is fastwv.KeyedVectors
assert gensim.models.FastText is gensim.models.fasttext.FastText is fastwv.FastText
assert (CallbackAny2Vec, LineSentence) == (fastwv.CallbackAny2Vec, fastwv.LineSentence)
assert gensim.models.Doc2Vec is gensim.models.doc2vec.Doc2Vec is fastwv.Doc2Vec
assert gensim.models.doc2vec.TaggedDocument is fastwv.TaggedDocument
assert gensim.models.Phrases is fastwv.Phrases
assert gensim.models.phrases.Phraser is fastwv.FrozenPhrases
assert FAST_VERSION >= 1
assert gensim.__version__.startswith("4.") and importlib.metadata.version("gensim").startswith("4.")
texts = [simple_preprocess("The cat sat on the mat")] * 9
wv = Word2Vec(texts, sample=0).wv
"""
THE_REST_OF_GENSIM = """
from gensim.corpora import Dictionary
from gensim.similarities import SparseTermSimilarityMatrix, WordEmbeddingSimilarityIndex

words = Dictionary(texts)
topics = gensim.models.LdaModel(list(map(words.doc2bow, texts)), 2, words).get_topics()
assert topics.shape == (2, 5)
assert SparseTermSimilarityMatrix(WordEmbeddingSimilarityIndex(wv), words).matrix.nnz > 5
"""
HIDE_GENSIM = """
import sys

sys.modules["gensim"] = None
"""
THE_REST_IS_MISSING = """
try:
    import gensim.corpora
except ModuleNotFoundError as error:
    assert "install gensim" in str(error)
else:
    raise AssertionError("the real gensim was imported")
"""


def test_an_installed_gensim_keeps_its_other_parts():
    if find_spec("gensim") is None:
        pytest.skip("needs gensim")
    subprocess.run([sys.executable, "-c", EMBEDDING_CLASSES + THE_REST_OF_GENSIM], check=True)


def test_gensim_is_not_needed():
    program = HIDE_GENSIM + EMBEDDING_CLASSES + THE_REST_IS_MISSING
    subprocess.run([sys.executable, "-c", program], check=True)
