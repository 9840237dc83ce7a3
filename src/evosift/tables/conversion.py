"""Read a column whose type is already known: as numbers, as dates or as text."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosift.errors import EvosiftWarning
from evosift.tables.dates import read_dates
from evosift.tables.gaps import without_codes, without_gaps
from evosift.tables.notation import UNKNOWN, Notation
from evosift.tables.numbers import check_bare_numbers, read_numbers
from evosift.tables.numerals import DOUBTFUL, PLAIN, parse_numeral, spell_number

TEXT = pd.StringDtype(na_value=np.nan)
BOUNDS = "Read values beyond a limit, such as <5, as lying just beyond it"
_TRUTHS = {"true": "1", "false": "0"}


def as_numbers(series: pd.Series, known: Notation = UNKNOWN) -> np.ndarray:
    """Return float64 values, with NaN for missing, from a column that should hold numbers."""
    name = str(series.name)
    if series.dtype.kind == "m":
        return series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if series.dtype.kind in "biuf":
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    elif (values := plain_numbers(texts := _cells(series, known), known)) is None:
        cells, places = distinct(texts)
        numerals = {cell: parse_numeral(_TRUTHS.get(cell.lower(), cell)) for cell in cells}
        values = spread(read_numbers(numerals, name, known)[0], places)
        if any(each and each.is_bound for each in numerals.values()):
            warnings.warn(f"{BOUNDS}: {name!r}.", EvosiftWarning, stacklevel=3)
        return without_codes(values, known.missing)
    values = without_codes(values, known.missing)
    check_bare_numbers(values, name, known.unit)
    return values


def as_dates(series: pd.Series, known: Notation = UNKNOWN) -> np.ndarray:
    """Return datetime64[us] values, with NaT for missing, from a column that should hold dates."""
    if series.dtype.kind == "M":
        dates = series.dt.tz_convert(None) if series.dt.tz else series
        if known.missing:
            codes = pd.to_datetime(known.missing, format="%Y-%m-%d", errors="coerce")
            dates = dates.mask(dates.dt.normalize().isin(codes))
        return dates.to_numpy("datetime64[us]")
    cells, places = distinct(_cells(series, known))
    return spread(read_dates(cells, str(series.name), known)[0], places)


def _cells(series: pd.Series, known: Notation) -> pa.Array:
    return without_gaps(as_texts(series), known.missing)


def as_texts(series: pd.Series) -> pa.Array:
    """Return the cells as text, with null for missing."""
    if series.dtype != TEXT:
        cells = series.astype(object).where(series.notna(), None)
        return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())
    texts = pa.array(series)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def _text(cell: object) -> str:
    return spell_number(cell) if isinstance(cell, float) else str(cell)


def plain_numbers(texts: pa.Array, known: Notation) -> np.ndarray | None:
    """Return the values quickly if every cell is written as a program would write it."""
    if matches(texts, f"^{PLAIN}$").sum() < len(texts) - texts.null_count:
        return None
    if known.decimal != "." and matches(texts, f"^{DOUBTFUL}$").any():
        return None
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the cells in which the pattern is found."""
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def distinct(texts: pa.Array) -> tuple[list[str], np.ndarray]:
    """Return the different cells, and each row's place among them, which is -1 for a null."""
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()


def spread(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Give each row the value of its cell, or a missing one."""
    return np.append(values, np.array([None], values.dtype))[places]
