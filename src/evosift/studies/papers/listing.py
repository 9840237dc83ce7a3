"""A class's marks in the format of Zheng's data: a title, then 16 fields for each student."""

import re
from pathlib import Path

import pandas as pd

from evosift.errors import EvosiftError

IDENTIFIER, TARGET = "Regno", "final"
CATEGORIES = ("Crse/Prog", "ES", "Tutgroup")
MARKS = {
    "lab2": 3,
    "tutass": 3,
    "lab4": 3,
    "h1": 20,
    "h2": 20,
    "lab7": 3,
    "p1": 20,
    "f1": 20,
    "mid": 45,
    "lab10": 3,
    TARGET: 100,
}
UPPER_BOUNDS = {"S": 4, **MARKS}
COLUMNS = (IDENTIFIER, "Crse/Prog", "S", "ES", "Tutgroup", *MARKS)

_MARK = r"(?:[.?]|\d+\.?\d*|\.\d+)"
_STUDENT = re.compile(rf"\w*\d\w*\s+\S+\s+{_MARK}(?:\s+\S+){{2}}(?:\s+{_MARK}){{{len(MARKS)}}}")
_LONGEST_TITLE, _LARGEST_FILE = 30, 2**26


def read_listing(path: Path) -> pd.DataFrame | None:
    """Return the marks, or None if the file is not such a listing."""
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        return None
    # A spreadsheet saves each line as one cell, perhaps quoted or followed by empty cells.
    lines = [line.strip(' \t",;') for line in path.read_text("utf-8-sig", "replace").splitlines()]
    is_student = [_STUDENT.fullmatch(line) is not None for line in lines]
    if not any(is_student[:_LONGEST_TITLE]):
        return None
    title = lines[: is_student.index(True)]
    if any(map(_names_other_columns, title)):
        return None
    for at, line in enumerate(lines):
        looks_like_one = re.match(r"\w*\d{4}\w*\s", line) and len(line.split()) > len(COLUMNS) / 2
        is_among_them = at > len(title) and re.match(r"\w*\d", line)
        if not is_student[at] and (looks_like_one or is_among_them):
            raise EvosiftError(
                f"Line {at + 1} of {path} is not a student's {len(COLUMNS)} fields "
                f"({' '.join(COLUMNS)}). Write . for a missing mark and ? for a missing group."
            )
    rows = [line.split() for line, wanted in zip(lines, is_student, strict=True) if wanted]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    frame = frame.mask(frame.isin([".", "?"]))
    return frame.astype(dict.fromkeys(UPPER_BOUNDS, float) | dict.fromkeys(CATEGORIES, "category"))


def _names_other_columns(line: str) -> bool:
    """A header of 16 names that are not his, in his order, belongs to some other table."""
    names = line.casefold().split()
    is_header = len(names) == len(COLUMNS) and all(name[0].isalpha() for name in names)
    return is_header and names[-len(MARKS) :] != list(MARKS)
