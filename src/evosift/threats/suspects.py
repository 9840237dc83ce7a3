"""Ways in which rows may belong together, screened without fitting by how alike those rows are.

Sort the rows by a column, and compare each with the next. A subject's or a site's rows are alike
where the value stays the same, and rows in time are alike where it has only just changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.scan import blocks, text_columns_of
from evosift.tables.splits import sample_of
from evosift.threats.names import named_like_time, stems_of
from evosift.threats.quick_model import distances

MOST_CLUSTERED = 2000
"""A table of the distances between so many rows takes 32 MB."""
STRETCHES = 30
"""Rows in order are counted as so many stretches. A column with fewer times is no order."""
_MOST_ROWS, _MOST_INPUTS, _DIMENSIONS = 20_000, 1000, 48
"""These bound the time. A random projection keeps how alike rows are to within a few percent."""
_ERRORS = 4.0
"""Rows are alike beyond chance by so many standard errors, which allows for thousands of tries."""


@dataclass(frozen=True, eq=False)
class Suspect:
    """Labels that rows share, or their order."""

    kind: Literal["levels", "order", "clusters"]
    column: str | None
    values: np.ndarray
    """For each row of the sample: a level's number from 0, or -1; or its place in the order."""
    likeness: float
    """Roughly the correlation between such rows' other inputs, beyond what the outcome explains."""
    outcome_likeness: float = 0.0
    pattern: str | None = None
    """What finds the level inside the column's labels."""
    is_number: bool = False


