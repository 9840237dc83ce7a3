from dataclasses import replace

import numpy as np
import pytest
from search.planted import dataset

from evosift import EvosiftError
from evosift.tables.splits import Fold, copies, forward_folds, group_folds, inner_folds, keep_apart


def rows_of(y, groups=None):
    return dataset(np.random.default_rng(0).normal(size=(len(y), 4)), y, groups)


def split(data, n_folds=5, seed=0):
    return group_folds(data, n_folds, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(12))
def test_folds_partition_the_rows_and_never_split_a_group(seed):
    rng = np.random.default_rng(seed)
    groups = np.append(rng.integers(2 + seed**2, size=78), [0, 1])
    y = rng.normal(size=80) if seed % 2 else np.append(rng.integers(3, size=79), 9)
    folds = split(rows_of(y, groups), seed=seed)
    assert len(folds) == min(5, len(set(groups)))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(80))
    for train, test in folds:
        assert len(train) + len(test) == 80 and not set(groups[train]) & set(groups[test])


def test_every_fold_gets_its_share_of_a_rare_class():
    groups = np.repeat(np.arange(40), 3)
    y = (groups < 10).astype(int)
    for seed in range(5):
        assert [y[test].sum() for _, test in split(rows_of(y, groups), seed=seed)] == [6] * 5


def test_every_fold_spans_the_targets_range_and_the_seed_matters():
    data = rows_of(np.arange(100.0))
    assert all((test // 5).tolist() == list(range(20)) for _, test in split(data))
    assert split(data)[0].test.tolist() != split(data, seed=1)[0].test.tolist()


def test_one_group_cannot_be_split():
    with pytest.raises(EvosiftError, match="at least 2 independent groups"):
        split(rows_of(np.arange(9.0), np.zeros(9)))


def test_copies_share_a_number():
    values = np.random.default_rng(0).normal(size=(50, 4))
    values[0, 0] = np.nan
    assert copies(np.vstack([values, values[:10]])).tolist() == [*range(50), *range(10)]


def test_coarse_rows_that_repeat_by_chance_are_not_copies():
    values = np.random.default_rng(0).integers(2, size=(300, 6)).astype(float)
    assert len(set(copies(values))) == 300


def test_a_copy_in_another_group_is_never_learnt_from():
    X = np.tile(np.random.default_rng(0).normal(size=(40, 4)), (2, 1))
    for train, test in inner_folds(dataset(X, X[:, 0], np.arange(80)), np.random.default_rng(0)):
        assert not set(train % 40) & set(test % 40)


def test_forward_folds_learn_only_from_the_past():
    order = np.random.default_rng(0).permutation(200) // 2
    data = replace(rows_of(np.arange(200.0)), order=order)
    folds = forward_folds(replace(data, gap=3), 4)
    assert [order[test].min() - order[train].max() for train, test in folds] == [4] * 4
    held_out = np.concatenate([fold.test for fold in folds])
    assert sorted(held_out) == np.flatnonzero(order >= 33).tolist()
    with pytest.raises(EvosiftError, match="too few"):
        forward_folds(replace(data, gap=99), 4)


def test_a_split_with_nothing_left_to_learn_from_is_refused():
    with pytest.raises(EvosiftError, match="nothing to learn from"):
        keep_apart([Fold(np.array([0, 1]), np.array([2, 3]))], np.array([0, 1, 0, 1]))
