"""scikit-learn's prediction methods, for any estimator that has ``_predictions``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin


class Classifier(ClassifierMixin):
    """Predicts classes."""

    _predictions: Callable[[Any], np.ndarray]
    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, in the order of ``classes_``."""
        return self._predictions(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class."""
        likeliest = self._predictions(X).argmax(axis=1)
        return self.classes_[likeliest]


class Regressor(RegressorMixin):
    """Predicts numbers."""

    _predictions: Callable[[Any], np.ndarray]

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted values."""
        return self._predictions(X)
