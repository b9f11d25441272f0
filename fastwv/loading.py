"""Opens any supported file, whatever its name."""

from typing import Any

from fastwv.corpus import EncodedCorpus
from fastwv.formats import native
from fastwv.formats.detect import Format, format_of
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of, rereadable
from fastwv.models.fasttext import load_facebook_model
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.persistence import Saveable


def load(source: Source, *, mmap: str | None = None, **options: Any) -> Any:
    """Load a saved model, an encoded corpus or a file of vectors, recognised by its content.

    What `save` wrote, in fastwv or in gensim 4, comes back as its own class, and `mmap` can map
    its matrices, as it can those of a fastText ``.bin``, which gives a FastText. word2vec and
    GloVe files give KeyedVectors, and take the `options` of `KeyedVectors.load_word2vec_format`,
    such as `limit` and `encoding`.
    """
    name = name_of(source)
    with rereadable(source) as source:
        found = format_of(source)
        if found in (Format.NATIVE, Format.PICKLE):
            if options:
                raise ValueError(f"{name} is a saved model, which takes no {' or '.join(options)}")
            if found is Format.PICKLE:
                return Saveable.load(source, mmap)
            record = native.read(source, mmap)
            kind = EncodedCorpus if record.kind == EncodedCorpus.__name__ else Saveable
            return kind._from_record(record, name)
        if found is Format.FASTTEXT:
            if unknown := " or ".join(options.keys() - {"encoding"}):
                raise ValueError(f"{name} is a fastText model, which takes no {unknown}")
            return load_facebook_model(source, mmap=mmap, **options)
        if found not in (Format.TEXT, Format.BINARY):
            raise FormatError(f"{name} is {found.value}")
        if mmap:
            raise ValueError(f"{name} is a word2vec file, which cannot be mapped; save() it first")
        options.setdefault("binary", found is Format.BINARY)
        return KeyedVectors.load_word2vec_format(source, **options)
