"""Find the column names and the first row of data among the top rows of a sheet or text file."""

import math
import re
import statistics
import unicodedata
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted
from evosift.tables.dates import DATE
from evosift.tables.gaps import NO_NUMBER
from evosift.tables.notation import Notation
from evosift.tables.numerals import decimal_mark, parse_numeral

HEAD_ROWS = 200  # columns are judged by the lower half, which leaves 100 rows for titles
NO_HEADER = 0
_COLUMNS_TO_JUDGE = 200  # a budget: each of their cells is matched in Python
_MAX_DETAILS = 10  # a few rows above a header may hold a date or a setting, but more are data
_CELLS_TO_VOTE = 1000  # likewise
_COMMENT = ("#", "%", "@")
_VALUE = re.compile(rf"{DATE}|^(?:[<>≤≥]=?)?[-+−($€£ ]*[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-)%€ ]*$")


class Sheet(NamedTuple):
    """The cells under a header, as text or stored numbers, and what holds for all of them."""

    cells: pa.Table
    notation: Notation
    notes: list[str]


@dataclass(frozen=True)
class TableLayout:
    """Where the table is."""

    header: list[str] | None
    start: int
    """The index of the first row of data."""
    notes: list[str]

    def names(self, width: int) -> list[str]:
        """Return a name for each column, which is empty where the header has none."""
        if self.header is None:
            return [f"x{position}" for position in range(width)]
        names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in self.header]
        return (names + [""] * width)[:width]


def is_value(cell: str) -> bool:
    """Does the trimmed cell look like a number or a date?"""
    return bool(_VALUE.match(cell))


def table_mark(rows: list[list[str]]) -> str | None:
    """Return the decimal mark of most of the cells that tell."""
    marked = (cell.strip() for row in rows for cell in row if "," in cell or "." in cell)
    telling = filter(lambda each: each and math.isnan(sum(each[:2])), map(parse_numeral, marked))
    return decimal_mark(islice(telling, _CELLS_TO_VOTE))


def find_layout(rows: list[list[str]], options: ReadOptions) -> TableLayout:
    """Lay out the table, as far as the options have not."""
    if not any(cell.strip() for row in rows for cell in row):
        raise EvosiftError("It is empty.")
    head, header_row = _Head(rows), options.header
    if header_row is None:  # what a column holds says nothing where variables are in rows
        header = head.first_wide_row if options.transpose else head.find_header()
    elif header_row == NO_HEADER:
        header = None
    elif 0 < header_row <= len(rows) and head.filled[header_row - 1].any():
        header = header_row - 1
    else:
        raise EvosiftError(f"Row {header_row} holds no column names. Check --header-row.")

    top = head.first_wide_row if header is None else header
    above = [rows[i] for i in range(top) if head.filled[i].any()]
    notes = [f"Skipped {counted(len(above), 'row')} above the table."] if above else []
    if header is None:
        if header_row is None and not all(row[0].startswith(_COMMENT) for row in above):
            raise EvosiftError(
                f"Cannot tell which row holds the column names: the data seem to start in row "
                f"{top + 1}, and no row above has a name for each column. Pass --header-row, "
                "--no-header or --separator."
            )
        return TableLayout(
            None, top, [*notes, "No row of names: the columns are x0, x1 and so on."]
        )
    n_like_data = sum(any(map(is_value, row)) for row in above if not row[0].startswith(_COMMENT))
    if header_row is None and n_like_data >= np.clip(len(rows) - header - 1, 2, _MAX_DETAILS):
        raise EvosiftError(
            f"A table starts in row {header + 1}, but the rows above it seem to hold data too. "
            f"Keep one table in the file, or pass --header-row {header + 1} to skip those rows."
        )
    start = header + 1
    for row in range(start, 0 if options.transpose else len(rows)):
        if head.filled[row].any():
            if not head.is_units(row):
                break
            notes.append(f"Skipped row {row + 1}, which holds units or labels and no data.")
            start = row + 1
    return TableLayout(rows[header], start, notes)


