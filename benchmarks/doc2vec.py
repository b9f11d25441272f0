"""Doc2Vec against gensim's: time, classification, and whether inference finds a document again.

    python benchmarks/doc2vec.py CORPUS --data DATA [--jobs JOB...] [--modes MODE...]

Each line of CORPUS is a document. It has no labels, so two tasks stand in: telling apart stretches
of 100 lines by their trained vectors, and the sentiment of DATA/tasks/mr by inferred ones.
"""

import argparse
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import harness
import numpy as np

import fastwv

JOBS = ("train", "infer", "mr", "corpus")
MODES: dict[str, dict[str, int]] = {
    "dbow": {"dm": 0},
    "dm": {"dm": 1},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dm-sum": {"dm": 1, "cbow_mean": 0},
    "dm-concat": {"dm": 1, "dm_concat": 1},
}
LIBRARIES = ("fastwv", "gensim")
STRETCHES, STRETCH_LINES, QUERIES = 50, 100, 5000


def module(library: str) -> Any:
    return __import__(f"{library}.models.doc2vec", fromlist=["Doc2Vec"])


def tagged(library: str, texts: list[list[str]]) -> list[Any]:
    document = module(library).TaggedDocument
    return [document(words, [number]) for number, words in enumerate(texts)]


def infer(model: Any, texts: list[list[str]]) -> Any:
    if hasattr(model, "infer_vectors"):
        return model.infer_vectors(texts)
    return np.array([model.infer_vector(words) for words in texts])


