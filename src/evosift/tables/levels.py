"""The levels of a text column: which spellings are one level, and which mean that it is missing."""

import re
import unicodedata

import numpy as np

from evosift.tables.names import fold_text
from evosift.tables.numerals import MISSING

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_ANSWERS = {"yes", "no", "true", "false"}


def level_key(value: object) -> str:
    """Return the key under which levels are compared: " Yes." is "yes", and 2.0 is 2 and "2"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    key = fold_text(str(value))
    if key.endswith(".") and key[-2:-1].isalpha():
        return key[:-1]
    whole = _WHOLE_WITH_POINT.fullmatch(key)
    return whole[1] if whole else key


def trim_levels(levels: list[str]) -> list[str | None]:
    """Return each level without its padding, or None if it marks a missing value."""
    trimmed = [unicodedata.normalize("NFC", level.strip().strip("\0")) for level in levels]
    # NA may be North America, but not among yes and no.
    others = set(trimmed) - MISSING - {"NA"}
    is_answer = bool(others) and all(level.casefold() in _ANSWERS for level in others)
    return [
        None if level in MISSING or (is_answer and level == "NA") else level for level in trimmed
    ]


def commonest_spellings(levels: list[str | None], counts: np.ndarray) -> list[str | None]:
    """Return for each level the commonest spelling among those with the same key."""
    keys = [None if level is None else level_key(level) for level in levels]
    totals = dict.fromkeys(levels, 0)
    for level, count in zip(levels, counts.tolist(), strict=True):
        totals[level] += count
    best: dict[str | None, str | None] = {}
    for key, level in zip(keys, levels, strict=True):
        if totals[level] > totals[best.setdefault(key, level)]:
            best[key] = level
    return [best[key] for key in keys]
