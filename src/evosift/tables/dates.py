"""Dates as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from evosift.errors import EvosiftError
from evosift.tables.numerals import matches

_TIME = r"((?:[ T]|, )\d{1,2}:\d\d.*)?$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"^[12]\d{3}[-/.]\d\d?[-/.]\d\d?" + _TIME
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)[-/.]([12]\d{3}|\d\d)" + _TIME
_NAMED = rf"^(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d\d|\d{{4}})" + _TIME
DATE = f"(?i){_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}"


class DoubtfulDates(EvosiftError):
    """The column does not tell whether the day or the month comes first."""


def parse_dates(texts: pa.Array, name: str) -> np.ndarray:
    """Return datetime64[us] values, in UTC if a zone is given, with NaT for what is no date."""
    encoded = texts.dictionary_encode()
    shaped = matches(encoded.dictionary, DATE)
    spellings = _year_first(encoded.dictionary.filter(shaped).to_pylist(), name)
    dates = np.full(len(shaped) + 1, np.datetime64("NaT", "us"))
    parsed = pd.to_datetime(spellings, format="mixed", errors="coerce", utc=True)
    dates[:-1][shaped] = parsed.tz_localize(None).as_unit("us")
    return dates[encoded.indices.fill_null(-1).to_numpy()]


def _year_first(spellings: list[str], name: str) -> list[str]:
    """Respell 31/01/2024 and 1/31/2024, taking one order of day and month for the whole column."""
    found = {text: match for text in spellings if (match := re.match(_YEAR_LAST, text))}
    telling = [match for match in found.values() if int(match[1]) != int(match[3])]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in telling)
    month_first = any(int(match[3]) > 12 for match in telling)
    if telling and day_first == month_first:
        raise DoubtfulDates(
            f"Column {name!r} has dates such as {telling[0][0]!r}, and does not tell whether the "
            "day or the month comes first. Save them year first, as in 2024-01-31."
        )
    respelled = {}
    for text, match in found.items():
        first, _, second, year, time = match.groups("")
        day, month = (first, second) if day_first else (second, first)
        century = "" if len(year) == 4 else "20" if year < "69" else "19"
        respelled[text] = f"{century}{year}-{month:0>2}-{day:0>2}{time}"
    return [respelled.get(text, text) for text in spellings]
