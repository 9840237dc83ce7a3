"""A matrix written as text, with or without its channels' names."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.tables.read import read_table

_LONG_LINE = 200
"""Numbers on a line, below which a file is not even looked at as one line for each channel."""
_NAMELESS = re.compile(r"(x|column ?|unnamed: ?|v)?\d*", re.IGNORECASE)


def read_text(path: Path) -> tuple[np.ndarray, list[str] | None]:
    """Return (samples, columns), and the columns' names if the file has any."""
    if turned := _transposed(path):
        # A table may not have as many columns as a recording has samples.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, path.name)
            copy.write_text(turned, "utf-8")
            frame = read_table(copy).frame
    else:
        frame = read_table(path).frame
    columns = {str(name): _numbers(str(name), column) for name, column in frame.items()}
    kept = {name: column for name, column in columns.items() if column is not None}
    if not kept:
        raise ValueError("it has no column of numbers")
    values = np.column_stack(list(kept.values()))
    # pandas numbers the columns of a bare matrix, in a line that reads as a first sample.
    if values.shape[1] > 2 and (np.diff(values[0, 1:]) == 1).all() and values[0, 1] in (0, 1, 2):
        values = values[1:]
    return values, None if all(map(_NAMELESS.fullmatch, kept)) else list(kept)


def _numbers(name: str, column: pd.Series) -> np.ndarray | None:
    """Return a column's values, or None if it holds remarks and no signal."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return (column - column.iloc[0]).dt.total_seconds().to_numpy(float)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    words = column[numbers.isna() & column.notna()]
    if 2 * numbers.count() < len(column):
        return None
    if len(words):
        raise ValueError(f"column {name} has {words.iloc[0]!r} at sample {words.index[0] + 1}")
    return numbers.to_numpy(float)


def _transposed(path: Path) -> str | None:
    """Return the text with its lines as columns, if it has more values on a line than lines."""
    lines = [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    longest = max(lines, key=len, default="")
    # A comma is a decimal mark if anything else stands between the numbers.
    found = re.search(r"[\t;|]", longest) or re.search(r"(?<=\d) (?= *[-+.\d])|,", longest[-99:])
    if found is None:
        return None
    separator = " " if found[0] == "," and re.search(r"\d +[-\d]", longest[-99:]) else found[0]

    def cells(line: str) -> list[str]:
        return line.split() if separator == " " else line.rstrip(f" {separator}").split(separator)

    width = len(cells(longest))
    if width <= max(len(lines), _LONG_LINE):
        return None
    rows = [row for row in map(cells, lines) if len(row) > _LONG_LINE // 10]  # others are titles
    if len(lengths := sorted({len(row) for row in rows})) > 1:
        raise EvosiftError(
            f"Its lines hold from {lengths[0]:,} to {lengths[-1]:,} values. "
            "Give every channel the same number of samples."
        )
    return "\n".join(map(separator.replace(" ", "\t").join, zip(*rows, strict=True)))
