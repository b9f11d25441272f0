"""The linear classifier by which features are compared: the same for all, and tuned for each."""

import copy
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv.extras import import_extra

_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1, 10, 100)
_MAX_ITERATIONS = 300


def require_scikit_learn() -> None:
    """Fail now, and not after the features have been computed."""
    import_extra("sklearn", "sklearn")


def standardized(train: Any, *others: Any) -> list[Any]:
    """Dense features centred and scaled in place, by the training set's columns."""
    if isinstance(train, np.ndarray):
        if not all(np.isfinite(features.sum()) for features in (train, *others)):
            raise ValueError("the vectors hold NaN or infinity")
        mean, deviation = train.mean(axis=0), train.std(axis=0)
        for features in (train, *others):
            features -= mean
            features /= deviation + (deviation < 1e-12)
    return [train, *others]


def tuned(train: Any, labels: NDArray[Any], dev: Any, dev_labels: NDArray[Any]) -> Any:
    """Logistic regression, whose penalty is eased for as long as the loss on `dev` falls."""
    linear = import_extra("sklearn.linear_model", "sklearn")
    classifier = linear.LogisticRegression(max_iter=_MAX_ITERATIONS, warm_start=True)
    best, lowest = None, np.inf
    for inverse_penalty in _INVERSE_PENALTIES:
        # scikit-learn 1.10 replaces C with its inverse.
        has_alpha = hasattr(classifier, "alpha")
        penalty = {"alpha": 1 / inverse_penalty} if has_alpha else {"C": inverse_penalty}
        refit(classifier.set_params(**penalty), train, labels)
        # A label that training lacked adds the same loss whatever the penalty.
        chances = classifier.predict_proba(dev)[dev_labels[:, None] == classifier.classes_]
        loss = -np.log(np.maximum(chances, 1e-12)).sum()
        if loss >= lowest:
            break
        best, lowest = copy.deepcopy(classifier), loss
    return best


def refit(classifier: Any, features: Any, labels: NDArray[Any]) -> None:
    """Fit `classifier`, starting from its present weights."""
    with warnings.catch_warnings():
        # Stopping at the cap only adds to the penalty, which is tuned anyway.
        convergence = import_extra("sklearn.exceptions", "sklearn").ConvergenceWarning
        warnings.simplefilter("ignore", convergence)
        classifier.fit(features, labels)
