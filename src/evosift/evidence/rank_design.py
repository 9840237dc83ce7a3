"""Inputs and outcome as ranks, split into what differs between people and what differs within.

The person is the unit. Under the null, people's mean outcomes can be swapped, and each person's
own changes can be reversed. For one outcome each that is the usual permutation test, and for pairs
it is the usual test of signs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import linalg, stats

from evosift.evidence.shuffling import outcome_blocks, site_numbers
from evosift.measures.request import blocks
from evosift.metrics import pool_means
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import MAX_LEVELS

NUMBER, GAPS = -10, -11
"""What a column stands for, if not for a category's level."""
_FEWEST_GAPS = 3


class Parts(NamedTuple):
    """Some columns: a row for each person, and one for each block of those who have several."""

    between: np.ndarray
    within: np.ndarray

    def take(self, columns: np.ndarray) -> Parts:
        """Keep some columns."""
        return Parts(self.between[:, columns], self.within[:, columns])

    def orthonormal(self) -> Parts:
        """Return uncorrelated columns that span the same space."""
        basis = linalg.orth(np.vstack(self), rcond=1e-4)
        return Parts(basis[: len(self.between)], basis[len(self.between) :])

    @property
    def lengths(self) -> np.ndarray:
        """Each column's root sum of squares."""
        return np.sqrt((self.between**2).sum(axis=0) + (self.within**2).sum(axis=0))


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column around zero, where a missing value also stands."""
    known = ~np.isnan(values)
    counts, places = known.sum(axis=0), stats.rankdata(np.where(known, values, np.inf), axis=0)
    return np.where(known, places - (counts + 1) / 2, 0) / len(values)


def rank_columns(data: Dataset, inputs: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """Return a table, and for each column its ``input`` and ``level``.

    A number has its ranks, and a column for its gaps. A category has one for each level.
    """
    numbers = inputs[~data.schema.is_category[inputs]]
    values = data.values[:, numbers]
    gaps = np.isnan(values)
    gappy = np.minimum(gaps.sum(axis=0), (~gaps).sum(axis=0)) >= _FEWEST_GAPS
    tables = [ranks(values), gaps[:, gappy]]
    about = [(at, NUMBER) for at in numbers] + [(at, GAPS) for at in numbers[gappy]]
    for at in inputs[data.schema.is_category[inputs]]:
        codes = np.nan_to_num(data.values[:, at], nan=GAPS).astype(int)
        levels, counts = np.unique(codes, return_counts=True)
        levels = np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
        levels = levels[1:] if len(levels) == 2 else levels
        tables.append(codes[:, None] == levels)
        about += [(at, level) for level in levels]
    return np.hstack(tables), pd.DataFrame(about, columns=["input", "level"])


@dataclass(eq=False)
class Design:
    """How rows belong together. A block is a person's rows that share an outcome."""

    block: np.ndarray
    weights: np.ndarray
    person: np.ndarray
    """For each block."""
    site: np.ndarray
    """For each person."""
    carry_over: float | None
    """For rows in time, how much of each outcome the next one repeats."""
    known: Parts | None = None
    """Orthonormal columns for the known predictors, which are taken out of everything else."""

    @classmethod
    def of(cls, data: Dataset, outcome: np.ndarray, known: Sequence[int]) -> Self:
        """Rows in time must be in order."""
        block = outcome_blocks(data)
        person = pd.factorize(data.groups[np.unique(block, return_index=True)[1]])[0]
        site = site_numbers(data)[np.unique(person[block], return_index=True)[1]]
        carry_over = None
        if data.order is not None and not data.has_subjects:
            centred = outcome - outcome.mean(axis=0)
            carry_over = max(0.0, (centred[1:] * centred[:-1]).sum() / ((centred**2).sum() or 1))
        design = cls(block, data.weights, person, pd.factorize(site)[0], carry_over)
        if len(known):
            parts = design.split(rank_columns(data, np.array(known))[0])
            design.known = Parts(*(linalg.orth(p, rcond=1e-4) if len(p) else p for p in parts))
        return design

    @property
    def changers(self) -> np.ndarray:
        """The person behind each row of ``within``."""
        return self.person[np.bincount(self.person)[self.person] > 1]

    def inputs(self, data: Dataset, positions: np.ndarray) -> tuple[Parts, pd.DataFrame]:
        """Return some inputs' columns. Each part has unit spread, or one would drown the other."""
        found, about = [], []
        for some in blocks(len(positions), len(data), 2**21):
            table, columns = rank_columns(data, positions[some])
            found.append([_unit_spread(part) for part in self.split(table, are_inputs=True)])
            about.append(columns)
        return Parts(*map(np.hstack, zip(*found, strict=True))), pd.concat(about, ignore_index=True)

    def split(self, table: np.ndarray, are_inputs: bool = False) -> Parts:
        """Split a table's rows. Inputs' means are made as variable, however many rows they have."""
        table = table.astype(float)
        if self.carry_over is not None:
            table[1:] -= self.carry_over * table[:-1]
            table[0] = table[1:].mean(axis=0)
        by_block, sizes = pool_means(table, self.block, self.weights), np.bincount(self.person)
        means = pool_means(by_block, self.person, np.ones(len(by_block)))
        several = sizes[self.person] > 1
        within = (by_block - means[self.person])[several].round(9)
        if are_inputs and len(within):  # ranked again, as in Wilcoxon's signed-rank test
            own, within = np.unique(self.changers, return_inverse=True)[1], ranks(within)
            within -= pool_means(within, own, np.ones(len(own)))[own]
        within /= np.sqrt(sizes[self.changers, None] / 2)
        between = self._centred(means)
        counts = np.bincount(self.person[self.block])[:, None]
        if are_inputs and np.ptp(counts):
            # A mean of few rows is noisier, which passes for a difference if rows go with class.
            noise = ((table - means[self.person[self.block]]) ** 2).sum(axis=0) / (counts - 1).sum()
            real = np.maximum((between**2).mean(axis=0) - noise * (1 / counts).mean(), 0)
            precision, ones = 1 / (real + noise / counts + 1e-12), np.ones(len(counts))
            sums = (pool_means(each, self.site, ones) for each in (between * precision, precision))
            between = self._centred((between - np.divide(*sums)[self.site]) * np.sqrt(precision))
        if self.known is not None:
            between, within = (
                part - basis @ (basis.T @ part)
                for part, basis in zip((between, within), self.known, strict=True)
            )
        return Parts(between, within)

    def _centred(self, means: np.ndarray) -> np.ndarray:
        centred = means - pool_means(means, self.site, np.ones(len(means)))[self.site]
        return np.where(np.abs(centred) < 1e-9, 0, centred)


def _unit_spread(part: np.ndarray) -> np.ndarray:
    spread = np.sqrt((part**2).sum(axis=0) / max(len(part), 1))
    return (part / np.where(spread > 1e-7, spread, np.inf)).astype(np.float32)
