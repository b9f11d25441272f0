"""Columns of tables, in files and in memory."""

import ast
import io
import sys

import pytest
from corpus_sources import arrow, pandas, parquet_column, written

from fastwv.corpus import Column, encode_corpus

EXPECTED = [["a", "b,", "c;"], ["d"]]


@pytest.mark.parametrize(
    "text",
    [
        'id,text\n1,"a b, c;"\n2,d\n',
        '\ufefftext,id\r\n"a b, c;",1\r\nd,2',
        'id,text\r1,"a\rb, c;"\r2,d\r',
        'id;text\n1;"a b, c;"\n2;d\n',
        "id\ttext\n1\ta b, c;\n2\td\n",
        "id\tmore\ttext\n1\t\ta b, c;\n2\t\td\n",
        'ID, Text \n1, "a b, c;"\n2, d\n',
        'Reviews, 2024\n\nid,text\n1,"a b, c;"\n\n,\n2,d\n',
        'Text\nid,text\n1,"a b, c;"\n2,d,\n',
        'sep=;\n"id";"text"\n"1";"a b, c;"\n"2";"d"\n',
        'text\n"a b, c;"\nd\n',
    ],
)
def test_csv_as_people_save_it(text, tmp_path):
    column = Column(written(tmp_path / "table.CSV", text.encode()), "text")
    assert list(encode_corpus(column)) == EXPECTED


def test_a_row_that_holds_the_columns_name_is_not_the_header():
    column = Column(io.StringIO("text\nfirst\nsome; text\n"), "text", format="csv")
    assert list(encode_corpus(column)) == [["first"], ["some;", "text"]]


def test_long_fields_encodings_and_bare_quotes():
    data = f'id\ttext\n1\t"oh {"é " * 100_000}\n'.encode("utf-16")
    column = Column(io.BytesIO(data), "text", format="tsv", quotes=False)
    assert list(encode_corpus(column, encoding="utf-16")) == [['"oh', *"é" * 100_000]]


@pytest.mark.parametrize(
    "make",
    [
        lambda f: Column(written(f / "t.csv", b"id,text\n1,\n2,a b\n3\n4,c\n"), "text"),
        lambda f: Column(
            written(f / "t.jsonl", b'{"t":null}\n{"t":"a b"}\n\n{"u":1}\r\n{"t":"c"}'), "t"
        ),
        lambda f: parquet_column([None, "a b", None, "c"], f),
        lambda f: parquet_column([None, ["a", "b"], None, ["c"]], f),
        lambda _: Column(pandas().DataFrame({"t": [None, "a b", float("nan"), "c"]}), "t"),
        lambda _: Column(pandas().DataFrame({"t": [pandas().NA, ["a", "b"], None, ["c"]]}), "t"),
    ],
)
def test_missing_rows_are_skipped_and_counted(make, tmp_path, caplog):
    column = make(tmp_path)
    assert list(encode_corpus(column)) == [["a", "b"], ["c"]]
    assert column.missing == 2
    assert "missing rows skipped: 2" in caplog.text
    assert list(encode_corpus(column, keep_blank=True)) == [[], ["a", "b"], [], ["c"]]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"id,body\n1,a\n", r"t\.csv has no column 'text'.*\['id', 'body'\]"),
        ("t.csv", b"", r"t\.csv has no column 'text'"),
        ("t.csv", b"id,text\n1,a\n2,b, c\n", r"t\.csv, line 3: 3 fields"),
        ("t.csv", b'id,text\n1,a\n2,"b\n3,c\n', r"t\.csv, line 3: .*quotes=False"),
        ("t.csv", b"id,text\n1,caf\xe9\n", r"t\.csv, line 2 .*encoding="),
        ("t.csv", b"text\n\"['a', 'b']\"\n", r"t\.csv, row 0 .*ast\.literal_eval"),
        ("t.jsonl", b'{"body": "a"}\n', r"t\.jsonl has no column 'text'.*\['body'\]"),
        ("t.jsonl", b'{"text": "a"}\n{"text": \n', r"t\.jsonl, line 2 is not a JSON object"),
        ("t.jsonl", b'{"text": "a"}\n{}\n{"text": 5}\n', r"t\.jsonl, row 2 is 5"),
        ("t.jsonl", b'{"text": ["a", null]}\n', r"t\.jsonl, row 0 holds None"),
        ("t.txt", b"text\n", "pass format="),
    ],
)
def test_bad_tables_are_named(name, data, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        encode_corpus(Column(written(tmp_path / name, data), "text"))


def test_bad_parquet_is_named(tmp_path):
    path = parquet_column([["a"], ["b", None]], tmp_path).source
    with pytest.raises(ValueError, match=r"t\.parquet, row 1 holds a null"):
        encode_corpus(Column(path, "text"))
    with pytest.raises(ValueError, match=r"t\.parquet has no column 'body'"):
        encode_corpus(Column(path, "body"))
    with pytest.raises(ValueError, match=r"t\.parquet cannot be read as Parquet"):
        encode_corpus(Column(written(path, path.read_bytes()[:-9]), "text"))


def test_a_folder_of_parts(tmp_path):
    parquet_column(["a b"], tmp_path)
    written(tmp_path / "u.csv", b"text\nc\n")
    written(tmp_path / "_SUCCESS", b"")
    assert list(encode_corpus(Column(tmp_path, "text"))) == [["a", "b"], ["c"]]


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"fastwv\[tables\]"):
        encode_corpus(Column(written(tmp_path / "t.parquet", b""), "text"))


def test_printed_lists_can_be_read():
    column = pandas().Series(["['new york', 'b']", None])
    assert list(encode_corpus(column, tokenizer=ast.literal_eval)) == [["new york", "b"]]


def test_arrow_lists_of_integers():
    pa, walks = arrow(), [[5, 6], [7, 5], [-1, 2**40]]
    for kind in (pa.list_(pa.int64()), pa.large_list(pa.int64()), pa.list_(pa.int64(), 2)):
        assert list(encode_corpus(pa.array([[0, 0], None, *walks], kind)[1:])) == walks


def test_a_table_of_several_columns_asks_which():
    with pytest.raises(TypeError, match=r"\['id', 'text'\].*Column\(table, name\)"):
        encode_corpus(pandas().DataFrame({"id": [1], "text": ["a"]}))
