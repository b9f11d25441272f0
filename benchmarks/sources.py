"""Times one corpus through every kind of source.

    python benchmarks/sources.py wiki-en.txt [--parts count read train large]

count: build_vocab from a file and from token lists, beside gensim's.
read:  encoding the same text from each source. Training on the ids is the same for all.
train: skip-gram, reading included, where the source or its shape could slow it.
large: ten times the corpus, in a process that may use less memory than its ids take (Linux).
"""

import argparse
import csv
import json
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from harness import Measurement, median_seconds, print_header, print_row

from fastwv import Column, Ragged, Word2Vec, encode_corpus
from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import open_input

ARCHIVES = ("gz", "bz2", "xz", "zst")
WALK_LENGTH = 80


class Repeatable:
    """Sentences that a model has to read again in each epoch."""

    def __init__(self, sentences: list[list[str]]) -> None:
        self.sentences = sentences

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.sentences)


class Forms:
    """One corpus in each form, made on demand in a scratch folder."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self.folder = path, folder
        self.encoded = encode_corpus(path)
        whole = len(self.encoded.ids) // WALK_LENGTH * WALK_LENGTH
        self.walks = self.encoded.ids[:whole].astype(np.int64).reshape(-1, WALK_LENGTH)

    @cached_property
    def texts(self) -> list[str]:
        return self.path.read_text(encoding="utf-8").splitlines()

    @cached_property
    def lists(self) -> list[list[str]]:
        return [text.split() for text in self.texts]

    def archive(self, suffix: str) -> Path:
        with open(self.path, "rb") as text, atomic_write(self.folder / f"text.{suffix}") as file:
            shutil.copyfileobj(text, file)
        return self.folder / f"text.{suffix}"

    def lines_of(self, length: int) -> Path:
        tokens = np.array(self.encoded.keys, object)[self.encoded.ids].tolist()
        lines = (" ".join(tokens[at : at + length]) for at in range(0, len(tokens), length))
        return self._write(f"lines-{length}.txt", lines)

    def small_files(self) -> Path:
        (self.folder / "files").mkdir()
        for at in range(0, len(self.texts), 100):
            self._write(f"files/{at:012}.txt", iter(self.texts[at : at + 100]))
        return self.folder / "files"

    def csv(self) -> Column:
        with open(self.folder / "table.csv", "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(self.texts)])
        return Column(self.folder / "table.csv", "text")

    def jsonl(self) -> Column:
        lines = (json.dumps({"text": text}) for text in self.texts)
        return Column(self._write("table.jsonl", lines), "text")

    def parquet(self) -> Column:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"text": self.texts}), self.folder / "t.parquet")
        return Column(self.folder / "t.parquet", "text")

    def saved(self) -> Path:
        self.encoded.save(self.folder / "saved")
        return self.folder / "saved"

    def _write(self, name: str, lines: Iterator[str]) -> Path:
        with open(self.folder / name, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        return self.folder / name


def decompress(path: Path) -> None:
    with open_input(path) as stream:
        while stream.read(1 << 20):
            pass


def count(forms: Forms, options: Any) -> None:
    import gensim.models

    def build(model_class: Any, **corpus: Any) -> None:
        model_class(workers=options.workers).build_vocab(**corpus)

    print_header("build_vocab from", "gensim, s", "fastwv, s", "Ratio")
    modes = {"a file": {"corpus_file": str(forms.path)}, "lists": {"corpus_iterable": forms.lists}}
    for mode, corpus in modes.items():
        classes = {"gensim": gensim.models.Word2Vec, "fastwv": Word2Vec}
        jobs = {name: partial(build, kind, **corpus) for name, kind in classes.items()}
        theirs, ours = harness.median_times(jobs, options.repeats).values()
        print_row(mode, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x")


def read(forms: Forms, options: Any) -> None:
    import pandas
    import pyarrow

    def job(source: Any, **settings: Any) -> Callable[[], Any]:
        return lambda: encode_corpus(source, workers=options.workers, **settings).census()

    jobs = {
        "text file": job(forms.path),
        "tokenizer='words'": job(forms.path, tokenizer="words"),
        "tokenizer=function": job(forms.path, tokenizer=lambda line: line.split()),
        "one line": job(forms.lines_of(len(forms.encoded.ids))),
        "four-word lines": job(forms.lines_of(4)),
        "folder of small files": job(forms.small_files()),
        "token lists": job(forms.lists),
        "generator": lambda: job(text.split() for text in forms.texts)(),
        "CSV": job(forms.csv()),
        "JSON Lines": job(forms.jsonl()),
        "Parquet": job(forms.parquet()),
        "pandas texts": job(pandas.Series(forms.texts)),
        "Arrow lists": job(pyarrow.array(forms.lists)),
        "2-D array": job(forms.walks),
        "ragged array": job(Ragged(forms.encoded.ids, forms.encoded.offsets)),
        "saved corpus": job(forms.saved()),
    }
    for suffix in options.archives:
        archive = forms.archive(suffix)
        jobs |= {suffix: job(archive), f"{suffix}, only decompressed": partial(decompress, archive)}
    times = harness.median_times(jobs, options.repeats)
    print_header("Source", "Seconds", "Million words/s", "Time over the text file's")
    for name, seconds in times.items():
        speed = len(forms.encoded.ids) / seconds / 1e6
        print_row(name, f"{seconds:.2f}", f"{speed:.1f}", f"{seconds / times['text file']:.2f}")


def skip_gram(source: Any, options: Any, min_count: int = 5) -> Measurement:
    """The value is the words read and the pairs scored."""
    settings = {"sg": 1, "epochs": options.epochs, "workers": options.workers}
    run = harness.timed(lambda: Word2Vec(source, min_count=min_count, **settings))
    pairs = run.value.get_latest_training_loss() / statistics.fmean(run.value.history)
    return Measurement(run.seconds, run.peak_bytes, (run.value.corpus_total_words, pairs))


def train(forms: Forms, options: Any) -> None:
    sources = {
        "text file": forms.path,
        "2-D array": forms.walks,
        "four-word lines": forms.lines_of(4),
        "gzip": forms.archive("gz"),
        "re-iterable": Repeatable(forms.lists),
    }
    jobs = {name: partial(skip_gram, source, options) for name, source in sources.items()}
    results = harness.alternate(jobs, options.repeats)
    speeds = {
        name: np.divide(runs[0].value, median_seconds(runs)) for name, runs in results.items()
    }
    print_header(
        "Source", "Seconds", "Words/s over the text file's", "Pairs/s over the text file's"
    )
    for name, runs in results.items():
        ratios = speeds[name] / speeds["text file"]
        print_row(name, f"{median_seconds(runs):.2f}", *(f"{ratio:.2f}" for ratio in ratios))


def train_copies(path: Path, copies: int, cap: int | None, options: Any) -> Measurement:
    import resource

    if cap is not None:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    return skip_gram([path] * copies, options, 5 * copies)  # The same vocabulary at any size.


def large(forms: Forms, options: Any) -> None:
    ids = 10 * forms.encoded.ids.nbytes
    cap = options.cap_mb * 10**6 if options.cap_mb else ids * 3 // 4
    jobs = {
        name: partial(harness.isolated, train_copies, forms.path, *size, options)
        for name, size in {"once": (1, None), "ten times": (10, cap)}.items()
    }
    once, tenfold = map(median_seconds, harness.alternate(jobs, options.repeats).values())
    print_header("Ids, MB", "RLIMIT_DATA, MB", "Once, s", "Ten times, s", "Time per word, ratio")
    ratio = tenfold / once / 10
    print_row(ids // 10**6, cap // 10**6, f"{once:.2f}", f"{tenfold:.2f}", f"{ratio:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (count, read, train, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--archives", nargs="*", choices=ARCHIVES, default=ARCHIVES)
    parser.add_argument("--cap-mb", type=int, help="for large (default: 3/4 of the ids)")
    parser.add_argument("--epochs", type=int, default=1, help="for train and large")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        forms = Forms(options.corpus, Path(folder))
        for name in options.parts:
            parts[name](forms, options)


if __name__ == "__main__":
    main()
