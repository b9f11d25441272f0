"""Every kind of source, turned into int32 token ids."""

from fastwv.corpus.arrays import Ragged
from fastwv.corpus.base import Census, Corpus, Piece
from fastwv.corpus.columns import Column
from fastwv.corpus.encoded import EncodedCorpus
from fastwv.corpus.readers import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from fastwv.corpus.sources import encode_corpus, open_corpus
from fastwv.corpus.text import TOKENIZERS, Tokenizer, split_words

__all__ = [
    "MAX_WORDS_IN_BATCH",
    "TOKENIZERS",
    "Census",
    "Column",
    "Corpus",
    "EncodedCorpus",
    "LineSentence",
    "PathLineSentences",
    "Piece",
    "Ragged",
    "Text8Corpus",
    "Tokenizer",
    "encode_corpus",
    "open_corpus",
    "split_words",
]
