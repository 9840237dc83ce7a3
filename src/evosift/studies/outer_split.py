"""The outer folds of a study: ours, forward in time, or the user's own."""

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.cells import level_key
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Split, copies, given_folds, keep_apart, make_split

_NEVER_HELD_OUT = ("train", "training", "-1")
_NEVER_LEARNT = ("test", "testing", "holdout", "hold-out", "heldout", "held-out", "held out")
_MAX_OWN_FOLDS = 200


def outer_split(
    data: Dataset, config: StudyConfig, column: pd.Series | None, is_test: np.ndarray | None
) -> Split:
    """Split by the user's fold ``column`` or held-out table, or else make folds."""
    if (is_test is not None) + (column is not None) + (data.order is not None) > 1:
        raise EvosiftError("--test, --fold and --order each decide the split. Give one of them.")
    if is_test is not None:
        return _own_split(data, np.where(is_test, "test", "train"), "the two tables")
    if column is not None:
        if column.isna().any():
            raise EvosiftError(f"The fold column {column.name!r} has empty cells. Fill them in.")
        keys = np.array([level_key(label) for label in column])
        return _own_split(data, keys, f"the folds of {column.name!r}")
    # With few groups the score depends on how they fall into folds, and repeats cost little.
    repeats = config.repeats or (3 if data.n_groups <= 30 else 2 if data.n_groups <= 80 else 1)
    return make_split(data, config.folds, repeats, np.random.default_rng([config.random_state, 1]))


def _own_split(data: Dataset, keys: np.ndarray, source: str) -> Split:
    if not 2 <= len(np.unique(keys)) <= _MAX_OWN_FOLDS:
        raise EvosiftError(
            f"Rows with a target fall into {len(np.unique(keys)):,} of {source}, but a split needs "
            f"from 2 to {_MAX_OWN_FOLDS}."
        )
    if data.subjects is not None:
        spans = pd.Series(keys).groupby(data.subjects).nunique()
        if len(shared := spans.index[spans > 1]):
            raise EvosiftError(
                f"{counted(len(shared), 'group')} would be both learnt from and scored, being in "
                f"more than one of {source}: {listing(shared)}. Put each group in just one."
            )
    if (is_test := np.isin(keys, _NEVER_LEARNT)).any():
        # The search makes folds of its own, so validation rows are simply more to learn from.
        keys = np.where(is_test, "test", "train")
    folds = [fold for fold in given_folds(keys) if keys[fold.test[0]] not in _NEVER_HELD_OUT]
    if not folds or np.ptp(data.truth[np.hstack([fold.test for fold in folds])]) == 0:
        raise EvosiftError(f"The held-out rows of {source} all have one outcome: nothing to score.")
    folds = keep_apart(folds, data.groups, copies(data.values))
    return Split("own folds" if len(folds) > 1 else "held-out set", folds)
