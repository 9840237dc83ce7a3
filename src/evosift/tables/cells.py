"""Give each column of a frame one type: numbers, true and false, dates, or text."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.conversion import (
    BOUNDS,
    TEXT,
    as_dates,
    as_numbers,
    as_texts,
    distinct,
    matches,
    plain_numbers,
    spread,
)
from evosift.tables.dates import DATE, century_around, has_short_years, read_dates
from evosift.tables.gaps import without_codes, without_gaps
from evosift.tables.levels import level_key, one_spelling_each, trim_levels
from evosift.tables.limits import check_size
from evosift.tables.lookalikes import (
    MOST_LEVELS,
    are_measurements,
    are_padded_codes,
    check_not_codes,
)
from evosift.tables.missing_codes import date_code
from evosift.tables.names import distinct_names, expand_patterns, named_like_code, present_columns
from evosift.tables.notation import UNKNOWN, Notation, as_instructed, notations_of, with_notations
from evosift.tables.numbers import read_numbers, stray_words
from evosift.tables.numerals import DURATION, NUMBER_LIKE, parse_numeral
from evosift.tables.provenance import PROVENANCE_COLUMN

AUTOMATIC = ReadOptions()
_EXACT_IN_A_FLOAT = 2**53
RENAMED = "Renamed repeated column names"
_INFINITE = "Treated as missing, being infinite"
_DECLARED = "Treated as missing, as declared"
_MARKED = "Treated as missing, among text"
_MERGED = "Merged spellings that differ only by case, spaces, a full stop or Unicode form, in"
_CASED = "Kept levels apart that differ only by case, as Aa and aa do, in"
_NA_LEVEL = "'NA' is kept as a level (pass --missing NA if it is none)"
_PADDED = "Read as codes, for their leading zeros or their length (--number overrules)"
_LEVELS = "Read as levels, since not every cell is a bare number (--number overrules)"
_SECONDS = "Read as durations in seconds, with hours before the first colon"
_CENTURY = "Took years of two digits to lie in"


@dataclass(frozen=True)
class Table:
    """A frame, with a plain sentence for each thing that was skipped or changed."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    doubts: dict[str, EvosiftError] = field(default_factory=dict)
    """For each column that can be read in two ways, what settles it."""

    def settled(self, unused: Iterable[str] = ()) -> Self:
        """Refuse a table with doubts about any column but the ``unused`` ones."""
        spare = set(unused)
        if doubts := [str(doubt) for name, doubt in self.doubts.items() if name not in spare]:
            more = f"\n{len(doubts) - 5:,} more columns are in doubt." * (len(doubts) > 5)
            raise EvosiftError("\n".join(doubts[:5]) + more)
        return self


def tidy_frame(
    frame: pd.DataFrame, *, text_columns: Iterable[str] = (), options: ReadOptions = AUTOMATIC
) -> Table:
    """Return the same rows with names as text and every column typed. The argument is untouched.

    Text in ``text_columns`` stays as written. It becomes a category, which tidying again keeps.
    """
    check_size(*frame.shape)
    given = [str(name) for name in frame.columns]
    names, known = distinct_names(given), notations_of(frame)
    frame = frame.set_axis(names, axis=1)
    categories = set(expand_patterns(options.category, names, role="--category"))
    typist = _Typist(
        as_instructed({name: known.get(name, UNKNOWN) for name in names}, options),
        categories | set(present_columns(text_columns, names)),
        categories,
    )
    typist.findings[RENAMED] = [new for new, old in zip(names, given, strict=True) if new != old]
    typed = {name: typist.column(name, frame[name]) for name in typist.untidy_columns(frame)}
    if typed:
        changed = pd.DataFrame(typed, copy=False).set_axis(frame.index)
        frame = pd.concat([frame.drop(columns=list(typed)), changed], axis=1)[names]
    notations = {n: each if n in typed else _bare(each) for n, each in typist.notations.items()}
    notes = [f"{what}: {listing(where)}." for what, where in typist.findings.items() if where]
    return Table(with_notations(frame, notations), notes, typist.doubts)


@cache
def _bare(known: Notation) -> Notation:
    """Describe stored numbers. If their file had marks for thousands, it was not in them."""
    return known._replace(unit="", thousands=None) if known.unit is None else known


