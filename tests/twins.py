"""Slow, obvious NumPy versions of the losses and of training, in float64."""

import numpy as np


def logistic_loss(inputs, outputs, labels):
    scores = inputs @ outputs.T
    return np.logaddexp(0, np.where(labels, -scores, scores)).sum()


def logistic_gradients(inputs, outputs, labels):
    errors = 1 / (1 + np.exp(-(inputs @ outputs.T))) - labels
    return errors @ outputs, errors.T @ inputs


def softmax_loss(inputs, outputs, labels):
    scores = inputs @ outputs.T
    return (np.log(np.exp(scores).sum(axis=1)) - scores @ labels).sum()


def softmax_gradients(inputs, outputs, labels):
    odds = np.exp(inputs @ outputs.T)
    errors = odds / odds.sum(axis=1, keepdims=True) - labels
    return errors @ outputs, errors.T @ inputs


LOGISTIC = (logistic_loss, logistic_gradients)
SOFTMAX = (softmax_loss, softmax_gradients)


def step(loss, inputs, input_rows, outputs, output_rows, labels, rate):
    """One step of gradient descent, in place. The updates of a repeated row add up."""
    value, gradients = loss
    arguments = inputs[input_rows], outputs[output_rows], np.asarray(labels, float)
    for_inputs, for_outputs = gradients(*arguments)
    np.add.at(inputs, input_rows, -rate * for_inputs)
    np.add.at(outputs, output_rows, -rate * for_outputs)
    return value(*arguments)


def train_sentence(sentence, inputs, outputs, tiles, rate, *, window, pooling=None):
    """Full windows over one sentence of rows; returns the loss.

    `tiles(word)` yields a loss, output rows and labels for each step that predicts the word.
    `pooling` is None for skip-gram; for CBOW it maps the size of the context to the factors on
    the pooled vector and on its error.
    """
    total = 0.0
    for centre, word in enumerate(sentence):
        before, after = sentence[max(centre - window, 0) : centre], sentence[centre + 1 :][:window]
        # The trainer's order, which matters only where a window is cut into several tiles.
        context = [*before[1:], *before[:1], *after]
        if pooling is None:
            for first in range(0, len(context), 10):
                for loss, rows, labels in tiles(word):
                    total += step(loss, inputs, context[first:][:10], outputs, rows, labels, rate)
        elif context:
            on_sum, on_error = pooling(len(context))
            pooled = on_sum * inputs[context].sum(axis=0, keepdims=True)
            start = pooled.copy()
            for loss, rows, labels in tiles(word):
                total += step(loss, pooled, [0], outputs, rows, labels, rate)
            np.add.at(inputs, context, on_error * (pooled - start))
    return total


def train_document(sentence, tags, tag_rows, words, outputs, tiles, rate, *, window, mode):
    """As `train_sentence`, with the `tag_rows` of `tags` as further inputs, in one of five modes.

    A concatenation is padded with the last word.
    """
    inputs, total = np.concatenate([words, tags]), 0.0
    own = [len(words) + row for row in tag_rows]
    for centre, word in enumerate(sentence):
        places = [at for at in range(centre - window, centre + window + 1) if at != centre]
        padded = [sentence[at] if 0 <= at < len(sentence) else None for at in places]
        rows = own + [row for row in padded if row is not None and mode != "dbow"]
        if mode.startswith("dbow"):
            for first in range(0, len(rows), 10):
                for loss, targets, labels in tiles(word):
                    total += step(loss, inputs, rows[first:][:10], outputs, targets, labels, rate)
            continue
        if mode == "dm-concat":
            rows = own + [len(words) - 1 if row is None else row for row in padded]
            hidden, on_error = inputs[rows].reshape(1, -1), 1
        else:
            on_sum, on_error = (1 / len(rows), 1) if mode == "dm-mean" else (1, 1 / len(rows))
            hidden = on_sum * inputs[rows].sum(axis=0, keepdims=True)
        start = hidden.copy()
        for loss, targets, labels in tiles(word):
            total += step(loss, hidden, [0], outputs, targets, labels, rate)
        np.add.at(inputs, rows, on_error * (hidden - start).reshape(-1, words.shape[1]))
    words[:], tags[:] = inputs[: len(words)], inputs[len(words) :]
    return total


def infer_document(sentence, vector, words, outputs, tiles, rates, *, window, mode):
    """A pass at each of `rates` that changes only `vector`, the document's tags, in place."""
    for rate in rates:
        for centre, word in enumerate(sentence):
            places = [at for at in range(centre - window, centre + window + 1) if at != centre]
            inside = [0 <= at < len(sentence) for at in places]
            context = words[[sentence[at] if 0 <= at < len(sentence) else -1 for at in places]]
            size = 1 + sum(inside)
            hidden, on_error = {
                "dm-concat": (np.concatenate([vector, context]).reshape(1, -1), 1),
                "dm-mean": ((vector + context[inside].sum(axis=0)) / size, 1),
                "dm-sum": (vector + context[inside].sum(axis=0), 1 / size),
            }.get(mode, (vector.copy(), 1))
            start = hidden.copy()
            for loss, targets, labels in tiles(word):
                step(loss, hidden, [0], outputs.copy(), targets, labels, rate)
            vector += on_error * (hidden - start)[0, : vector.size].reshape(vector.shape)
