"""Ways to hold rows out, so that a model is always scored on what it has never seen."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from evosift.errors import EvosiftError
from evosift.tables.dataset import Dataset

_COINCIDENCE = 0.05
"""A repeated row is a copy if fewer than this many such rows are expected by chance."""


class Fold(NamedTuple):
    """Row numbers to learn from and to score on."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Split:
    """A study's outer folds: those of every repeat, end to end."""

    kind: Literal["groups", "forward", "own folds", "held-out set"]
    folds: list[Fold]
    repeats: int = 1

    @property
    def n_folds(self) -> int:
        """The folds in one repeat."""
        return len(self.folds) // self.repeats


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """Return the positions that have each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def joined_labels(groups: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Number the rows so that those which share a group, or another label from 0 up, agree."""
    known, count = others >= 0, int(groups.max()) + 1
    ends, size = (groups[known], count + others[known]), count + int(others.max()) + 1
    links = sparse.coo_array((np.ones(known.sum(), bool), ends), (size, size))
    return pd.factorize(sparse.csgraph.connected_components(links, directed=False)[1][groups])[0]


def sample_of(total: int, count: int | None, seed: Any) -> np.ndarray:
    """Return at most ``count`` positions below ``total``, in order. ``seed`` may be a generator."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count])


def copies(values: np.ndarray) -> np.ndarray:
    """Number the rows so that copies of one another, and no others, share a number.

    Rows of a few coarse inputs repeat by coincidence, and holding all such rows out together would
    test on unseen combinations alone. So a repeat is a copy only if chance does not explain it.
    """
    keys = np.fromiter((hash(row.tobytes()) for row in values), np.int64, len(values))
    numbers, distinct = pd.factorize(keys)
    if len(distinct) == len(values):
        return numbers
    log_expected = np.full(len(values), np.log(len(values)))
    for column in values.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        others_alike = np.maximum(np.bincount(codes)[codes] - 1, 1)
        log_expected += np.log(others_alike / len(values))
    by_chance = (log_expected > np.log(_COINCIDENCE)) | (len(distinct) < 20)
    return pd.factorize(np.where(by_chance, len(values) + np.arange(len(values)), numbers))[0]


def group_folds(data: Dataset, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Deal out the groups at random, spreading each class, or the target's range, evenly."""
    _, group = np.unique(data.groups, return_inverse=True)
    n_groups = int(group.max()) + 1
    if n_groups < 2:
        raise EvosiftError("Holding rows out needs at least 2 independent groups, but there is 1.")
    n_folds = min(n_folds, n_groups)
    dealing_order = np.lexsort((rng.random(n_groups), data.task.strata(data.truth, group, n_folds)))
    fold_of_group = np.empty(n_groups, int)
    fold_of_group[dealing_order] = np.arange(n_groups) % n_folds
    return given_folds(fold_of_group[group])


def given_folds(fold_of_row: np.ndarray) -> list[Fold]:
    """Hold out each value of ``fold_of_row`` in turn."""
    held_out = (fold_of_row == fold for fold in np.unique(fold_of_row))
    return [Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in held_out]


def forward_folds(data: Dataset, n_folds: int) -> list[Fold]:
    """Score each stretch of time by a model of the time before it.

    The first third is only learnt from. A gap before each stretch is left out, since neighbours
    in time resemble each other.
    """
    assert data.order is not None
    _, time = np.unique(data.order, return_inverse=True)
    n_times = int(time.max()) + 1
    gap = round(0.02 * n_times) if data.gap is None else data.gap
    first = max(gap + 1, n_times // 3)
    if first >= n_times:
        raise EvosiftError(
            f"{n_times:,} different times are too few to learn from the past with a gap of "
            f"{gap:,}. Give a finer --order column, or a smaller --gap."
        )
    edges = np.unique(np.linspace(first, n_times, n_folds + 1).round().astype(int))
    folds = [
        Fold(np.flatnonzero(time < start - gap), np.flatnonzero((start <= time) & (time < stop)))
        for start, stop in pairwise(edges)
    ]
    group = np.unique(data.groups, return_inverse=True)[1]
    if any(np.isin(group[train], group[test]).mean() > 0.5 for train, test in folds):
        # Groups last through time, so each stretch scores some of them and learns from the rest.
        folds = [
            Fold(train, test[group[test] % max(2, len(folds)) == turn])
            for turn, (train, test) in enumerate(folds)
        ]
    return keep_apart([fold for fold in folds if len(fold.test)], group)


def keep_apart(folds: list[Fold], *labels: np.ndarray) -> list[Fold]:
    """Drop the training rows that share any of the ``labels`` with a held-out row."""
    for label in labels:
        folds = [Fold(train[~np.isin(label[train], label[test])], test) for train, test in folds]
    if not all(len(fold.train) for fold in folds):
        raise EvosiftError(
            "A split leaves nothing to learn from: every training row repeats a held-out row, "
            "or belongs to a held-out group. Check the table for repeated rows, and its groups."
        )
    return folds


def make_split(data: Dataset, n_folds: int, repeats: int, rng: np.random.Generator) -> Split:
    """Hold out groups at random or, if the rows have an order, go forward in time."""
    if data.order is not None and np.ptp(data.order) > 0:
        return Split("forward", keep_apart(forward_folds(data, n_folds), copies(data.values)))
    folds = [fold for _ in range(repeats) for fold in group_folds(data, n_folds, rng)]
    return Split("groups", keep_apart(folds, copies(data.values)), repeats)


def inner_folds(data: Dataset, rng: np.random.Generator) -> list[Fold]:
    """Return the folds that score a search's candidates.

    From 3,000 groups up, three of five folds hold out enough of them to tell candidates apart.
    """
    folds = make_split(data, 5 if data.order is None else 4, 1, rng).folds
    return folds[:3] if data.n_groups >= 3000 and data.order is None else folds
