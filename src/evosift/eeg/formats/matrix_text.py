"""A matrix written as text, with or without its channels' names."""

import re
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.tables.read import read_table

_LONG_LINE = 200
"""Numbers on a line, below which a file is not even looked at as one line for each channel."""
_EMPTY = 1e300
"""Holds the place of a sample that every channel lacks."""
_EMPTY_LINE = re.compile(rb'(?im)^(?=.*[,;\tn])(?:nan?|[,;\t "])++(?=\r?$)')
_NUMBERS_LINE = re.compile(rb'(?i)(?=.*\d)(?:nan?|[-+\d.e,;\s"])+')
_NAMELESS = re.compile(r"(x|column ?|unnamed: ?|v)?\d*", re.IGNORECASE)


def read_text(path: Path) -> tuple[np.ndarray, list[str] | None, list[str]]:
    """Return (samples, columns), the columns' names if it has any, and notes on the reading."""
    with tempfile.TemporaryDirectory() as folder:
        # A table may not have a column for each sample, and loses its empty rows.
        original = path.read_bytes()
        if (text := _with_empty_samples(_transposed(original) or original)) != original:
            path = Path(folder, path.name)
            path.write_bytes(text)
        try:
            table = read_table(path)
        except EvosiftError as error:
            raise ValueError(
                str(error).removeprefix(f"Cannot read {path}").lstrip(".: ")
            ) from error
    frame = table.frame
    columns = {str(name): _numbers(str(name), column) for name, column in frame.items()}
    kept = {name: column for name, column in columns.items() if column is not None}
    if not kept:
        raise ValueError("it has no column of numbers")
    values = np.column_stack(list(kept.values()))
    values[values > _EMPTY / 2] = np.nan
    # pandas numbers the columns of a bare matrix, in a line that reads as a first sample.
    if values.shape[1] > 2 and (np.diff(values[0, 1:]) == 1).all() and values[0, 1] in (0, 1, 2):
        values = values[1:]
    notes = [note for note in table.notes if "x0" not in note]  # such names are never used here
    return values, None if all(map(_NAMELESS.fullmatch, kept)) else list(kept), notes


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


def _with_empty_samples(text: bytes) -> bytes:
    """Fill the lines among the numbers that hold only separators or NaN, so that time passes."""
    if not _EMPTY_LINE.search(text):
        return text
    lines = text.splitlines()
    numeric = [at for at, line in enumerate(lines) if _NUMBERS_LINE.fullmatch(line)]
    for before, after in pairwise(numeric):
        if all(map(_EMPTY_LINE.fullmatch, lines[before + 1 : after])):
            for at in range(before + 1, after):
                separator = next((s for s in (b"\t", b";", b",") if s in lines[at]), None)
                filled = [b"%g" % _EMPTY] * len(lines[at].split(separator))
                lines[at] = (separator or b" ").join(filled)
    return b"\n".join(lines) if b"%g" % _EMPTY in b"".join(lines) else text


def _transposed(text: bytes) -> bytes | None:
    """Return the text with its lines as columns, if it has more values on a line than lines."""
    lines = [line for line in text.decode("utf-8-sig", "replace").splitlines() if line.strip()]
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
    return "\n".join(map(separator.replace(" ", "\t").join, zip(*rows, strict=True))).encode()
