"""Networks that are fitted by least squares, in milliseconds and without gradient steps.

With fewer rows than columns they work in the space of rows, and still return weights on columns.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

_BAGS, _STEPS, _STEP = 24, 40, 0.2
"""Each bag takes so many steps, each this share of the way. More cost time for no gain."""
_MOST_SCREENED = 1500
"""The columns that correlate best alone. Few steps ever reach past them."""


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Rows to fit. ``table`` and ``targets`` are centred, and ``shares`` sum to 1."""

    table: np.ndarray
    targets: np.ndarray
    shares: np.ndarray
    groups: np.ndarray
    """Numbered from 0."""
    table_mean: np.ndarray
    target_mean: np.ndarray

    @classmethod
    def of(
        cls, table: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray
    ) -> Self:
        """Centre some rows. Their targets are (rows, outputs)."""
        shares = (weights / weights.sum()).astype(np.float32)
        x, y = shares @ table, shares @ targets
        numbers = np.unique(groups, return_inverse=True)[1]
        return cls(table - x, (targets - y).astype(np.float32), shares, numbers, x, y)

    @property
    def n_groups(self) -> int:
        """The number of independent groups."""
        return int(self.groups.max()) + 1

    def covariances(self, targets: np.ndarray) -> np.ndarray:
        """Return each column's covariance with each of some targets."""
        return self.table.T @ (targets * self.shares[:, None]).astype(np.float32)


class Solution(NamedTuple):
    """Weights (columns, outputs), and each row's prediction by a fit without that row."""

    weights: np.ndarray
    held_out: np.ndarray


def ridge(problem: LeastSquares, penalty: float) -> Solution:
    """Solve in the space of rows or of columns, whichever is smaller.

    ``penalty`` is the expected ratio of noise to signal, so it means the same at any size.
    """
    roots = np.sqrt(problem.shares)[:, None]
    x, y = problem.table * roots, problem.targets * roots
    is_wide = x.shape[1] > len(x)
    gram = (x @ x.T if is_wide else x.T @ x).astype(float)
    strength = penalty * (gram.trace() or 1) / problem.n_groups
    inverse = linalg.inv(gram + strength * np.eye(len(gram)), assume_a="pos").astype(np.float32)
    weights = x.T @ (inverse @ y) if is_wide else inverse @ (x.T @ y)
    errors = y - x @ weights
    unexplained = strength * inverse.diagonal() if is_wide else 1 - ((x @ inverse) * x).sum(axis=1)
    # The mean was fitted too, which leaves a share less to each row's own error.
    left = np.maximum(unexplained - problem.shares, 1e-4)[:, None]
    return Solution(weights, problem.targets - errors / roots / left)


def denoised(problem: LeastSquares) -> np.ndarray:
    """Return the mean of the targets and their best held-out predictions by ridge."""
    found = (ridge(problem, penalty).held_out for penalty in (0.1, 1.0, 8.0))
    best = min(found, key=lambda each: (problem.shares @ (each - problem.targets) ** 2).sum())
    both = (problem.targets + best) / 2
    return both - problem.shares @ both


def bagged_lasso(problem: LeastSquares, rng: np.random.Generator) -> np.ndarray:
    """Return the mean weights of forward stagewise fits, each to half the groups and columns.

    Small steps follow the lasso's path (Efron et al. 2004), and the mean of many is steadier.
    """
    strengths = (problem.covariances(problem.targets) ** 2).sum(axis=1)
    screened = np.argsort(-strengths, kind="stable")[:_MOST_SCREENED]
    table, bags = np.ascontiguousarray(problem.table[:, screened].T), np.arange(_BAGS)
    halves = rng.permuted(np.tile(np.arange(problem.n_groups) % 2 == 0, (_BAGS, 1)), axis=1)
    shares = halves[:, problem.groups] * problem.shares
    shares /= shares.sum(axis=1, keepdims=True)
    means = shares @ table.T
    variances = np.maximum(problem.shares @ table.T**2, 0.25)  # a rare level takes no huge steps
    offered = (rng.random(means.shape) < 0.5) / variances.astype(np.float32)
    left = problem.targets.T - (shares @ problem.targets)[:, :, None]  # (bags, outputs, rows)
    weights = np.zeros((len(strengths), left.shape[1]), np.float32)
    for _ in range(_STEPS):
        slopes = (left * shares[:, None]).reshape(-1, left.shape[2]) @ table.T
        slopes = slopes.reshape(_BAGS, left.shape[1], -1)
        best = (np.einsum("bkc,bkc->bc", slopes, slopes) * offered).argmax(axis=1)
        steps = _STEP * slopes[bags, :, best] / variances[best, None]
        left -= steps[:, :, None] * (table[best] - means[bags, best, None])[:, None]
        np.add.at(weights, screened[best], steps / _BAGS)
    return weights


def fixed_layer(
    problem: LeastSquares, units: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return random weights and biases for a tanh layer, under which ridge acts like a kernel.

    With more columns than units, random directions would miss the rows, so they mix the rows.
    """
    rows, columns = problem.table.shape
    weights = rng.standard_normal((rows if columns > units else columns, units), np.float32)
    if columns > units:
        weights = problem.table.T @ weights
    sums = problem.table @ weights
    spreads = np.sqrt(problem.shares @ sums**2) + np.float32(1e-6)
    return weights / spreads, rng.standard_normal(units, np.float32)


class RowSpace(NamedTuple):
    """Principal components of some ``rows``, which hold all that their columns can teach."""

    rows: np.ndarray
    mixtures: np.ndarray
    """(rows, components): each component's direction is this mixture of the rows."""
    components: np.ndarray
    """For every row of the table. Their mean variance is 1, like that of encoded columns."""

    @classmethod
    def of(cls, table: np.ndarray, rows: np.ndarray) -> Self:
        """Find them through the rows' products with each other."""
        products = table @ table[rows].T
        values, vectors = np.linalg.eigh(products[rows].astype(float))
        values = np.maximum(values, 1e-12)
        kept = values >= 1e-6 * values[-1]
        scale = np.sqrt(values[kept] * values[kept].mean() / len(rows))
        mixtures = (vectors[:, kept] / scale).astype(np.float32)
        return cls(rows, mixtures, np.ascontiguousarray(products @ mixtures))

    def on_columns(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Turn weights on the components into weights on the columns that give the same sums."""
        by_row = np.zeros((len(table), weights.shape[1]), np.float32)
        by_row[self.rows] = self.mixtures @ weights
        return table.T @ by_row
