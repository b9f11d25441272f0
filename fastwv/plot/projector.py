"""The files of TensorBoard's embedding projector, written without TensorBoard."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import Location
from fastwv.plot.points import Words, select

_CONFIG = b"""embeddings {
  tensor_name: "fastwv"
  tensor_path: "fastwv-vectors.tsv"
  metadata_path: "fastwv-words.tsv"
}
"""


def write_projector(vectors: Any, folder: Location, words: Words = 100_000) -> None:
    """Write a folder for ``tensorboard --logdir``; `words` is as in `word_map`.

    The default is as many words as the projector shows. What else the folder's configuration
    lists stays listed.
    """
    chosen = select(vectors, words)
    lines = chosen.labels
    if chosen.group_names:  # The projector expects a header only above several columns.
        names = (chosen.group_names[group] for group in chosen.groups)
        lines = ["word\tgroup", *map("\t".join, zip(lines, names, strict=True))]
    root = Path(folder).expanduser()
    root.mkdir(parents=True, exist_ok=True)
    config = root / "projector_config.pbtxt"
    listed = config.read_bytes() if config.exists() else b""
    with ExitStack() as files:
        settings, metadata, tensor = (
            files.enter_context(atomic_write(root / name))
            for name in (config.name, "fastwv-words.tsv", "fastwv-vectors.tsv")
        )
        np.savetxt(tensor, chosen.vectors, "%.6g", "\t")
        metadata.write("".join(f"{line}\n" for line in lines).encode())
        settings.write(listed if b"fastwv-vectors.tsv" in listed else _CONFIG + listed)
