"""N-gram hashing and the table of buckets, against plain Python."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastwv.limits import MAX_TOKEN_BYTES
from fastwv.subwords import NgramTable, WordBuckets, ft_ngram_hashes


def fnv(data):
    value = 2166136261
    for byte in np.frombuffer(data, np.int8).tolist():
        value = (value ^ byte) * 16777619 % 2**32
    return value


def slow_hashes(word, min_n, max_n, bucket):
    text = f"<{word}>"
    return [
        fnv(text[start : start + n].encode()) % bucket
        for start in range(len(text))
        for n in range(max(min_n, 1), max_n + 1)
        if start + n <= len(text) and not (n == 1 and start in (0, len(text) - 1))
    ]


def test_known_hashes():
    assert [fnv(text.encode()) for text in ("a", "é", "<日本")] == [
        3826002220,
        1023043777,
        3018758587,
    ]
    assert ft_ngram_hashes("ab", 3, 6, 2_000_000) == [209508, 621742, 1241756]


@given(st.lists(st.text()), st.integers(0, 7), st.integers(0, 9), st.integers(1, 2**31 - 1))
@example(["", "a", "<>", "हिन्दी", "🚑🚒", "a\0b"], 1, 3, 2**31 - 1)
def test_any_text_hashes_as_in_plain_python(words, min_n, max_n, bucket):
    found = WordBuckets.of_words([word.encode() for word in words], min_n, max_n, bucket)
    expected = [slow_hashes(word, min_n, max_n, bucket) for word in words]
    assert [buckets.tolist() for buckets in found.lists()] == expected


def test_stray_continuation_bytes_join_the_character_before():
    expected = [fnv(ngram) % 1000 for ngram in (b"<\x80a\xbf", b"a\xbf\xff", b"\xff>")]
    assert ft_ngram_hashes(b"\x80a\xbf\xff", 2, 2, 1000) == expected
    assert ft_ngram_hashes("\udc80a\udcbf\udcff", 2, 2, 1000) == expected


def test_the_end_of_line_word_has_no_ngrams():
    lists = WordBuckets.of_words([b"ab", b"</s>", b"cd"], 3, 6, 99).lists()
    assert [each.tolist() for each in lists] == [
        slow_hashes("ab", 3, 6, 99),
        [],
        slow_hashes("cd", 3, 6, 99),
    ]


def test_a_word_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="exceeds the limit"):
        WordBuckets.of_words([b"a" * (MAX_TOKEN_BYTES + 1)], 3, 6, 10)


@pytest.mark.parametrize("dim", [1, 6, 100])
def test_an_untouched_bucket_has_one_value_by_every_road(dim):
    table = NgramTable.untouched(dim, 7)
    full = table.full(3000).rows
    assert np.abs(full).max() <= 1 / dim
    assert full.std() == pytest.approx(3**-0.5 / dim, rel=0.05)
    assert abs(np.corrcoef(full[1:, 0], full[:-1, -1])[0, 1]) < 0.1
    assert not np.array_equal(full, NgramTable.untouched(dim, 8).full(3000).rows)

    stored, rows = table.storing(np.int32([5, 2999, 5, 0]), 3000)
    assert (rows.tolist(), stored.buckets.tolist()) == ([0, 1, 0, 2], [5, 2999, 0])
    np.testing.assert_array_equal(np.concatenate(list(stored.blocks(3000))), full)
    stored.rows[1] = full[2999] = 9
    grown, rows = stored.storing(np.int32([7, 2999]), 3000)
    assert rows.tolist() == [3, 1]
    np.testing.assert_array_equal(grown.full(3000).rows, full)
    assert grown.full(3000).compact().buckets.tolist() == [2999]


@pytest.mark.parametrize("dim", [1, 7, 16, 100, 300])
def test_averages_match_numpy(kernel_set, dim):
    rng = np.random.default_rng(dim)
    table, _ = NgramTable.untouched(dim, 1).storing(np.arange(0, 500, 2, dtype=np.int32), 500)
    table.rows[:] = rng.normal(size=table.rows.shape)
    full = table.full(500).rows
    lists = [rng.integers(500, size=size) for size in (0, 1, 2, 63, 64, 65, 127, 128, 1000)]
    own = rng.normal(size=(len(lists), dim)).astype(np.float32)
    words = WordBuckets.of_lists(lists, 500)
    sums, sizes = (
        np.array([full[each].sum(axis=0) for each in lists]),
        np.diff(words.starts)[:, None],
    )
    np.testing.assert_allclose(table.average(words), sums / np.maximum(sizes, 1), atol=1e-5)
    np.testing.assert_allclose(table.average(words, own), (sums + own) / (sizes + 1), atol=1e-5)
