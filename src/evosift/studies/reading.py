"""From what the user names, a frame or a file, to one table with typed columns."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from evosift.config import StudyConfig
from evosift.errors import EvosiftError
from evosift.estimators.inputs import as_frame
from evosift.tables.cells import tidy_frame
from evosift.tables.names import expand_patterns, match_columns
from evosift.tables.provenance import PROVENANCE_COLUMN
from evosift.tables.read import read_table


def read_frame(table: Any, config: StudyConfig) -> tuple[pd.DataFrame, list[str]]:
    """Return a frame or a file's table, and notes on how it was read."""
    if not isinstance(table, str | PathLike):
        return as_frame(table)[0], []
    found = read_table(Path(table), config, text_columns=config.label_columns)
    return found.frame, found.notes


def typed_frame(
    frame: pd.DataFrame, test: pd.DataFrame | None, config: StudyConfig
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows with any held-out ones below them, and notes on how cells were read."""
    frame = frame if test is None else _stack(frame, test, config)
    table = tidy_frame(frame, text_columns=config.label_columns)
    return table.frame, table.notes


def _stack(frame: pd.DataFrame, test: pd.DataFrame, config: StudyConfig) -> pd.DataFrame:
    frame, test = frame.rename(columns=str), test.rename(columns=str)
    spare = {*expand_patterns(config.ignore, list(frame), role="--ignore"), PROVENANCE_COLUMN}
    needed = [name for name in frame.columns if name not in spare or name in test]
    try:
        test = test[match_columns(needed, test.columns)].set_axis(needed, axis=1)
    except EvosiftError as error:
        raise EvosiftError(f"The held-out table does not match. {error}") from None
    return pd.concat([frame, test], ignore_index=True)
