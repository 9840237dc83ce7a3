"""Rankings of the inputs by cheap methods, from which evolution starts on short lists.

Pruning from thousands of inputs is too far to walk. Each ranking is made once for every inner
fold, from its training rows alone, and once from all rows.
"""

from collections.abc import Sequence

import numpy as np

from evosift.nets.closed_form import LeastSquares, bagged_lasso, best_held_out
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, sample_of
from evosift.workers import Workers

_MOST_CELLS, _MOST_ROWS = 2e7, 1500
"""These bound the time. So many rows find any input that a short list would hold."""
_LONGEST_PATH = 150
"""Beyond so many columns, a ranking goes on by the bagged lasso and then by correlation."""


def starting_rankings(
    data: Dataset, encoding: Encoding, folds: Sequence[Fold], size: int, seed: int, workers: Workers
) -> list[np.ndarray]:
    """Return each method's merits (folds + 1, inputs), with care for the first ``size`` inputs."""
    even = encoding.only("even")
    count = int(np.clip(_MOST_CELLS / len(even.columns), 200, _MOST_ROWS))

    def rank(number: int, rows: np.ndarray) -> list[np.ndarray]:
        rng = np.random.default_rng([seed, number])
        some = data.take(rows[sample_of(len(rows), count, rng)])
        targets = some.task.as_numbers(some.truth)
        targets = targets / (targets.std() or 1)
        problem = LeastSquares.of(even.transform(some.values), targets, some.weights, some.groups)
        return [_merits(order, even.owners) for order in _orders(problem, size, rng)]

    parts = [*(fold.train for fold in folds), np.arange(len(data))]
    return [*np.stack(workers.map(rank, range(len(parts)), parts), axis=1)]


def _orders(problem: LeastSquares, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Order the columns towards the bagged lasso, by the lasso's path, and towards ridge."""
    sparse, length = bagged_lasso(problem, rng), min(2 * size, _LONGEST_PATH)
    alone = (problem.covariances(problem.targets) ** 2).sum(axis=1)
    rest = np.lexsort((-alone, -(sparse**2).sum(axis=1)))
    paths = [
        _forward(problem, problem.table @ sparse, rest[: 3 * length // 2], length, 0.1),
        _lasso_path(problem, length),
        _forward(
            problem,
            (problem.targets + best_held_out(problem)) / 2,
            rest[: 20 * length],
            length,
            1.0,
        ),
    ]
    return [np.concatenate([path, rest]) for path in paths]


def _forward(
    problem: LeastSquares, targets: np.ndarray, pool: np.ndarray, length: int, penalty: float
) -> np.ndarray:
    """Add the column of ``pool`` that most improves a ridge fit, again and again."""
    table = problem.table[:, pool] * np.sqrt(problem.shares)[:, None]
    slopes = problem.covariances(targets)[pool].astype(float)
    variances = (table**2).sum(axis=0).astype(float) + penalty
    factors, chosen = np.zeros((0, len(pool))), list[int]()
    for _ in range(min(length, len(pool))):
        gains = (slopes**2).sum(axis=1) / np.maximum(variances, penalty)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        root = np.sqrt(variances[best])
        factor = (table.T @ table[:, best] - factors.T @ factors[:, best]) / root
        slopes = slopes - np.outer(factor, slopes[best] / root)
        variances, factors = variances - factor**2, np.vstack([factors, factor])
    return pool[chosen]


def _lasso_path(problem: LeastSquares, length: int) -> np.ndarray:
    """Return columns as they enter a stagewise fit, which also takes several outputs at once."""
    slopes, entered = problem.covariances(problem.targets), dict[int, np.ndarray]()
    for _ in range(15 * length):
        best = int(np.einsum("ck,ck->c", slopes, slopes).argmax())
        if best not in entered:
            entered[best] = problem.covariances(problem.table[:, [best]])
            if len(entered) == length:
                break
        # A little ridge lets in a second of two like columns, as the elastic net does.
        step = 0.2 * slopes[best] / (max(entered[best][best, 0], 1.0) + 0.3)
        slopes -= entered[best] * step
        slopes[best] -= 0.3 * step
    return np.array([*entered])


def _merits(order: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Give each input a merit up to 1, by the first of its columns in ``order``."""
    first = np.unique(owners[order], return_index=True)[1]
    return 1 / (1 + np.argsort(np.argsort(first)))
