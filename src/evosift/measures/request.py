"""What every measure is given, and the chores that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from evosift.tables.dataset import Dataset
from evosift.tables.schema import Schema
from evosift.tasks import Task
from evosift.workers import Workers

type Ties = Sequence[Sequence[int]]
"""Groups of inputs, by position. Each is scored as one."""


class AnyModel(Protocol):
    """The part of a ``Model`` that any model can offer."""

    @property
    def schema(self) -> Schema:
        """Its inputs."""

    @property
    def task(self) -> Task:
        """What it predicts."""

    @property
    def support(self) -> np.ndarray:
        """Which inputs it may use."""

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return values (rows,) or class probabilities (rows, classes)."""


class Explanation(NamedTuple):
    """Each tie's part in each row's outputs."""

    parts: np.ndarray  # (rows, ties, outputs)
    base: np.ndarray  # (rows, outputs)


@dataclass(frozen=True, eq=False)
class Request:
    """A model, the rows to measure it on, the rows it learnt from, and the ties to score."""

    model: AnyModel
    rows: Dataset
    background: Dataset
    seed: int
    ties: Ties
    workers: Workers | None = None

    @cached_property
    def used_ties(self) -> np.ndarray:
        """The positions of the ties that have an input which the model uses."""
        return np.flatnonzero(self.sum_over_ties(self.model.support))

    @cached_property
    def typical_values(self) -> np.ndarray:
        """The background's rows, repeated or left out so that they need no weights."""
        values, weights = self.background.values, self.background.weights
        if weights.min() == weights.max():
            return values
        count = max(len(values), min(4096, 2**22 // values.shape[1]))
        marks = (np.arange(count) + 0.5) * weights.sum() / count
        return values[np.searchsorted(np.cumsum(weights), marks)]

    def rng(self) -> np.random.Generator:
        """Return a generator at its start."""
        return np.random.default_rng(self.seed)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Apply a function to each item, on the workers if there are several."""
        if self.workers is None or self.workers.count == 1:
            return [function(item) for item in items]
        return self.workers.map(function, items)

    def outputs(self, predicted: np.ndarray) -> np.ndarray:
        """Return what is explained, as (..., outputs). Of two classes, that is the second."""
        n_classes = len(self.model.task.classes)
        return predicted[..., int(n_classes == 2) :] if n_classes else predicted[..., None]

    def mean_over_rows(self, scores: np.ndarray) -> np.ndarray:
        """Average (rows, inputs, outputs) over weighted rows and over outputs."""
        return np.average(scores.mean(axis=2), axis=0, weights=self.rows.weights)

    def sum_over_ties(self, scores: np.ndarray) -> np.ndarray:
        """Turn (inputs, ...) into (ties, ...)."""
        members, bounds = self._flat_ties
        return np.add.reduceat(scores[members].astype(float), bounds[:-1])

    @property
    def tie_sizes(self) -> np.ndarray:
        """The number of inputs in each tie."""
        return np.diff(self._flat_ties[1])

    @cached_property
    def _flat_ties(self) -> tuple[np.ndarray, np.ndarray]:
        return flatten(self.ties)


def flatten(ties: Ties) -> tuple[np.ndarray, np.ndarray]:
    """Return all the ties' inputs in a row, and the bounds between ties."""
    members = np.array([member for tie in ties for member in tie], np.int64)
    return members, np.cumsum([0, *map(len, ties)])


def singly(inputs: Iterable[int]) -> list[list[int]]:
    """Put each input in a tie of its own."""
    return [[position] for position in inputs]


def blocks(count: int, cells_each: int, limit: int = 2**18) -> list[slice]:
    """Split ``count`` items into runs of about ``limit`` cells."""
    step = max(1, limit // max(1, cells_each))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def mean_and_sd(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe the known values along the first axis. With none, both figures are 0."""
    count = np.maximum(len(values) - np.isnan(values).sum(axis=0), 1)
    # Measured from a value that occurs, a constant's spread is exactly 0.
    low = np.nan_to_num(np.fmin.reduce(values))
    above = values - low
    mean = np.fmax(above, 0).sum(axis=0) / count
    above -= mean
    above *= above
    return low + mean, np.sqrt(np.fmax(above, 0, out=above).sum(axis=0) / count)
