"""The limits on input, each far above what real jobs bring. Past one, fastwv refuses at once."""

# In UTF-8. A longer run without whitespace is not text.
MAX_TOKEN_BYTES = 1 << 20

MAX_VECTOR_SIZE = 1 << 16

# Distinct tokens in a corpus, and so rows in a vocabulary: ids are 32-bit.
MAX_VOCABULARY = 2_000_000_000

MAX_WORKERS = 4096

# On a cluster. The calls in one exchange grow with the square of this.
MAX_ACTORS = 256

# In characters. A word has about this many n-grams for each of its own.
MAX_NGRAM_LENGTH = 100

# fastText's files count them in 32 bits.
MAX_BUCKETS = 2**31 - 1

# Words in one t-SNE map, whose time grows faster than their number, and on one interactive page.
MAX_TSNE_POINTS = 50_000
MAX_PAGE_WORDS = 100_000

# In characters. Longer runs of words are counted, but never joined.
MAX_PHRASE_LENGTH = 1000

# An integer tag is a row, so those below it have rows too: this many, and ten for each tag in use.
MAX_UNUSED_TAG_ROWS = 100_000
