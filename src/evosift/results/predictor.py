"""A study's model, with all that it needs to answer for new rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift import metrics
from evosift.errors import EvosiftError, EvosiftWarning, counted, listing
from evosift.nets.model import Model
from evosift.tables.dataset import equal_weights
from evosift.tables.names import find_column, present_columns
from evosift.tables.roles import Roles, group_labels
from evosift.tables.schema import UNSEEN_LEVEL
from evosift.tables.units import unit_numbers
from evosift.tables.within import normalise_within


@dataclass(frozen=True)
class Usage:
    """How a model is applied, as plain data."""

    identifiers: list[str]
    """Columns to copy beside predictions, where new rows have them."""
    thresholds: list[float]
    """For each class. ``prediction`` is the one whose probability stands highest over its own."""
    ranges: dict[str, list[float]]
    """For each number: its least, its greatest and its typical size in training."""
    recipe: dict[str, Any] | None = None
    within: dict[str, Any] | None = None
    """For scaling within subjects: its ``column``, ``pattern``, ``unit`` and scaled ``inputs``."""


def training_ranges(names: list[str], columns: Iterable[np.ndarray]) -> dict[str, list[float]]:
    """Describe the numbers that a model has learnt from, for ``Usage.ranges``."""
    known = (column[~np.isnan(column)] for column in columns)
    return {
        name: [float(column.min()), float(column.max()), float(np.median(np.abs(column)))]
        for name, column in zip(names, known, strict=True)
        if len(column)
    }


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model whose schema has just its selected inputs, and its usage."""

    model: Model
    usage: Usage

    def __post_init__(self) -> None:
        shares, ranges = self.usage.thresholds, self.usage.ranges.values()
        is_whole = len(shares) == len(self.model.task.classes) and {*map(len, ranges)} <= {3}
        if not (is_whole and np.isfinite(np.concatenate([shares, *ranges])).all()):
            raise ValueError("the model's thresholds or ranges do not fit it")

    def predict(self, frame: pd.DataFrame, per: str | None = None) -> pd.DataFrame:
        """Return identifiers, ``prediction`` and ``probability_<label>``: a row for each row.

        With ``per``, average the rows that share a value of that column, and answer for each value.
        """
        values = self.model.schema.read(frame)
        for text in self._doubts(values):
            warnings.warn(text, EvosiftWarning, stacklevel=3)
        frame = frame.rename(columns=str)
        if self.usage.within is not None:
            values = self._normalise(
                frame, values, **{**self.usage.within, **({"unit": per} if per else {})}
            )
        predicted = self.model.predict(values)
        identifiers = frame[present_columns(self.usage.identifiers, frame.columns)]
        if per is not None:
            per = find_column(per, frame.columns, role="--per")
            pools = unit_numbers(frame, per, None)
            predicted = metrics.pool_means(predicted, pools, np.ones(len(pools)))
            fixed = identifiers.groupby(pools).nunique().max() <= 1
            kept = dict.fromkeys([per, *fixed.index[fixed]])
            identifiers = frame[list(kept)].iloc[np.unique(pools, return_index=True)[1]]
        answers = self.model.task.columns(predicted, np.array(self.usage.thresholds))
        return identifiers.assign(**answers)

    def _normalise(
        self,
        frame: pd.DataFrame,
        values: np.ndarray,
        column: str,
        pattern: str | None,
        unit: str | None,
        inputs: list[str],
    ) -> np.ndarray:
        column = find_column(column, frame.columns, role="--normalise-within")
        labels = group_labels(frame, Roles("", column, group_pattern=pattern)).to_numpy()
        units = np.arange(len(frame))
        if unit is not None:
            units = unit_numbers(frame, find_column(unit, frame.columns, role="unit"), labels)
        counts = pd.Series(units).groupby(labels).nunique()
        if len(lone := counts.index[counts < 2]):
            raise EvosiftError(
                f"This model compares each {column!r} with itself, but there is only one "
                f"{unit or 'row'} for {listing(lone)}, whose prediction would be a guess. Give "
                "each one's recordings of every condition together, as in training."
            )
        scaled = np.isin(self.model.schema.names, inputs)
        return normalise_within(values, scaled, pd.factorize(labels)[0], equal_weights(units))

    def _doubts(self, values: np.ndarray) -> list[str]:
        """Say where new rows are unlike any that the model has seen."""
        found: dict[str, list[str]] = {}
        for each, column in zip(self.model.schema.inputs, values.T, strict=True):
            known = column[~np.isnan(column)]
            if len(column) and not len(known):
                kind, count = "are empty, so the model can only guess at them", len(column)
            elif each.kind == "category":
                kind = "hold levels that were not seen in training, which count as average"
                count = int((known == UNSEEN_LEVEL).sum())
            else:
                kind = (
                    "lie far outside their range in training. Check the units, and distrust "
                    "these predictions"
                )
                count = _count_far_outside(
                    known, *self.usage.ranges.get(each.name, [-np.inf, np.inf, 0])
                )
            if count:
                found.setdefault(kind, []).append(f"{each.name} ({counted(count, 'row')})")
        return [f"Some inputs {kind}: {listing(names, 5)}." for kind, names in found.items()]


def _count_far_outside(values: np.ndarray, low: float, high: float, typical: float) -> int:
    # Volts for microvolts shrink every value towards zero, which may well lie inside the range.
    if len(values) and 0 < np.abs(values).max() < typical / (300 if len(values) > 4 else 1e5):
        return len(values)
    span = high - low
    far = (values < low - span) | (values > high + span) | ((values > 0) & (values < low / 100))
    return int(far.sum())
