import numpy as np
from scipy import stats

from evosift.tables.within import normalise_within, varying_inputs


def test_values_become_normal_scores_within_each_subject():
    rng = np.random.default_rng(0)
    values, subjects = rng.integers(0, 9, (60, 3)).astype(float), rng.integers(0, 3, 60)
    values[5, 0] = np.nan
    found = normalise_within(values, np.array([True, True, False]), subjects, np.ones(60))
    for rows in (subjects == subject for subject in range(3)):
        ranks = stats.rankdata(values[rows, :2], axis=0, nan_policy="omit")
        expected = stats.norm.ppf((ranks - 0.5) / (~np.isnan(ranks)).sum(axis=0))
        np.testing.assert_allclose(found[rows, :2], expected, atol=1e-12)
    assert (found[:, 2] == values[:, 2]).all()


def test_a_weight_counts_like_repeated_rows():
    values, on = np.array([[1.0], [2.0], [3.0]]), np.array([True])
    weighted = normalise_within(values, on, np.zeros(3, int), np.array([3.0, 1, 1]))
    repeated = normalise_within(values[[0, 0, 0, 1, 2]], on, np.zeros(5, int), np.ones(5))
    np.testing.assert_allclose(weighted, repeated[2:])


def test_a_subjects_fixed_traits_and_categories_are_left_alone():
    values = np.array([[30, 1, 0], [30, 2, 1], [50, 3, 0], [50, 5, 1.0]])
    scaled = varying_inputs(values, np.array([False, False, True]), np.array([0, 0, 1, 1]))
    assert scaled.tolist() == [False, True, False]
