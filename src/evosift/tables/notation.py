"""How a column was written, which a model remembers so that new rows are read in the same way.

The notations of a table travel in its frame's ``attrs``, from the file to the ``Schema``.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

from evosift.config import ReadOptions
from evosift.tables.names import expand_patterns, named_like_identifier

OTHER_MARK = {".": ",", ",": "."}


class Notation(NamedTuple):
    """Whatever is None is not known."""

    decimal: str | None = None
    thousands: str | None = None
    unit: str | None = None
    """Empty for bare numbers."""
    day_first: bool | None = None
    first_year: int | None = None
    """A year of two digits lies in the century that starts here."""
    missing: tuple[str, ...] = ()
    """Codes that the user or the file declares to be missing."""
    is_number: bool = False
    """The user has said that the cells are numbers, however much they look like codes."""
    label: str | None = None
    """The variable's description in a statistics package."""

    def with_decimal(self, mark: str | None) -> Self:
        """Take a table's decimal mark, if it has one, and so the other mark for thousands."""
        return self._replace(decimal=mark, thousands=OTHER_MARK[mark]) if mark else self


UNKNOWN = Notation()


class _Shared(dict[str, Notation]):
    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas would copy every entry at each step, such as taking one column


def notations_of(frame: pd.DataFrame) -> Mapping[str, Notation]:
    """Return what is known of how the frame's columns were written."""
    found = frame.attrs.get("notations")
    return found if isinstance(found, _Shared) else {}


def with_notations(frame: pd.DataFrame, notations: Mapping[str, Notation]) -> pd.DataFrame:
    """Return the same cells with these notations."""
    frame = frame.copy(deep=False)
    frame.attrs = {"notations": _Shared(notations)}
    return frame


def as_instructed(notations: Mapping[str, Notation], options: ReadOptions) -> dict[str, Notation]:
    """Add what the options say to the notations of all of a table's columns."""
    found, names = dict(notations), list(notations)
    if options.decimal:
        found = {name: each.with_decimal(options.decimal) for name, each in found.items()}
    if options.date_order:
        day_first = options.date_order == "dmy"
        found = {name: each._replace(day_first=day_first) for name, each in found.items()}
    for name in expand_patterns(options.number, names, role="--number"):
        found[name] = found[name]._replace(is_number=True)
    for code in options.missing:
        if own := re.fullmatch(r"(.*?[^<>=])=(.+)", code):
            code, chosen = own[2], expand_patterns([own[1]], names, role="--missing")
        else:  # patient 999 is somebody
            labels = expand_patterns(options.label_columns, names, role=None)
            chosen = [n for n in names if n not in labels and not named_like_identifier(n)]
        for name in chosen:
            found[name] = found[name]._replace(missing=(*found[name].missing, code.strip()))
    return found
