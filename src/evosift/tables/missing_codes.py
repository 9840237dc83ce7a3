"""Numbers that stand for missing values, such as 9999, found by where they lie in their column."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, counted, listing
from evosift.tables.scan import blocks

_NINES = [10**digits - 1 for digits in range(1, 10)]
_USUAL = [
    *_NINES,
    *(nines - less for nines in _NINES[1:] for less in (1, 2, 3)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (6, 7, 8)),
    *(nines + fraction for nines in _NINES[1:] for fraction in (0.9, 0.99)),
]
_CODES = np.array([*_USUAL, *np.negative(_USUAL), 8, -1, -7, -8])
"""What codebooks use. Any other value needs far stronger evidence."""
_DATE_CODES = np.array(["9999-12-31", "9999-09-09", "1900-01-01", "1899-12-30"], "datetime64[D]")
_MODERN = np.datetime64("1915-01-01")  # beside earlier dates, 1900 may be a real one
_TAIL = 5  # the outermost values, whose spread says how far the next may lie
_FAR = 4  # tails. Even an exponential tail leaves such a gap in only 1 column of 70
_VERY_FAR = 5  # times the range of all the other values
_HEAP = 3  # rows. Two may be one row, entered twice
_MANY_VALUES = 10
_MANY_COLUMNS = 200  # among more, some column has a heap at 0, 9 or 99 by chance
_LEAST_AMONG_MANY = 999
_IMPOSSIBLE = 3  # SDs below the median, where 0.1% of normal values lie


def check_no_codes(frame: pd.DataFrame, names: list[str]) -> None:
    """Refuse numeric columns whose largest or smallest values are likely to mean missing."""
    found: dict[str, list[float]] = {}
    for some, values in blocks(frame, names):
        for side in (1, -1):
            ends = side * np.fmax.reduce(side * values, axis=1)
            is_heap = ((values == ends[:, None]).sum(axis=1) >= _HEAP) & (ends % 1 == 0)
            for at in np.flatnonzero(_is_usual(ends) | (is_heap & (ends != 0))):
                if codes := _codes_at_end(values[at], side, len(names) > _MANY_COLUMNS):
                    found.setdefault(some[at], []).extend(codes)
    if found:
        raise suspected_codes(found, "far from the column's other values")


def date_code(dates: np.ndarray) -> str | None:
    """Return a date that databases write for none, if it is there among modern ones."""
    days = dates.astype("datetime64[D]")
    is_code = np.isin(days, _DATE_CODES)
    is_alone = is_code.any() and not (days[~is_code] < _MODERN).any()
    return str(days[is_code][0]) if is_alone else None


def codes_beyond(values: np.ndarray, low: float, high: float, n_columns: int) -> list[float]:
    """Return the usual codes among new values that cannot belong with those of training."""
    is_wide = n_columns > _MANY_COLUMNS
    reach = (high - low) * (_VERY_FAR if is_wide else 1)
    is_far = ((values > high + reach) & (values >= 99)) | ((values < low - reach) & (values < 0))
    is_far |= (values <= -9) & (low >= 0)
    is_far &= np.abs(values) >= (_LEAST_AMONG_MANY if is_wide else 0)
    return [value for value in np.unique(values[is_far]).tolist() if _is_usual(value)]


def suspected_codes(found: dict[str, list[float]], where: str) -> EvosiftError:
    """Name the columns and their codes, and the two ways to go on."""
    name, (code, *_) = next(iter(found.items()))
    shown = listing(f"{n!r} has {listing(f'{c:.12g}' for c in cs)}" for n, cs in found.items())
    return EvosiftError(
        f"Column {shown}, {where}, as a code for missing would be. If it is one, pass --missing "
        f"{code:.12g}, or --missing {f'{name}={code:.12g}'!r} for that column alone. If the value "
        f"is real, pass --number {name!r}."
    )


def _is_usual(values: np.ndarray | float) -> np.ndarray:
    return np.isin(np.float32(values), _CODES.astype(np.float32))


def _codes_at_end(column: np.ndarray, side: int, is_wide: bool) -> list[float]:
    """Return the codes among the largest values or, if ``side`` is -1, among the smallest."""
    values, counts = np.unique(side * column[~np.isnan(column)], return_counts=True)
    # Several codes may stand together, as 997, 998 and 999 do.
    for n_codes in range(min(4, len(values) - 2), 0, -1):
        codes, rest = side * values[-n_codes:], values[:-n_codes]
        if _is_usual(codes).all():
            n_rows, n_beside = int(counts[-n_codes:].sum()), int(counts[:-n_codes][-_TAIL:].max())
            if _is_apart(codes[0], side * rest, n_rows, n_beside, is_wide):
                return codes.tolist()
        elif n_codes == 1 and counts[-1] >= _HEAP and len(rest) >= _MANY_VALUES:
            is_far = values[-1] - rest[-1] > max(_VERY_FAR * np.ptp(rest), abs(rest[-1]))
            if is_far and _is_made_up(int(abs(codes[0]))):
                return codes.tolist()
    return []


def _is_apart(code: float, rest: np.ndarray, n_rows: int, n_beside: int, is_wide: bool) -> bool:
    """Is a usual code out of keeping with the other values, of which the last is the nearest?"""
    gap, span, tail = abs(code - rest[-1]), np.ptp(rest), np.ptp(rest[-_TAIL:])
    is_measured = len(rest) >= _MANY_VALUES
    # Among values that are never negative, -9 is no measurement however near it lies.
    is_only_negative = len(rest) > 2 and code <= -9 and rest.min() >= 0
    if is_wide:
        return abs(code) >= _LEAST_AMONG_MANY and (gap > _VERY_FAR * span or is_only_negative)
    if is_only_negative or (gap > _VERY_FAR * span and abs(code) >= 99):
        return True
    if n_rows == 1:
        return False
    if code == -1 and not is_measured:  # -1, 0, 1 is a scale, and so is -1, 1
        return len(rest) > 2 and rest.min() >= 1
    # Real values thin out towards their end. A scale of a few steps has no holes.
    is_heap = n_rows > n_beside and gap > tail if is_measured else gap >= span and len(rest) > 2
    return gap > _FAR * tail or (n_rows >= _HEAP and is_heap)


def _is_made_up(number: int) -> bool:
    """Is it round, one digit repeated, or the largest that some number of bits can hold?"""
    return (
        len(set(str(number).rstrip("0"))) == 1
        or (number + 1).bit_count() == 1
        or number.bit_count() == 1
    )


def zero_heaps(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Warn of zeros that lie far below all the other values, as a cholesterol of 0 does."""
    kinds, found = frame.dtypes.map(lambda dtype: dtype.kind).to_dict(), {}
    numeric = [name for name in names if kinds[name] in "iuf"]
    for some, values in blocks(frame, numeric if len(numeric) <= _MANY_COLUMNS else []):
        n_zeros = (values == 0).sum(axis=1)
        for at in np.flatnonzero((n_zeros >= _HEAP) & ~(values < 0).any(axis=1)):
            positive = values[at][values[at] > 0]
            distinct = np.unique(positive)
            if len(distinct) >= _MANY_VALUES and distinct[0] > np.ptp(distinct[:_TAIL]):
                low, middle = np.quantile(positive, [0.16, 0.5])  # one SD apart, if normal
                if middle > _IMPOSSIBLE * (middle - low):
                    found[some[at]] = n_zeros[at]
    if not found:
        return []
    where = listing(f"{name!r} ({counted(count, 'row')})" for name, count in found.items())
    return [
        f"Zeros lie far below all other values in {where}. If they mean that nothing was "
        f"measured, pass --missing {next(iter(found)) + '=0'!r}."
    ]
