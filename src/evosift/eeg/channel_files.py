"""The names of a matrix's channels, in order, from a list or a montage in a file."""

import re
from pathlib import Path

from evosift.eeg.faults import UnreadableError, decoding
from evosift.errors import EvosiftError

_TEXT = (".ced", ".loc", ".locs", ".eloc", ".txt", ".csv", ".tsv", "")
_NAME_COLUMN = re.compile(r"(ch\w*?|electrodes?)?[ _]?(labels?|names?)|channels?|electrodes?|site")
_NUMBER_COLUMN = re.compile(r"number|index|no\.?|#")
_LANDMARKS = {"nz", "nas", "nasion", "lpa", "rpa", "fidnz", "fidt9", "fidt10"}


def read_channel_names(path: Path) -> list[str]:
    try:
        with decoding():
            names = _from_text(path) if path.suffix.lower() in _TEXT else None
            if names is None:
                import mne

                names = mne.channels.read_custom_montage(path, verbose="error").ch_names
    except UnreadableError as error:
        raise EvosiftError(
            f"Cannot read channel names from {path}: {error}. Give a montage file, a file with "
            "one name on each line, or the names with commas between them."
        ) from error
    return [str(name) for name in names if name.lower() not in _LANDMARKS]


def _from_text(path: Path) -> list[str] | None:
    """Read a bare list, or a table with a column of names. Numbered rows may be in any order."""
    lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    if path.suffix.lower() in (".loc", ".locs", ".eloc"):
        rows = [["number", "angle", "radius", "label"], *map(str.split, lines)]
    else:
        between = r"[\t,;]" if re.search(r"[\t,;]", lines[0]) else r"(?<!EEG)\s+"
        rows = [[cell.strip(" '\"") for cell in re.split(between, line)] for line in lines]
    header = [cell.lower() for cell in rows[0]]
    named = [at for at, cell in enumerate(header) if _NAME_COLUMN.fullmatch(cell)]
    if not named:
        is_list = len(rows) == 1 or max(map(len, rows)) == 1
        return [name for row in rows for name in row if name] if is_list else None
    body = rows[1:]
    numbers = [at for at in named if all(row[at].isdigit() for row in body)]
    numbers += [at for at, cell in enumerate(header) if _NUMBER_COLUMN.fullmatch(cell)]
    if numbers:
        body.sort(key=lambda row: int(row[numbers[0]]))
    column = min(named, key=numbers.__contains__)
    return [row[column] for row in body]
