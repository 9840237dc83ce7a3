"""Held-out predictions seen from other sides: decisions, ROC, calibration and errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from evosift import metrics
from evosift.evidence.held_out import HeldOut
from evosift.evidence.nested import FoldResult
from evosift.evidence.records import Tables
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Split


def confusion(held_out: HeldOut) -> np.ndarray:
    """Return the weight of each (true, decided) class, by each fold's own threshold."""
    decided = metrics.decide(held_out.predicted, held_out.expected)
    table = metrics.confusion(
        held_out.truth, decided, held_out.predicted.shape[1], held_out.weights
    )
    return table / table.sum() * len(np.unique(held_out.rows))


def prediction_tables(data: Dataset, split: Split, results: Sequence[FoldResult]) -> Tables:
    """Return every held-out prediction, and the tables that sum them up."""
    held_out, task = HeldOut.of(data, split.folds, [each.predicted for each in results]), data.task
    repeat, fold = np.divmod(held_out.folds, split.n_folds)
    columns = {
        "row": data.row_numbers[held_out.rows],
        "repeat": repeat + 1,
        "fold": fold + 1,
        "weight": held_out.weights,
        "observed": task.labels(held_out.truth),
        **task.columns(held_out.predicted, held_out.expected),
    }
    tables = {"held_out": pd.DataFrame(columns, held_out.rows).sort_values(["repeat", "row"])}
    if task.classes:
        tables |= class_tables(held_out.at_headline_level(data), task.classes)
    if data.subjects is not None:
        tables["groups"] = by_group(held_out, data.subjects, task.classes)
    return tables


def class_tables(held_out: HeldOut, classes: tuple[Any, ...]) -> dict[str, pd.DataFrame]:
    """Return the confusion table, and ROC and calibration curves of each class against the rest."""
    labels = [str(label) for label in classes]
    shown = range(len(labels)) if len(labels) > 2 else [1]
    pairs = pd.MultiIndex.from_product([labels, labels], names=["true", "predicted"])
    return {
        "confusion": pairs.to_frame(index=False).assign(count=confusion(held_out).ravel()),
        "roc": pd.concat([_roc(held_out, k).assign(label=labels[k]) for k in shown]),
        "calibration": pd.concat(
            [_calibration(held_out, k).assign(label=labels[k]) for k in shown]
        ),
    }


def _roc(held_out: HeldOut, label: int) -> pd.DataFrame:
    """Average the folds' curves by their pairs, so that the area is the headline's."""
    scores, strata = held_out.comparable()
    positive, weights = held_out.truth == label, held_out.weights
    rates = np.linspace(0, 1, 201)
    curves, pairs = [], []
    for rows in (strata == stratum for stratum in np.unique(strata)):
        if count := weights[rows & positive].sum() * weights[rows & ~positive].sum():
            false, true, _ = roc_curve(
                positive[rows], scores[rows, label], sample_weight=weights[rows]
            )
            curves.append(np.interp(rates, false, true))
            pairs.append(count)
    found = np.average(curves, axis=0, weights=pairs) if curves else np.full(len(rates), np.nan)
    return pd.DataFrame({"false_positive_rate": rates, "true_positive_rate": found})


def _calibration(held_out: HeldOut, label: int) -> pd.DataFrame:
    n_rows, predicted = len(np.unique(held_out.rows)), held_out.predicted[:, label]
    edges = np.quantile(predicted, np.linspace(0, 1, 1 + min(max(n_rows // 15, 3), 10))[1:-1])
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    means = metrics.pool_means(np.c_[predicted, held_out.truth == label], bins, held_out.weights)
    counts = np.bincount(bins) * n_rows / len(bins)
    return pd.DataFrame({"predicted": means[:, 0], "observed": means[:, 1], "count": counts})


def by_group(held_out: HeldOut, labels: np.ndarray, classes: tuple[Any, ...]) -> pd.DataFrame:
    """Return how each group fared, by the number that the report gives it and by its label."""
    numbers, first, group = np.unique(held_out.groups, return_index=True, return_inverse=True)
    truth, predicted = held_out.truth, held_out.predicted
    columns = {"loss": held_out.task.losses(truth, predicted)}
    if not classes:
        columns |= {"observed": truth, "predicted": predicted}
    else:
        columns["accuracy"] = metrics.decide(predicted, held_out.expected) == truth
        if len(classes) == 2:
            columns |= {"observed": truth, "predicted": predicted[:, 1]}
    means = {name: metrics.pool_means(v, group, held_out.weights) for name, v in columns.items()}
    rows = np.bincount(group[np.unique(held_out.rows, return_index=True)[1]])
    return pd.DataFrame(
        {"number": numbers + 1, "group": labels[held_out.rows[first]], "rows": rows, **means}
    )
