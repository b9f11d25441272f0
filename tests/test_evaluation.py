"""Scores equal gensim's, come with their coverage, and survive spreadsheets."""

import io
import pickle

import numpy as np
import pytest

from fastwv import KeyedVectors
from fastwv.evaluation import read_analogies, read_word_pairs, score_analogies
from fastwv.formats.errors import FormatError

PAIRS = "tiger\tcat\t7.35\nbook\tpaper\t7.46\nplane\tcar\t5\ncup\t1990\t0.5\n"
RATED = [("tiger", "cat", 7.35), ("book", "paper", 7.46), ("plane", "car", 5), ("cup", "1990", 0.5)]
ANALOGIES = ": one\na b c d\ne f g h\n: two words\ni j k l\n"
SECTIONS = {"one": [tuple("abcd"), tuple("efgh")], "two words": [tuple("ijkl")]}


def stream(text, encoding="utf8"):
    return io.BytesIO(text.encode(encoding))


def grid(kind):
    """Noisy sums of a stem and an ending, so that some analogies hold; some differ in case."""
    random = np.random.default_rng(0)
    stems, endings = random.normal(size=(30, 1, 10)), random.normal(size=(1, 4, 10))
    matrix = (stems + endings + random.normal(size=(30, 4, 10)) / 2).reshape(120, 10)
    keys = [f"s{stem}e{ending}" for stem in range(30) for ending in range(4)]
    wv = kind(10)
    wv.add_vectors(keys, matrix)
    wv.add_vectors([key.upper() for key in keys[::9]], matrix[::9] + 0.1)
    return wv


OPTIONS = [{}, {"restrict_vocab": 90}, {"case_insensitive": False}, {"dummy4unknown": True}]


@pytest.mark.parametrize("options", OPTIONS)
def test_analogies_equal_gensims(tmp_path, options):
    theirs = grid(pytest.importorskip("gensim").models.KeyedVectors)
    path = tmp_path / "analogies"
    with path.open("w") as file:
        for ending in (1, 2, 3):
            print(f": ending {ending}", file=file)
            for a, b in np.random.default_rng(ending).integers(0, 33, (80, 2)):
                print(f"s{a}e0 s{a}e{ending} s{b}e0 s{b}e{ending}", file=file)
    result = grid(KeyedVectors).evaluate_word_analogies(path, **options)
    assert result == theirs.evaluate_word_analogies(str(path), **options)
    assert 0.1 < result[0] < 0.9
    assert 0 < result.covered < result.total == 240
    assert pickle.loads(pickle.dumps(result)).covered == result.covered


@pytest.mark.parametrize("options", OPTIONS)
def test_word_pairs_equal_gensims(tmp_path, options):
    theirs = grid(pytest.importorskip("gensim").models.KeyedVectors)
    path = tmp_path / "pairs"
    draws = np.random.default_rng(0).integers(0, 33, (100, 3))
    path.write_text("# a comment\n" + "".join(f"s{a}e0\ts{b}e1\t{c / 4}\n" for a, b, c in draws))
    result = grid(KeyedVectors).evaluate_word_pairs(path, **options)
    expected = theirs.evaluate_word_pairs(str(path), **options)
    np.testing.assert_allclose(result[:2], expected[:2], atol=1e-5)
    assert result[2] == pytest.approx(expected[2])
    assert result[2] == result.total - result.covered > 0


def test_cosmul_answers_as_the_query_does():
    wv = grid(KeyedVectors)
    asked = [(f"s{i}e0", f"s{i}e1", f"s{i + 1}e0") for i in range(29)]
    questions = [(a, b, c, wv.most_similar_cosmul([b, c], a, 1)[0][0]) for a, b, c in asked]
    assert score_analogies(wv, {"": questions}, ignore_case=False, method="3CosMul").accuracy == 1
    assert score_analogies(wv, {"": questions}, ignore_case=False).accuracy < 1


def test_poor_coverage_is_never_silent(caplog):
    wv = grid(KeyedVectors)
    assert wv.evaluate_word_analogies(stream(ANALOGIES))[0] == 0
    assert "on 0 of its 3 items" in caplog.text
    with pytest.raises(ValueError, match="cover 0 of the 4"):
        wv.evaluate_word_pairs(stream(PAIRS))


