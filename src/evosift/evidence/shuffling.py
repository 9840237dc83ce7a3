"""Outcomes shuffled so that they lose their tie to the inputs and keep the study's design."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evosift.tables.dataset import Dataset, is_constant_within


def shuffled_within(strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` permutations, one to a row, that move nothing out of its stratum."""
    places, shuffled = np.argsort(strata, kind="stable"), np.empty((count, len(strata)), np.int32)
    shuffled[:, places] = np.argsort(strata + rng.random(shuffled.shape), axis=1)
    return shuffled


def site_numbers(data: Dataset) -> np.ndarray:
    """Number each row's site. Without sites, all are 0."""
    return np.zeros(len(data), int) if data.sites is None else pd.factorize(data.sites)[0]


def outcome_blocks(data: Dataset) -> np.ndarray:
    """Number the rows of a group that share an outcome, in the order that they first appear."""
    return pd.factorize(data.groups * len(data) + pd.factorize(data.truth)[0])[0]


def shuffle_outcomes(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Give each group the outcomes of another from its site that has as many, from a random start.

    So people with one outcome swap among themselves, and those whose outcome changes still have
    one that changes. Rows in time, with no subjects, are rotated.
    """
    if not data.has_subjects and data.order is not None:
        in_time, rotated = np.argsort(data.order, kind="stable"), np.empty_like(data.truth)
        rotated[in_time] = np.roll(data.truth[in_time], rng.integers(1, len(data)))
        return replace(data, truth=rotated)
    block = outcome_blocks(data)
    if data.units is not None and is_constant_within(data.truth, data.units):
        changes = np.bincount(data.groups[np.unique(block, return_index=True)[1]]) > 1
        block = np.where(changes[data.groups], len(data) + data.units, block)
    _, first, block = np.unique(block, return_index=True, return_inverse=True)
    order = np.argsort(data.groups[first], kind="stable")
    _, starts, sizes = np.unique(data.groups[first][order], return_index=True, return_counts=True)
    strata = pd.factorize(site_numbers(data)[first[order[starts]]] * len(data) + sizes)[0]
    donor, turn = shuffled_within(strata, 1, rng)[0], rng.integers(sizes)
    own = np.repeat(np.arange(len(sizes)), sizes)
    place = (np.arange(len(first)) - starts[own] + turn[own]) % sizes[own]
    swapped = np.empty(len(first), data.truth.dtype)
    swapped[order] = data.truth[first[order]][starts[donor[own]] + place]
    return replace(data, truth=swapped[block])


def p_value(observed: float, shuffled: list[float]) -> float:
    """Return the share of all runs, the real one included, that score at least as well as it."""
    return (1 + sum(not value < observed for value in shuffled)) / (1 + len(shuffled))
