"""From a frame's columns to a matrix of values, with one column for each input."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, listing
from evosift.tables.conversion import as_dates, as_numbers
from evosift.tables.levels import level_key, trim_levels
from evosift.tables.names import match_columns
from evosift.tables.notation import UNKNOWN, Notation, notations_of

UNSEEN_LEVEL = -1.0  # known levels count from 0


@dataclass(frozen=True)
class Input:
    """One column. Its value is its number, its date in days since 1970, or its level's position."""

    name: str
    kind: str = "number"  # or "date" or "category"
    levels: tuple[str, ...] = ()
    notation: Notation = UNKNOWN

    def read(self, column: pd.Series) -> np.ndarray:
        """Return the column's values, with NaN where they are missing."""
        if self.kind == "number":
            return as_numbers(column, self.notation)
        if self.kind == "date":
            dates = as_dates(column, self.notation)
            return (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        codes, seen = pd.factorize(column)
        keys = [level_key(level) for level in self.levels]
        uses = Counter(keys)  # Aa and aa share a key, and so need their exact spellings
        by_key = {key: index for index, key in enumerate(keys) if uses[key] == 1}
        exact = {level: index for index, level in enumerate(self.levels)}
        # Marks such as "?" were gaps in training, so they are gaps here too, not new levels.
        texts = trim_levels(list(map(str, seen)), self.notation.missing, among=self.levels)
        values = [
            np.nan if text is None else exact.get(text, by_key.get(level_key(text), UNSEEN_LEVEL))
            for text in texts
        ]
        return np.array([*values, np.nan], float)[codes]


@dataclass(frozen=True)
class Schema:
    """The inputs of a table, in order. It learns their types and nothing about their spread."""

    inputs: tuple[Input, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """Describe every column of a tidy frame."""
        _refuse_repeats(frame.columns)
        inputs, notations = [], notations_of(frame)
        for name, dtype in frame.dtypes.items():
            notation = notations.get(name, UNKNOWN)
            if dtype.kind in "iufM":
                inputs.append(Input(name, "date" if dtype.kind == "M" else "number", (), notation))
            else:
                levels = sorted(set(map(str, frame[name].dropna().unique())))
                inputs.append(
                    Input(name, "category", tuple(sorted(levels, key=level_key)), notation)
                )
        return cls(tuple(inputs))

    @cached_property
    def names(self) -> list[str]:
        """The inputs' names."""
        return [each.name for each in self.inputs]

    @cached_property
    def is_category(self) -> np.ndarray:
        """Which inputs are categories."""
        return np.array([each.kind == "category" for each in self.inputs], bool)

    def take(self, positions: Sequence[int] | np.ndarray) -> Self:
        """Keep some inputs."""
        return type(self)(tuple(self.inputs[position] for position in positions))

    def read(self, frame: pd.DataFrame) -> np.ndarray:
        """Return float64 values (rows, inputs). Columns are matched by name, in any order."""
        typed, frame = notations_of(frame), frame.rename(columns=str)
        names = match_columns(self.names, frame.columns, role="input")
        frame = frame[names]
        if frame.shape[1] != len(names):
            _refuse_repeats(frame.columns)
        plain = np.array(
            [
                each.kind == "number"
                and isinstance(dtype, np.dtype)
                and dtype.kind in "iuf"
                and (
                    not (each.notation.missing or each.notation.unit)
                    or typed.get(each.name) == each.notation
                )
                for each, dtype in zip(self.inputs, frame.dtypes, strict=True)
            ],
            bool,
        )
        values = np.empty(frame.shape)
        # Plain numbers move in blocks: wide tables would crawl a column at a time.
        for block in np.array_split(np.flatnonzero(plain), 1 + frame.size // 2**22):
            values[:, block] = frame.iloc[:, block].to_numpy()
        for position in np.flatnonzero(~plain):
            values[:, position] = self.inputs[position].read(frame.iloc[:, position])
        values[np.isinf(values)] = np.nan
        return values


def _refuse_repeats(names: pd.Index) -> None:
    if names.has_duplicates:
        repeated = names[names.duplicated()].unique()
        raise EvosiftError(f"Several columns are called {listing(repeated)}. Rename them.")
