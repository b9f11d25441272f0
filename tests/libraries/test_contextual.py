"""The contextual encoder, on a tiny random BERT; and on a real one if FASTWV_TEST_BERT names it."""

import json
import os

import numpy as np
import pytest

from fastwv import KeyedVectors, contextual
from fastwv.cli import main
from fastwv.contextual import ContextualEncoder
from fastwv.evaluation import evaluate_tagging

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] the river bank ##s money . [ ] sep 河 岸".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    (folder / "vocab.txt").write_text("\n".join(PIECES), "utf-8")
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(PIECES),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=18,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def encoder(folder):
    return ContextualEncoder(folder)


def states(encoder, pieces, layer=-1):
    """The model's own output for pieces, without the two that frame them."""
    ids = torch.tensor([[PIECES.index(piece) for piece in f"[CLS] {pieces} [SEP]".split()]])
    return (
        encoder.model(ids, output_hidden_states=True).hidden_states[layer][0, 1:-1].detach().numpy()
    )


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_word_is_the_mean_of_its_pieces(encoder, folder):
    sentence, pieces = "The banks. River Bank bank", "the bank ##s . river bank bank"
    own = states(encoder, pieces)
    close(encoder.word_vector("banks", sentence), own[1:3].mean(axis=0))
    close(encoder.word_vector("bank", sentence), own[5])
    close(encoder.word_vector("bank", sentence, 1), own[6])
    close(encoder.word_vector("river bank", sentence), own[4:6].mean(axis=0))
    close(encoder.word_vector("岸", "河岸"), states(encoder, "河 岸")[1])
    first = ContextualEncoder(folder, layer=1).word_vector("the", sentence)
    close(first, states(encoder, pieces, 1)[0])
    assert encoder.similarity("bank", "river bank", "River bank") == pytest.approx(1)
    assert encoder.similarity("bank", "river bank", "bank the money") < 0.99


def test_batches_and_padding_change_nothing(encoder, monkeypatch):
    monkeypatch.setattr(contextual, "_PIECES_IN_A_BATCH", 14)
    short, empty, long, _ = encoder.token_vectors([["bank"], [], ["the", "\u200b", "banks"], ["."]])
    close(short, states(encoder, "bank"))
    own = states(encoder, "the bank ##s")
    close(long, [own[0], np.zeros(16), own[1:].mean(axis=0)])
    assert empty.shape == (0, 16)
    close(encoder.text_vectors(["", "the banks"]), [np.zeros(16), own.mean(axis=0)])
    assert encoder.text_vectors([]).shape == (0, 16)


def test_a_long_text_is_read_to_its_end(encoder):
    (rows,) = encoder.token_vectors([["the"] * 100 + ["bank"]])
    assert rows.any(axis=1).all()
    close(rows[:10], states(encoder, "the " * 14)[:10])
    assert not np.allclose(rows[-1], encoder.token_vectors([["the"] * 101])[0][-1], atol=0.01)


def test_a_special_token_in_a_text_stays_text(encoder):
    close(encoder.text_vectors(["[SEP]"])[0], states(encoder, "[ sep ]").mean(axis=0))


def test_distilling_averages_over_the_corpus(encoder, caplog):
    corpus = [["river", "bank"], ["bank", "the", "money"], ["the", "bank"]]
    first, second, third = encoder.token_vectors(corpus)
    wv = encoder.distill(corpus, min_count=2, center=False)
    assert wv.index_to_key == ["bank", "the"]
    assert wv.get_vecattr("bank", "count") == 3
    close(wv["bank"], (first[1] + second[0] + third[1]) / 3)
    close(encoder.distill(corpus, min_count=1).vectors.mean(axis=0), 0)
    one = encoder.distill(corpus, ["bank", "absent"], contexts=1)["bank"]
    assert any(np.allclose(one, row, atol=1e-5) for row in (first[1], second[0], third[1]))
    assert "'absent'" in caplog.text


def test_as_a_baseline(encoder, folder, tmp_path, capsys):
    pytest.importorskip("sklearn")
    sentences = [(["the", "river"], ["O", "B-place"]), (["money", "."], ["O", "O"])] * 10
    assert evaluate_tagging({"bert": encoder}, sentences).score("F1", model="bert").value == 1
    KeyedVectors(2).save(tmp_path / "v")
    (tmp_path / "t").write_text("a the river\nb money\n" * 10)
    options = [tmp_path / "v", "--classify", tmp_path / "t", "--contextual", folder, "--json"]
    assert main(["evaluate", *map(str, options)]) == 0
    assert json.loads(capsys.readouterr().out)["scores"][-1]["value"] == 1


def test_mistakes_are_named(encoder, folder):
    for word in ("ban", ""):
        with pytest.raises(ValueError, match="does not occur"):
            encoder.word_vector(word, "the bank")
    with pytest.raises(ValueError, match="occurs 1 time"):
        encoder.word_vector("bank", "the bank", 1)
    with pytest.raises(TypeError, match="split it"):
        encoder.token_vectors(["the bank"])
    with pytest.raises(ValueError, match="no word to distil"):
        encoder.distill([["bank"]])
    with pytest.raises(ValueError, match="layer must be"):
        ContextualEncoder(folder, layer=3)
    with pytest.raises(FileNotFoundError, match="no such folder"):
        ContextualEncoder(folder / "missing")


@pytest.mark.skipif("FASTWV_TEST_BERT" not in os.environ, reason="FASTWV_TEST_BERT names no model")
def test_bert_tells_the_banks_apart():
    bert = ContextualEncoder(os.environ["FASTWV_TEST_BERT"])
    rivers = "We sat on the river bank.", "The bank of the stream was muddy."
    firms = "She works at an investment bank.", "The bank approved the loan."
    across = max(bert.similarity("bank", river, firm) for river in rivers for firm in firms)
    assert across + 0.1 < min(bert.similarity("bank", *rivers), bert.similarity("bank", *firms))
