"""Evaluation files. An input's first byte picks the reader, and its second the options."""

import io
import math

from fastwv import evaluation, lexicons
from fastwv.evaluation import entities, files
from fastwv.formats.errors import FormatError

COLUMNS = [None, None, (0, 1), (-1, 0), ("text", "label")]


def analogies(file, _):
    sections = evaluation.read_analogies(file)
    assert any(sections.values())
    assert all(len(question) == 4 for questions in sections.values() for question in questions)


def word_pairs(file, _):
    pairs = evaluation.read_word_pairs(file)
    assert pairs
    assert all(first and second and not math.isnan(rating) for first, second, rating in pairs)


def either_set(file, _):
    assert files.read_set(file)


def dictionary(file, _):
    assert all(first and second for first, second in evaluation.read_dictionary(file))


def labelled_texts(file, columns):
    texts = evaluation.read_labelled_texts(file, columns=columns)
    assert texts
    assert all(isinstance(text, str) and label for text, label in texts)


def tagged_sentences(file, columns):
    for tokens, tags in evaluation.read_tagged_sentences(file, columns=columns):
        assert len(tokens) == len(tags) > 0
        assert all(tokens)
        assert entities.entities(entities.as_iob(tags)) == entities.entities(tags)


def wordnet(file, _):
    try:
        assert all(isinstance(word, str) for word in lexicons._sense(file.read()))
    except ValueError as error:  # Which read_wordnet gives its file and line.
        raise FormatError from error


SAMPLES = {
    analogies: ["Title\n: one\nd e f g\n: two,,,\nh,i,j,k\n", "w1 w2 w3 w4\nd e f g\n"],
    word_pairs: ["w1\tw2\tscore\na\tb\t1.5\nc\td\t2\n", '0;"a";b;1,5\n1;c;d;2e1\n', "a,b,1,5\n"],
    either_set: [": s\na b c d\n", "a b 1\n"],
    dictionary: ["source,target\ncat,Katze\n", "A long title\ncat Katze\ndog Hund\n"],
    labelled_texts: [
        "Title\n1 good , fun\n0 bad\n1 fine\n0 dull\n",
        'id,text,label\n1,"a, ""b""\nc",pos\n2,d,neg\n',
        '{"text": "a", "label": 1}\n',
        "__label__a b\n__label__c d\n",
        'a "b\tx\nc\ty\n',
    ],
    tagged_sentences: [
        "-DOCSTART- O\n\n# id\nA N B-x\nb N I-x\n\nc V O\n",
        'token,tag\n",",O\n,\nA,PER\n',
    ],
    wordnet: ["00001740 00 a 02 able(p) 0 up_to 1 000 | gloss"],
}
READERS = list(SAMPLES)


def fuzz_one(data):
    """A reader gives whole items, or an error that names the cause."""
    reader, options = data.ljust(2)[:2]
    try:
        READERS[reader % len(READERS)](io.BytesIO(data[2:]), COLUMNS[options % len(COLUMNS)])
    except (FormatError, UnicodeDecodeError):
        return


def seeds():
    for reader, texts in enumerate(SAMPLES.values()):
        for options in (0, 2, 4):
            yield from (bytes([reader, options]) + text.encode() for text in texts)
