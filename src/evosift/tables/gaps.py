"""Cells that say that a value is missing."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = frozenset(
    ("", "?", ".", "NaN", "nan", "NaT", "<NA>", "NULL", "\\N", *_SPREADSHEET_ERRORS)
)
"""Missing in any column."""
# Not "none" or "ND", which may mean zero, or too little to detect.
_NO_ANSWER = (
    *("na", "n/a", "n.a.", "nan", "null", "missing", "unknown", "refused", "don't know"),
    *(
        f"not {done}"
        for done in ("available", "applicable", "known", "recorded", "measured", "done")
    ),
)
NO_NUMBER = MISSING.union(
    ("None", "-", "--", "---", "–", "—", ".."),
    *(map(case, _NO_ANSWER) for case in (str.lower, str.upper, str.title, str.capitalize)),
)
"""Missing among numbers and dates. Among words these may be real levels."""
_GAPS = pa.array(sorted(NO_NUMBER))


def without_gaps(texts: pa.Array, codes: tuple[str, ...] = ()) -> pa.Array:
    """Trim the cells, and make null those that say that a number is missing, or hold a code."""
    texts = pc.utf8_trim_whitespace(texts)
    is_gap = pc.is_in(texts, _GAPS)
    if codes:
        is_gap = pc.or_(is_gap, pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array(codes))))
    return pc.if_else(is_gap, pa.scalar(None, texts.type), texts)


def without_codes(values: np.ndarray, codes: tuple[str, ...]) -> np.ndarray:
    """Return the numbers with NaN for infinity and for the codes."""
    is_gap = np.isinf(values)
    for code in codes:
        with suppress(ValueError):  # the code is a word
            is_gap |= values == float(code.replace(",", "."))
    return np.where(is_gap, np.nan, values) if is_gap.any() else values
