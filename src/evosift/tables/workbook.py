"""Read the cells of one sheet of an Excel or OpenDocument workbook."""

from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.tables.layout import HEAD_ROWS, find_layout, is_value
from evosift.tables.limits import check_size
from evosift.tables.names import name_key, present_columns
from evosift.tables.numerals import decimal_mark, whole_if_exact


def read_workbook(
    path: Path, options: ReadOptions, text_columns: list[str]
) -> tuple[pa.Table, str | None, list[str]]:
    """Return the cells under the header, the decimal mark of numbers typed as text, and notes."""
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        sheet, notes = _choose_sheet(book, options.sheet)
        check_size(sheet.height - 1, sheet.width)
        # Rows keep their numbers in the sheet; empty columns on the left are dropped.
        rows = [[""] * sheet.width] * (sheet.start or (0, 0))[0] + sheet.to_python()
    head = rows[: HEAD_ROWS + (options.header or 0)]
    layout = find_layout([[_text(cell) for cell in row] for row in head], options.header)
    names = layout.names(sheet.width)
    as_text = set(present_columns(text_columns, names))
    typed = (cell for row in head[layout.start :] for cell in row if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(typed)
    body = rows[layout.start :]
    columns = [
        _column([row[position] for row in body], name in as_text, decimal)
        for position, name in enumerate(names)
    ]
    return pa.table(columns, names), decimal, notes + layout.notes


def _choose_sheet(book: CalamineWorkbook, wanted: object) -> tuple[CalamineSheet, list[str]]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        by_key = {str(number): name for number, name in enumerate(names, 1)}
        by_key |= {name_key(name): name for name in names}
        if name_key(wanted) not in by_key:
            raise EvosiftError(
                f"It has no sheet {wanted!r}.{did_you_mean(wanted, names)} "
                f"Give --sheet one of: {listing(names)}."
            )
        return load(by_key[name_key(wanted)]), []
    used = [sheet for sheet in map(load, names) if sheet.start is not None]
    if not used:
        raise EvosiftError("It is empty.")
    tables = [sheet for sheet in used if _holds_data(sheet)] or used
    if len(tables) > 1:
        raise EvosiftError(
            f"It has several sheets with data: {listing(repr(sheet.name) for sheet in tables)}. "
            "Choose one with --sheet."
        )
    note = f"Read sheet {tables[0].name!r}; the others seem to be notes. --sheet chooses another."
    return tables[0], [note] if len(used) > 1 else []


def _holds_data(sheet: CalamineSheet) -> bool:
    """Tell data from notes or a codebook, which are short and have hardly any numbers."""
    rows = sheet.to_python(nrows=HEAD_ROWS)
    with_values = sum(any(is_value(_text(cell)) for cell in row) for row in rows)
    return sheet.width > 1 and (with_values > 3 or len(rows) == HEAD_ROWS)


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(cells: list[Any], as_text: bool, decimal: str | None) -> pa.Array:
    if not as_text and all(type(cell) in (float, int) or cell == "" for cell in cells):
        numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
        return whole_if_exact(numbers)  # a workbook stores whole numbers as floats
    # Stored numbers among typed ones take their mark, or 1.234 would pass for thousands.
    mark = "," if decimal == "," and not as_text else "."
    texts = [_text(c).replace(".", mark) if isinstance(c, float) else str(c) for c in cells]
    return pa.array(texts, pa.string())
