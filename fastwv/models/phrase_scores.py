"""How strongly two words belong together."""

import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from fastwv.corpus.pair_counts import PairCounts

Scorer: TypeAlias = Callable[..., float]

# NumPy's logarithm may differ from Python's in the last bit.
_ROUNDING = 1e-9


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """The score of Mikolov et al. (2013), where `len_vocab` counts distinct words and pairs."""
    product = worda_count * wordb_count
    return (bigram_count - min_count) / float(product) * len_vocab if product else -math.inf


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """Normalized pointwise mutual information (Bouma, 2009): from -1 to 1."""
    if bigram_count < min_count or not (bigram_count and worda_count and wordb_count):
        return -math.inf
    a, b, both = (count / corpus_word_count for count in (worda_count, wordb_count, bigram_count))
    return math.log(both / (a * b)) / -math.log(both)


_SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}


def checked_scorer(scoring: str | Scorer) -> Scorer:
    """The function that `scoring` names or is."""
    if not callable(scoring):
        if scoring not in tuple(_SCORERS):
            raise ValueError(f"scoring must be 'default', 'npmi' or a function, not {scoring!r}")
        return _SCORERS[scoring]
    names = list(inspect.signature(original_scorer).parameters)
    try:
        inspect.signature(scoring).bind(**dict.fromkeys(names))
    except TypeError as error:
        raise ValueError(f"scoring must take the keywords {', '.join(names)}: {error}") from None
    return scoring


def name_of_scorer(scorer: Scorer | None) -> str | None:
    """The name of a built-in scorer, or None."""
    return next((name for name, each in _SCORERS.items() if each is scorer), None)


def candidates(
    counts: PairCounts,
    scorer: Scorer,
    threshold: float,
    len_vocab: float,
    min_count: float,
    corpus_word_count: float,
) -> Iterator[Iterator[tuple[str, int]]]:
    """Blocks of pairs and their counts, less those that a built-in scorer is sure to reject."""
    needs_min_count = scorer is npmi_scorer or (scorer is original_scorer and threshold >= 0)
    for heads, rests, both in counts.pair_blocks(min_count if needs_min_count else 1):
        if needs_min_count:
            product = counts.word_counts(heads).astype(np.float64) * counts.word_counts(rests)
            # A longer text has other readings, whose words may be as rare as can be.
            product = np.maximum(product, 1)
            if scorer is original_scorer:
                best = (both - min_count) / product * len_vocab
            else:
                with np.errstate(all="ignore"):
                    best = np.log(both / product * corpus_word_count)
                    best /= np.log(corpus_word_count / both)
            kept = ~(best <= threshold - _ROUNDING)
            heads, rests, both = heads[kept], rests[kept], both[kept]
        yield zip(counts.joined(heads, rests), both.tolist(), strict=True)


def _noting_change(method: Callable[..., Any]) -> Any:
    def change(self: "WatchedScores", *arguments: Any, **options: Any) -> Any:
        self.changed = True
        return method(self, *arguments, **options)

    return change


class WatchedScores(dict[str, float]):
    """A dict that notes when it is edited, so that what was built from it can be rebuilt."""

    changed = False

    __setitem__ = _noting_change(dict.__setitem__)
    __delitem__ = _noting_change(dict.__delitem__)
    __ior__ = _noting_change(dict.__ior__)
    clear = _noting_change(dict.clear)
    pop = _noting_change(dict.pop)
    popitem = _noting_change(dict.popitem)
    setdefault = _noting_change(dict.setdefault)
    update = _noting_change(dict.update)
