"""Every score, written once.

``truth`` holds values or class numbers. ``predicted`` holds values (rows,) or class probabilities
(rows, classes); of two classes, the second is the positive one. ``weights`` is one for each row.
"""

import numpy as np

_SMALLEST_PROBABILITY = 1e-7


def mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the weighted mean."""
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def row_losses(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return each row's squared error, or its log loss where ``truth`` is class numbers.

    ``predicted`` may have leading axes, one entry for each model or repeat.
    """
    if truth.dtype.kind == "f":
        return (predicted - truth) ** 2
    return -np.log(np.maximum(predicted[..., np.arange(len(truth)), truth], _SMALLEST_PROBABILITY))


def loss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the mean squared error, or the mean log loss."""
    return mean(row_losses(truth, predicted), weights)


def class_shares(truth: np.ndarray, n_classes: int, weights: np.ndarray | None) -> np.ndarray:
    """Return each class's share of the weight."""
    totals = np.bincount(truth, weights, n_classes)
    return totals / totals.sum()


def chance_loss(truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the loss of the best constant prediction: the variance, or the entropy."""
    if truth.dtype.kind == "f":
        shifted = truth - truth[:1]  # so that rounding cannot give a constant some variance
        return mean((shifted - mean(shifted, weights)) ** 2, weights)
    return mean(-np.log(np.maximum(class_shares(truth, 0, weights)[truth], 1e-300)), weights)


def r2(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the share of variance explained, or NaN if there is no variance."""
    variance = chance_loss(truth, weights)
    return 1 - loss(truth, predicted, weights) / variance if variance > 0 else np.nan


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


def best_constant(truth: np.ndarray, n_classes: int, weights: np.ndarray | None) -> np.ndarray:
    """Return the prediction of a model without inputs: the classes' shares, or else the mean."""
    return class_shares(truth, n_classes, weights) if n_classes else np.array(mean(truth, weights))


def pool_means(values: np.ndarray, pools: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the values, or of each of their columns, in pools 0, 1, 2..."""
    if values.ndim == 2:
        return np.column_stack([pool_means(column, pools, weights) for column in values.T])
    return np.bincount(pools, values * weights) / np.bincount(pools, weights)


def thresholds(shares: np.ndarray) -> np.ndarray:
    """Return the probability that each class is measured against, from its share in training.

    Where one class is over twice as common as another, the likeliest class is too seldom the rare
    one. Each class then has to beat its own share, which gives the best balanced accuracy.
    """
    lopsided = shares.max(axis=-1, keepdims=True) > 2 * shares.min(axis=-1, keepdims=True)
    return np.where(lopsided, np.maximum(shares, 1e-6), 1 / shares.shape[-1])


def decide(predicted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the class that stands highest over its threshold."""
    return (predicted / thresholds(shares)).argmax(axis=1)
