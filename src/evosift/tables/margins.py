"""Take away what surrounds the data: empty rows and columns, totals, footnotes, a saved index."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evosift.errors import counted
from evosift.tables.conversion import matches

SUMMARY = re.compile(
    r"(?i)\s*((grand |sub-?)?totals?|sum|summe|gesamt|totale|mean|average|avg|median|sd|std|stdev"
    r"|min|max|count)\s*:?\s*$"
)
_FOOTER_ROWS = 10  # bounds what is lost if rows of data look like notes
_COLUMNS_TO_ADD_UP = 50  # a budget: so many sums do not all match by chance


def trim_margins(cells: pa.Table, keep_empty: bool = False) -> tuple[pa.Table, list[str]]:
    """Return the data alone, with a note on what was taken. Unnamed columns get names."""
    is_empty, is_header = _empty_rows(cells), _header_rows(cells)
    is_data = ~(is_empty | is_header)
    data, places = cells if is_data.all() else cells.filter(is_data), np.flatnonzero(is_data)
    while len(data) > max(1, len(places) - _FOOTER_ROWS) and _ends_in_footer(data):
        data = data.slice(0, len(data) - 1)
    skipped = {
        "empty row": 0 if keep_empty else is_empty.sum(),
        "repeated header row": (is_header & ~is_empty).sum(),
        "closing row": len(places) - len(data),
    }
    notes = [
        f"Skipped {counted(int(count), what)}{' of totals or notes' * (what == 'closing row')}."
        for what, count in skipped.items()
        if count
    ]
    if keep_empty and is_empty.any():
        end = places[len(data) - 1] + 1 if len(data) < len(places) else len(cells)
        data = cells.slice(0, end).filter((is_data | is_empty)[:end])
    cells = data
    names = cells.column_names
    kept = [i for i, name in enumerate(names) if name or not _blank(cells.column(i)).all()]
    if kept and not names[kept[0]] and _counts_rows(cells.column(kept[0])):
        kept = kept[1:]
        notes.append("Skipped the first column, which has no name and only numbers the rows.")
    new_names = [names[i] or f"Unnamed: {place}" for place, i in enumerate(kept)]
    return pa.table([_whole_if_exact(cells.column(i)) for i in kept], new_names), notes


def _whole_if_exact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.float64() and len(column) and not column.null_count:
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64()) if column[0].as_py().is_integer() else column
    return column


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type)


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    if _is_text(column):
        return ~matches(column, r"\S")
    return column.is_null().to_numpy()


def _empty_rows(cells: pa.Table) -> np.ndarray:
    empty = np.ones(len(cells), dtype=bool)
    for column in cells.itercolumns():
        empty &= _blank(column)
        if not empty.any():
            break
    return empty


def _header_rows(cells: pa.Table) -> np.ndarray:
    """Return the rows that repeat the header, as where files were joined end to end."""
    same = np.full(len(cells), cells.num_columns > 1)
    for name, column in zip(cells.column_names, cells.itercolumns(), strict=True):
        if name and not _is_text(column):
            return np.zeros_like(same)
        if name:
            same &= pc.equal(pc.utf8_trim_whitespace(column), name).fill_null(False).to_numpy()
        if not same.any():
            break
    return same


def _ends_in_footer(cells: pa.Table) -> bool:
    columns = cells.columns
    last = [column[-1].as_py() for column in columns]
    filled = [i for i, cell in enumerate(last) if cell is not None and str(cell).strip()]
    label, column = last[filled[0]], columns[filled[0]]
    if _is_text(column) and pc.sum(pc.equal(column, label)).as_py() == 1:
        is_wordy = len(label.split()) > max(1, len((column[0].as_py() or "").split()))
        if len(filled) == 1 and len(columns) > 2 and is_wordy:
            return True
        # Max may be a person, but then the row is as complete as the others.
        is_sure = re.search("(?i)total|sum|gesamt|mean|average", label)
        follows_summary = SUMMARY.match(column[-2].as_py() or "")
        if SUMMARY.match(label) and (is_sure or follows_summary or len(filled) < len(columns)):
            return True
    return len(filled) < len(columns) and _adds_up([columns[i] for i in filled])


def _adds_up(columns: list[pa.ChunkedArray]) -> bool:
    """Is the last cell of every column the sum of the many above it?"""
    for column in columns[:_COLUMNS_TO_ADD_UP]:
        if _is_text(column):
            return False
        values = column.to_numpy().astype(np.float64)
        above = np.nan_to_num(values[:-1])
        if np.count_nonzero(above) < 5 or not np.isclose(above.sum(), values[-1], rtol=1e-6):
            return False
    return True


def _counts_rows(column: pa.ChunkedArray) -> bool:
    try:
        values = column.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return False
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
