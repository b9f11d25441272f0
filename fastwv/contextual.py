"""A Hugging Face encoder, such as BERT, as a source of word vectors that depend on the sentence."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from fastwv import features, search
from fastwv.arrays import Counts, Flags, Floats, Ids, Key
from fastwv.corpus import EncodedCorpus, Tokenizer, encode_corpus
from fastwv.extras import import_extra
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.training.progress import someone_is_watching
from fastwv.training.settings import whole_number

__all__ = ["ContextualEncoder"]

#: A text, and the character ranges in it, ordered and apart, that each want a vector.
_Marked: TypeAlias = tuple[str, Sequence[tuple[int, int]]]

_PIECES_IN_A_BATCH = 2048
# Tokenizers that state no limit report a huge one.
_LONGEST_WINDOW = 512
# Distilling reads the corpus in passages of so many words, and so many passages at a time.
_PASSAGE_WORDS = 32
_PASSAGES_AT_ONCE = 1024


class ContextualEncoder:
    """Gives a word the mean of its pieces' hidden states, in the sentence around it.

    A text longer than the model's limit is read in overlapping windows, so no word is cut off.

    Args:
        model: A name on the Hugging Face Hub, or a folder. Code that comes with it is never run.
        layer: Whose states to take: 0 is the input embeddings, and -1 the last layer.
        device: Where the model runs, such as "cuda".
        progress: Shows or hides the progress bar; by default, only people see it.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "google-bert/bert-base-uncased",
        *,
        layer: int = -1,
        device: str = "cpu",
        progress: bool | None = None,
    ) -> None:
        import_extra("torch", "contextual")
        transformers = import_extra("transformers", "contextual")
        name = os.path.expanduser(model)
        is_path = isinstance(model, os.PathLike) or os.path.isabs(name) or name.startswith(".")
        if is_path and not os.path.isdir(name):
            raise FileNotFoundError(f"{name}: no such folder")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            name,
            trust_remote_code=False,
            split_special_tokens=True,  # So "[SEP]" in a text is only text.
            padding_side="right",
            truncation_side="right",
        )
        if not self.tokenizer.is_fast:
            raise ValueError(f"{name} has no fast tokenizer, which alone maps pieces to words")
        self.model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
        config = self.model.config
        if config.is_encoder_decoder:
            self.model = self.model.get_encoder()
        self.model.to(device).eval()
        depth = config.num_hidden_layers
        self.layer = whole_number("layer", layer, -depth - 1, depth)
        self.vector_size: int = config.hidden_size
        self.progress = progress
        # Some models keep two positions for themselves.
        positions = getattr(config, "max_position_embeddings", _LONGEST_WINDOW + 2) - 2
        self._window = min(self.tokenizer.model_max_length, positions, _LONGEST_WINDOW)

    def word_vector(self, word: str, sentence: str, occurrence: int = 0) -> Floats:
        """The vector of a word or a phrase, in any letter case, where it stands in `sentence`."""
        spans = _find(word, sentence)
        if not spans:
            raise ValueError(f"{word!r} does not occur in {sentence!r:.80}")
        if not -len(spans) <= occurrence < len(spans):
            raise ValueError(f"occurrence={occurrence}, but {word!r} occurs {len(spans)} time(s)")
        vector: Floats = self._encode([(sentence, [spans[occurrence]])])[0][0]
        return vector

    def similarity(self, word: str, first: str, second: str) -> float:
        """The cosine between the vectors of `word` in two sentences."""
        one, other = search.unit([self.word_vector(word, text) for text in (first, second)])
        return float(one @ other)

    def token_vectors(self, sentences: Iterable[Sequence[str]]) -> list[Floats]:
        """For each list of tokens, a matrix with a row for each token."""
        return self._encode([_marked_tokens(tokens) for tokens in sentences])

    def text_vectors(self, texts: Iterable[Any]) -> Floats:
        """A row for each `str` or list of tokens: its pieces' mean, or zeros if it has none."""
        joined = [
            text if isinstance(text, str) else _marked_tokens(text)[0]
            for text in features.as_texts(texts)
        ]
        rows = self._encode([(text, [(0, len(text))]) for text in joined])
        return np.array(rows, np.float32).reshape(len(rows), self.vector_size)

    def distill(
        self,
        corpus: Any,
        keys: Iterable[Key] | None = None,
        *,
        contexts: int = 20,
        min_count: int = 5,
        max_final_vocab: int | None = None,
        center: bool = True,
        tokenizer: Tokenizer = None,
        encoding: str = "utf-8",
        seed: int | None = 0,
    ) -> KeyedVectors:
        """Ordinary vectors: the mean of each word's vectors over a corpus, commonest word first.

        Args:
            corpus: Anything that the models train on; `tokenizer` and `encoding` are theirs too.
            keys: The words wanted; by default the `max_final_vocab` commonest of `min_count`.
            contexts: Random passages are read until every word was met this often, or always.
            center: Subtracts the mean of all the vectors, which otherwise makes every cosine high.
            seed: Chooses the passages.
        """
        whole_number("contexts", contexts, 1)
        text = encode_corpus(corpus, tokenizer=tokenizer, encoding=encoding)
        counts = np.bincount(text.ids, minlength=len(text.keys))
        wanted = counts >= min_count
        if keys is not None:
            listed = dict.fromkeys(keys)
            wanted = np.array([key in listed for key in text.keys], bool)
            present = set(text.keys)
            absent = (key for key in listed if key not in present)
            features.warn_of_unknown(absent, "the corpus lacks them")
        order = np.argsort(-counts, kind="stable")
        ids = order[wanted[order]][:max_final_vocab]
        if not len(ids):
            raise ValueError("no word to distil: the corpus has none of `keys`, or of `min_count`")
        rows = np.full(len(counts), -1)
        rows[ids] = np.arange(len(ids))
        sums, seen = np.zeros((len(ids), self.vector_size), np.float32), np.zeros((len(ids), 1))
        passages = list(_passages(text, rows >= 0, contexts, seed))
        for first in self._watched(range(0, len(passages), _PASSAGES_AT_ONCE)):
            group = passages[first : first + _PASSAGES_AT_ONCE]
            marked = [_marked_tokens([text.keys[i] for i in each.tolist()]) for each in group]
            owners = rows[np.concatenate(group)]
            vectors = np.concatenate(self._encode(marked, watched=False))
            np.add.at(sums, owners[owners >= 0], vectors[owners >= 0])
            np.add.at(seen, owners[owners >= 0], 1)
        sums /= seen
        wv = KeyedVectors(self.vector_size)
        wv.add_vectors(
            [text.keys[i] for i in ids.tolist()],
            sums - sums.mean(axis=0) if center and len(ids) > 1 else sums,
            {"count": counts[ids].tolist()},
        )
        return wv

    def _encode(self, marked: Sequence[_Marked], watched: bool = True) -> list[Floats]:
        """For each text, the mean state of the pieces that overlap each of its ranges."""
        if not marked:
            return []
        windows = self.tokenizer(
            [text for text, _ in marked],
            truncation=True,
            max_length=self._window,
            stride=self._window // 4,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        sums = [np.zeros((len(spans), self.vector_size), np.float32) for _, spans in marked]
        counts = [np.zeros((len(spans), 1), np.float32) for _, spans in marked]
        pieces = windows["input_ids"]
        batches = list(_batches(list(map(len, pieces))))
        for batch in self._watched(batches) if watched else batches:
            for window, states in zip(batch, self._states([pieces[i] for i in batch]), strict=True):
                text = windows["overflow_to_sample_mapping"][window]
                first, overlaps = _overlaps(marked[text][1], windows["offset_mapping"][window])
                reached = slice(first, first + len(overlaps))
                sums[text][reached] += overlaps @ states[: overlaps.shape[1]]
                counts[text][reached] += overlaps.sum(axis=1, keepdims=True)
        for total, count in zip(sums, counts, strict=True):
            total /= np.maximum(count, 1)
        return sums

    def _states(self, pieces: list[list[int]]) -> Floats:
        torch = import_extra("torch", "contextual")
        lengths = np.array(list(map(len, pieces)))
        mask = np.arange(lengths.max()) < lengths[:, np.newaxis]
        ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0, np.int64)
        ids[mask] = [piece for window in pieces for piece in window]
        with torch.inference_mode():
            output = self.model(
                input_ids=torch.from_numpy(ids).to(self.model.device),
                attention_mask=torch.from_numpy(mask).long().to(self.model.device),
                output_hidden_states=True,
            )
        states: Floats = output.hidden_states[self.layer].float().cpu().numpy()
        return states

    def _watched(self, steps: Sequence[Any]) -> Iterable[Any]:
        from tqdm import tqdm

        shown = someone_is_watching() if self.progress is None else self.progress
        bar: Iterable[Any] = tqdm(steps, disable=not shown, delay=1, leave=False, unit=" batches")
        return bar


