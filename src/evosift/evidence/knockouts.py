"""How much worse a fold's model does on its held-out groups when a cluster is scrambled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evosift.measures import Swapper
from evosift.measures.request import Ties, blocks
from evosift.nets.model import Model
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, sample_of


class Knockouts:
    """Gives each held-out group other groups' values of a cluster, several times over.

    Results are (2, clusters, rows): each row's weighted rise in loss, and in the root of its loss.
    """

    def __init__(
        self,
        model: Model,
        data: Dataset,
        fold: Fold,
        groups: np.ndarray,
        swaps: float,
        rng: np.random.Generator,
    ) -> None:
        """``groups`` labels the held-out rows. ``swaps`` is about how many predictions to make.

        That bounds the rows and the donors, which changes precision and not the error rate.
        """
        self._model, self._data = model, data
        self._support, self._first_columns = model.support, model.first_columns
        each = swaps / self._support.sum()
        count = int(np.clip(each / 4, 500, 4000))
        chosen = sample_of(len(fold.test), count, rng)
        rows, self.groups = fold.test[chosen], groups[chosen]
        self._truth = data.truth[rows]
        self.weights = data.weights[rows] * len(fold.test) / len(rows)
        repeats = int(np.clip(each / len(rows), 4, 32))
        if len(np.unique(self.groups)) >= 3:
            self._pool, self._donors = rows, _swap_groups(self.groups, repeats, rng)
        else:  # as when one subject is left out at a time
            lenders = rng.permutation(fold.train)[:200]
            self._pool = np.append(rows, lenders)
            self._donors = len(rows) + rng.integers(len(lenders), size=(repeats, len(rows)))
        self._own = len(rows)

    def uses(self, cluster: list[int]) -> bool:
        """Whether the model reads any input of a cluster."""
        return bool(self._support[cluster].any())

    def permuted(self, clusters: Ties) -> np.ndarray:
        """Swap each cluster's values whole."""
        ties = [self._columns(cluster) for cluster in clusters]
        widest = max(len(self._data.task.classes), *map(len, ties))
        swapper = self._swapper
        rises = [
            self._rises(
                swapper.each_replaced(
                    ties[block], self._table[:, np.concatenate(ties[block])][self._donors]
                )
            )
            for block in blocks(len(ties), self._donors.size * widest)
        ]
        return np.concatenate(rises, axis=1)

    def residual_permuted(self, cluster: list[int], given: Conditioning) -> np.ndarray:
        """Swap only the part of a cluster that other inputs do not predict."""
        columns = self._columns(cluster)
        encoding = Encoding(self._model.encoding.columns[columns])
        fitted = given.predict(encoding, self._pool)
        residuals = self._table[:, columns] - fitted
        new = fitted[: self._own] + residuals[self._donors]
        return self._rises(self._swapper.each_replaced([columns], new))

    @cached_property
    def _table(self) -> np.ndarray:
        return self._model.encoding.transform(self._data.values[self._pool])

    @cached_property
    def _swapper(self) -> Swapper:
        """It works on the networks' own columns, where categories and gaps have residuals too."""
        model, owners = self._model, self._model.encoding.owners
        as_they_are = Encoding.linear(np.zeros(len(owners)), np.ones(len(owners)))
        flat = replace(model, schema=model.schema.take(owners), encoding=as_they_are)
        return Swapper(flat, self._table[: self._own])

    @cached_property
    def _losses(self) -> np.ndarray:
        return self._data.task.losses(self._truth, self._swapper.unchanged())

    def _columns(self, cluster: Sequence[int]) -> list[int]:
        first = self._first_columns
        return [column for at in cluster for column in range(first[at], first[at + 1])]

    def _rises(self, predicted: np.ndarray) -> np.ndarray:
        losses = self._data.task.losses(self._truth, predicted)
        rises = [losses - self._losses, np.sqrt(losses) - np.sqrt(self._losses)]
        return np.array([rise.mean(axis=1) for rise in rises]) * self.weights


def _swap_groups(groups: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Return a donor for each row, (repeats, rows). A group's all come from one other group."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count, circle = len(sizes), rng.permutation(len(sizes))
    if len(groups) == count:
        repeats = min(repeats, count - 1)
    steps = np.resize(1 + rng.permutation(count - 1), repeats)[:, None]
    donor = circle[(np.argsort(circle)[group] + steps) % count]
    places = (np.cumsum(sizes) - sizes)[donor] + rng.integers(sizes[donor])
    return np.argsort(group, kind="stable")[places]


class Conditioning:
    """Linear regression on some inputs, over a sample of all rows. It never sees the outcome."""

    def __init__(self, data: Dataset, sample: np.ndarray, inputs: np.ndarray) -> None:
        self._values, self._sample, self._inputs = data.values, sample, inputs
        known = data.values[np.ix_(sample, inputs)]
        self._encoding = Encoding.fit(known, data.schema.is_category[inputs]).only("even")
        design = self._design(sample)
        gram = design.T @ design + 1e-3 * len(sample) * np.eye(design.shape[1])
        self._solver = np.linalg.solve(gram, design.T)

    def _design(self, rows: np.ndarray) -> np.ndarray:
        table = self._encoding.transform(self._values[np.ix_(rows, self._inputs)])
        return np.c_[np.ones(len(rows)), table]

    def predict(self, wanted: Encoding, rows: np.ndarray) -> np.ndarray:
        """Return what the inputs say of some encoded columns, for ``rows``."""
        owners, columns = np.unique(wanted.owners, return_inverse=True)
        recipes = wanted.columns.copy()
        recipes["owner"] = columns
        targets = Encoding(recipes).transform(self._values[np.ix_(self._sample, owners)])
        return self._design(rows) @ (self._solver @ targets)
