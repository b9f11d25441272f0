"""Slow, obvious NumPy versions of the losses and of training, in float64."""

import math
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np


def logistic_loss(inputs, outputs, positives, weights):
    """Each pair stands for `weights` examples, of which `positives` have the label 1."""
    scores = inputs @ outputs.T
    return (weights * np.logaddexp(0, scores) - positives * scores).sum()


def logistic_errors(inputs, outputs, positives, weights):
    """Minus the gradient of the loss for each pair's score."""
    return positives - weights / (1 + np.exp(-(inputs @ outputs.T)))


def softmax_loss(inputs, outputs, positives, weights):
    scores = inputs @ outputs.T
    totals = np.log(np.exp(scores).sum(axis=1))
    return (positives.sum(axis=1) * totals).sum() - (positives * scores).sum()


def softmax_errors(inputs, outputs, positives, weights):
    odds = np.exp(inputs @ outputs.T)
    return positives - positives.sum(axis=1)[:, None] * odds / odds.sum(axis=1)[:, None]


def merge_factor(own_progress, total_progress):
    def waste(p):
        return p + 4 / (4 + 2 * p + p * p)

    return waste(own_progress) / waste(total_progress)


def block_step(vectors, outputs, own, shared, shared_weights, rate, frozen=False):
    """The kernel: all scores first, then the own pairs in turn, then the shared outputs.

    `own` lists an input, an output row, and the positives and weight of each pair. The outputs
    are updated in place; the inputs' changes are returned, with the loss.
    """
    pairs = [(vectors[[i]], outputs[[row]], *counts) for i, row, *counts in own]
    noise = vectors, outputs[shared], 0, shared_weights
    loss = sum(logistic_loss(*each) for each in [*pairs, noise])
    *steps, shared_steps = (rate * logistic_errors(*each) for each in [*pairs, noise])
    changes = np.zeros_like(vectors)
    for (i, row, *_), [[step]] in zip(own, steps, strict=True):
        changes[i] += step * outputs[row]
        outputs[row] += step * vectors[i] * (not frozen)
    changes += shared_steps @ outputs[shared]
    np.add.at(outputs, shared, shared_steps.T @ vectors * (not frozen))
    return changes, loss


class Loss:
    """Trains a block of vectors, each with a list of labels, and returns their changes."""

    frozen = False

    def __init__(self, outputs):
        self.outputs, self.total = outputs, 0.0

    def step(self, vectors, own, rate, shared=(), weights=0):
        pairs = own, list(shared), weights
        changes, loss = block_step(vectors, self.outputs, *pairs, rate, self.frozen)
        self.total += loss
        return changes


class NegativeSampling(Loss):
    def __init__(self, outputs, draws, negative, share, uses):
        super().__init__(outputs)
        self.draws, self.negative, self.share, self.uses = draws, negative, share, uses
        self.taken = self.block_start = 0

    def train(self, vectors, labels, rate, continues=False):
        if not continues:
            self.taken -= (self.taken - self.block_start) * (self.uses - 1) // self.uses
            self.block_start = self.taken
        alone = len(labels) == 1
        wanted = self.negative * sum(map(len, labels)) / len(labels)
        count = math.ceil(wanted * (1 if alone else self.share))
        count = count if alone or count <= 8 else (count + 1) // 4 * 4
        noise = self.draws[self.taken :][:count]
        self.taken += count

        own = [(i, label, 1, 1) for i, each in enumerate(labels) for label in each]
        changes = np.zeros_like(vectors)
        for first in range(0, count, 64):
            words = noise[first:][:64]
            others = [[sum(label != word for label in each) for word in words] for each in labels]
            weights = np.array(others) * self.negative / count
            if alone:
                own += [(0, word, 0, weight) for word, weight in zip(words, *weights, strict=True)]
                changes += self.step(vectors, own, rate)
            else:
                changes += self.step(vectors, own, rate, words, weights)
            own = []
        return changes


class HierarchicalSoftmax(Loss):
    def __init__(self, outputs, starts, branches):
        super().__init__(outputs)
        self.paths = np.split(branches, starts[1:-1])

    def train(self, vectors, labels, rate, continues=False):
        changes, own = np.zeros_like(vectors), []
        for i, each in enumerate(labels):
            own += [(i, b >> 1, b & 1, 1) for label in each for b in self.paths[label]]
            if len(own) >= 96 or i == len(labels) - 1:
                changes += self.step(vectors, own, rate)
                own = []
        return changes


class FullSoftmax(Loss):
    def train(self, vectors, labels, rate, continues=False):
        counts = np.array([np.bincount(each, minlength=len(self.outputs)) for each in labels])
        changes = np.zeros_like(vectors)
        for some in (slice(first, first + 8) for first in range(0, len(labels), 8)):
            arguments = vectors[some], self.outputs, counts[some], None
            self.total += softmax_loss(*arguments)
            steps = rate * softmax_errors(*arguments)
            changes[some] = steps @ self.outputs
            self.outputs += steps.T @ vectors[some] * (not self.frozen)
        return changes


