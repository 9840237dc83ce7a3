"""Telling measurements from the codes, grades and lists that are written with digits too."""

import math
import re

from evosift.errors import EvosiftError
from evosift.tables.numbers import unit_key
from evosift.tables.numerals import DURATION, Numeral

_MANY_VALUES = 10  # fewer may be the steps of a scale: 1, 2, 3+ or 5 mg, 10 mg
MOST_LEVELS = 100  # more different cells than this are of no use as levels
_MOST_PADDED_LEVELS = 12  # more numbers of two digits, such as 08, are ages, days or minutes
_LISTS_BEYOND_CHANCE = 8  # so many decimals all exceed their whole parts once in 256 columns
_MOST_BOXES = 20  # that a question offers to tick


def are_padded_codes(cells: list[str]) -> bool:
    """Are these whole numbers whose leading zeros, or last digits, a float would lose?"""
    if not all(cell.isdecimal() for cell in cells):
        return False
    width = max(map(len, cells))
    is_padded = any(cell[0] == "0" and len(cell) > 1 for cell in cells)
    return width > 15 or (is_padded and (width > 2 or len(cells) <= _MOST_PADDED_LEVELS))


def are_measurements(cells: dict[str, Numeral | None]) -> bool:
    """Are a column's different cells meant as numbers, even if some cannot be read?"""
    numerals = {cell: numeral for cell, numeral in cells.items() if numeral}
    n_words = len(cells) - len(numerals)
    units = {unit_key(each.unit) for each in numerals.values()}
    if len(numerals) <= 2 * n_words or len(units) > max(2, len(numerals) / 3):
        return False
    if DURATION in units:
        return not all(re.fullmatch(r"1:\d+", cell) for cell in numerals)  # titres
    sizes = {c: n.comma if math.isnan(n.point) else n.point for c, n in numerals.items()}
    exact = [size for cell, size in sizes.items() if not numerals[cell].is_bound]
    if not exact or any(c.endswith("+") and size < max(exact) for c, size in sizes.items()):
        return False  # 2+ beside 3 is a grade, where 90+ beside 89 is a limit
    if len(numerals) >= _MANY_VALUES:
        return True
    if any(unit[:1].isalpha() for unit in units):
        return False
    if any(size % 1 for size in exact):
        return True
    if n_words or any(re.fullmatch(r"\d-|\(\d\)", cell) for cell in sizes):
        return False
    # Beside a limit, a scale's steps follow each other, and measured counts need not.
    return len(exact) == len(sizes) or max(exact) - min(exact) >= len(exact)


def check_not_codes(cells: list[str], n_rows: int, name: str, decimal: str | None) -> None:
    """Refuse different cells that read as numbers, but are likelier to be something else."""
    doubt = None
    if len(cells) <= min(MOST_LEVELS, n_rows / 2):
        twins = (c for c in cells if re.fullmatch(r"\d+[.,]\d0", c) and c[:-1] in cells)
        if twin := next(twins, None):
            doubt = f"both {twin[:-1]} and {twin}, which are one number but may be two codes"
    with_comma = [cell for cell in cells if "," in cell]
    if _are_ticked_boxes(with_comma, decimal):
        doubt = f"cells such as {with_comma[0]!r}, which may be decimals or lists of answers"
    if doubt:
        raise EvosiftError(
            f"Column {name!r} has {doubt}. Say which with --number {name!r} or --category {name!r}."
        )


def _are_ticked_boxes(cells: list[str], decimal: str | None) -> bool:
    if len(cells) < 2 or not all(re.fullmatch(r"[1-9]\d?,[1-9]\d?", cell) for cell in cells):
        return False
    pairs = [tuple(map(int, cell.split(","))) for cell in cells]
    if any(a == b or max(a, b) > _MOST_BOXES for a, b in pairs):
        return False
    is_sorted = all(a < b for a, b in pairs) and len({a for a, _ in pairs}) > 1
    return decimal == "." or (is_sorted and len(pairs) >= _LISTS_BEYOND_CHANCE)