@dataclass
class _Typist:
    """Types one column at a time, and gathers what there is to say about them."""

    notations: dict[str, Notation]
    as_written: set[str]
    categories: set[str]
    findings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    doubts: dict[str, EvosiftError] = field(default_factory=dict)

    def untidy_columns(self, frame: pd.DataFrame) -> list[str]:
        """Return the columns that are not yet plain, finite numbers or booleans."""
        floats = frame.select_dtypes([np.float32, np.float64])
        untidy = self.categories.union(floats.columns[np.isinf(floats).any()])
        return [
            name
            for name, dtype in frame.dtypes.items()
            if name != PROVENANCE_COLUMN
            and (
                not (isinstance(dtype, np.dtype) and dtype.kind in "biuf")
                or name in untidy
                or self.notations[name].missing
            )
        ]

    def column(self, name: str, series: pd.Series) -> Any:
        known, is_category = self.notations[name], isinstance(series.dtype, pd.CategoricalDtype)
        if is_category and not known.is_number:
            return self._category(name, series.array)
        if series.dtype == object and name not in self.as_written:
            series = series.infer_objects() if not _has_long_numbers(series) else series
        kind = series.dtype.kind
        if kind == "c":
            raise EvosiftError(f"Column {name!r} holds complex numbers. Give their size or parts.")
        if name in self.categories and kind in "iuf":
            return self._text(name, as_texts(series.map(level_key, na_action="ignore")))
        if kind in "mM" and name not in self.categories:
            return self._dated(name, as_dates(series, known)) if kind == "M" else as_numbers(series)
        if kind in "biu" and not series.hasnans:
            self.notations[name] = _bare(known)
            return self._known(name, series.to_numpy(bool if kind == "b" else np.int64))
        if kind in "iuf" and not _has_long_numbers(series):
            self.notations[name] = _bare(known)
            return self._known(name, series.to_numpy(np.float64, na_value=np.nan))
        texts, values = as_texts(series), None
        try:
            values = None if name in self.as_written else self._values(name, texts)
        except EvosiftError as doubt:
            self.doubts[name] = doubt
        return self._text(name, texts) if values is None else values

    def _values(self, name: str, written: pa.Array) -> np.ndarray | None:
        """Return the numbers or dates that the text spells, or None if it is really text."""
        known = self.notations[name]
        texts = without_gaps(written, known.missing)
        cells, values = texts.unique().drop_null(), None
        if not len(cells):
            return None
        if not known.is_number and matches(cells, DATE).mean() > 0.5:
            values = self._dates(name, texts)
        elif len(cells) > MOST_LEVELS and (plain := plain_numbers(texts, known)) is not None:
            self.notations[name] = _bare(known)
            values = self._known(name, _whole_if_exact(plain))
        elif known.is_number or matches(cells, NUMBER_LIKE).mean() > 0.5:
            values = self._numbers(name, texts)
        if values is not None and known.missing:
            self._count(_DECLARED, name, texts.null_count - without_gaps(written).null_count)
        return values

    def _numbers(self, name: str, texts: pa.Array) -> np.ndarray | None:
        known, (cells, places) = self.notations[name], distinct(texts)
        if not known.is_number and (named_like_code(name) or are_padded_codes(cells)):
            codes = _whole_numbers(texts)
            if codes is None and not named_like_code(name):
                self.findings[_PADDED].append(repr(name))
            return None if codes is None else self._known(name, codes)
        numerals = {cell: parse_numeral(cell) for cell in cells}
        if not known.is_number:
            if not are_measurements(numerals):
                if sum(map(bool, numerals.values())) > len(cells) / 2:
                    self.findings[_LEVELS].append(repr(name))
                return None
            check_not_codes(cells, len(texts), name, known.decimal)
        values, self.notations[name] = read_numbers(numerals, name, known._replace(unit=None))
        is_bound = [bool(each and each.is_bound) for each in numerals.values()]
        self._count(BOUNDS, name, np.append(is_bound, False)[places].sum())
        if self.notations[name].unit == DURATION:
            self.findings[_SECONDS].append(repr(name))
        return self._known(name, _whole_if_exact(spread(values, places)))

    def _dates(self, name: str, texts: pa.Array) -> np.ndarray:
        with suppress(pa.ArrowInvalid):  # as a program writes them
            dates = texts.cast(pa.timestamp("us")).to_pandas()
            return self._dated(name, as_dates(dates, self.notations[name]))
        cells, places = distinct(texts)
        dates, self.notations[name] = read_dates(cells, name, self.notations[name])
        if has_short_years(cells):
            first, last = np.sort(dates)[[0, -1]].astype("datetime64[Y]").astype(int) // 10 + 197
            self.findings[_CENTURY].append(f"the {first}0s to {last}0s in {name!r}")
        return self._dated(name, spread(dates, places))

    def _dated(self, name: str, dates: np.ndarray) -> np.ndarray:
        if code := date_code(dates):
            self.doubts[name] = stray_words(name, [code], "dates")
        self.notations[name] = self.notations[name]._replace(first_year=century_around(dates))
        return dates

    def _known(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return the numbers with NaN for those that are infinite or declared missing."""
        kept, n_infinite = (
            without_codes(values, self.notations[name].missing),
            np.isinf(values).sum(),
        )
        self._count(_INFINITE, name, n_infinite)
        self._count(_DECLARED, name, np.isnan(kept).sum() - np.isnan(values).sum() - n_infinite)
        return kept

    def _count(self, finding: str, name: str, n_cells: int) -> None:
        if n_cells:
            self.findings[finding].append(f"{counted(int(n_cells), 'cell')} of {name!r}")

    def _text(self, name: str, texts: pa.Array) -> Any:
        written, places = distinct(texts)
        levels = self._levels(name, written, places)
        if not any(levels):
            return np.full(len(texts), np.nan)
        is_truth = all(level and level.casefold() in ("true", "false") for level in levels)
        if is_truth and not texts.null_count and name not in self.as_written:
            return np.array([level_key(level) == "true" for level in levels])[places]
        column = pd.array(levels, dtype=TEXT).take(places, allow_fill=True)
        return pd.Categorical(column) if name in self.as_written else column

    def _category(self, name: str, column: pd.Categorical) -> pd.Categorical:
        if column.categories.inferred_type != "string":
            codes = set(map(level_key, self.notations[name].missing))
            return column.remove_categories([c for c in column.categories if level_key(c) in codes])
        levels = self._levels(name, list(column.categories), column.codes)
        new_codes, categories = pd.factorize(pd.array(levels, dtype=TEXT))
        codes = np.append(new_codes, -1)[column.codes]
        return pd.Categorical.from_codes(codes, categories, ordered=column.ordered)

    def _levels(self, name: str, written: list[str], places: np.ndarray) -> list[str | None]:
        """Return what each spelling becomes."""
        levels, counts = trim_levels(written, self.notations[name].missing), Counter[str]()
        n_rows = np.bincount(places + 1, minlength=len(written) + 1)[1:].tolist()
        for cell, level, count in zip(written, levels, n_rows, strict=True):
            counts[level or ""] += count if cell.strip() else 0
        self._count(_MARKED, name, counts.pop("", 0))
        if name in self.as_written:
            return levels
        merged = one_spelling_each(counts)
        is_cased = len({level.casefold() for level in counts.keys() - merged}) < len(counts) - len(
            merged
        )
        for finding, holds in ((_NA_LEVEL, "NA" in counts), (_MERGED, merged), (_CASED, is_cased)):
            if holds:
                self.findings[finding].append(repr(name))
        return [level and merged.get(level, level) for level in levels]


def _whole_if_exact(values: np.ndarray) -> np.ndarray:
    is_whole = np.abs(values).max() < _EXACT_IN_A_FLOAT and not (values % 1).any()
    return values.astype(np.int64) if is_whole else values


def _has_long_numbers(series: pd.Series) -> bool:
    """Has a column with gaps whole numbers that would lose digits as floats?"""
    if not series.hasnans or pd.api.types.infer_dtype(series, skipna=True) != "integer":
        return False
    return any(abs(cell) > _EXACT_IN_A_FLOAT for cell in series.dropna())


def _whole_numbers(texts: pa.Array) -> np.ndarray | None:
    """Return codes as numbers only if that loses nothing, as it would for 007 or 1.10."""
    n_cells = len(texts) - texts.null_count
    if not texts.null_count and matches(texts, r"^-?(0|[1-9]\d{0,17}|[1-8]\d{18})$").all():
        return texts.cast(pa.int64()).to_numpy()
    if matches(texts, r"^-?(0|[1-9]\d{0,14})(\.0)?$").sum() < n_cells:
        return None
    return _whole_if_exact(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
