"""Numbers as people write them: decimal commas, thousands marks, signs, money and gaps."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evosift.errors import EvosiftError

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = frozenset(
    ("", "?", ".", "NaN", "nan", "NaT", "<NA>", "NULL", "\\N", *_SPREADSHEET_ERRORS)
)
"""Missing in any column."""
NO_NUMBER = MISSING | {"NA", "na", "N/A", "n/a", "None", "none", "null", "missing", "-", "--", "–"}
"""Missing among numbers and dates. Among words these may be real levels."""

_EXPONENT = r"([eE][+-]?\d+)?$"
_WITH_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)" + _EXPONENT
_WITH_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)" + _EXPONENT
_INFINITY = r"(?i)^[+-]?(inf|infinity|∞)$"
_RESPELLINGS = (
    (r"[−–]", "-"),
    (r"\s*[$€£¥₹%]\s*|[\x{200b}\x{feff}]|^'", ""),
    (r"(\d)[ '\x{2019}](\d{3})\b(?:[ '\x{2019}](\d{3})\b)?(?:[ '\x{2019}](\d{3})\b)?", r"\1\2\3\4"),
    (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),
)
_UNIT = r"^[+-]?[\d.,]+(?P<unit> [^\d\s]+)$"
_GAPS = pa.array(sorted(NO_NUMBER))
_MANY_VALUES = 10  # fewer distinct numbers among words may be a scale: 1, 2, 3, "4 or more"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most of the telling cells use, or None if no cell tells."""
    point, comma = re.compile(_WITH_POINT).match, re.compile(_WITH_COMMA).match
    marked = (cell.strip("$€£¥₹%() ") for cell in cells if "," in cell or "." in cell)
    votes = sum(bool(point(cell)) - bool(comma(cell)) for cell in marked)
    return None if votes == 0 else "." if votes > 0 else ","


def without_gaps(texts: pa.Array) -> pa.Array:
    """Trim the cells, and make null those that say that a number is missing."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(texts, _GAPS), pa.scalar(None, texts.type), texts)


def plain_numbers(texts: pa.Array, decimal: str | None) -> np.ndarray | None:
    """Return the values quickly if every cell is written as a program would write it."""
    for kind in (pa.int64(), pa.float64())[: 1 if decimal == "," else 2]:
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind).to_numpy(zero_copy_only=False)
    return None


def parse_numbers(texts: pa.Array, name: str, decimal: str | None) -> np.ndarray:
    """Return float64 values, with NaN for a cell that is no number.

    ``decimal`` is the table's mark. It settles cells such as 1,234 where the column does not.
    """
    if (plain := plain_numbers(texts, decimal)) is not None:
        return plain.astype(np.float64)
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    point, comma = matches(texts, _WITH_POINT), matches(texts, _WITH_COMMA)
    votes = int(point.sum()) - int(comma.sum())
    if votes == 0 and decimal is None:
        refuse_doubtful(texts.filter(point & matches(texts, ",")), name)
    if votes < 0 or (votes == 0 and decimal == ","):
        point &= ~comma
    bare = pc.if_else(
        point,
        pc.replace_substring(texts, ",", ""),
        pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", "."),
    )
    values = _floats(pc.if_else(point | comma, bare, pa.scalar(None, bare.type)))
    return np.where(matches(texts, _INFINITY), np.inf, values)


def refuse_doubtful(cells: Iterable[object], name: str) -> None:
    """Refuse the first of some cells whose mark may be for decimals or for thousands."""
    for cell in cells:
        raise EvosiftError(
            f"In column {name!r}, {cell} may have decimals or thousands, and no other cell tells "
            "which. Give the decimal mark with --decimal , or --decimal ."
        )


def without_unit(texts: pa.Array) -> pa.Array | None:
    """Return "70" for "70 kg" if the cells have one unit between them, else None."""
    units = pc.unique(pc.struct_field(pc.extract_regex(texts, _UNIT), "unit").drop_null())
    return pc.replace_substring(texts, units[0].as_py(), "") if len(units) == 1 else None


def is_column_of(parsed: np.ndarray, texts: pa.Array) -> bool:
    """Are the cells that failed to parse strays in a column of values, rather than levels?"""
    good, strays = texts.filter(parsed), texts.filter(~parsed).drop_null()
    if len(strays) <= max(1, len(good) // 50):
        return len(good) > len(strays)
    return len(pc.unique(good)) >= max(_MANY_VALUES, 3 * len(pc.unique(strays)))


def whole_if_exact(column: pa.Array) -> pa.Array:
    """Return floats as integers if they all are. Any other column is returned as it is."""
    if column.type == pa.float64():
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the cells in which the pattern is found."""
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _floats(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
