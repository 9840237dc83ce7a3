"""What the estimators accept as ``X``, ``y``, ``groups``, ``sample_weight`` and a seed."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from evosift.errors import EvosiftError, listing
from evosift.tables.cells import tidy_frame
from evosift.tables.dataset import Dataset
from evosift.tables.schema import Schema
from evosift.tables.splits import copies
from evosift.tasks import task_of


def seed_from(random_state: Any) -> int:
    """Return a seed below 2³², without touching NumPy's global state."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**32))
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**32:
            raise EvosiftError(f"The seed must be from 0 to {2**32 - 1}, not {random_state}.")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def unnamed(count: int) -> list[str]:
    """Return the names of columns that have none."""
    return [f"x{position}" for position in range(count)]


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return an array or a pandas or Polars frame as a pandas frame, and whether it had names."""
    if not isinstance(X, pd.DataFrame):
        if hasattr(X, "to_pandas") and hasattr(X, "columns"):
            X = X.to_pandas()
        else:
            X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)
    if X.columns.equals(pd.RangeIndex(X.shape[1])):
        return X.set_axis(unnamed(X.shape[1]), axis=1), False
    X = X.set_axis([str(label) for label in X.columns], axis=1)
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique()
        raise EvosiftError(f"Several columns are called {listing(repeated)}. Rename them.")
    return X, True


def record_inputs(estimator: Any, frame: pd.DataFrame, named: bool) -> None:
    """Set scikit-learn's ``n_features_in_`` and ``feature_names_in_``."""
    estimator.n_features_in_ = frame.shape[1]
    if named:
        estimator.feature_names_in_ = np.array(frame.columns, object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def input_names(estimator: Any) -> list[str]:
    """Return the names of the columns that an estimator was fitted on."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return unnamed(estimator.n_features_in_)


def frame_like_training(estimator: BaseEstimator, X: Any) -> pd.DataFrame:
    """Name new columns as in training: by position, unless both tables have names."""
    frame, named = as_frame(X)
    names = input_names(estimator)
    had_names = hasattr(estimator, "feature_names_in_")
    if named and (had_names or set(frame.columns) <= set(names)):
        return frame
    if isinstance(X, pd.DataFrame):  # its columns may be numbered, and yet in another order
        labels = X.columns.map(str if had_names else "x{}".format)
        if set(labels) <= set(names) or set(names) <= set(labels):
            return frame.set_axis(labels, axis=1)
    check_width(estimator, frame.shape[1])
    return frame.set_axis(names, axis=1)


def check_width(estimator: Any, n_columns: int) -> None:
    """Refuse columns that must be matched by position, if their number has changed."""
    if n_columns != estimator.n_features_in_:
        raise EvosiftError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def require_target(y: Any) -> None:
    """Refuse a missing ``y``."""
    if y is None:
        raise EvosiftError("This estimator requires y to be passed, but the target y is None.")


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return a weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise EvosiftError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if (weights < 0).any() or not weights.any():
        raise EvosiftError(
            "sample_weight must not be negative, and some weight must be above zero."
        )
    return weights


def read_targets(y: Any, kept: np.ndarray, classify: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the kept rows' floats or class numbers, and the classes."""
    require_target(y)
    y = column_or_1d(np.asarray(y), warn=True)
    check_consistent_length(y, kept)
    y = y[kept]
    if not classify:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), np.zeros(0)
    if pd.isna(y).any():
        raise EvosiftError("Input y contains NaN. Drop the rows that have no label.")
    if y.dtype == object and not isinstance(y[0], str):
        y = np.array(y.tolist())
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise EvosiftError(f"y has one class, {classes[0]!r}, so there is nothing to tell apart.")
    return codes.astype(np.int64), classes


def read_dataset(
    frame: pd.DataFrame, y: Any, groups: Any, sample_weight: Any, classify: bool
) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """Return the rows that have weight, the classes, and which rows those are."""
    weights = read_weights(sample_weight, len(frame))
    kept = weights > 0
    if kept.sum() < 2 or not frame.shape[1]:
        raise EvosiftError(
            f"X has {kept.sum()} sample(s) and {frame.shape[1]} feature(s), but a search needs at "
            "least 2 samples and 1 feature."
        )
    truth, classes = read_targets(y, kept, classify)
    frame = tidy_frame(frame if kept.all() else frame[kept]).settled().frame
    schema = Schema.of(frame)
    values = schema.read(frame)
    task = task_of(str(getattr(y, "name", None) or "y"), tuple(classes.tolist()))
    numbers = copies(values) if groups is None else group_numbers(groups, kept)
    return Dataset(schema, task, values, truth, numbers, weights[kept]), classes, kept


def group_numbers(groups: Any, kept: np.ndarray) -> np.ndarray:
    """Number the kept rows' groups."""
    groups = column_or_1d(np.asarray(groups), input_name="groups")
    check_consistent_length(groups, kept)
    numbers = pd.factorize(groups[kept])[0]
    if (numbers < 0).any():
        raise EvosiftError(f"groups is missing for {(numbers < 0).sum():,} rows. Fill it in.")
    return numbers
