"""Rows ready for learning: inputs' values, the outcome, and how the rows belong together."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from evosift.tables.schema import Schema
from evosift.tasks import Task


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every array has one entry for each row."""

    schema: Schema
    task: Task
    values: np.ndarray
    """float64 (rows, inputs), as ``Schema.read`` gives them."""
    truth: np.ndarray
    """Float values, or integer class numbers."""
    groups: np.ndarray
    """Integers. Rows that share one are not independent, and are never split apart."""
    weights: np.ndarray
    """All above zero."""
    order: np.ndarray | None = None
    """Each row's time, if models may only learn from the past."""
    gap: int | None = None
    """Distinct times to skip before a held-out stretch. By default, 2% of them."""
    units: np.ndarray | None = None
    """Integers for the recordings or visits, if they are known."""
    subjects: np.ndarray | None = None
    """The groups' labels as text, if they are people and not just rows and their copies."""
    sites: np.ndarray | None = None
    """Each row's site as text, if the user has named them."""
    row_numbers: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each row's place in the user's table, from 1."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_groups(self) -> int:
        """The number of independent groups."""
        return len(np.unique(self.groups))

    @property
    def has_subjects(self) -> bool:
        """Whether the user has said whose each row is."""
        return self.subjects is not None

    @property
    def has_one_outcome_per_subject(self) -> bool:
        """Whether subjects are known, and each has a single outcome."""
        return self.has_subjects and is_constant_within(self.truth, self.groups)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some rows."""
        arrays = {f.name: getattr(self, f.name) for f in fields(self)}
        return replace(
            self, **{n: a[rows] for n, a in arrays.items() if isinstance(a, np.ndarray) and len(a)}
        )

    def with_inputs(self, positions: np.ndarray) -> Self:
        """Keep some inputs."""
        return replace(self, schema=self.schema.take(positions), values=self.values[:, positions])


def is_constant_within(values: np.ndarray, groups: np.ndarray) -> bool:
    """Does every group have just one value?"""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return bool((values == values[first][group]).all())


def equal_weights(labels: np.ndarray) -> np.ndarray:
    """Weight rows so that every label, such as a recording, counts alike however long it is."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.mean()
