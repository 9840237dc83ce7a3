"""A scikit-learn scorer as a metric of predictions that are already made."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from evosift.errors import EvosiftError
from evosift.tasks import Task


class _Values(RegressorMixin, BaseEstimator):
    """Stands in for a model. Its "inputs" are its predictions."""

    def predict(self, predicted: np.ndarray) -> np.ndarray:
        return predicted


class _Classes(ClassifierMixin, BaseEstimator):
    """The same for class probabilities, which scikit-learn expects in the labels' sorted order."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels, self.classes_ = labels, np.sort(labels)

    def predict(self, predicted: np.ndarray) -> np.ndarray:
        return self.labels[predicted.argmax(axis=1)]

    def predict_proba(self, predicted: np.ndarray) -> np.ndarray:
        return predicted[:, np.argsort(self.labels)]


class ScorerMetric:
    """A named scorer sees class numbers, so that "f1" is about the positive class.

    A scorer object sees the user's labels, which its ``pos_label`` may name.
    """

    def __init__(self, scoring: Any, task: Task) -> None:
        self._scorer, count = get_scorer(scoring), len(task.classes)
        self._labels = np.arange(count) if isinstance(scoring, str) else np.array(task.classes)
        self._model = _Classes(self._labels) if count else _Values()
        truth = np.arange(2 * count) % count if count else np.array([0.5, 1.25, 2.75])
        predicted = (np.eye(count)[truth] + 1) / (count + 1) if count else truth + 0.1
        try:
            self._score(truth, predicted, np.ones(len(truth)))
        except (ValueError, TypeError, AttributeError) as error:
            raise EvosiftError(
                f"The scorer {scoring!r} cannot score this {task.kind} of {task.name!r}. "
                f"Choose another, and wrap a plain metric in make_scorer. It said: {error}"
            ) from error

    def _score(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        weighting = {"sample_weight": weights} if np.ptp(weights) else {}
        labels = self._labels[truth] if len(self._labels) else truth
        return float(self._scorer(self._model, predicted, labels, **weighting))

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        try:
            return self._score(truth, predicted, weights)
        except ValueError:  # such as the logarithm of a negative prediction: the candidate fails
            return np.nan