def _find(word: str, sentence: str) -> list[tuple[int, int]]:
    # Chinese, Japanese and Thai put no spaces around words.
    letter = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
    before, after = (bool(re.match(letter, end)) for end in (word[:1], word[-1:]))
    pattern = f"(?<!{letter})" * before + re.escape(word) + f"(?!{letter})" * after
    return [match.span() for match in re.finditer(pattern, sentence, re.I) if match[0].strip()]


def _marked_tokens(tokens: Sequence[Any]) -> _Marked:
    if isinstance(tokens, str):
        raise TypeError(f"expected a list of tokens, not the str {tokens!r:.40}; split it first")
    words = list(map(str, tokens))
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return " ".join(words), [(s, s + len(word)) for s, word in zip(starts, words, strict=False)]


def _overlaps(spans: Sequence[tuple[int, int]], offsets: list[list[int]]) -> tuple[int, Floats]:
    """The first range that a window reaches, and which pieces lie in it and in each one after."""
    starts, stops = np.array(offsets).T
    real = stops > starts  # A piece that the tokenizer adds, such as [CLS], has no width.
    if not real.any():
        return 0, np.zeros((0, len(offsets)), np.float32)
    first = bisect_right(spans, starts[real].min(), key=lambda span: span[1])
    last = bisect_left(spans, stops.max(), key=lambda span: span[0])
    reached = np.array(spans[first:last], np.int64).reshape(-1, 2)
    inside = real & (starts < reached[:, 1:]) & (stops > reached[:, :1])
    return first, inside.astype(np.float32)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Windows of like length together, since padding costs as much as text."""
    order = sorted((i for i, n in enumerate(lengths) if n), key=lengths.__getitem__, reverse=True)
    first = 0
    while first < len(order):
        size = max(_PIECES_IN_A_BATCH // lengths[order[first]], 1)
        yield order[first : first + size]
        first += size


def _passages(text: EncodedCorpus, wanted: Flags, contexts: int, seed: int | None) -> Iterator[Ids]:
    """Stretches of sentences, in random order, that each hold a word which still needs contexts."""
    bounds = text.offsets.tolist()
    spans = [
        (start, min(start + _PASSAGE_WORDS, end))
        for begin, end in pairwise(bounds)
        for start in range(begin, end, _PASSAGE_WORDS)
    ]
    needed: Counts = wanted * contexts
    for place in np.random.default_rng(seed).permutation(len(spans)).tolist():
        passage = text.ids[slice(*spans[place])]
        if needed[passage].max() > 0:
            needed[passage] -= 1
            yield passage
