"""Every score, written once.

``truth`` holds values or class numbers. ``predicted`` holds values (rows,) or class probabilities
(rows, classes); of two classes, the second is the positive one. ``weights`` is one for each row.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

type Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], float]
"""(truth, predicted, weights) → a number."""

SMALLEST_PROBABILITY = 1e-7
"""About what float32 networks can tell from 0. It keeps logarithms finite."""


def mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the weighted mean."""
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def variance(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the weighted variance."""
    shifted = values - values[:1]  # so that rounding cannot give a constant some variance
    return mean((shifted - mean(shifted, weights)) ** 2, weights)


def log_losses(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return each row's log loss. ``predicted`` may have leading axes."""
    return -np.log(np.maximum(predicted[..., np.arange(len(truth)), truth], SMALLEST_PROBABILITY))


def r2(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the share of variance explained, or NaN if there is no variance."""
    spread = variance(truth, weights)
    return 1 - mean((predicted - truth) ** 2, weights) / spread if spread > 0 else np.nan


def placements(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, strata: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare each row with the rows of the other class in its stratum.

    Return the weight of those that it is rightly ordered against, ties counting half, and the
    weight of them all.
    """
    order = np.lexsort((scores, strata))
    is_positive, weight, score, stratum = (a[order] for a in (positive, weights, scores, strata))
    opens_stratum = np.append(True, stratum[1:] != stratum[:-1])
    opens_tie = opens_stratum | np.append(True, score[1:] != score[:-1])

    def span(opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        edges, run = np.append(np.flatnonzero(opens), len(opens)), np.cumsum(opens)
        return edges[run - 1], edges[run]

    (first, end), (tie_first, tie_end) = span(opens_stratum), span(opens_tie)
    right, met = np.empty(len(order)), np.empty(len(order))
    for side in (True, False):
        mine = is_positive == side
        others = np.append(0.0, np.cumsum(weight * ~mine))
        level = (others[tie_first] + others[tie_end]) / 2
        right[order[mine]] = (level - others[first] if side else others[end] - level)[mine]
        met[order[mine]] = (others[end] - others[first])[mine]
    return right, met


def contrasts(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the (is positive, score) pairs whose AUCs are averaged: each class and the rest."""
    classes = [1] if predicted.shape[1] == 2 else range(predicted.shape[1])
    return [(truth == k, predicted[:, k]) for k in classes]


def auc(
    truth: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> float:
    """Return the area under the ROC curve, or NaN if no two classes meet.

    With ``strata``, only rows of the same stratum are compared. Predictions of different folds
    come from different models, and ranking them together would score those models' offsets.
    """
    if np.isnan(predicted).any():  # these would be ranked by row number
        return np.nan
    weights = np.ones(len(truth)) if weights is None else weights
    strata = np.zeros(len(truth), int) if strata is None else strata
    areas = []
    for positive, scores in contrasts(truth, predicted):
        right, met = placements(positive, scores, weights, strata)
        if (pairs := (weights * met).sum()) > 0:
            areas.append((weights * right).sum() / pairs)
    return float(np.mean(areas)) if areas else np.nan


def auc_of_any_fold(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """A fold of one class has no AUC. It counts the mean probability given to that class."""
    if truth.min() == truth.max():
        return mean(predicted[:, truth[0]], weights)
    return auc(truth, predicted, weights)


def confusion(
    truth: np.ndarray, decided: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the weight of each (true class, decided class)."""
    cells = np.bincount(truth * n_classes + decided, weights, n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(float)


def recalls(table: np.ndarray) -> np.ndarray:
    """Return the share of each class that is decided rightly, from a confusion table."""
    totals = table.sum(axis=1)
    return np.divide(table.diagonal(), totals, out=np.full(len(table), np.nan), where=totals > 0)


def accuracy(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the share of rows whose likeliest class is the true one."""
    return mean(predicted.argmax(axis=1) == truth, weights)


def false_positives(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """Return the share of all rows that are wrongly called positive."""
    return mean(predicted.argmax(axis=1) > truth, weights)


def false_negatives(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """Return the share of all rows that are wrongly called negative."""
    return mean(predicted.argmax(axis=1) < truth, weights)


def pool_means(values: np.ndarray, pools: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the values, or of each of their columns, in pools 0, 1, 2..."""
    totals = np.bincount(pools, weights)
    if values.ndim == 2:
        places, shape = (pools, np.arange(len(pools))), (len(totals), len(pools))
        return sparse.csr_array((weights / totals[pools], places), shape) @ values
    return np.bincount(pools, values * weights) / totals


def decide(predicted: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the class whose probability stands highest over its threshold.

    With the classes' shares in training as thresholds, that gives the best balanced accuracy.
    """
    return (predicted / np.maximum(thresholds, SMALLEST_PROBABILITY)).argmax(axis=1)