ANY_FILE = {
    "bom": lambda s: "\ufeff" + s,
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "blank lines": lambda s: "\n" + s.replace("\n", "\n\t\n"),
    "trailing spaces": lambda s: s.replace("\n", " \n"),
    "no final newline": str.rstrip,
    "title": lambda s: "Ratings of 2024\n\n" + s,
    "tabs": lambda s: s.replace(" ", "\t").replace("two\t", "two "),
    "doubled spaces": lambda s: s.replace("a ", "a  ").replace("\t", "  "),
}
TABLES = {
    "heading": lambda s: "Word 1\tWord 2\tHuman (mean)\n" + s,
    "commas": lambda s: s.replace("\t", ","),
    "decimal commas": lambda s: s.replace(".", ","),
    "semicolons": lambda s: s.replace("\t", ";").replace(".", ",") + ";;\n",
    "quoted": lambda s: (
        '"' + s.strip().replace(".", ",").replace("\t", '","').replace("\n", '"\n"') + '"'
    ),
    "more columns": lambda s: "".join(
        f"{a}\t{b}\tN\t{rating}\t1.5\n" for a, b, rating in map(str.split, s.splitlines())
    ),
    "numbered": lambda s: (
        "\tw1\tw2\tscore\n" + "".join(f"{i}\t{row}\n" for i, row in enumerate(s.splitlines()))
    ),
}


@pytest.mark.parametrize("variant", ANY_FILE | TABLES)
def test_pairs_as_people_save_them(variant):
    assert read_word_pairs(stream((ANY_FILE | TABLES)[variant](PAIRS))) == RATED


@pytest.mark.parametrize("variant", ANY_FILE)
def test_analogies_as_people_save_them(variant):
    assert read_analogies(stream(ANY_FILE[variant](ANALOGIES))) == SECTIONS


@pytest.mark.parametrize("delimiter", ",;")
def test_analogies_from_a_spreadsheet(delimiter):
    text = "Word 1,Word 2,Word 3,Word 4\n: one,,,\na,b,c,d\ne,f,g,h\n,,,\n: two words,,,\ni,j,k,l"
    quoted = text.replace("e,f", '"e","f"').replace(": one", '": one"')
    assert read_analogies(stream(quoted.replace(",", delimiter))) == SECTIONS


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_word_pairs, PAIRS.replace("\t7.46", ""), "line 2: expected two words and a rating"),
        (read_word_pairs, PAIRS.replace("7.46", "high"), "line 2"),
        (read_word_pairs, PAIRS.replace("7.35", "NA"), "line 1"),
        (read_word_pairs, "w1\tw2\tscore\n" + PAIRS.replace("7.35", ""), "line 2"),
        (read_word_pairs, PAIRS.replace("\t", ",").replace(".", ","), "line 1: .*decimal comma"),
        (read_word_pairs, ANALOGIES, "no word pairs"),
        (read_analogies, ANALOGIES.replace(" h", ""), "line 3: expected four words"),
        (read_analogies, "w x y z\n" + ANALOGIES, "line 1: expected ': section'"),
        (read_analogies, PAIRS, "no analogies"),
    ],
)
def test_a_bad_line_is_named(reader, text, cause):
    with pytest.raises(FormatError, match=cause):
        reader(stream(text))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    text = PAIRS.replace("cat", "chât" if encoding == "latin-1" else "chat")
    with pytest.raises(ValueError, match="encoding="):
        read_word_pairs(stream(text, encoding))
    assert read_word_pairs(stream(text, encoding), encoding=encoding)[0].second in ("chât", "chat")


def test_the_published_sets_are_read_whole(shared_data):
    folder = shared_data / "eval"
    sizes = {"wordsim353.tsv": 353, "men.txt": 3000, "rare-words.txt": 2034, "de/gur350.tsv": 350}
    assert {name: len(read_word_pairs(folder / name)) for name in sizes} == sizes
    assert read_word_pairs(folder / "SimLex-999.original.txt") == read_word_pairs(
        folder / "simlex999.txt"
    )
    assert sum(map(len, read_analogies(folder / "questions-words.txt").values())) == 19_544
    assert sum(map(len, read_analogies(folder / "de/syntactic-analogies.txt").values())) == 10_000
