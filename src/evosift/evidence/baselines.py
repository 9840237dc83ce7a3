"""Standard models on the same folds, to show what the evolved networks add."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, lasso_path
from threadpoolctl import ThreadpoolController

from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, inner_folds, sample_of
from evosift.workers import checkpoint

MAX_ROWS = 20_000
"""Baselines learn from a sample of at most this many rows, which bounds their time."""
_MAX_BOOSTED_COLUMNS = 1000
"""Its time grows with them, and of more it gets the most correlated."""
_PENALTIES = 10.0 ** np.arange(5, -1.1, -1)
"""From a nearly constant model to a nearly free one, on standardised inputs."""
_threads = ThreadpoolController()


def baseline_predictions(data: Dataset, fold: Fold, seed: int) -> dict[str, np.ndarray]:
    """Fit a linear model, the lasso and boosting to a fold, and predict its held-out rows."""
    train = data.take(fold.train[sample_of(len(fold.train), MAX_ROWS, seed)])
    values = data.values[fold.test]
    rng = np.random.default_rng(seed)
    encoding = Encoding.fit(train.values, train.schema.is_category).only("even")
    table, new = encoding.transform(train.values), encoding.transform(values)
    # OpenMP's thread count belongs to the calling thread, so it has to be set here.
    with _threads.limit(limits=1, user_api="openmp"):
        linear = _linear(train, table, rng)(new)
        checkpoint()
        lasso = _lasso(train, table, rng)(new)
        checkpoint()
        return {"linear": linear, "lasso": lasso, "boosting": _boosting(train, table, seed)(new)}


def _fit(model: Any, data: Dataset, table: np.ndarray, rows: Any = slice(None)) -> Callable:
    """Fit a model, and return a function that predicts, with a column for every class."""
    truth, weights, n_classes = data.truth[rows], data.weights[rows], len(data.task.classes)
    if np.ptp(truth) == 0:
        constant = data.task.constant(truth, weights)
        return lambda new: np.repeat(constant[None], len(new), axis=0)
    model.fit(
        table[rows], truth, sample_weight=weights / weights.mean() if np.ptp(weights) else None
    )
    if not n_classes:
        return lambda new: model.predict(new).astype(float)
    return lambda new: model.predict_proba(new) @ np.eye(n_classes)[model.classes_]


def _linear(data: Dataset, table: np.ndarray, rng: np.random.Generator) -> Callable:
    """Fit ridge or logistic regression, with its penalty chosen on held-out groups."""
    classify = bool(data.task.classes)
    models = [LogisticRegression(warm_start=True) if classify else Ridge() for _ in range(6)]

    def fit(model: Any, penalty: float, rows: Any = slice(None)) -> Callable:
        return _fit(model.set_params(alpha=penalty), data, table, rows)

    folds, losses = inner_folds(data, rng), []
    for penalty in _PENALTIES:
        checkpoint()
        losses.append(
            sum(
                data.task.loss(
                    data.truth[test], fit(model, penalty, train)(table[test]), data.weights[test]
                )
                for model, (train, test) in zip(models, folds, strict=False)
            )
        )
        if len(losses) > 3 and losses[-1] > losses[-2] > losses[-3]:
            break
    return fit(models[-1], _PENALTIES[np.argmin(losses)])


def _lasso(data: Dataset, table: np.ndarray, rng: np.random.Generator) -> Callable:
    """Fit the lasso by least squares. Held-out groups choose its penalty, and calibrate classes."""
    outcome, folds = data.task.as_numbers(data.truth), inner_folds(data, rng)
    largest = np.abs(table.T @ (outcome - outcome.mean(axis=0))).max() / len(table) or 1.0
    penalties = largest * np.geomspace(1, 0.03 if table.shape[1] > len(table) else 0.003, 12)

    def path(rows: np.ndarray, count: int | None = None) -> Callable:
        roots = np.sqrt(data.weights[rows] / data.weights[rows].mean())[:, None]
        x, y = (np.average(a[rows], axis=0, weights=data.weights[rows]) for a in (table, outcome))
        centred = np.asfortranarray((table[rows] - x) * roots, np.float32)
        targets = ((outcome[rows] - y) * roots).astype(np.float32)
        options = {"alphas": penalties[:count], "tol": 1e-2, "max_iter": 100}
        weights = np.array([lasso_path(centred, each, **options)[1] for each in targets.T])
        return lambda new: np.einsum("nc,kca->ank", new - x, weights, optimize=True) + y

    held = data.take(rows := np.concatenate([fold.test for fold in folds]))
    predicted = np.concatenate([path(train)(table[test]) for train, test in folds], axis=1)
    best = int((((predicted - outcome[rows]) ** 2).sum(axis=2) @ held.weights).argmin())
    predict = path(np.arange(len(table)), best + 1)
    if not data.task.classes:
        return lambda new: predict(new)[-1, :, 0]
    centre = outcome.mean(axis=0)
    spread = ((predicted[best] - outcome[rows]) ** 2).mean() + 0.01
    chance = data.task.constant_logits(data.truth, data.weights)
    return lambda new: data.task.link(chance + (predict(new)[-1] - centre) / spread)


def _boosting(data: Dataset, table: np.ndarray, seed: int) -> Callable:
    """Fit histogram boosting. Of very many columns, it gets the most correlated."""
    n_classes = len(data.task.classes)
    columns: Any = slice(None)
    most = int(np.clip(2 * len(table), 100, _MAX_BOOSTED_COLUMNS))
    if table.shape[1] > most:
        outcome = data.task.as_numbers(data.truth)
        strength = np.abs(table.T @ (outcome - outcome.mean(axis=0))).max(axis=1)
        columns = np.sort(np.argsort(-strength, kind="stable")[:most])
    # Binned here, because scikit-learn takes 15 times as long when it has to bin weighted rows.
    bins = 255 if table.shape[1] <= 50 else 63  # fewer bins keep many columns quick
    edges = np.quantile(table[:, columns], np.linspace(0, 1, bins + 1)[1:-1], axis=0).T

    def binned(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([*map(np.searchsorted, edges, rows[:, columns].T, strict=True)])

    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    # The usual 20 rows to a leaf would leave a small table, or a rare class, with no split at all.
    leaf = int(np.clip(data.task.informative_groups(data.truth, np.arange(len(data))) // 8, 2, 20))
    model = kind(min_samples_leaf=leaf, random_state=seed, early_stopping=False)
    predict = _fit(model, data, binned(table))
    return lambda new: predict(binned(new))
