import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastwv import utils
from fastwv.corpus import LineSentence


@pytest.fixture(scope="module")
def theirs():
    return pytest.importorskip("gensim.utils")


@given(st.text("abÉéñİΣ日_1٣² .-'\u0301") | st.text(), st.booleans())
def test_text_helpers_agree_with_gensims(theirs, text, flag):
    assert utils.deaccent(text) == theirs.deaccent(text)
    assert list(utils.tokenize(text, lower=flag)) == list(theirs.tokenize(text, lower=flag))
    for doc in (text, text.encode() + b"\xff"):
        assert utils.simple_preprocess(doc, flag, 1, 4) == theirs.simple_preprocess(doc, flag, 1, 4)


def test_saved_sentences_read_back_or_are_refused(tmp_path):
    path, sentences = tmp_path / "text.gz", [["a", "é"], ["b"]]
    utils.save_as_line_sentence(sentences, path)
    with pytest.raises(ValueError, match="sentence 1 holds the token 'new york'"):
        utils.save_as_line_sentence([["c"], ["new york"]], path)
    assert list(LineSentence(path)) == sentences
