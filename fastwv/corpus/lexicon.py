"""The numbering of a corpus's distinct tokens, which may be any hashable objects."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastwv._native import packing
from fastwv._native.token_table import TokenTable
from fastwv.arrays import Counts, Ids, Key

# This many of the longest tokens still fit a buffer's 32-bit spans.
_TOKENS_AT_ONCE = 4000
# Looking a token up in a dict takes about as long as packing this many of its keys.
_LOOKUP_COST = 4
_INT64 = range(-(2**63), 2**63)

# What is packed in a token's place: the str or int that it equals, or its number among objects.
_StandIn: TypeAlias = str | int | tuple[int]


class Packed(NamedTuple):
    """Token ``i`` is ``data[spans[i, 0]:spans[i, 1]]``. A sentence ends before each of `ends`."""

    data: NDArray[np.uint8]
    spans: NDArray[np.uint32]
    ends: Counts


class Codec:
    """Packs tokens as bytes and back, so that equal keys have equal bytes and keep their type."""

    def __init__(self) -> None:
        self._objects: list[Key] = []
        self._stand_ins: dict[Key, _StandIn] = {}
        # Tokens such as 1.0, True or an enum member, which are packed as the int or str they equal.
        self._originals: dict[Key, Key] = {}

    def copy(self) -> "Codec":
        """A codec that packs known tokens alike, and learns new ones apart."""
        twin = Codec()
        twin._objects, twin._stand_ins = self._objects.copy(), self._stand_ins.copy()
        return twin

    def pack(self, sentences: Iterable[Any]) -> Iterator[Packed]:
        """Pack sentences of tokens in batches, of which a long sentence may span several."""
        packer = packing.Packer(sentences, as_token_list, self._stand_ins, self._stand_in)
        return map(Packed._make, packer)

    def unpack(self, data: NDArray[np.uint8], spans: NDArray[np.uint32]) -> list[Key]:
        """The tokens as they were given."""
        keys = packing.unpack(data, spans, self._objects)
        return [self._originals.get(key, key) for key in keys] if self._originals else keys

    def _stand_in(self, token: Any, sentence: int) -> _StandIn:
        if isinstance(token, np.generic):
            token = token.item()
        if type(token) is str or (type(token) is int and token in _INT64):
            return token
        try:
            known = self._stand_ins.get(token)
        except TypeError:
            raise TypeError(
                f"sentence {sentence} holds a {type(token).__name__} where a token belongs; a "
                "corpus is a list of sentences, each a flat list of tokens such as str or int"
            ) from None
        if known is not None:
            return known
        if is_missing(token):
            raise ValueError(
                f"sentence {sentence} holds {token!r} where a token belongs; "
                "remove missing values from the sentences"
            )
        plain = _equal_str_or_int(token)
        if plain is None:
            self._stand_ins[token] = (len(self._objects),)
            self._objects.append(token)
        else:
            self._stand_ins[token] = plain
            self._originals[plain] = token
        return self._stand_ins[token]


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, or one of pandas's marks for a missing value."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _equal_str_or_int(token: Any) -> str | int | None:
    if isinstance(token, str):
        return str.__str__(token)
    if isinstance(token, numbers.Number):
        try:
            whole = int(token.real)  # type: ignore[attr-defined]
        except (ArithmeticError, AttributeError, ValueError):
            return None
        return whole if whole in _INT64 and token == whole else None  # type: ignore[comparison-overlap]
    return None


def as_token_list(sentence: Any, index: int) -> list[Any]:
    """The tokens of a sentence as a list, or an error that says what to pass instead."""
    if isinstance(sentence, str | bytes):
        raise TypeError(
            f"sentence {index} is the {type(sentence).__name__} {sentence[:40]!r}, not a list of "
            "tokens; pass [text.split() for text in texts], or tokenizer=str.split"
        )
    if hasattr(sentence, "words") and hasattr(sentence, "tags"):
        raise TypeError(f"sentence {index} is a tagged document; pass its .words, or use Doc2Vec")
    if isinstance(sentence, Mapping):
        raise TypeError(
            f"sentence {index} is a record with the fields {list(sentence)[:8]}, not a list of "
            "tokens; choose one with Column(source, name)"
        )
    if is_missing(sentence):
        raise ValueError(f"sentence {index} is {sentence!r}; remove missing rows from the corpus")
    tokens = sentence.tolist() if hasattr(sentence, "tolist") else sentence
    if not isinstance(tokens, Iterable) and not hasattr(tokens, "__getitem__"):
        raise TypeError(
            f"sentence {index} is the {type(tokens).__name__} {tokens!r:.40}, not a list of "
            "tokens; a corpus is a list of lists, so write a single sentence as [tokens]"
        )
    return list(tokens)


class Lexicon:
    """Distinct tokens, numbered in order of arrival. The id ``len(self)`` means any other."""

    def __init__(self, keys: Iterable[Key] = ()) -> None:
        self.table = TokenTable()
        self.codec = Codec()
        self.add(keys)

    def add(self, keys: Iterable[Key]) -> None:
        """Number those of the keys that are new."""
        for data, spans, _ in self.codec.pack([list(keys)]):
            self.table.add(data, spans)

    def __len__(self) -> int:
        return len(self.table)

    def keys(self, ids: ArrayLike) -> list[Key]:
        """The tokens with these ids."""
        return [key for tokens in self._take(ids) for key in self.codec.unpack(*tokens)]

    def rows(self, key_to_index: Mapping[Key, int]) -> Ids:
        """For each id, and for ``len(self)``, the token's index in a vocabulary or -1."""
        if len(self) * _LOOKUP_COST < len(key_to_index):
            keys = self.keys(np.arange(len(self)))
            return np.array([*map(key_to_index.get, keys, repeat(-1)), -1], np.int32)
        batches = self.codec.copy().pack([list(key_to_index)])
        ids = np.concatenate([self.table.find(data, spans) for data, spans, _ in batches])
        rows = np.full(len(self) + 1, -1, np.int32)
        rows[ids] = np.fromiter(key_to_index.values(), np.int32, len(ids))
        rows[-1] = -1
        return rows

    def keep(self, ids: Counts) -> None:
        """Forget every other token, and number these from 0."""
        table = TokenTable()
        for tokens in self._take(ids):
            table.add(*tokens)
        self.table = table

    def _take(self, ids: ArrayLike) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.uint32]]]:
        wanted = np.ascontiguousarray(ids, np.int64)
        for first in range(0, len(wanted), _TOKENS_AT_ONCE):
            yield self.table.take(wanted[first : first + _TOKENS_AT_ONCE])
