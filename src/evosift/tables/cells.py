"""Give each column of a frame one type: numbers, true and false, dates, or text."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosift.errors import EvosiftError, counted, listing
from evosift.tables import numerals
from evosift.tables.conversion import STRAYS, TEXT, as_dates, as_texts, cells_in
from evosift.tables.dates import DATE, DoubtfulDates, parse_dates
from evosift.tables.levels import commonest_spellings, level_key, trim_levels
from evosift.tables.limits import check_size
from evosift.tables.names import distinct_names, named_like_code, present_columns
from evosift.tables.provenance import PROVENANCE_COLUMN
from evosift.tables.scan import blocks

_MIN_VALUES_WITH_UNIT = 10  # a few, such as "5 mg" and "10 mg", are more likely levels
_INFINITE = "Treated as missing, being infinite"
_MARKED = "Treated as missing, among text"
_MERGED = "Merged spellings that differ only by case, spaces, a full stop or Unicode form"
_NA_LEVEL = "'NA' is kept as a level (empty those cells if it means missing)"
_RENAMED = "Renamed repeated column names"
_DOUBTFUL = "Kept as text, since the day or the month may come first (save dates as 2024-01-31)"


@dataclass(frozen=True)
class Table:
    """A typed frame, with a plain sentence for each thing that was skipped or changed."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)


def tidy_frame(
    frame: pd.DataFrame, *, text_columns: Iterable[str] = (), decimal: str | None = None
) -> Table:
    """Return the same rows with names as text and every column typed. The argument is untouched.

    Text in ``text_columns`` stays as written. It becomes a category, which tidying again keeps.
    """
    check_size(*frame.shape)
    given = [str(name) for name in frame.columns]
    names = distinct_names(given)
    frame = frame.set_axis(names, axis=1)
    typist = _Typist(decimal, set(present_columns(text_columns, names)))
    typist.findings[_RENAMED] = [new for new, old in zip(names, given, strict=True) if new != old]
    typed = {
        name: typist.column(name, frame[name])
        for name in _untidy_columns(frame)
        if name != PROVENANCE_COLUMN
    }
    if typed:
        changed = pd.DataFrame(typed, copy=False).set_axis(frame.index)
        frame = pd.concat([frame.drop(columns=list(typed)), changed], axis=1)[names]
    notes = [f"{what}: {listing(where)}." for what, where in typist.findings.items() if where]
    return Table(frame, notes)


