"""Outcomes shuffled so that they lose their tie to the inputs and keep their other structure."""

from dataclasses import replace

import numpy as np

from evosift.tables.dataset import Dataset, is_constant_within


def shuffle_outcomes(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Swap whole subjects' outcomes, or else whole recordings' outcomes within each subject."""
    truth, nowhere = data.truth, np.zeros(len(data), int)
    subjects, units = data.groups if data.has_subjects else None, data.units
    if subjects is None and data.order is not None:
        # A rotation in time keeps each outcome beside its neighbours.
        in_time = np.argsort(data.order, kind="stable")
        rotated = np.empty_like(truth)
        rotated[in_time] = np.roll(truth[in_time], rng.integers(1, len(truth)))
        return replace(data, truth=rotated)
    if is_constant_within(truth, data.groups):
        blocks, within = data.groups, nowhere
    elif subjects is None:
        blocks, within = np.arange(len(data)), nowhere
    elif units is not None and is_constant_within(truth, units):
        blocks, within = units, subjects
    elif data.task.classes:  # without recordings, a subject's rows of one class stay together
        blocks, within = subjects * len(data.task.classes) + truth, subjects
    else:
        blocks, within = np.arange(len(data)), subjects
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    swapped = np.empty(len(first), truth.dtype)
    at_random = np.lexsort((rng.random(len(first)), within[first]))
    swapped[np.argsort(within[first], kind="stable")] = truth[first][at_random]
    return replace(data, truth=swapped[block])


def p_value(observed: float, shuffled: list[float]) -> float:
    """Return the share of all runs, the real one included, that score at least as well as it."""
    return (1 + sum(not value < observed for value in shuffled)) / (1 + len(shuffled))
