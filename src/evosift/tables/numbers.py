"""A column of numbers: one decimal mark and one unit for all of its cells, or a refusal."""

import math
import re
from collections.abc import Iterable

import numpy as np

from evosift.errors import EvosiftError, listing
from evosift.tables.notation import OTHER_MARK, Notation
from evosift.tables.numerals import DURATION, Numeral, decimal_mark


class DoubtfulMark(EvosiftError):
    """Cells such as 1,234, whose meaning would be lost if they were copied into another file."""


def read_numbers(
    cells: dict[str, Numeral | None], name: str, known: Notation
) -> tuple[np.ndarray, Notation]:
    """Return the value of each different cell, and how the column is written."""
    numerals = {cell: numeral for cell, numeral in cells.items() if numeral}
    if words := [cell for cell in cells if cell not in numerals]:
        raise stray_words(name, words, "numbers")
    mark = decimal_mark(numerals.values()) or _mark_for_doubtful(numerals, name, known)
    pairs = np.array([each[:2] for each in numerals.values()]).reshape(-1, 2)
    first, second = pairs[:, int(mark == ",")], pairs[:, int(mark != ",")]
    values = np.where(np.isnan(first), second, first)
    grouping = OTHER_MARK[mark or "."]
    is_grouped = any(grouping in cell for cell in np.compress(~np.isnan(first), list(numerals)))
    units = {cell: each.unit for cell, each in numerals.items()}
    unit = _one_unit(units, name, known.unit)
    check_bare_numbers(values[[not each for each in units.values()]], name, unit)
    return values, known._replace(
        decimal=mark, thousands=grouping if is_grouped else None, unit=unit
    )


def stray_words(name: str, words: list[str], kind: str) -> EvosiftError:
    """Refuse words among numbers or dates: 'trace' or 'BLQ' is not the same as no value."""
    return EvosiftError(
        f"Column {name!r} should hold {kind}, but has {listing(map(repr, words), 4)}. If that "
        f"means missing, pass --missing {words[0]!r}. Otherwise correct it, writing a value under "
        f"a detection limit as in <0.5, or study the column's cells as levels with --category."
    )


def check_bare_numbers(values: np.ndarray, name: str, unit: str | None) -> None:
    """Refuse numbers without a unit where the column's own unit is not the obvious one."""
    values = np.abs(values[~np.isnan(values) & (values != 0)])
    if len(values) and unit == DURATION:
        raise EvosiftError(
            f"Column {name!r} holds durations, but {values[0]:g} has no unit. Write it as {unit}."
        )
    if len(values) and unit == "%" and values.min() < 1 and values.max() <= 1:
        raise EvosiftError(
            f"Column {name!r} holds percentages, but {values.min():g} may mean "
            f"{values.min():g}% or {100 * values.min():g}%. Write it with the sign."
        )


def _mark_for_doubtful(numerals: dict[str, Numeral], name: str, known: Notation) -> str | None:
    """Settle cells such as 1,234 in a column where no cell tells."""
    differing = (
        c for c, n in numerals.items() if n.point != n.comma and not math.isnan(sum(n[:2]))
    )
    if (cell := next(differing, None)) is None:
        return known.decimal
    mark = "," if "," in cell else "."
    if mark == known.thousands:
        return OTHER_MARK[mark]
    if mark == known.decimal or known.thousands == OTHER_MARK[mark]:
        return mark
    # A point is for decimals in most of the world, but hardly in 1.200 beside 950.
    if mark == "." and not known.decimal and not any(re.fullmatch(r"\d{3}", c) for c in numerals):
        return mark
    raise DoubtfulMark(
        f"In column {name!r}, {cell} may have decimals or thousands, and no other cell tells "
        "which. Give the decimal mark with --decimal , or --decimal ."
    )


def _one_unit(units: dict[str, str], name: str, expected: str | None) -> str:
    examples = {unit_key(unit): cell for cell, unit in units.items() if unit}
    if DURATION in examples:  # 59:30 beside 1:02:10 is in minutes, and beside 26:00:00 in hours
        del examples[DURATION]
        examples |= {":" * c.count(":"): c for c, unit in units.items() if unit == DURATION}
    if len(examples) > 1:
        raise EvosiftError(
            f"Column {name!r} mixes units, as in {listing(map(repr, examples.values()), 4)}. "
            "Convert it to one unit, or pass --category if its cells are labels."
        )
    unit = next(filter(None, units.values()), "")
    is_exception = (
        unit[:1].isalpha() and unit != DURATION and sum(map(bool, units.values())) < len(units) / 2
    )
    if is_exception and expected is None and unit_key(unit) not in _units_meant(name, ""):
        raise EvosiftError(
            f"Column {name!r} has bare numbers, which may not be in the unit of "
            f"{next(iter(examples.values()))!r}. Write all of its cells alike."
        )
    if unit and expected is not None and unit_key(unit) not in _units_meant(name, expected):
        raise EvosiftError(
            f"Column {name!r} has the unit {unit!r}, as in {next(iter(examples.values()))!r}, but "
            f"in training it had {repr(expected) if expected else 'bare numbers'}. Write it in "
            "the units of training."
        )
    return unit or expected or ""


def _units_meant(name: str, unit: str) -> Iterable[str]:
    """Bare numbers under ``weight_kg`` are in kilograms. Under ``fat %`` they may be fractions."""
    return map(unit_key, [unit] if unit else re.split(r"[\s_()\[\],%]+", name))


def unit_key(unit: str) -> str:
    """Return the key under which units are compared: "Lbs." is "lb", but "ms" is not "m"."""
    return unit if unit == DURATION else re.sub(r"(?<=\w\w)s$", "", unit.casefold().rstrip("."))
