"""Small made-up files under the names that the manual's code blocks use."""

import csv
import gzip
import itertools

import numpy as np

import fastwv

TOPICS = {
    "court": "king queen man woman prince princess boy girl",
    "places": "paris france berlin germany rome italy river bank",
    "animals": "tiger lion cat dog horse wolf cow sheep",
    "fruit": "apple pear plum cherry grape lemon peach melon",
    "metal": "iron zinc copper tin lead gold silver steel",
    "music": "piano violin flute drum guitar harp song band",
}
FILLERS = ["the", "a", "of", "and", "sat", "good", "bad"]


def labelled_lines(count, seed):
    """Pairs of a topic and a line of its words."""
    rng = np.random.default_rng(seed)
    for topic in itertools.islice(itertools.cycle(TOPICS), count):
        yield topic, " ".join(rng.choice(TOPICS[topic].split() * 2 + FILLERS, 10))


def write_all(folder):
    write_corpora(folder)
    write_vectors(folder)
    write_evaluation_sets(folder)


def write_corpora(folder):
    for seed, name in enumerate(["wiki.txt", "news.txt", "reports.txt", "my-text.txt"]):
        (folder / name).write_text("".join(f"{line}\n" for _, line in labelled_lines(600, seed)))
    (folder / "crawl").mkdir()
    (folder / "crawl/1.txt.gz").write_bytes(gzip.compress((folder / "wiki.txt").read_bytes()))
    for seed, name in enumerate(["reviews.csv", "new-reviews.csv"]):
        with open(folder / name, "w", newline="") as file:
            csv.writer(file).writerows([("label", "text"), *labelled_lines(120, seed)])
    clicks = (f"{click // 5},{click % 23}\n" for click in range(500))
    (folder / "clicks.csv").write_text("session,item\n" + "".join(clicks))


def write_vectors(folder):
    corpus = folder / "wiki.txt"
    for name, size in [("vectors.bin", 20), ("news-vectors.bin", 300)]:
        model = fastwv.Word2Vec(corpus, sg=1, sample=0, vector_size=size)
        model.wv.save_word2vec_format(folder / name, binary=True)
    english = fastwv.load(folder / "vectors.bin")
    names = {word: f"{word}en" for word in english} | {"cat": "katze", "dog": "hund"}
    german = fastwv.KeyedVectors(20)
    german.add_vectors(names.values(), english.vectors[:, ::-1])
    german.save_word2vec_format(folder / "german.bin", binary=True)
    (folder / "en-de.tsv").write_text("".join(f"{word}\t{word}en\n" for word in english))
    model = fastwv.FastText(corpus, vector_size=20, bucket=1000)
    for name in ("cc.de.300.bin", "cc.de.300.bin.gz"):
        fastwv.save_facebook_model(model, folder / name)


def write_evaluation_sets(folder):
    analogies = ": capitals\nparis france berlin germany\n: family\nman woman king queen\n"
    (folder / "questions-words.txt").write_text(analogies)
    pairs = ["king queen 9", "cat dog 8", "apple pear 7", "tiger piano 2", "iron plum 1"]
    (folder / "wordsim353.tsv").write_text("\n".join(pairs).replace(" ", "\t"))
    (folder / "entities.conll").write_text("the O\nking O\nof O\nfrance B-place\n\n" * 10)
