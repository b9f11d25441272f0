"""Fast word vectors, with the API of gensim's embedding models."""

from fastwv._version import __version__

__all__ = ["__version__"]
