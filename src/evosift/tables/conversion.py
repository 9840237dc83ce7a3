"""Read a column whose type is already known: as numbers, as dates or as text."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosift.errors import EvosiftError, EvosiftWarning, counted, listing
from evosift.tables import numerals
from evosift.tables.dates import parse_dates

TEXT = pd.StringDtype(na_value=np.nan)
STRAYS = "Treated as missing, among numbers or dates"


def as_numbers(series: pd.Series) -> np.ndarray:
    """Return float64 values, with NaN for missing, from a column that should hold numbers."""
    if series.dtype.kind in "biuf":
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        texts = numerals.without_gaps(as_texts(series))
        for word, digit in (("true", "1"), ("false", "0")):
            texts = pc.replace_substring_regex(texts, f"(?i)^{word}$", digit)
        values = numerals.parse_numbers(
            numerals.without_unit(texts) or texts, str(series.name), decimal=None
        )
        _check_strays(series.name, texts, ~np.isnan(values), "numbers")
    return np.where(np.isinf(values), np.nan, values)


def as_dates(series: pd.Series) -> np.ndarray:
    """Return datetime64[us] values, with NaT for missing, from a column that should hold dates."""
    if series.dtype.kind == "M":
        return pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    texts = numerals.without_gaps(as_texts(series))
    dates = parse_dates(texts, str(series.name))
    _check_strays(series.name, texts, ~np.isnat(dates), "dates")
    return dates


def _check_strays(name: object, texts: pa.Array, parsed: np.ndarray, kind: str) -> None:
    strays = texts.filter(~parsed).drop_null()
    if len(strays) > parsed.sum() and not numerals.is_column_of(parsed, texts):
        raise EvosiftError(
            f"Column {name!r} should hold {kind}, but has {strays[0].as_py()!r}. "
            "Correct such cells, or empty them."
        )
    if len(strays):
        warnings.warn(f"{STRAYS}: {cells_in(name, strays)}.", EvosiftWarning, stacklevel=3)


def as_texts(series: pd.Series) -> pa.Array:
    """Return the cells as text, with null for missing."""
    if series.dtype != TEXT:
        series = series.astype(object).map(str, na_action="ignore").astype(TEXT)
    texts = pa.array(series)
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def cells_in(name: object, cells: pa.Array) -> str:
    """Count some cells of a column, and show a few."""
    examples = listing((repr(cell[:30]) for cell in pc.unique(cells).to_pylist()), 3)
    return f"{counted(len(cells), 'cell')} of {name!r} ({examples})"
