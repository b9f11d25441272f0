"""Pictures of vectors: maps, analogies and losses, an interactive page, and TensorBoard's files."""

from fastwv.plot.figures import analogies, losses, word_map
from fastwv.plot.page import write_page
from fastwv.plot.points import project
from fastwv.plot.projector import write_projector

__all__ = ["analogies", "losses", "project", "word_map", "write_page", "write_projector"]
