"""The outer folds of a study: ours, forward in time, or the user's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, counted, listing
from evosift.studies.preparation import Prepared
from evosift.studies.settings import StudySettings
from evosift.tables.cells import level_key
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Fold, copies, forward_folds, given_folds, group_folds, keep_apart

_NEVER_HELD_OUT = ("train", "training", "-1")
_MAX_OWN_FOLDS = 200


@dataclass(frozen=True)
class OuterFolds:
    """The folds of every repeat, end to end."""

    kind: str
    """One of "groups", "forward", "own folds" and "held-out set"."""
    folds: list[Fold]
    repeats: int = 1

    @property
    def is_cross_validation(self) -> bool:
        """Whether several models are scored, which learnt from overlapping rows."""
        return len(self.folds) > 1

    def final_rows(self, n_rows: int) -> np.ndarray:
        """Return the rows that the saved model learns from: all but a single held-out set."""
        return np.arange(n_rows) if self.is_cross_validation else self.folds[0].train


def outer_folds(prepared: Prepared, data: Dataset, settings: StudySettings) -> OuterFolds:
    """Split ``data``, which is the prepared rows with their real or with shuffled outcomes."""
    asked = [prepared.in_test_table is not None, settings.fold, settings.order]
    if sum(map(bool, asked)) > 1:
        raise EvosiftError("--test, --fold and --order each decide the split. Give one of them.")
    kind, repeats = "groups", 1
    if data.order is not None:
        kind, folds = "forward", forward_folds(data, settings.folds, settings.gap)
    elif any(asked):
        folds = _own_folds(prepared)
        kind = "own folds" if len(folds) > 1 else "held-out set"
    else:
        repeats = settings.repeats or (
            3 if data.n_groups <= 30 else 2 if data.n_groups <= 80 else 1
        )
        rng = np.random.default_rng([settings.random_state, 1])
        folds = [fold for _ in range(repeats) for fold in group_folds(data, settings.folds, rng)]
    return OuterFolds(kind, keep_apart(folds, copies(data.values)), repeats)


def _own_folds(prepared: Prepared) -> list[Fold]:
    if prepared.in_test_table is not None:
        source, keys = "the two tables", np.where(prepared.in_test_table, "test", "train")
    else:
        column = prepared.labels[prepared.roles.fold]
        if column.isna().any():
            raise EvosiftError(f"The fold column {column.name!r} has empty cells. Fill them in.")
        source, keys = f"the folds of {column.name!r}", np.array([level_key(k) for k in column])
    if not 2 <= len(np.unique(keys)) <= _MAX_OWN_FOLDS:
        raise EvosiftError(
            f"Rows with a target fall into {len(np.unique(keys)):,} of {source}, but a split needs "
            f"from 2 to {_MAX_OWN_FOLDS}."
        )
    if prepared.subjects is not None:
        spans = pd.Series(keys).groupby(prepared.subjects).nunique()
        if len(shared := spans.index[spans > 1]):
            raise EvosiftError(
                f"{counted(len(shared), 'group')} would be both learnt from and scored, being in "
                f"more than one of {source}: {listing(shared)}. Put each group in just one."
            )
    folds = [fold for fold in given_folds(keys) if keys[fold.test[0]] not in _NEVER_HELD_OUT]
    held_out = prepared.data.truth[np.hstack([fold.test for fold in folds] or [np.zeros(1, int)])]
    if np.ptp(held_out) == 0:
        raise EvosiftError(f"The held-out rows of {source} all have one outcome: nothing to score.")
    return keep_apart(folds, prepared.data.groups)
