"""Save a file whole or not at all, and a table with its text safe to open in a spreadsheet."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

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
        with _scratch_folder(nearest):
            pass
    except OSError as error:
        raise _cannot_write(path, error) from error


def write_table(frame: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the columns, without the index, in the format that the path's ending names."""
    path = Path(path)
    check_writable(path, overwrite=overwrite)
    ending = _ending(path)
    with writing_whole(path) as draft:
        if ending == ".parquet":
            frame.rename(columns=str).to_parquet(draft, index=False)
        else:
            _write_text(frame, draft, _SEPARATORS[ending])
        check_writable(path, overwrite=overwrite)  # the name may have been taken meanwhile


@contextmanager
def writing_whole(path: Path) -> Iterator[Path]:
    """Give a draft of the same name to write and close. It replaces ``path`` if all goes well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_folder(path.parent) as scratch:
            draft = scratch / path.name
            yield draft
            with draft.open("rb+") as written:  # Windows flushes only what is open for writing
                os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    # On Windows, tempfile takes a refusal for a clash of names, and keeps trying others.
    scratch = parent / f".writing-{uuid4().hex[:12]}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