def _untidy_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that are not yet plain, finite numbers, booleans or dates."""
    dtypes = dict(zip(frame.columns, frame.dtypes, strict=True))
    plain = {
        n for n, dtype in dtypes.items() if isinstance(dtype, np.dtype) and dtype.kind in "biufM"
    }
    for some, values in blocks(frame, [n for n in dtypes if n in plain and dtypes[n].kind == "f"]):
        plain.difference_update(np.compress(np.isinf(values).any(axis=1), some))
    return [name for name in dtypes if name not in plain]


@dataclass
class _Typist:
    """Types one column at a time, and gathers what there is to say about them."""

    decimal: str | None
    as_written: set[str]
    findings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def column(self, name: str, series: pd.Series) -> Any:
        if isinstance(series.dtype, pd.CategoricalDtype):
            return self._category(name, series.array)
        if series.dtype == object and name not in self.as_written:
            series = series.infer_objects()
        kind = series.dtype.kind
        if kind == "c":
            raise EvosiftError(f"Column {name!r} holds complex numbers. Give their size or parts.")
        if kind == "M":
            return as_dates(series)
        if kind == "m":
            return series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        if kind in "biu" and not series.hasnans:
            return series.to_numpy(bool if kind == "b" else np.int64)
        if kind in "iuf":
            return self._finite(name, series.to_numpy(np.float64, na_value=np.nan))
        texts = as_texts(series)
        values = None if name in self.as_written else self._values(name, texts)
        return self._text(name, texts) if values is None else values

    def _values(self, name: str, texts: pa.Array) -> np.ndarray | None:
        """Return the numbers or dates that the text spells, or None if it is really text."""
        texts = numerals.without_gaps(texts)
        if texts.null_count == len(texts):
            return None
        if named_like_code(name):
            return _whole_numbers(texts)
        if (plain := numerals.plain_numbers(texts, self.decimal)) is not None:
            return self._finite(name, plain)
        if not numerals.matches(texts, r"\p{Nd}").any():
            return None
        values = numerals.parse_numbers(texts, name, self.decimal)
        if np.isnan(values).all() and len(pc.unique(texts)) >= _MIN_VALUES_WITH_UNIT:
            values = numerals.parse_numbers(
                numerals.without_unit(texts) or texts, name, self.decimal
            )
        if self._accept(name, texts, ~np.isnan(values)):
            return self._finite(name, values)
        if not numerals.is_column_of(numerals.matches(texts, DATE), texts):
            return None
        try:
            dates = parse_dates(texts, name)
        except DoubtfulDates:
            self.findings[_DOUBTFUL].append(repr(name))
            return None
        return dates if self._accept(name, texts, ~np.isnat(dates)) else None

    def _accept(self, name: str, texts: pa.Array, parsed: np.ndarray) -> bool:
        if parsed.sum() == len(texts) - texts.null_count:
            return True
        accepted = numerals.is_column_of(parsed, texts)
        if accepted:
            self.findings[STRAYS].append(cells_in(name, texts.filter(~parsed).drop_null()))
        return accepted

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        infinite = np.isinf(values)
        if not infinite.any():
            return values
        self.findings[_INFINITE].append(f"{counted(int(infinite.sum()), 'cell')} of {name!r}")
        return np.where(infinite, np.nan, values)

    def _text(self, name: str, texts: pa.Array) -> Any:
        encoded = texts.dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        levels = self._levels(name, encoded.dictionary.to_pylist(), codes)
        if not any(levels):
            return np.full(len(texts), np.nan)
        is_truth = all(level and level.casefold() in ("true", "false") for level in levels)
        if is_truth and not texts.null_count and name not in self.as_written:
            return np.array([level_key(level) == "true" for level in levels])[codes]
        column = pd.array(pa.array(levels, pa.large_string()).take(encoded.indices), dtype=TEXT)
        return pd.Categorical(column) if name in self.as_written else column

    def _category(self, name: str, column: pd.Categorical) -> pd.Categorical:
        if column.categories.inferred_type != "string":
            return column
        levels = self._levels(name, list(column.categories), column.codes)
        new_codes, categories = pd.factorize(pd.array(levels, dtype=TEXT))
        codes = np.append(new_codes, -1)[column.codes]
        return pd.Categorical.from_codes(codes, categories, ordered=column.ordered)

    def _levels(self, name: str, written: list[str], codes: np.ndarray) -> list[str | None]:
        """Return what each spelling becomes."""
        counts = np.bincount(codes[codes >= 0], minlength=len(written))
        levels = trim_levels(written)
        marks = [i for i, level in enumerate(levels) if level is None and written[i].strip()]
        if counts[marks].any():
            cells = pa.array(written).take(codes[np.isin(codes, marks)])
            self.findings[_MARKED].append(cells_in(name, pc.utf8_trim_whitespace(cells)))
        if name in self.as_written:
            return levels
        if "NA" in levels:
            self.findings[_NA_LEVEL].append(repr(name))
        merged = commonest_spellings(levels, counts)
        pairs = {f"{a!r} into {b!r}": 0 for a, b in zip(levels, merged, strict=True) if a != b}
        if pairs:
            self.findings[_MERGED].append(f"{listing(pairs, 3)} in {name!r}")
        return merged


def _whole_numbers(texts: pa.Array) -> np.ndarray | None:
    """Return codes as numbers only if that loses nothing, as it would for 007 or 1.10."""
    if (
        numerals.matches(texts, r"^-?(0|[1-9]\d{0,14})(\.0)?$").sum()
        < len(texts) - texts.null_count
    ):
        return None
    values = numerals.parse_numbers(texts, "", ".")
    return values if texts.null_count else values.astype(np.int64)
