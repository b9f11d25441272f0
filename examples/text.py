"""Train on text, look up a word, and save the result.

python examples/text.py                  # on Python's own help pages
python examples/text.py wiki.txt river   # on your file, with one sentence a line
"""

import sys
from pathlib import Path
from pydoc_data.topics import topics

import fastwv

if sys.argv[1:]:
    path, word = sys.argv[1:]
    source, word, epochs = Path(path), word.lower(), 5
else:
    # So little text needs more passes.
    source, word, epochs = "\n\n".join(topics.values()).split("\n\n"), "integer", 30

# Read once, for both models. "words" lowers the case and splits off punctuation.
corpus = fastwv.encode_corpus(source, tokenizer="words")

model = fastwv.Word2Vec(corpus, sg=1, epochs=epochs)
print(f"{len(model.wv):,} words; loss {model.history[0]:.2f} -> {model.history[-1]:.2f}")
print(f"neighbours of {word!r}:", *(key for key, _ in model.wv.most_similar(word, topn=5)))

# FastText also has vectors for words that it never saw.
subwords = fastwv.FastText(corpus, sg=1, epochs=epochs)
typo = word + word[-1]
print(f"neighbours of {typo!r}:", *(key for key, _ in subwords.wv.most_similar(typo, topn=5)))

model.save("text.fastwv")  # the whole model, which can train on
model.wv.save_word2vec_format("text.vec")  # the vectors, for any other tool
print("saved:", fastwv.load("text.fastwv"))
