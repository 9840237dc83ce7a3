"""A study's model, with all that it needs to answer for new rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift import metrics
from evosift.config import ReadOptions
from evosift.errors import EvosiftError, EvosiftWarning, listing
from evosift.nets.model import Model
from evosift.results.new_rows import has_text, own_identifiers, read_new_rows
from evosift.tables.cells import AUTOMATIC
from evosift.tables.dataset import equal_weights
from evosift.tables.names import find_column
from evosift.tables.roles import Roles, group_labels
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

    def predict(
        self, frame: pd.DataFrame, per: str | None = None, options: ReadOptions = AUTOMATIC
    ) -> pd.DataFrame:
        """Return a row for each row: identifiers, answers, and counts of inputs that fell short.

        With ``per``, average the rows that share a value of that column, and answer for each value.
        """
        rows = read_new_rows(frame, self.model.schema, self.usage.ranges, options)
        for text in rows.doubts:
            warnings.warn(text, EvosiftWarning, stacklevel=3)
        frame = frame.rename(columns=str)
        frame.attrs = {}
        identifiers = frame[own_identifiers(frame, self.usage.identifiers, self.model.schema)]
        stored = identifiers.select_dtypes(float).convert_dtypes()  # patient 13 is not 13.0
        identifiers = identifiers.assign(**stored.select_dtypes("Int64"))
        values, known = rows.values[~rows.is_empty], frame[~rows.is_empty]
        if self.usage.within is not None and len(values):
            values = self._normalise(
                known, values, **{**self.usage.within, **({"unit": per} if per else {})}
            )
        predicted, is_answered, counts = self.model.predict(values), ~rows.is_empty, rows.counts
        if per is not None:
            per = find_column(per, frame.columns, role="--per")
            is_owned = is_answered | has_text(frame[per])
            frame, is_answered = frame[is_owned], is_answered[is_owned]
            pools = unit_numbers(frame, per, None)
            answered, places = np.unique(pools[is_answered], return_inverse=True)
            predicted = metrics.pool_means(predicted, places, np.ones(len(places)))
            is_answered = np.isin(np.unique(pools), answered)
            counts = counts[is_owned].groupby(pools).mean()
            fixed = identifiers[is_owned].groupby(pools).nunique().max() <= 1
            kept = dict.fromkeys([per, *fixed.index[fixed]])
            identifiers = frame[list(kept)].iloc[np.unique(pools, return_index=True)[1]]
        answers = pd.DataFrame(self.model.task.columns(predicted, np.array(self.usage.thresholds)))
        if not is_answered.all():  # labels such as 1 must not turn into 1.0
            labels = {"prediction": object} if self.model.task.classes else {}
            answers = answers.astype(labels).set_axis(np.flatnonzero(is_answered))
            answers = answers.reindex(range(len(is_answered)))
        answers = pd.concat([answers, counts], axis=1).set_axis(identifiers.index)
        identifiers = identifiers.rename(columns=lambda n: f"{n} (yours)" if n in answers else n)
        return pd.concat([identifiers, answers], axis=1)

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
