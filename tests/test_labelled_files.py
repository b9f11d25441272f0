"""Labelled texts, tagged sentences and dictionaries, as people and spreadsheets save them."""

import csv
import io
import json

import pytest
from test_evaluation import ANY_FILE, stream

from fastwv.evaluation import read_dictionary, read_labelled_texts, read_tagged_sentences
from fastwv.formats.errors import FormatError

TEXTS = [
    ('"good, and; fun', "pos"),
    ("#dull text , no label", "neg"),
    ('it is 5"', "pos"),
    ("bad", "neg"),
    ("so, so | fine", "pos"),
    ("never", "neg"),
]
SENTENCES = [
    (["New", "York", ",", "#"], ["B-place", "I-place", "O", "O"]),
    (['"', "Zoë", '"'], ["O", "B-person", "O"]),
]
SAVINGS = {name: ANY_FILE[name] for name in ANY_FILE if name not in ("tabs", "doubled spaces")}


def table(rows, **options):
    csv.writer(file := io.StringIO(), lineterminator="\n", **options).writerows(rows)
    return file.getvalue()


def lines(pattern, rows=TEXTS):
    return "".join(pattern.format(*row) + "\n" for row in rows)


def conll(pattern, gap="\n"):
    return gap.join(lines(pattern, zip(*sentence, strict=True)) for sentence in SENTENCES)


TEXT_LAYOUTS = {
    "label and space": lines("{1} {0}"),
    "fastText": lines("__label__{1} {0}"),
    "label and tab": lines("{1}\t{0}"),
    "tab and label": lines("{0}\t{1}"),
    "unquoted commas": lines("{1},{0}"),
    "unquoted under a header": "sentence\tlabel\n" + lines("{0}\t{1}"),
    "csv": table(TEXTS),
    "csv with a header": table([("id", "Label", "Text"), *((7, b, a) for a, b in TEXTS)]),
    "a foreign header": table([("Satz", "Klasse"), *TEXTS], delimiter=";") + ";\n",
    "empty columns": table([(b, a, "", "") for a, b in TEXTS], delimiter=";"),
}
TAG_LAYOUTS = {
    "tabs": conll("{}\t{}"),
    "spaces": "-DOCSTART- -X- O\n\n" + conll("{}  NN {}"),
    "comments": "# id = 1\n" + conll("{}\t{}", "\t\n# id = 2\n"),
    "a header": "Word\tTag\tPOS\n" + conll("{}\t{}\tNN"),
    "a foreign header": "Wort Art\n" + conll("{} {}"),
    "csv": ",\n".join(table(zip(*sentence, strict=True)) for sentence in SENTENCES),
    "semicolons": "token;tag\n" + conll("{};{}", ";\n"),
}


@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_texts_in_any_layout(layout):
    for save in (str, *SAVINGS.values()):
        assert read_labelled_texts(stream(save(TEXT_LAYOUTS[layout]))) == TEXTS


@pytest.mark.parametrize("layout", TAG_LAYOUTS)
def test_tags_in_any_layout(layout):
    for save in (str, *SAVINGS.values()):
        assert read_tagged_sentences(stream(save(TAG_LAYOUTS[layout]))) == SENTENCES


def test_json_lines_line_breaks_and_empty_texts():
    rows = [("two\nlines", "1"), ("", "0"), ("x", "1"), ("y", "0")]
    records = "\n".join(json.dumps({"text": text, "label": int(label)}) for text, label in rows)
    for text in (records, table([("text", "label"), *rows]), table(rows)):
        assert read_labelled_texts(stream(text)) == rows


def test_columns_by_name_or_position():
    text = table([("n", "body", "stars"), *((1, *row) for row in TEXTS)])
    with pytest.raises(FormatError, match=r"3 columns.*columns="):
        read_labelled_texts(stream(text))
    for columns in (("body", "stars"), (1, 2)):
        assert read_labelled_texts(stream(text), columns=columns) == TEXTS
    numbered = "\n".join([conll("1\t{}\t{}\tO")] * 2)
    with pytest.raises(FormatError, match="holds numbers"):
        read_tagged_sentences(stream(numbered))
    assert read_tagged_sentences(stream(numbered), columns=(1, 2)) == SENTENCES * 2


def test_a_rare_label_on_the_first_line_is_no_title_where_others_are_rare():
    rows = [("a b", "x"), ("c", "y"), ("d", "y"), ("e", "z"), ("f", "z"), ("g", "w")]
    assert read_labelled_texts(stream(lines("{1}\t{0}", rows))) == rows


@pytest.mark.parametrize("delimiter", " \t,;")
def test_dictionaries(delimiter):
    pairs = [("cat", "Katze"), ("size", "Größe"), ("size", "Maß")]
    text = table([("Source", "Target"), *pairs], delimiter=delimiter)
    for save in SAVINGS.values():
        assert read_dictionary(stream(save(text))) == pairs


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_labelled_texts, "text,label\na,x\nb,\n", "line 3: 'b' has no label"),
        (read_labelled_texts, "text,label\na,x\nb, c,y\n", "line 3 has 3 cells"),
        (read_labelled_texts, "__label__a b\n__label__a __label__c d\n", "several labels"),
        (read_labelled_texts, '{"text": "a", "label": 1}\n{"text": "b"}', "line 2"),
        (read_labelled_texts, "text,label\n", "no labelled texts"),
        (read_labelled_texts, "", "no labelled texts"),
        (read_tagged_sentences, "a O\nb B-x\nc\n", "line 3: expected a token and a tag"),
        (read_tagged_sentences, "a O\nb B-x\nc d\n", "line 3"),
        (read_tagged_sentences, "just some text\n", "no tagged sentences"),
        (read_dictionary, "a b\nc d\ne\n", "line 3: expected two words"),
    ],
)
def test_a_bad_line_is_named(reader, text, cause):
    with pytest.raises(FormatError, match=cause):
        reader(stream(text))


@pytest.mark.parametrize("reader", [read_labelled_texts, read_tagged_sentences, read_dictionary])
def test_another_encoding_must_be_named(tmp_path, reader):
    path = tmp_path / "old.txt"
    path.write_bytes("Zoë\tO\nAnn\tO\n".encode("latin-1"))
    with pytest.raises(ValueError, match=r"old\.txt.*encoding="):
        reader(path)
    assert "Zoë" in str(reader(path, encoding="latin-1"))


def test_the_published_tasks_are_read_whole(shared_data):
    path = shared_data / "tasks" / "sst2" / "stsa.binary.train"
    texts = [f"{label} {text}" for text, label in read_labelled_texts(path)]
    assert texts == path.read_text("utf-8").split("\n")[:-1]
    sentences = read_tagged_sentences(shared_data / "tasks" / "wnut17" / "wnut17train.conll")
    assert (len(sentences), sum(len(tags) for _, tags in sentences)) == (3394, 62_730)
