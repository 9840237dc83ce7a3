"""How much a fitted scikit-learn model leans on each column, judged on its training rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing

RESPONSES = ("decision_function", "predict_proba", "predict")


def stated_reliance(model: Any, X: Any) -> np.ndarray | None:
    """Return importances, or coefficients times their inputs' spread, if the model has either.

    A pipeline qualifies if each column that reaches its last step is one input under its own name.
    """
    final = model[-1] if isinstance(model, Pipeline) else model
    stated: Any = getattr(final, "coef_", None)
    is_linear = stated is not None
    if not is_linear and (stated := getattr(final, "feature_importances_", None)) is None:
        return None
    stated = np.atleast_2d(stated.toarray() if sparse.issparse(stated) else stated)
    count = X.shape[1]
    has_steps = isinstance(model, Pipeline) and len(model) > 1
    owners = _owners(model[:-1], X) if has_steps else np.arange(count)
    if owners is None or stated.shape[1] != len(owners):
        return None
    sizes = np.sqrt((stated.astype(float) ** 2).sum(axis=0))
    if is_linear:
        reached = model[:-1].transform(X) if has_steps else X
        sizes *= np.sqrt(StandardScaler(with_mean=False).fit(reached).var_)
    return np.bincount(owners, sizes, count)


def _owners(steps: Pipeline, X: Any) -> np.ndarray | None:
    """Return the input behind each column that the steps put out, if their names tell."""
    names = X.columns if isinstance(X, pd.DataFrame) else [f"x{i}" for i in range(X.shape[1])]
    try:
        owners = pd.Index(names).get_indexer(steps.get_feature_names_out())
    except AttributeError, ValueError:  # a step that does not name its output
        return None
    return owners if (owners >= 0).all() else None


def reliance_by_permutation(model: Any, X: Any, rng: np.random.Generator) -> np.ndarray:
    """Return how far the model's output moves when each column is shuffled (root mean square).

    A fall in score would say little here: on its training rows, a flexible model's is saturated.
    """
    respond = next(getattr(model, name) for name in RESPONSES if hasattr(model, name))
    n_rows, count = X.shape
    size = min(n_rows, max(32, min(256, 2**24 // count**2)))  # the work grows with count²
    sample = _safe_indexing(X, rng.permutation(n_rows)[:size])
    before = np.asarray(respond(sample)).reshape(size, -1)
    moves = []
    at_once = max(1, 2**21 // (size * count))
    for start in range(0, count, at_once):
        columns = range(start, min(start + at_once, count))
        after = np.asarray(respond(_shuffled_copies(sample, columns)))
        after = after.reshape(len(columns), size, -1)
        change = after - before if before.dtype.kind == "f" else after != before
        moves.append(np.sqrt((change.astype(float) ** 2).mean(axis=(1, 2))))
    return np.concatenate(moves)


def _shuffled_copies(sample: Any, columns: range) -> Any:
    """Stack a copy of the shuffled rows for each column, with that column moved one row on."""
    if sparse.issparse(sample):
        return sparse.csr_array(_shuffled_copies(sample.toarray(), columns))
    size = len(sample)
    rows = np.tile(np.arange(size), len(columns))
    copies = sample.take(rows, axis=0)
    for copy, column in enumerate(columns):
        block = slice(copy * size, (copy + 1) * size)
        if isinstance(sample, pd.DataFrame):
            copies.iloc[block, column] = sample.iloc[np.roll(rows[:size], 1), column].array
        else:
            copies[block, column] = np.roll(sample[:, column], 1)
    return copies.reset_index(drop=True) if isinstance(copies, pd.DataFrame) else copies
