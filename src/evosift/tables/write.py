"""Save a table whole or not at all, with its text safe to open in a spreadsheet."""

import os
import re
import tempfile
from pathlib import Path

import pandas as pd

from evosift.errors import EvosiftError

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
_ENDINGS = (*_SEPARATORS, ".parquet")

# Text that already starts with apostrophes gets one more, so that reading can always take one off.
_FORMULA = r"'*(?:[\t\r]|\s*[=@]|\s*[+-](?![+-]*$|[\d.,]+(?:[eE][+-]?\d+)?%?$))"
_NEEDS_GUARD = re.compile(_FORMULA)
_GUARDED = re.compile("'" + _FORMULA)


def guard_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if _GUARDED.match(text) else text


def check_writable(path: str | Path, *, overwrite: bool = False) -> None:
    """Refuse now a path that `write_table` would refuse later."""
    path = Path(path)
    _ending(path)
    try:
        if path.is_dir():
            raise EvosiftError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not overwrite:
            raise EvosiftError(f"{path} already exists. Choose another name, or pass --overwrite.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise _cannot_write(path, error) from error


def write_table(frame: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the columns, without the index, in the format that the path's ending names."""
    path = Path(path)
    check_writable(path, overwrite=overwrite)
    ending = _ending(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
            draft = Path(scratch, path.name)
            if ending == ".parquet":
                frame.rename(columns=str).to_parquet(draft, index=False)
            else:
                _write_text(frame, draft, _SEPARATORS[ending])
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            check_writable(path, overwrite=overwrite)  # the name may have been taken meanwhile
            draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error


def _ending(path: Path) -> str:
    for ending in _ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise EvosiftError(
        f"Cannot tell which format {path} is to have. End it in {', '.join(_ENDINGS)}."
    )


def _cannot_write(path: Path, error: OSError) -> EvosiftError:
    return EvosiftError(f"Cannot write {path}: {error.strerror or error}. Choose another place.")


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    safe = frame.rename(columns=guard_formula)
    has_return = any("\r" in str(name) for name in frame.columns)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            cells = [guard_formula(cell) for cell in frame.iloc[:, position].tolist()]
            has_return |= any(isinstance(cell, str) and "\r" in cell for cell in cells)
            safe.isetitem(position, pd.array(cells, dtype=object))
    # The writer quotes a carriage return only if its own lines end in one.
    safe.to_csv(path, sep=separator, index=False, lineterminator="\r\n" if has_return else "\n")