class _Head:
    """The top rows, judged against what the columns hold further down."""

    def __init__(self, rows: list[list[str]]) -> None:
        width = max(map(len, rows))
        half = _COLUMNS_TO_JUDGE // 2
        judged = sorted({*range(min(half, width)), *range(max(0, width - half), width)})
        self.cells = np.array(
            [[row[i].strip() if i < len(row) else "" for i in judged] for row in rows], dtype=object
        )
        self.filled = self.cells != ""
        self.values = np.vectorize(is_value, otypes=[bool])(self.cells)
        self.words = ~self.values & ~np.vectorize(NO_NUMBER.__contains__, otypes=[bool])(self.cells)
        self.counts = self.filled.sum(axis=1)
        used = np.flatnonzero(self.counts)
        used = used[self.counts[used] >= min(2, self.counts.max())]
        self.lower = used[len(used) // 2 :]
        self.numeric = self.values[self.lower].sum(axis=0) > self.words[self.lower].sum(axis=0)
        self.usual = statistics.median_low(self.counts[self.lower])
        # A first row of data may have gaps, but unlike a title it has a number where numbers go.
        has_number = self.values[:, self.numeric].any(axis=1) & (self.counts > 2)
        self.first_wide_row = int(np.argmax((self.counts > self.usual / 2) | has_number))

    def find_header(self) -> int | None:
        n_values = self.values[:, self.numeric].sum(axis=1)
        n_words = self.words[:, self.numeric].sum(axis=1)
        full = self.counts >= self.usual
        if not self.numeric.any():
            first = int(np.argmax(self.counts >= self.usual - (~self.filled[:, 0])))
            return None if self._recurs(first).mean() > 0.5 else first
        first_data = int(np.argmax(full & (n_values > n_words)))
        named = [
            row
            for row in range(first_data)
            if n_words[row] >= max(1, n_values[row]) and self.counts[row] >= self.usual / 2
        ]
        if named:
            return max(named, key=lambda row: len(set(self.cells[row, self.filled[row]])))
        first = self.first_wide_row
        return first if self._is_numbered_header(first) else None

    def is_units(self, row: int) -> bool:
        """Has the row words where the numbers go, and nothing in common with the data?"""
        n_words = self.words[row, self.numeric].sum()
        n_values = self.values[row, self.numeric].sum()
        if set(self.cells[row]) <= {"", "-", "–"}:
            return True
        if any(map(parse_numeral, self.cells[row, self.numeric & self.words[row]])):
            return False  # 70 kg
        if n_words == 1 and self.words[row, ~self.numeric].any():
            return bool(re.match(r"[(\[]", self.cells[row, self.numeric & self.words[row]][0]))
        return n_words > 3 * n_values and not (self._recurs(row) & self.words[row]).any()

    def _recurs(self, row: int) -> np.ndarray:
        """Return which of the row's cells are met again below it, other than in a copy of it."""
        same = self.cells[row + 1 :] == self.cells[row]
        return same[~same.all(axis=1)].any(axis=0) & self.filled[row]

    def _is_numbered_header(self, row: int) -> bool:
        """Are most names numbers, such as wavelengths, years or 0, 1, 2?"""
        cells = self.cells[row, self.filled[row]]
        if len(set(cells)) < len(cells) or (self._recurs(row) & self.words[row]).any():
            return False
        below = self.cells[row + 1 :][self.counts[row + 1 :] > 0]
        has_few_levels = np.array([len(set(column)) <= len(column) / 5 for column in below.T])
        if (self.words[row] & self.numeric).any():
            return True
        if (self.words[row] & has_few_levels).any() and len(below) >= 10:
            return True
        if not self.filled[row, 0] and self.filled[self.lower, 0].all() and self._runs_up(row):
            return True
        return self._runs_up(row) and not any(map(self._runs_up, self.lower[self.lower != row]))

    def _runs_up(self, row: int) -> bool:
        """Do the row's numbers count along, as those of a row of data would not by chance?"""
        cells = self.cells[row, self.values[row]]
        numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
        steps = np.diff(numbers)
        if len(numbers) >= 8:
            return bool((steps > 0).all() or (steps < 0).all())
        return len(numbers) == len(cells) >= 3 and bool((steps == 1).all())