class Position(NamedTuple):
    """A word, its whole window with None beyond the sentence's ends, and its sentence's tags."""

    word: int
    window: list
    tags: list
    sentence: int

    @property
    def context(self):
        return [word for word in self.window if word is not None]


def positions_of(sentences, radius, tags=None):
    """Without tags, a sentence of one word has nothing to train."""
    return [
        Position(
            word,
            [
                words[at] if 0 <= at < len(words) else None
                for at in range(centre - radius, centre + radius + 1)
                if at != centre
            ],
            tags[number] if tags else [],
            number,
        )
        for number, words in enumerate(sentences)
        if tags or len(words) > 1
        for centre, word in enumerate(words)
    ]


def stretches(positions, plan):
    """Each stretch, as a list of lanes."""
    size = math.ceil(len(positions) / plan.lanes)
    lanes = [positions[first:][:size] for first in range(0, len(positions), size)]
    for done in range(0, size, plan.lane_length):
        yield [lane[done:][: plan.lane_length] for lane in lanes]


def train_single_inputs(examples, spacing, inputs, rows_of, losses, plan, rate):
    """Each example is an input and its labels. An input is the mean of its `rows_of`."""
    for offset in range(min(spacing, len(examples))):
        blocks = [[]]
        for example in examples[offset::spacing]:
            repeats = [other for other, _ in blocks[-1]].count(example[0])
            if repeats == plan.max_repeats or len(blocks[-1]) == 32:
                blocks.append([])
            blocks[-1].append(example)
        for block in blocks:
            steps = math.ceil(max(len(labels) for _, labels in block) / plan.targets_per_step)
            for step in range(steps):
                parts = [
                    (rows_of(item), part)
                    for item, each in block
                    if (part := each[len(each) * step // steps : len(each) * (step + 1) // steps])
                ]
                vectors = np.array([inputs[rows].mean(axis=0) for rows, _ in parts])
                labels = [part for _, part in parts]
                changes = sum(loss.train(vectors, labels, rate, step > 0) for loss in losses)
                for (rows, _), change in zip(parts, changes, strict=True):
                    np.add.at(inputs, rows, change)


def train_skip_gram(positions, inputs, rows_of, losses, plan, rate):
    for lanes in stretches(positions, plan):
        examples = [(each.word, each.context) for lane in lanes for each in lane]
        spacing = max(plan.lanes * plan.lane_length // plan.height, 1)
        train_single_inputs(examples, spacing, inputs, rows_of, losses, plan, rate)


def train_tags(positions, inputs, losses, plan, rate):
    """DBOW. The tags are rows of `inputs`."""
    for lanes in stretches(positions, plan):
        examples = []
        for run in (list(g) for lane in lanes for _, g in groupby(lane, attrgetter("sentence"))):
            words, parts = [each.word for each in run], math.ceil(len(run) / plan.targets_per_step)
            for part in range(parts):
                labels = words[len(run) * part // parts : len(run) * (part + 1) // parts]
                examples += [(tag, labels) for tag in run[0].tags]
        spacing = max((len(examples) + plan.height // 2) // plan.height, 1)
        train_single_inputs(examples, spacing, inputs, lambda tag: [tag], losses, plan, rate)


def train_windows(
    positions, inputs, rows_of, losses, plan, rate, pooling, padding=None, first_learning=0
):
    """CBOW and DM. The tags are rows of `inputs` too.

    `pooling` maps the number of rows to the factors on their sum and on its error. If it is None,
    the rows are concatenated, with the row `padding` beyond the sentence's ends. Rows before
    `first_learning` are frozen.
    """
    for lanes in stretches(positions, plan):
        stretch = [each for lane in lanes for each in lane]
        if pooling is None:
            rows = [[*p.tags, *(padding if w is None else w for w in p.window)] for p in stretch]
            vectors = np.array([inputs[each].ravel() for each in rows])
        else:
            rows = [[*p.tags, *(row for w in p.context for row in rows_of(w))] for p in stretch]
            vectors = np.array([pooling(len(each))[0] * inputs[each].sum(axis=0) for each in rows])
        spacing = len(lanes[0]) if plan.lanes > 1 else math.ceil(plan.lane_length / plan.height)
        changes = np.zeros_like(vectors)
        for offset in range(min(spacing, len(stretch))):
            block = slice(offset, None, spacing)
            labels = [[each.word] for each in stretch[block]]
            changes[block] = sum(loss.train(vectors[block], labels, rate) for loss in losses)
        for each, change in zip(rows, changes, strict=True):
            change = pooling(len(each))[1] * change if pooling else change.reshape(len(each), -1)
            np.add.at(inputs, each, change * (np.array(each) >= first_learning)[:, None])
