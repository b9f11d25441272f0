"""A small PyTorch classifier on SST-2, from random and from pretrained embeddings.

python benchmarks/transfer.py DATA VECTORS
"""

import argparse
import math
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import print_header, print_row
from scipy import stats
from torch import nn

import fastwv
from fastwv.corpus import split_words
from fastwv.evaluation import LabelledText, read_labelled_texts

FILTERS, BATCH, CHECKS = 64, 50, 10
# A small set needs more passes to take enough steps.
LEAST_STEPS, LEAST_EPOCHS = 300, 5


class Classifier(nn.Module):
    """One convolution over three words, and its maximum over the text (after Kim 2014)."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.embedding = embedding
        self.convolution = nn.Conv1d(embedding.embedding_dim, FILTERS, 3, padding=1)
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(FILTERS, 2))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        ids = ids[:, : max(int((ids > 0).sum(dim=1).max()), 1)]
        hidden = self.convolution(self.embedding(ids).transpose(1, 2)).relu()
        return self.output((hidden * (ids > 0).unsqueeze(1)).amax(dim=2))


def fine_tune(wv: Any, sets: list[list[LabelledText]], pretrained: bool, seed: int) -> float:
    """Test accuracy at the step that did best on the development set."""
    torch.manual_seed(seed)
    # A word outside training keeps a pretrained row; as a random one it would only be noise.
    trained = {word for text, _ in sets[0] for word in split_words(text)}
    others = {word for part in sets[1:] for text, _ in part for word in split_words(text)}
    words = trained | {word for word in others if pretrained and word in wv}
    embedding, encoder = wv.to_torch(sorted(words), seed=seed)
    if not pretrained:
        nn.init.normal_(embedding.weight[2:], std=0.1)
        nn.init.zeros_(embedding.weight[1])
    train, dev, test = (
        (encoder([text for text, _ in part]), torch.tensor([int(label) for _, label in part]))
        for part in sets
    )
    model = Classifier(embedding)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3, fused=True)

    def accuracy(ids: torch.Tensor, labels: torch.Tensor) -> float:
        with torch.no_grad():
            return float((model.eval()(ids).argmax(dim=1) == labels).float().mean())

    epochs = max(LEAST_EPOCHS, math.ceil(LEAST_STEPS * BATCH / len(sets[0])))
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(sets[0])).split(BATCH)]
    best, result = 0.0, 0.0
    for step, rows in enumerate(batches, 1):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model.train()(train[0][rows]), train[1][rows]).backward()
        optimizer.step()
        if step % (len(batches) // CHECKS) == 0 and (score := accuracy(*dev)) > best:
            best, result = score, accuracy(*test)
    return 100 * result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tasks/sst2")
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    model = fastwv.load(arguments.vectors)
    train, dev, test = (
        read_labelled_texts(arguments.data / "tasks" / "sst2" / f"stsa.binary.{part}")
        for part in ("train", "dev", "test")
    )
    print_header("Examples", "Random (sd)", "Pretrained (sd)", "Gain [95% interval over seeds]")
    for size in (500, 2000, len(train)):
        runs: dict[bool, list[float]] = {False: [], True: []}
        for seed in range(arguments.seeds):
            sample = [train[i] for i in np.random.default_rng(seed).permutation(len(train))[:size]]
            for pretrained, scores in runs.items():
                wv = getattr(model, "wv", model)
                scores.append(fine_tune(wv, [sample, dev, test], pretrained, seed))
        low, high = stats.ttest_rel(runs[True], runs[False]).confidence_interval()
        print_row(
            f"{size:,}",
            *(f"{statistics.fmean(s):.1f} ({statistics.stdev(s):.1f})" for s in runs.values()),
            f"{(low + high) / 2:+.1f} [{low:+.1f}, {high:+.1f}]",
        )


if __name__ == "__main__":
    main()
