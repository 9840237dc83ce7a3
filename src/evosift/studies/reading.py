"""From what the user names, a frame or a file, to one table with typed columns."""

from os import PathLike
from typing import Any

import pandas as pd

from evosift.config import ReadOptions, StudyConfig
from evosift.errors import EvosiftError, counted, listing
from evosift.estimators.inputs import as_frame
from evosift.tables.cells import Table, tidy_frame
from evosift.tables.missing_codes import check_no_codes
from evosift.tables.names import (
    expand_patterns,
    match_columns,
    named_like_fold,
    named_like_identifier,
    present_columns,
)
from evosift.tables.notation import notations_of, with_notations
from evosift.tables.provenance import PROVENANCE_COLUMN, read_provenance
from evosift.tables.read import read_cells, transposed, with_joined


def read_frame(table: Any, config: StudyConfig) -> tuple[pd.DataFrame, list[str]]:
    """Return the cells of a frame or a file, not yet typed, and notes on how they were read."""
    if isinstance(table, str | PathLike):
        found = read_cells(
            table, config, [*config.label_columns, *[config.target] * config.transpose]
        )
    else:
        found = transposed(Table(as_frame(table)[0]), config)
    found = with_joined(found, config)
    return found.frame, found.notes


def new_frame(table: Any, options: ReadOptions) -> pd.DataFrame:
    """Return a frame of rows to predict for. None is left out, even if it matches nothing."""
    found = transposed(Table(as_frame(table)[0]), options)
    return with_joined(found, options, keep_unmatched=True).frame


def typed_frame(
    frame: pd.DataFrame, test: pd.DataFrame | None, config: StudyConfig
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows with any held-out ones below them, and notes on how cells were read.

    A column that the study may use is refused if its cells can be read in two ways.
    """
    frame = frame if test is None else _stack(frame, test, config)
    table = tidy_frame(frame, text_columns=config.label_columns, options=config)
    frame, unused = table.frame, _unused(table.frame, config)
    table.settled(unused)
    notations = notations_of(frame)
    measured = [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "iuf" and name not in unused and not notations[name].is_number
    ]
    check_no_codes(frame, measured)
    return frame, table.notes + _missing_notes(frame)


def _unused(frame: pd.DataFrame, config: StudyConfig) -> set[str]:
    """Return the columns whose cells will at most be copied or compared."""
    names = list(frame.columns)
    wanted = [
        config.target,
        *config.use,
        *config.baseline,
        *config.always_keep,
        *filter(None, [config.order]),
    ]
    labels = [*config.label_columns, *filter(None, [config.fold])]
    spare = {
        *expand_patterns([*config.ignore, *labels], names, role=None),
        *present_columns(read_provenance(frame).bookkeeping, names),
        *(name for name in names if named_like_identifier(name) or named_like_fold(name)),
    }
    return spare - set(present_columns(wanted, names))


def _missing_notes(frame: pd.DataFrame) -> list[str]:
    gaps = len(frame) - frame.count()
    gaps = gaps[gaps > 0]
    if gaps.empty:
        return []
    where = listing(f"{name} ({count:,})" for name, count in gaps.items())
    return [f"Missing in all: {counted(int(gaps.sum()), 'cell')}, in {where}."]


def _stack(frame: pd.DataFrame, test: pd.DataFrame, config: StudyConfig) -> pd.DataFrame:
    frame, test = frame.rename(columns=str), test.rename(columns=str)
    spare = {*expand_patterns(config.ignore, list(frame), role="--ignore"), PROVENANCE_COLUMN}
    needed = [name for name in frame.columns if name not in spare or name in test]
    try:
        test = test[match_columns(needed, test.columns)].set_axis(needed, axis=1)
    except EvosiftError as error:
        raise EvosiftError(f"The held-out table does not match. {error}") from None
    return with_notations(pd.concat([frame, test], ignore_index=True), notations_of(frame))
