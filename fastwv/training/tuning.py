"""Every tuned constant that changes the vectors of an SGD model, with its reason.

"Progress" is explained in `_native/damping.pxd`: a single step with a progress of 1 takes a row all
the way to its optimum.
"""

from typing import NamedTuple

SQUARED_NORM = 2.2
"""Of the vectors that a row is scored against, along the direction that they all share."""


class BlockShape(NamedTuple):
    """The largest blocks that a kind of data bears."""

    height: int
    """The inputs that share a draw of noise words."""
    spacing: int | None
    """The positions between those inputs; None takes them from far-apart lanes."""
    noise_share: float = 1
    """The noise words of a block, as a multiple of those that one input would have alone."""
    noise_uses: int = 1
    """The blocks in a row that one noise word serves, which saves fetching its row."""
    targets: int = 16
    """The labels that an input meets in one step."""


# A noise row that meets many inputs at once takes over the offset that all scores share, and few
# noise words make an input's steps noisy. Both cost items and graphs their cosines.
DENSE_SKIP_GRAM = BlockShape(height=4, spacing=None, noise_share=1.5, noise_uses=2, targets=4)
DENSE_CBOW = BlockShape(height=4, spacing=8, noise_share=1.5)
# The scores of text notice neither. CBOW loses analogies if neighbours share their noise words.
TEXT_SKIP_GRAM = BlockShape(height=32, spacing=2, noise_share=0.5)
TEXT_CBOW = BlockShape(height=16, spacing=4, noise_share=0.8)
# An input that takes many steps in a row, in a wide window or as a tag, does notice.
TEXT_MANY_STEPS = BlockShape(height=16, spacing=None)
# A tree has no noise words to share. In text, each input finds the last one's nodes in the cache.
TEXT_TREE = BlockShape(height=1, spacing=32)
DENSE_TREE = BlockShape(height=4, spacing=None)
# Text is told by Zipf's law: a long tail of words, and a hundredth that makes up much of it.
TEXT_MIN_WORDS = 10_000
TEXT_MIN_HEAD_SHARE = 0.27

LANE_LENGTH = 16
"""The positions that a stretch takes from each far-apart lane. Fewer waste time on their edges."""

# Steps that start from the same weights add up, so each limit keeps their sum from overshooting.
MAX_PROGRESS = 1.5
MAX_REPEATS = 2

# The positions that all workers together train between two merges of a hot row, and at most that
# share of a run. Staler rows cost CBOW quality, and long runs on items their hit rate.
MAX_STALE_POSITIONS = 16_000
MAX_STALE_SHARE = 0.001
MIN_HOT_VISITS = 4
"""With fewer visits between two merges, a private copy would save no traffic between cores."""
MIN_WORDS_PER_WORKER = 500_000
"""Merges are damped more as workers grow, which a short run has no time to make up for."""

# The same limits for the means of subwords. Staler means are faster, but cost analogies. In CBOW,
# a word is only a part of each input, and bears more.
MAX_STALE_MEANS = 128_000
MAX_STALE_MEANS_SHARE = 0.002
MAX_STALE_CBOW_MEANS_SHARE = 0.004
PENDING_KEPT_SHARE = 1 / 3
"""Of those positions, the share that damps a kept mean's change. A row is a small part of it."""
PENDING_SHARE = 0.03
"""The same for any other mean, which is fresh. This only spares the rows that all cores use."""
MIN_FACTOR = 0.1
"""A shared row skips smaller updates, and makes up for them. Larger ones would be noisy."""

# Inference. A document of fewer words times rates than this cannot settle, and one of fewer steps
# has each pass split into parts. Both make the vector of a short document steadier.
SETTLING_DISTANCE = 20
FEW_STEPS = 200
MAX_PASS_PARTS = 4

# Clusters. What costs quality is the share of a run that the other actors train between merges.
LEGS_PER_OTHER_ACTOR = 5
MIN_ROUNDS_PER_LEG = 8
# A row waits until all replicas together have scored about this many pairs with it. In CBOW a pair
# stands for a whole window, and stale rows cost more.
PAIRS_BETWEEN_MERGES = 2000
CBOW_PAIRS_BETWEEN_MERGES = 150
# Factors on the curvature of the steep directions. Damped alike, the inputs would learn more of the
# offset that all scores share than on one machine, which crowds the word vectors into a cone.
INPUT_EMPHASIS = 6
OUTPUT_EMPHASIS = 0.4
