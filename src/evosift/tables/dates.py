"""A column of dates: one order of day and month, and one century, for all of its cells."""

import datetime
import re

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.tables.notation import Notation
from evosift.tables.numbers import stray_words

_TIME = r"((?:[ T]|, )\d{1,2}:\d\d.*)?$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"^[12]\d{3}[-/.]\d\d?[-/.]\d\d?" + _TIME
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)[-/.]([12]\d{3}|\d\d)" + _TIME
_NAMED = rf"^(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d\d|\d{{4}})" + _TIME
DATE = f"(?i){_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}"
_SHORT_YEAR = re.compile(rf"(?!\d{{4}})([^:]+?[-/. ][^:]+?[-/. ])(\d\d){_TIME}")
_YEARS_AHEAD = 5  # a planned visit may lie so far in the future, and a birth a century earlier


def read_dates(cells: list[str], name: str, known: Notation) -> tuple[np.ndarray, Notation]:
    """Return datetime64[us] values for a column's different cells, and how they are written."""
    short = {cell: match for cell in cells if (match := _SHORT_YEAR.fullmatch(cell))}
    start = known.first_year or _first_year({int(match[2]) for match in short.values()})
    full = {c: f"{m[1]}{start + (int(m[2]) - start) % 100}{m[3] or ''}" for c, m in short.items()}
    spellings = [full.get(cell, cell) if re.match(DATE, cell) else "" for cell in cells]
    year_last = {at: m for at, text in enumerate(spellings) if (m := re.match(_YEAR_LAST, text))}
    day_first = _is_day_first(list(year_last.values()), name, known.day_first)
    for at, match in year_last.items():
        day, month = match.group(1, 3) if day_first else match.group(3, 1)
        spellings[at] = f"{match[4]}-{month:0>2}-{day:0>2}{match[5] or ''}"
    dates = pd.to_datetime(spellings, format="mixed", errors="coerce", utc=True).tz_localize(None)
    if dates.hasnans:
        raise stray_words(name, np.compress(dates.isna(), cells).tolist(), "dates")
    return dates.as_unit("us").to_numpy(), known._replace(day_first=day_first)


def century_around(dates: np.ndarray) -> int | None:
    """Return the start of the hundred years that have the dates in their middle."""
    years = pd.DatetimeIndex(dates).dropna().year
    return round(int(years.min() + years.max()) // 2 - 50, -1) if len(years) else None


def has_short_years(cells: list[str]) -> bool:
    """Does any date leave out its century?"""
    return any(map(_SHORT_YEAR.fullmatch, cells))


def _first_year(years: set[int]) -> int:
    """Place years of two digits as close together as they can be, and as late."""
    last = max(years, key=lambda y: (min((z - y - 1) % 100 for z in years), y), default=0)
    latest = datetime.date.today().year + _YEARS_AHEAD
    return latest - (latest - last) % 100 - 99


def _is_day_first(dates: list[re.Match[str]], name: str, known: bool | None) -> bool | None:
    telling = [match for match in dates if int(match[1]) != int(match[3])]
    day_first, month_first = (next((m for m in telling if int(m[at]) > 12), None) for at in (1, 3))
    if day_first and month_first:
        raise EvosiftError(
            f"Column {name!r} has the day first in {day_first[0]!r}, and the month first in "
            f"{month_first[0]!r}. Write all of its dates in one order."
        )
    if day_first or month_first:
        return bool(day_first)
    if known is not None or not telling:
        return known
    if telling[0][2] == ".":  # nobody puts the month first with points
        return True
    raise EvosiftError(
        f"Column {name!r} has dates such as {telling[0][0]!r}, and does not tell whether the "
        "day or the month comes first. Pass --date-order dmy or --date-order mdy."
    )
