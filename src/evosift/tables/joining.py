"""Add the columns of a second table, such as one of outcomes, to the rows that they belong to."""

import re

import numpy as np
import pandas as pd

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.cells import Table
from evosift.tables.gaps import MISSING
from evosift.tables.levels import level_key
from evosift.tables.names import find_column, named_like_identifier, present_columns
from evosift.tables.notation import notations_of, with_notations
from evosift.tables.provenance import PROVENANCE_COLUMN

type Pairs = dict[str, str]
"""For columns of the first table, their counterparts in the second."""


def join_tables(
    first: pd.DataFrame, second: pd.DataFrame, options: ReadOptions, keep_unmatched: bool = False
) -> Table:
    """Return the first table's rows in their order, each with the one row that matches it."""
    shared = {own: n for n in second for own in present_columns([n], first.columns)}
    keys = _keys(first, second, shared, options)
    notations = {**notations_of(second), **notations_of(first)}
    second = second.drop_duplicates()
    own, other = _identifiers(first, second, keys)
    second, other = second[other.notna()], other.dropna()
    on = listing(repr(a) if a == b else f"{a!r} = {b!r}" for a, b in keys.items())
    if other.duplicated().any():
        raise EvosiftError(
            f"The --join table has several rows for {other[other.duplicated()].iloc[0]!r} under "
            f"{on}. Keep one, or repeat --join-on for each column that tells them apart."
        )
    places = pd.Index(other).get_indexer(own)
    if not (is_matched := places >= 0).any():
        raise EvosiftError(
            f"No row matches the --join table on {on}: there are {listing(own.dropna(), 3)} here, "
            f"and {listing(other, 3)} there. Name the identifiers with --join-on COL=OTHER."
        )
    matched = second.reset_index(drop=True).reindex(places).set_axis(first.index)
    for name in shared.keys() - keys.keys() - {PROVENANCE_COLUMN}:
        first = first.assign(**{name: _agreed(first[name], matched[shared[name]])})
    if len(keys) == 1:  # an identifier is a label, even if it is written with digits
        name = next(iter(keys))
        first = first.assign(
            **{name: pd.Categorical(first[name].map(_spelling, na_action="ignore"))}
        )
    added = matched.drop(columns=[*shared.values(), *keys.values()])
    frame = pd.concat([first, added], axis=1)
    notes = [
        f"Joined {counted(added.shape[1], 'column')} to {counted(is_matched.sum(), 'row')} on {on}."
    ]
    if not is_matched.all():
        fate = "Found no match for" if keep_unmatched else "Left out, for want of a match,"
        notes.append(f"{fate} {counted(int((~is_matched).sum()), 'row')} of the table.")
    if n_spare := len(second) - len(np.unique(places[is_matched])):
        notes.append(
            f"Left out, for want of a match, {counted(n_spare, 'row')} of the --join table."
        )
    return Table(with_notations(frame if keep_unmatched else frame[is_matched], notations), notes)


def _keys(first: pd.DataFrame, second: pd.DataFrame, shared: Pairs, options: ReadOptions) -> Pairs:
    if options.join_on:
        names = (each.partition("=") for each in options.join_on)
        return {
            find_column(a, first.columns, role="--join-on"): find_column(
                b or a, second.columns, role="--join-on"
            )
            for a, _, b in names
        }
    labels = present_columns(options.label_columns, shared)
    named = {a: b for a, b in shared.items() if named_like_identifier(a) or a in labels}
    if named:
        return shared if second.drop_duplicates().duplicated([*named.values()]).any() else named
    if (leading := {a: b for a, b in shared.items() if b == second.columns[0]}) and not any(
        _is_number(cell) for cell in second.iloc[:, 0].dropna()
    ):
        return leading
    if options.transpose:  # its identifiers had no heading that could be shared
        other = next(filter(named_like_identifier, second.columns), second.columns[0])
        return {first.columns[0]: other}
    raise EvosiftError(
        "Cannot tell which columns match the rows of the --join table, whose columns are "
        f"{listing(second.columns)}. Pass --join-on COL, or --join-on COL=OTHER for two names."
    )


def _identifiers(
    first: pd.DataFrame, second: pd.DataFrame, keys: Pairs
) -> tuple[pd.Series, pd.Series]:
    """Spell both tables' identifiers alike: 007 is 7, unless either table has both."""
    spelt: list[list[pd.Series]] = [[], []]
    for own, other in keys.items():
        pair = [
            c.astype(object).map(_spelling, na_action="ignore") for c in (first[own], second[other])
        ]
        loose = [c.map(_loose_spelling, na_action="ignore") for c in pair]
        is_safe = all(a.nunique() == b.nunique() for a, b in zip(pair, loose, strict=True))
        for columns, column in zip(spelt, loose if is_safe else pair, strict=True):
            columns.append(column.astype("str"))
    own_keys, other_keys = (c[0].str.cat(c[1:], sep=" / ") if c[1:] else c[0] for c in spelt)
    return own_keys, other_keys


def _spelling(cell: object) -> str | None:
    text = level_key(cell) if isinstance(cell, float) else str(cell).strip()
    return None if text in MISSING else text


def _loose_spelling(text: str) -> str:
    return re.sub(r"^0+(?=\d)", "", level_key(text))


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"[-\d.,]+", str(cell).strip()))


def _agreed(own: pd.Series, other: pd.Series) -> pd.Series:
    """Return a column that both tables have, filled from either."""
    a, b = (c.astype(object).map(_spelling, na_action="ignore") for c in (own, other))
    both = a.notna() & b.notna()
    if (differs := a[both].map(_loose_spelling) != b[both].map(_loose_spelling)).any():
        raise EvosiftError(
            f"Both tables have a column {own.name!r}, and they disagree, as in "
            f"{a[both][differs].iloc[0]!r} and {b[both][differs].iloc[0]!r}. Rename one, or add "
            "it with --join-on if it helps to match the rows."
        )
    return own.astype(object).where(a.notna(), other.astype(object))
