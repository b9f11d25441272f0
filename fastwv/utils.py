"""The text helpers and constants of ``gensim.utils`` that users of its embedding models call."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import Location

# What a ``trim_rule`` returns.
RULE_DEFAULT = 0
RULE_DISCARD = 1
RULE_KEEP = 2

_LETTERS = re.compile(r"[^\W\d]+")


def _as_str(text: str | bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def deaccent(text: str | bytes) -> str:
    """Remove the accents from `text`: ``"Šéf"`` becomes ``"Sef"``."""
    text = _as_str(text)
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFD", text)
    return unicodedata.normalize(
        "NFC", "".join(c for c in parts if unicodedata.category(c) != "Mn")
    )


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield each run of letters and underscores. Any of the three case options lowers the case."""
    text = _as_str(text, encoding, errors)
    if lowercase or to_lower or lower:
        text = text.lower()
    return iter(_LETTERS.findall(deaccent(text) if deacc else text))


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """The lower-case tokens of `min_len` to `max_len` letters that start with no underscore."""
    tokens = tokenize(doc, lowercase=True, deacc=deacc, errors="ignore")
    return [token for token in tokens if min_len <= len(token) <= max_len and token[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: Location) -> None:
    """Write one sentence a line, with spaces between its tokens, for `LineSentence` to read.

    A token that is empty or holds whitespace could not be read back, and is refused.
    """
    with atomic_write(filename) as file:
        for index, sentence in enumerate(corpus):
            if isinstance(sentence, str):
                raise TypeError(f"sentence {index} is a str, not a list of tokens; split it first")
            tokens = list(sentence)
            line = " ".join(tokens)
            if line.split() != tokens:
                token = next(token for token in tokens if token.split() != [token])
                raise ValueError(
                    f"sentence {index} holds the token {token!r}, which would not be read back "
                    "as one; replace its whitespace, or use encode_corpus(corpus).save(filename)"
                )
            file.write(f"{line}\n".encode())