class Sample:
    """Some of a study's rows, in stretches so that neighbours stay together."""

    def __init__(self, data: Dataset) -> None:
        stretches = np.array_split(np.arange(len(data)), 20)
        self.rows = np.concatenate([each[: _MOST_ROWS // 20] for each in stretches])
        inputs = sample_of(len(data.schema.inputs), _MOST_INPUTS, 0)
        values = data.values[np.ix_(self.rows, inputs)]
        encoding = Encoding.fit(values, data.schema.is_category[inputs]).only("even")
        self.table = encoding.transform(values)
        self.owners = np.array(data.schema.names, object)[inputs][encoding.owners]
        distinct = (np.diff(np.sort(values[:2000], axis=0), axis=0) > 0).sum(axis=0)
        self.is_finely_measured = bool((distinct >= 10).sum() >= min(3, len(distinct)))
        self.groups = np.unique(data.groups[self.rows], return_inverse=True)[1]
        outcome = data.task.as_numbers(data.truth[self.rows])
        if not data.task.classes:  # ranks, so that a few extreme values do not decide
            outcome = pd.DataFrame(outcome).rank().to_numpy()
        outcome = outcome - outcome.mean(axis=0)
        self.outcome = outcome / (np.sqrt((outcome**2).sum(axis=1).mean()) or 1)
        # Rows of one class are alike in any input that predicts it, which is no leak.
        rest = self.table - self.table.mean(axis=0)
        basis = np.linalg.qr(self.outcome)[0].astype(np.float32)
        rest -= basis @ (basis.T @ rest)
        spread = (rest**2).mean(axis=0)
        self._shares = (
            pd.Series(spread).groupby(self.owners).sum() / (spread.sum() or 1)
        ).to_dict()
        if rest.shape[1] > _DIMENSIONS:
            rng = np.random.default_rng(0)
            rest = rest @ rng.standard_normal((rest.shape[1], _DIMENSIONS), np.float32)
        self._rest = rest / (np.sqrt((rest**2).sum(axis=1).mean()) or 1)
        self._shuffled = np.random.default_rng(0).permutation(len(self.rows))
        chance = self._products(self._shuffled[:-1], self._shuffled[1:])
        self._noise = float(np.sqrt((chance**2).mean()))

    def _products(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", self._rest[one], self._rest[other])

    def _likeness(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float, float]:
        """Return how alike pairs of rows in different groups are, its error, and the outcomes'."""
        apart = self.groups[one] != self.groups[other]
        if not apart.any():
            return 0.0, np.inf, 0.0
        one, other = one[apart], other[apart]
        outcomes = (self.outcome[one] * self.outcome[other]).sum() / len(one)
        return float(self._products(one, other).mean()), self._noise / len(one) ** 0.5, outcomes

    def _sorted(self, values: np.ndarray) -> np.ndarray:
        order = self._shuffled[np.argsort(values[self._shuffled], kind="stable")]
        return order[~np.isnan(values[order])]

    def by_levels(
        self, name: str, values: np.ndarray, is_number: bool, pattern: str | None = None
    ) -> Iterator[Suspect]:
        """Yield the column, if rows that share a value are alike in the other inputs."""
        order = self._sorted(values)
        same = values[order[1:]] == values[order[:-1]]
        likeness, error, outcomes = self._likeness(order[:-1][same], order[1:][same])
        # The column is itself an input, and a measurement's neighbouring values are alike too.
        expected = self._shares.get(name, 0.0)
        if is_number and (~same).sum() >= 8:
            expected = max(expected, self._likeness(order[:-1][~same], order[1:][~same])[0])
        if likeness - expected > _ERRORS * error:
            levels = pd.factorize(values)[0]
            yield Suspect("levels", name, levels, likeness - expected, outcomes, pattern, is_number)

    def by_order(self, name: str | None, values: np.ndarray) -> Iterator[Suspect]:
        """Yield the order, if neighbours are more alike than rows an eighth of the way apart.

        A table that is only sorted by one of its inputs changes too slowly for that.
        """
        order = self._sorted(values)
        far = max(2, len(order) // 8)
        near, error, outcomes = self._likeness(order[:-1], order[1:])
        likeness = near - max(0.0, self._likeness(order[:-far], order[far:])[0])
        if len(order) == len(values) and likeness > _ERRORS * error * 2**0.5:
            yield Suspect("order", name, np.argsort(order), likeness, outcomes)

    def by_clusters(self) -> Iterator[Suspect]:
        """Yield clusters of rows that are much nearer to each other than to any other row."""
        # Near-copies stay side by side along any direction, so a slab of a long table has them.
        along = self.table @ np.random.default_rng(0).standard_normal(self.table.shape[1])
        start = max(0, len(along) - MOST_CLUSTERED) // 2
        rows = np.sort(np.argsort(along, kind="stable")[start:][:MOST_CLUSTERED])
        if len(rows) < 20 or not self._has_close_rows(rows[:: -(-len(rows) // 1000)]):
            return
        tree = linkage(squareform(distances(self.table[rows]), checks=False), "average")
        heights = tree[:, 2]
        # Cut at the widest gap that leaves ten clusters or more, and joins a tenth of the rows.
        cuts = np.arange(len(rows) // 10, len(rows) - 10)
        reach = np.minimum(np.maximum((len(rows) - cuts) // 10, 1), cuts)
        gaps = heights[cuts + reach - 1] / (heights[cuts - reach] + 0.05 * heights[-10])
        jumps = np.where(gaps >= 0.9 * gaps.max(), heights[cuts] - heights[cuts - 1], -1)
        cut = cuts[jumps.argmax()]
        labels = np.full(len(self.rows), -1)
        labels[rows] = fcluster(tree, heights[cut - 1], "distance") - 1
        if gaps.max() > 1.2:
            yield Suspect("clusters", None, labels, 1 - (heights[cut - 1] / heights[-1]) ** 2)

    def _has_close_rows(self, rows: np.ndarray) -> bool:
        """Are rows nearer to another group's than they are once each input is shuffled alone?

        Rows of a few coarse inputs are close by coincidence, and stay so when shuffled.
        """
        rng, table = np.random.default_rng(0), self.table[rows]
        owners = pd.factorize(self.owners)[0]
        orders = rng.permuted(np.tile(np.arange(len(rows)), (owners.max() + 1, 1)), axis=1)
        together = self.groups[rows][:, None] == self.groups[rows]
        real, shuffled = (
            np.where(together, np.inf, distances(each)).min(axis=1)
            for each in (table, np.take_along_axis(table, orders[owners].T, axis=0))
        )
        return bool(np.quantile(real, 0.1) < 0.7 * np.quantile(shuffled, 0.1))


def suspects(frame: pd.DataFrame, names: list[str], sample: Sample) -> Iterator[Suspect]:
    """Yield whatever makes rows alike: each of the named columns, the rows' order, and clusters."""
    frame = frame if len(frame) == len(sample.rows) else frame.iloc[sample.rows]
    texts, dates = text_columns_of(frame), {*frame.select_dtypes(["datetime", "datetimetz"])}
    for some, block in blocks(frame, names):
        ties = (np.diff(np.sort(block, axis=1), axis=1) == 0).sum(axis=1)
        for name, values, count in zip(some, block, ties, strict=True):
            if count >= len(values) / 10:
                yield from sample.by_levels(name, values, name not in texts)
            is_time = name in dates or (name not in texts and named_like_time(name))
            if is_time and len(values) - count >= STRETCHES:
                yield from sample.by_order(name, values)
            for pattern, stems in stems_of(frame[name]) if name in texts else ():
                yield from sample.by_levels(
                    name, np.where(stems < 0, np.nan, stems), False, pattern
                )
    if sample.is_finely_measured:  # sorting by a few coarse inputs makes neighbours alike too
        yield from sample.by_order(None, np.arange(len(frame), dtype=float))
    yield from sample.by_clusters()
