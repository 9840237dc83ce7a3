"""Predictions for fixed rows in which some inputs are given other values."""

from collections.abc import Sequence

import numpy as np

from evosift.measures import kernels
from evosift.measures.merged import MergedNetworks, in_batches
from evosift.measures.request import AnyModel, Ties, flatten
from evosift.nets.model import Model
from evosift.tables.encoding import Encoding
from evosift.workers import checkpoint


class PlainSwapper:
    """Predicts afresh for every change, so it serves any model. Threads may share one.

    Inputs are positions in the schema, each given once. Predictions are (repeats, rows) or
    (repeats, rows, classes). The methods for ``each`` tie put an axis of ties before those.
    """

    def __init__(self, model: AnyModel, values: np.ndarray) -> None:
        self.model, self.values = model, values

    def unchanged(self) -> np.ndarray:
        """Return the predictions (rows[, classes]) that a change of no effect gives, to the bit."""
        return self.shuffled([], np.arange(len(self.values))[None])[0]

    def shuffled(self, inputs: Sequence[int], orders: np.ndarray) -> np.ndarray:
        """Predict with row r's ``inputs`` taken from row ``orders[repeat, r]``."""
        return self.each_shuffled([inputs], orders)[0]

    def replaced(self, inputs: Sequence[int], new: np.ndarray) -> np.ndarray:
        """Predict with ``inputs`` set to ``new``, which is (repeats, rows or 1, len(inputs))."""
        return self.each_replaced([inputs], new)[0]

    def each_shuffled(self, ties: Ties, orders: np.ndarray) -> np.ndarray:
        """Shuffle one tie at a time."""
        return self.each_replaced(ties, self.values[:, flatten(ties)[0]][orders])

    def each_replaced(self, ties: Ties, new: np.ndarray) -> np.ndarray:
        """Replace one tie at a time. The last axis of ``new`` has all the ties' inputs in a row."""
        predictions = []
        for tie, own in zip(ties, np.split(new, flatten(ties)[1][1:-1], axis=2), strict=True):
            values, repeats = self.values.copy(), []
            for repeat in own:
                checkpoint()
                values[:, list(tie)] = repeat
                repeats.append(np.array(self.model.predict(values)))
            predictions.append(repeats)
        return np.array(predictions)


class Swapper(PlainSwapper):
    """Keeps the rows' hidden sums, and corrects them by the changed inputs' weights alone."""

    model: Model

    def __init__(self, model: Model, values: np.ndarray) -> None:
        super().__init__(model, values)
        self._merged = MergedNetworks(model)
        table = model.encoding.transform(values)
        self._sums = self._merged.sums(table)
        self._by_column = np.ascontiguousarray(table.T)

    def each_shuffled(self, ties: Ties, orders: np.ndarray) -> np.ndarray:
        """Shuffle one tie at a time."""
        columns, bounds = self._merged.columns_of(ties)
        return self._predict(columns, bounds, self._by_column[columns].take(orders, axis=1))

    def each_replaced(self, ties: Ties, new: np.ndarray) -> np.ndarray:
        """Replace one tie at a time. The last axis of ``new`` has all the ties' inputs in a row."""
        columns, bounds = self._merged.columns_of(ties)
        repeats, rows, count = new.shape
        table = np.zeros((repeats * rows, 0), np.float32)
        if len(columns):
            recipes = self.model.encoding.columns[columns]
            widths = np.diff(self._merged.first_column)[flatten(ties)[0]]
            recipes["owner"] = np.repeat(np.arange(count), widths)
            table = Encoding(recipes).transform(new.reshape(-1, count))
        return self._predict(columns, bounds, table.T.reshape(len(columns), repeats, rows))

    def _predict(self, columns: np.ndarray, bounds: np.ndarray, new: np.ndarray) -> np.ndarray:
        checkpoint()
        merged, changes = self._merged, new - self._by_column[columns, None]
        if (unused := np.diff(bounds) == 0).any():  # they change column 0 by nothing
            columns = np.insert(columns, bounds[:-1][unused], 0)
            changes = np.insert(changes, bounds[:-1][unused], 0, axis=0)
            bounds = bounds + np.append(0, np.cumsum(unused))
        changes = in_batches(changes).reshape(*changes.shape[:2], -1)
        out = np.empty((max(1, merged.n_classes), len(unused), *changes.shape[1:]), np.float32)
        kernels.predict_changed(
            merged.layout, merged.scratch(), self._sums, columns, bounds, changes, out
        )
        predicted = out[..., : len(self.values)].astype(np.float64)
        return np.moveaxis(predicted, 0, -1) if merged.n_classes else predicted[0] + merged.offset


def swapper_for(model: AnyModel, values: np.ndarray) -> PlainSwapper:
    """Return the fastest swapper that serves a model."""
    return Swapper(model, values) if isinstance(model, Model) else PlainSwapper(model, values)
