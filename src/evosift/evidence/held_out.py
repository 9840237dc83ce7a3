"""Predictions for rows that their model never saw, at the level of rows, recordings or groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evosift import metrics
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Fold
from evosift.tasks import Task

_STRETCHES_OF_TIME = 30
"""Neighbours in time are not independent, so intervals count this many stretches instead."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every array has an entry for each time that a row was held out."""

    task: Task
    rows: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    expected: np.ndarray
    """What the fold's training rows alone suggest: their mean, or their classes' shares."""
    weights: np.ndarray
    groups: np.ndarray
    cross_validated: bool = False
    """Whether several models are scored, which learnt from overlapping rows."""

    @classmethod
    def of(cls, data: Dataset, folds: Sequence[Fold], predictions: Sequence[np.ndarray]) -> Self:
        """Gather each fold's predictions for its test rows."""
        rows = np.concatenate([fold.test for fold in folds])
        numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        expected = np.array(
            [data.task.constant(data.truth[train], data.weights[train]) for train, _ in folds]
        )[numbers]
        groups = data.groups[rows]
        if data.order is not None and not data.has_subjects:
            time = np.unique(data.order[rows], return_inverse=True)[1]
            groups = time * _STRETCHES_OF_TIME // (time.max() + 1)
        predicted = np.concatenate(predictions)
        return cls(
            data.task,
            rows,
            numbers,
            data.truth[rows],
            predicted,
            expected,
            data.weights[rows],
            groups,
            len(folds) > 1,
        )

    def at_headline_level(self, data: Dataset) -> Self:
        """Average each subject's predictions if it has one outcome."""
        return self.pooled(data.groups) if data.has_one_outcome_per_subject else self

    def other_metrics(self) -> dict[str, float]:
        """Return the familiar metrics that go beside the headline."""
        return self.task.other_metrics(self.truth, self.predicted, self.expected, self.weights)

    def pooled(self, labels: np.ndarray) -> Self:
        """Average the predictions of rows that share a label, and so an outcome, in each fold."""
        first, pool = self._pools(labels)
        return type(self)(
            self.task,
            self.rows[first],
            self.folds[first],
            self.truth[first],
            self._means(self.predicted, pool),
            self.expected[first],
            np.ones(len(first)),
            self.groups[first],
            self.cross_validated,
        )

    def take(self, kept: np.ndarray) -> Self:
        """Keep some entries."""
        arrays = {name: a[kept] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return type(self)(**vars(self) | arrays)

    def within(self, labels: np.ndarray, evenly: bool = True) -> Self:
        """Leave only the differences between rows that share a label.

        If ``evenly``, each label counts alike however many rows it has.
        """
        pool = self._pools(labels)[1]
        cell = pool * self.predicted.shape[1] + self.truth if self.task.classes else pool
        weights = self.weights / (np.bincount(cell, self.weights)[cell] if evenly else 1)
        if self.task.classes:
            return replace(self, folds=pool, weights=weights, expected=np.ones_like(self.expected))
        return replace(
            self,
            truth=self.truth - self._means(self.truth, pool)[pool],
            predicted=self.predicted - self._means(self.predicted, pool)[pool],
            weights=weights,
        )

    def comparable(self) -> tuple[np.ndarray, np.ndarray]:
        """Return class scores, and strata within which they may be ranked.

        Folds are ranked apart where they can be. Where over three rows in ten lie in folds of a
        single class, as when one subject is left out at a time, they are pooled with their training
        shares divided out.
        """
        mixed = np.bincount(np.unique(np.c_[self.folds, self.truth], axis=0)[:, 0]) > 1
        if mixed[self.folds].mean() >= 0.7 or (self.expected == 1).all():
            return self.predicted, self.folds
        odds = self.predicted / np.maximum(self.expected, 1e-12)
        return (odds / odds.sum(axis=1, keepdims=True)).round(9), np.zeros(len(odds), int)

    def _pools(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = self.folds * (labels.max() + 1) + labels[self.rows]
        _, first, pool = np.unique(keys, return_index=True, return_inverse=True)
        return first, pool

    def _means(self, values: np.ndarray, pool: np.ndarray) -> np.ndarray:
        return metrics.pool_means(values, pool, self.weights)
