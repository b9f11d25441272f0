"""A script written for gensim, moved to fastwv by changing its imports and nothing else.

docs/gensim.md lists every difference. Where the imports are in a library that you cannot edit,
call ``fastwv.patch_gensim()`` before importing it.
"""

import random

# Each of these said `gensim` where it says `fastwv`.
from fastwv.models import KeyedVectors, Word2Vec
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.word2vec import LineSentence
from fastwv.utils import save_as_line_sentence, simple_preprocess

PATTERNS = {
    "We ate a ripe {} and a sweet {} for lunch.": ["apple", "pear", "plum", "peach"],
    "She fixed the shelf with her {} and his {}.": ["hammer", "saw", "drill", "chisel"],
}


class LossPrinter(CallbackAny2Vec):
    def on_epoch_end(self, model):
        print(f"loss so far: {model.get_latest_training_loss():,.0f}")


random.seed(0)
texts = [text.format(*random.sample(words, 2)) for text, words in [*PATTERNS.items()] * 2000]
save_as_line_sentence(map(simple_preprocess, texts), "sentences.txt")
sentences = LineSentence("sentences.txt")

model = Word2Vec(vector_size=50, window=3, min_count=1, sg=1, workers=2)
model.build_vocab(sentences)
model.train(
    sentences,
    total_examples=model.corpus_count,
    epochs=model.epochs,
    compute_loss=True,
    callbacks=[LossPrinter()],
)
model.save("sentences.model")

Word2Vec.load("sentences.model").wv.save_word2vec_format("sentences.bin", binary=True)
wv = KeyedVectors.load_word2vec_format("sentences.bin", binary=True)
print("like apple:", [word for word, _ in wv.most_similar("apple", topn=3)])
print("odd one out:", wv.doesnt_match(["apple", "pear", "hammer", "plum"]))
