"""English to German word translation on held-out words, with the Ding dictionary.

python benchmarks/translation.py ENGLISH GERMAN /usr/share/trans/de-en
"""

import argparse
import random
import re
from pathlib import Path

from harness import print_header, print_row

import fastwv

# Grammar, field and usage notes, and the "to" of an English infinitive.
NOTES = re.compile(r"\{.*?\}|\[.*?\]|\(.*?\)|<.*?>|(?<!\S)/\S+/|(?<!\S)to (?=\w+\s*($|[;{\[(]))")


def read_ding(path: Path) -> dict[str, set[str]]:
    """The single words of lines such as ``Hund {m} | Hunde {pl} :: dog; hound | dogs``."""
    translations: dict[str, set[str]] = {}
    for line in path.read_text("utf-8").lower().splitlines():
        german, _, english = line.partition(" :: ")
        for forms in zip(english.split(" | "), german.split(" | "), strict=False):
            words, others = (
                {word for part in NOTES.sub("", f).split(";") if (word := part.strip()).isalpha()}
                for f in forms
            )
            for word in words:
                translations.setdefault(word, set()).update(others)
    return translations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("english", "german", "dictionary"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--train", type=int, default=5000, help="English words to fit on")
    parser.add_argument("--test", type=int, default=1500, help="English words to hold out")
    arguments = parser.parse_args()
    models = map(fastwv.load, (arguments.english, arguments.german))
    english, german = (getattr(model, "wv", model) for model in models)
    ding = read_ding(arguments.dictionary)
    known = {
        word: others
        for word in english.index_to_key
        if (others := sorted(other for other in ding.get(word, ()) if other in german))
    }
    words = list(known)[: arguments.train + arguments.test]
    random.Random(0).shuffle(words)
    train = {word: known[word] for word in words[arguments.test :]}
    test = {word: known[word] for word in words[: arguments.test]}
    print(f"{len(train):,} words to fit, {len(test):,} held out, {len(german):,} candidates")
    print_header("Vectors", "Search", "P@1", "P@5", "P@10")
    for name, normalize, methods in (
        ("As trained", False, ["cosine"]),
        ("Centred", True, ["cosine", "csls"]),
    ):
        alignment = fastwv.align(english, german, train, normalize=normalize)
        for method in methods:
            scores = alignment.evaluate(test, method=method).scores
            print_row(name, method, *(f"{s.value:.3f} [{s.low:.3f}, {s.high:.3f}]" for s in scores))


if __name__ == "__main__":
    main()
