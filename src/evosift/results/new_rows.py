"""Rows to predict for: read as in training, and compared with what the model has seen."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.conversion import as_texts, matches
from evosift.tables.dates import DATE
from evosift.tables.missing_codes import codes_beyond, suspected_codes
from evosift.tables.names import (
    match_columns,
    named_like_identifier,
    named_like_saved_index,
    present_columns,
)
from evosift.tables.notation import UNKNOWN, as_instructed, notations_of
from evosift.tables.numerals import parse_numeral
from evosift.tables.provenance import PROVENANCE_COLUMN
from evosift.tables.schema import UNSEEN_LEVEL, Input, Schema

_MARGIN = 0.1  # of the range in training, since new people often lie a little outside it
_MANY_ROWS = 10  # fewer may all differ in an ordinary category
_EMPTY = "are empty, so the model can only guess at them"
_UNSEEN = "hold levels that were not seen in training, which count as average"
_FAR = "lie far outside their range in training. Check the units, and distrust these predictions"


class NewRows(NamedTuple):
    """The values of a model's inputs, and how far each row can be trusted."""

    values: np.ndarray
    is_empty: np.ndarray
    counts: pd.DataFrame
    """For each row: ``inputs_missing`` and ``inputs_out_of_range``."""
    doubts: list[str]


def read_new_rows(
    frame: pd.DataFrame, schema: Schema, ranges: Mapping[str, list[float]], options: ReadOptions
) -> NewRows:
    """Read the inputs, and refuse cells that cannot mean what they would have meant in training."""
    frame = frame.rename(columns=str)
    names = _columns_for(schema, frame)
    schema = _as_told(schema, names, frame, options)
    values = schema.read(frame)
    is_outside, found, codes = np.zeros(values.shape, bool), defaultdict(list), {}
    for at, (each, column) in enumerate(zip(schema.inputs, values.T, strict=True)):
        if each.kind == "category":
            kind, is_far = _UNSEEN, column == UNSEEN_LEVEL
            if is_far.any() and not (column >= 0).any():
                _check_not_codes(each, frame[names[at]][is_far])
        else:
            low, high, typical = ranges.get(each.name, [-np.inf, np.inf, 0])
            if each.notation.unit is None and high <= 1 and frame[names[at]].dtype.kind == "O":
                # Format 1 learnt a workbook's percentages as the fractions that it stores.
                column[matches(as_texts(frame[names[at]]), "%") & (column > high)] /= 100
            kind, is_far = _FAR, _is_far_outside(column, low, high, typical)
            margin = _MARGIN * (high - low)
            is_outside[:, at] = (column < low - margin) | (column > high + margin)
            is_checked = each.kind == "number" and not each.notation.is_number
            if is_checked and (is_far | (column < low)).any():
                codes[each.name] = codes_beyond(column, low, high, len(names))
        is_outside[:, at] |= is_far
        if len(column) and np.isnan(column).all():
            kind, is_far = _EMPTY, np.isnan(column)
        if is_far.any():
            found[kind].append(f"{each.name} ({counted(int(is_far.sum()), 'row')})")
    if codes := {name: some for name, some in codes.items() if some}:
        raise suspected_codes(codes, "far outside its range in training")
    doubts = [f"Some inputs {kind}: {listing(where, 5)}." for kind, where in found.items()]
    is_missing = np.isnan(values)
    # In a column that has one level, such as a tick, a blank is an answer.
    is_empty = is_missing.all(axis=1) & any(len(each.levels) != 1 for each in schema.inputs)
    if is_empty.any():
        where = listing(np.flatnonzero(is_empty) + 1, 5)
        doubts.append(f"Rows that have none of the model's inputs get no prediction: {where}.")
    counts = {
        "inputs_missing": is_missing.sum(axis=1),
        "inputs_out_of_range": is_outside.sum(axis=1),
    }
    return NewRows(values, is_empty, pd.DataFrame(counts), doubts)


def _columns_for(schema: Schema, frame: pd.DataFrame) -> list[str]:
    try:
        return match_columns(schema.names, frame.columns, role="input")
    except EvosiftError as error:
        is_turned = frame.iloc[:, :3].isin(schema.names).any(axis=None)
        advice = " Its variables seem to be in rows: pass --transpose." * bool(is_turned)
        raise EvosiftError(f"{error}{advice}") from None


def _as_told(schema: Schema, names: list[str], frame: pd.DataFrame, options: ReadOptions) -> Schema:
    """Let the options, and what the new file plainly shows, overrule the notation of training."""
    shown, notations = notations_of(frame), dict.fromkeys(frame.columns, UNKNOWN)
    for name, each in zip(names, schema.inputs, strict=True):
        own, known = shown.get(name, UNKNOWN), each.notation
        if known.decimal is None and known.thousands is None:
            known = known._replace(thousands=own.thousands)
        missing = tuple(dict.fromkeys([*known.missing, *own.missing]))
        notations[name] = known.with_decimal(own.decimal)._replace(missing=missing)
    notations = as_instructed(notations, options)
    pairs = zip(names, schema.inputs, strict=True)
    return Schema(tuple(replace(each, notation=notations[name]) for name, each in pairs))


def _check_not_codes(each: Input, cells: pd.Series) -> None:
    words = [level for level in each.levels if level]
    is_coded = all(parse_numeral(str(cell).strip()) for cell in cells.unique())
    if is_coded and words and not any(map(parse_numeral, words)):
        raise EvosiftError(
            f"Column {each.name!r} holds codes such as {str(cells.iloc[0])!r}, but in training it "
            f"held labels such as {words[0]!r}. Save the table with its labels."
        )


def _is_far_outside(values: np.ndarray, low: float, high: float, typical: float) -> np.ndarray:
    known = np.abs(values[~np.isnan(values)])
    # Volts for microvolts shrink every value towards zero, which may well lie inside the range.
    if len(known) and 0 < known.max() < typical / (300 if len(known) > 4 else 1e5):
        return ~np.isnan(values)
    span = high - low
    return (values < low - span) | (values > high + span) | ((values > 0) & (values < low / 100))


def own_identifiers(frame: pd.DataFrame, remembered: list[str], schema: Schema) -> list[str]:
    """Return the identifiers of training, and then those that only the new table has."""
    found = present_columns(remembered, frame.columns)
    taken = {*found, *present_columns(schema.names, frame.columns), PROVENANCE_COLUMN}
    for position, (name, dtype) in enumerate(frame.dtypes.items()):
        if name not in taken and (
            named_like_identifier(name)
            or named_like_saved_index(name)
            or (dtype.kind == "O" and _names_rows(frame.iloc[:, position], position == 0))
        ):
            found.append(name)
    return list(dict.fromkeys(found))


def _names_rows(column: pd.Series, is_first: bool) -> bool:
    """Is this text that differs in every row, and is neither a measurement nor a date?"""
    texts = as_texts(column[has_text(column)])
    if not len(texts) or len(texts.unique()) < len(texts) or matches(texts, DATE).any():
        return False
    is_padded = matches(texts, r"^0\d+$|^\d{16}").any()
    if not is_padded and any(
        parse_numeral(cell.strip()) for cell in texts[:_MANY_ROWS].to_pylist()
    ):
        return False
    return is_first or len(texts) >= _MANY_ROWS or bool(matches(texts, r"\d").all())


def has_text(column: pd.Series) -> np.ndarray:
    """Say which cells are not blank."""
    return matches(as_texts(column), r"\S")
