"""Scaling each subject's rows by that subject's own mean and spread, blind to the outcome."""

import numpy as np
from scipy import special

from evosift.tables.dataset import is_constant_within
from evosift.tables.splits import members_of


def varying_inputs(values: np.ndarray, is_category: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Say which inputs to scale. One that is fixed for each subject, such as age, would vanish."""
    filled = (np.nan_to_num(column) for column in values.T)
    return ~is_category & ~np.array([is_constant_within(column, subjects) for column in filled])


def normalise_within(
    values: np.ndarray, scaled: np.ndarray, subjects: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Replace each value of the ``scaled`` inputs by its normal score among its subject's rows.

    Ranks are used so that a subject's gain, offset and artefacts all drop out.
    """
    result = values.copy()
    for rows in members_of(subjects):
        place = np.ix_(rows, np.flatnonzero(scaled))
        result[place] = special.ndtri(_mid_ranks(values[place], weights[rows]))
    return result


def _mid_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the share of each column's weight below each value, ties counting half."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    weight = weights[order] * ~np.isnan(ordered)
    through = np.cumsum(weight, axis=0)
    edge = np.ones((1, values.shape[1]), bool)
    changes = ordered[1:] != ordered[:-1]
    below = np.maximum.accumulate(np.where(np.r_[edge, changes], through - weight, 0))
    up_to = np.minimum.accumulate(np.where(np.r_[changes, edge], through, np.inf)[::-1])[::-1]
    shares = np.empty_like(values)
    np.put_along_axis(shares, order, (below + up_to) / np.maximum(2 * through[-1], 1e-300), axis=0)
    return np.where(np.isnan(values), np.nan, shares)
