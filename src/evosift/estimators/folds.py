"""The folds of a search, from a user's ``cv``: a number, a splitter, or a list of (train, test)."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import _safe_indexing

from evosift.errors import EvosiftError
from evosift.estimators.inputs import group_numbers
from evosift.tables.dataset import Dataset
from evosift.tables.schema import Schema
from evosift.tables.splits import Fold, copies, inner_folds, keep_apart, make_split
from evosift.tasks import task_of


def search_folds(
    cv: Any, data: Dataset, kept: np.ndarray, given: tuple[Any, Any, Any], rng: np.random.Generator
) -> list[Fold]:
    """Return folds of ``data``, which holds the ``kept`` rows of the ``given`` X, y and groups."""
    if cv is None:
        return inner_folds(data, rng)
    if isinstance(cv, Integral) and int(cv) >= 2:
        return make_split(data, int(cv), 1, rng).folds
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise EvosiftError(
            f"cv must be 2 or more folds, a splitter, or a list of (train, test), not {cv!r}."
        )
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        splits = _split(cv, given, kept)
    else:  # these number the rows as given
        place, rows = np.cumsum(kept) - 1, np.arange(len(kept))
        listed = cv.split() if isinstance(cv, PredefinedSplit) else cv
        splits = [[place[rows[side][kept[side]]] for side in split] for split in listed]
    folds = [Fold(np.asarray(train), np.asarray(test)) for train, test in splits if len(test)]
    if not folds:
        raise EvosiftError("cv gave no split that holds rows out.")
    return keep_apart(folds, data.groups)


def _split(splitter: Any, given: tuple[Any, Any, Any], kept: np.ndarray) -> list[Any]:
    X, y, groups = given
    y, groups = (None if each is None else np.asarray(each)[kept] for each in (y, groups))
    X = X if kept.all() else _safe_indexing(X, np.flatnonzero(kept))
    with warnings.catch_warnings():  # groups are kept apart afterwards, whatever the splitter does
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return list(splitter.split(X, y, groups))


def model_folds(
    estimator: Any,
    cv: Any,
    X: Any,
    y: Any,
    groups: Any,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> list[Fold]:
    """Return folds for any ``X`` and ``y`` that an estimator accepts, without weightless rows."""
    kept = weights > 0
    rows = np.flatnonzero(kept)
    if len(rows) < 2:
        raise EvosiftError(f"X has {len(rows)} sample(s), but a search needs at least 2.")
    values = _comparable(X, len(kept))[rows]
    truth, classes = _strata(y, kept, is_classifier(estimator))
    numbers = copies(values) if groups is None else group_numbers(groups, kept)
    data = Dataset(Schema(()), task_of("y", classes), values, truth, numbers, weights[rows])
    folds = search_folds(cv, data, kept, (X, y, groups), rng)
    return [Fold(rows[train], rows[test]) for train, test in folds]


def _comparable(X: Any, n_rows: int) -> np.ndarray:
    """Return numbers in which copies of a row can be found. Only a dense table has copies."""
    if sparse.issparse(X) or len(getattr(X, "shape", ())) != 2 or not X.shape[1]:
        return np.arange(n_rows)[:, None]
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(float)
    return np.column_stack([pd.factorize(column.astype(str))[0] for _, column in frame.items()])


def _strata(y: Any, kept: np.ndarray, classify: bool) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return what to spread over the folds. With no outcome, or several, there is nothing."""
    column = np.asarray(y).squeeze()
    if column.ndim == 1 and classify:
        codes, classes = pd.factorize(column[kept], use_na_sentinel=False)
        return codes, tuple(range(len(classes)))
    if column.ndim == 1 and column.dtype.kind in "biuf":
        return column[kept].astype(float), ()
    return np.zeros(kept.sum()), ()