def accuracy(vectors: Any, labels: Any) -> float:
    """Of logistic regression, over five folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.preprocessing import scale

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    features = scale(np.asarray(vectors, np.float64))
    return cross_val_score(LogisticRegression(max_iter=300), features, labels, cv=folds).mean()


def found_again(model: Any, texts: list[list[str]]) -> float:
    """The share of documents whose inferred vector is nearest to their own trained one."""
    chosen = np.random.default_rng(0).permutation(len(texts))[:QUERIES]
    inferred, trained = infer(model, [texts[i] for i in chosen]), model.dv.get_normed_vectors()
    nearest = [(block @ trained.T).argmax(axis=1) for block in np.array_split(inferred, 20)]
    return float(np.mean(np.concatenate(nearest) == chosen))


def movie_reviews(data: Path) -> tuple[list[list[str]], Any]:
    """Shuffled, since the order of training would otherwise give the labels away."""
    files = [data / "tasks" / "mr" / f"rt-polarity.{name}" for name in ("neg", "pos")]
    rows = [
        (line.decode("latin-1").split(), label)
        for label, file in enumerate(files)
        for line in file.read_bytes().splitlines()
    ]
    order = np.random.default_rng(0).permutation(len(rows))
    return [rows[i][0] for i in order], np.array([rows[i][1] for i in order])


def review_scores(library: str, options: dict[str, Any], data: Path) -> list[float]:
    texts, labels = movie_reviews(data)
    model = module(library).Doc2Vec(tagged(library, texts), min_count=2, epochs=20, **options)
    on_inferred = accuracy(infer(model, texts), labels)
    return [accuracy(model.dv.vectors, labels), on_inferred, found_again(model, texts)]


def corpus_scores(model: Any, texts: list[list[str]], data: Path) -> list[float]:
    starts = np.linspace(0, len(texts) - STRETCH_LINES, STRETCHES).astype(int)
    lines = (starts[:, None] + np.arange(STRETCH_LINES)).ravel()
    stretches = accuracy(model.dv.vectors[lines], np.arange(len(lines)) // STRETCH_LINES)
    reviews, labels = movie_reviews(data)
    return [stretches, accuracy(infer(model, reviews), labels), found_again(model, texts)]


def one_epoch(model: Any, **corpus: Any) -> tuple[float, float]:
    """The seconds of an epoch, and of what `train` does only once, such as encoding the text."""
    before = model.total_train_time
    train = partial(model.train, epochs=1, total_words=model.corpus_total_words, **corpus)
    seconds = harness.timed(train).seconds
    return model.total_train_time - before, seconds - (model.total_train_time - before)


def time_training(arguments: argparse.Namespace, texts: list[list[str]]) -> None:
    """gensim reads both of its inputs, and the ratio is to the faster."""
    harness.print_header("Seconds", "fastwv", "gensim, lists", "gensim, file", "Ratio")
    for mode in arguments.modes:
        jobs, counting = {}, []
        for library in LIBRARIES:
            model = module(library).Doc2Vec(workers=arguments.workers, **MODES[mode])
            documents = tagged(library, texts)
            counting.append(harness.timed(partial(model.build_vocab, documents)).seconds)
            jobs[library] = partial(one_epoch, model, corpus_iterable=documents)
        if arguments.lines is None:
            jobs["file"] = partial(one_epoch, model, corpus_file=str(arguments.corpus))
        runs = harness.alternate(jobs, arguments.repeats)
        epochs, once = np.median(list(runs.values()), axis=1).T
        for name, (ours, *theirs) in (
            (f"{mode}, an epoch", epochs),
            ("Set-up", counting + once[:2]),
        ):
            cells = [f"{seconds:.2f}" for seconds in (ours, *theirs)]
            harness.print_row(name, *[*cells, ""][:3], f"{min(theirs) / ours:.1f}x")


def time_inference(arguments: argparse.Namespace, texts: list[list[str]]) -> None:
    """10,000 documents at the default ten epochs. gensim opens the weights that fastwv trained."""
    harness.print_header("Mode", "infer_vectors", "infer_vector", "gensim's", "Ratios")
    queries = texts[:: max(len(texts) // 10_000, 1)][:10_000]
    for mode in arguments.modes:
        ours = fastwv.Doc2Vec(
            tagged("fastwv", texts), epochs=1, workers=arguments.workers, **MODES[mode]
        )
        theirs = module("gensim").Doc2Vec(**MODES[mode])
        theirs.build_vocab_from_freq(dict(zip(ours.wv, ours.wv.expandos["count"], strict=True)))
        rows = [ours.wv.key_to_index[word] for word in theirs.wv.index_to_key]
        theirs.wv.vectors, theirs.syn1neg = ours.wv.vectors[rows], ours.syn1neg[rows]
        ours.epochs = theirs.epochs
        jobs = {
            "batch": partial(ours.infer_vectors, queries),
            "single": partial(lambda model: list(map(model.infer_vector, queries)), ours),
            "gensim": partial(infer, theirs, queries),
        }
        timings = {name: partial(harness.timed, job) for name, job in jobs.items()}
        seconds = [
            *map(harness.median_seconds, harness.alternate(timings, arguments.repeats).values())
        ]
        ratios = ", ".join(f"{seconds[2] / each:.1f}x" for each in seconds[:2])
        harness.print_row(mode, *(f"{each:.2f}" for each in seconds), ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["dbow", "dm"])
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--lines", type=int, help="use only the first lines")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1, help="timings, or seeds")
    arguments = parser.parse_args()
    texts = []
    if arguments.jobs != ["mr"]:
        with open(arguments.corpus, encoding="utf-8") as lines:
            texts = [line.split() for line in islice(lines, arguments.lines)]

    def on_corpus(library: str, options: dict[str, Any], data: Path) -> list[float]:
        model = module(library).Doc2Vec(tagged(library, texts), epochs=5, **options)
        return corpus_scores(model, texts, data)

    if "train" in arguments.jobs:
        time_training(arguments, texts)
    if "infer" in arguments.jobs:
        time_inference(arguments, texts)
    for job, scores, names in (
        ("mr", review_scores, ("Accuracy, trained vectors", "Accuracy, inferred")),
        ("corpus", on_corpus, ("Accuracy, stretches", "Accuracy, inferred reviews")),
    ):
        if job in arguments.jobs:
            harness.print_header(job, "Library", *names, "Found again")
            for mode in arguments.modes:
                for library in arguments.libraries:
                    options = {**MODES[mode], "workers": arguments.workers}
                    seeds = range(1, arguments.repeats + 1)
                    runs = [scores(library, options | {"seed": s}, arguments.data) for s in seeds]
                    harness.print_row(mode, library, *harness.mean_scores(runs))


if __name__ == "__main__":
    main()
