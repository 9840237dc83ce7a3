"""Any fitted scikit-learn model, seen as a function of a matrix of values."""

from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.tables.schema import Input, Schema
from evosift.tasks import Task, task_of


def task_of_estimator(estimator: Any) -> Task:
    """Describe what a fitted scikit-learn model predicts."""
    return task_of("y", tuple(np.asarray(getattr(estimator, "classes_", []), object).tolist()))


class WrappedEstimator:
    """Turns values back into the table that the model expects, with its own labels and dtypes.

    Every value of ``background`` and ``rows`` makes the round trip. Other values, which measures
    make up, move to the background's nearest in a column of integers: those may be codes.
    """

    def __init__(
        self, estimator: Any, rows: pd.DataFrame, background: pd.DataFrame, as_frame: bool
    ) -> None:
        self._estimator, self._as_frame = estimator, as_frame
        both = pd.concat([background, rows], ignore_index=True)
        self._labels, self._dtypes = both.columns, list(both.dtypes)
        self._levels: dict[int, Any] = {}
        self._whole: dict[int, np.ndarray] = {}
        values = np.empty(both.shape)
        for at, dtype in enumerate(self._dtypes):
            if dtype.kind in "iuf":
                values[:, at] = both.iloc[:, at].to_numpy(float, na_value=np.nan)
            else:
                codes = pd.factorize(both.iloc[:, at], use_na_sentinel=False)[0]
                values[:, at] = codes
                self._levels[at] = both.iloc[:, at].array[np.unique(codes, return_index=True)[1]]
            known = values[: len(background), at]
            if dtype.kind in "iu" and not np.isnan(known).all():
                self._whole[at] = np.unique(known[~np.isnan(known)])
        self.background, self.rows = np.split(values, [len(background)])
        self.schema = Schema(
            tuple(
                Input(str(label), "category" if at in self._levels else "number")
                for at, label in enumerate(self._labels)
            )
        )
        self.task = task_of_estimator(estimator)
        self.support = np.ones(both.shape[1], bool)

    @property
    def has_loss(self) -> bool:
        """Whether it predicts values or probabilities, and not just decisions."""
        return not self.task.classes or hasattr(self._estimator, "predict_proba")

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return values (rows,), or (rows, classes) of probabilities or else decision scores."""
        table, classes = self._table(values), self.task.classes
        if not classes:
            predicted = self._estimator.predict(table)
        elif self.has_loss:
            predicted = self._estimator.predict_proba(table)
        elif hasattr(self._estimator, "decision_function"):
            scores = self._estimator.decision_function(table)
            predicted = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            predicted = self._estimator.predict(table)[:, None] == np.array(classes)
        predicted = np.asarray(predicted, float)
        if predicted.size != len(values) * max(1, len(classes)):
            raise EvosiftError(
                f"{type(self._estimator).__name__} must predict one number for each row, or one "
                "for each class. Explain a model of one outcome."
            )
        return predicted if classes else predicted.reshape(-1)

    def widen(self, inputs: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Move (2, rows, inputs) low and high ends outwards, to integers that were seen."""
        for place, at in enumerate(inputs):
            if (seen := self._whole.get(at)) is not None:
                low, high = ends[:, :, place]
                outward = np.searchsorted(seen, low, "right") - 1, np.searchsorted(seen, high)
                ends[:, :, place] = np.where(np.isnan(low), np.nan, seen.take(outward, mode="clip"))
        return ends

    def _table(self, values: np.ndarray) -> Any:
        if set(self._dtypes) in ({np.dtype("f8")}, {np.dtype("f4")}):
            values = values.astype(self._dtypes[0])
            return pd.DataFrame(values, columns=self._labels) if self._as_frame else values
        frame = pd.DataFrame({at: self._column(at, column) for at, column in enumerate(values.T)})
        return frame.set_axis(self._labels, axis=1) if self._as_frame else frame.to_numpy()

    def _column(self, at: int, values: np.ndarray) -> pd.Series:
        if at in self._levels:
            return pd.Series(self._levels[at].take(values.astype(int)), dtype=self._dtypes[at])
        if (seen := self._whole.get(at)) is not None:
            nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, values)]
            values = np.where(values % 1 > 0, nearest, values)
        return pd.Series(values).astype(self._dtypes[at])
