"""One number as people write it: with marks, a sign, a unit, a detection limit, or as a time."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

DURATION = "h:mm:ss"
"""The unit of cells such as 26:30, which are read as seconds."""
PLAIN = r"[-+]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
"""As a program writes a number. More digits than a float holds, or leading zeros, make a code."""
NUMBER_LIKE = r"^[^\pL]*\pN"
"""For Arrow, which finds it quickly: a digit comes before any letter."""
DOUBTFUL = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
"""Its mark may be for decimals or for thousands."""

_WITH_POINT = re.compile(r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+")
_WITH_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+")
_RESPELLING = str.maketrans("−–\uff0e\uff0c\uff05", "--.,%", "\u200b\ufeff")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")
_NUMERAL = re.compile(
    r"""'?(?P<bound>[<>]=?|[≤≥])?\s*(?P<bracket>\()?(?P<sign>[-+]?)
    (?P<money>[$€£¥₹]?)\s*(?P<inner_sign>-?)(?P<digits>[.,]?\d[\d.,]*)(?P<power>[eE][-+]?\d+)?
    (?P<unit>\s*[%$€£¥₹°]\w?|\s[a-z]+\s[a-zA-Z]{1,4}|\s[^\W\d]\S*?
      |(?!st|nd|rd|th)(?:[a-zA-Zµμ][a-zA-Z/]+\d?|[ghlms]))?
    (?(bracket)\)|(?P<suffix>[-+]?))""",
    re.VERBOSE,
)
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


class Numeral(NamedTuple):
    """A cell's value under each decimal mark, which is NaN if the cell rules that mark out."""

    point: float
    comma: float
    unit: str = ""
    is_bound: bool = False
    """It gives a limit that the value lies beyond, such as <15 or 90+."""


def parse_numeral(cell: str) -> Numeral | None:
    """Return what a trimmed cell says, or None if it is no number."""
    cell = _SPACED_THOUSANDS.sub("", cell.translate(_RESPELLING))
    if cell.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return Numeral(math.inf, math.inf)
    if clock := _CLOCK.fullmatch(cell):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return Numeral(total, total, DURATION)
    if not (match := _NUMERAL.fullmatch(cell)):
        return None
    digits = match["digits"]
    point = digits.replace(",", "") if _WITH_POINT.fullmatch(digits) else None
    comma = digits.replace(".", "").replace(",", ".") if _WITH_COMMA.fullmatch(digits) else None
    if point is None and comma is None:
        return None
    unit = match["money"] or (match["unit"] or "").strip()
    is_bound = bool(match["bound"]) or match["suffix"] == "+"
    return Numeral(_value(point, match), _value(comma, match), unit, is_bound)


def _value(digits: str | None, match: re.Match[str]) -> float:
    if digits is None:
        return math.nan
    power = match["power"] or ""
    is_negative = match["bracket"] or "-" in (match["sign"], match["inner_sign"], match["suffix"])
    value = float(digits + power) * (-1 if is_negative else 1)
    if side := {"<": -1, ">": 1}.get(match["bound"]):
        # Half of the last digit: the least that keeps >12 apart from a measured 12.
        value += side * float(f"0.{'0' * len(digits.partition('.')[2])}5{power}")
    return value


def decimal_mark(numerals: Iterable[Numeral | None]) -> str | None:
    """Return the mark that most of the telling cells use, or None if no cell tells."""
    votes = sum(math.isnan(each.comma) - math.isnan(each.point) for each in numerals if each)
    return None if votes == 0 else "." if votes > 0 else ","


def spell_number(value: float) -> str:
    """Write a stored number so that it reads the same among cells with either decimal mark."""
    text = repr(float(value)).removesuffix(".0")
    return text + "0" if re.fullmatch(DOUBTFUL, text) else text
