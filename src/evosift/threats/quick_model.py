"""A model that is fitted in milliseconds and can recognise a row, as flexible models do."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from evosift.tables.splits import Fold, members_of

MOST_ROWS = 600
"""Its time grows with their cube."""
_PENALTIES = (0.05, 0.5, 5.0)
"""From following every row to following only broad trends."""


def distances(table: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance between each pair of rows."""
    gram = (table @ table.T).astype(float)
    lengths = gram.diagonal()
    return np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * gram, 0))


class QuickModel:
    """Ridge regression of ``outcome`` (rows, outputs), with a linear and a Laplace kernel."""

    def __init__(self, table: np.ndarray, outcome: np.ndarray) -> None:
        self.outcome = outcome - outcome.mean(axis=0)
        centred, apart = table - table.mean(axis=0), distances(table)
        linear = (centred @ centred.T).astype(float)
        near = np.exp(-2 * apart / (apart.mean() or 1))
        self._kernel = 1 + near + linear / (linear.diagonal().mean() or 1)

    def errors_without(self, *labellings: np.ndarray) -> list[np.ndarray]:
        """Return the errors when each label's rows are held out together, for each labelling."""
        found: list[list[np.ndarray]] = [[] for _ in labellings]
        held_out = [members_of(labels) for labels in labellings]
        for penalty in _PENALTIES:
            inverse = linalg.inv(self._kernel + penalty * np.eye(len(self.outcome)), assume_a="pos")
            weights = inverse @ self.outcome
            for own, sets in zip(found, held_out, strict=True):
                own.append(weights / inverse.diagonal()[:, None])
                for rows in (rows for rows in sets if len(rows) > 1):
                    own[-1][rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
        return [min(each, key=lambda errors: (errors**2).sum()) for each in found]

    def errors_of(self, folds: Sequence[Fold]) -> np.ndarray:
        """Return the errors of the folds' held-out rows, end to end."""

        def errors(fold: Fold, penalty: float) -> np.ndarray:
            known = self._kernel[np.ix_(fold.train, fold.train)] + penalty * np.eye(len(fold.train))
            weights = linalg.solve(known, self.outcome[fold.train], assume_a="pos")
            return self.outcome[fold.test] - self._kernel[np.ix_(fold.test, fold.train)] @ weights

        found = (np.vstack([errors(fold, penalty) for fold in folds]) for penalty in _PENALTIES)
        return min(found, key=lambda each: (each**2).sum())
