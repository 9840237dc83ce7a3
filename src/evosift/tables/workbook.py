"""Read the cells of one sheet of an Excel or OpenDocument workbook, as a person sees them."""

import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.tables.cell_formats import as_displayed, is_opendocument
from evosift.tables.layout import HEAD_ROWS, Sheet, find_layout, is_value, table_mark
from evosift.tables.limits import check_size
from evosift.tables.names import name_key
from evosift.tables.notation import UNKNOWN
from evosift.tables.numerals import spell_number


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """Return the cells under the header. The decimal mark is that of numbers typed as text."""
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet, notes = _choose_sheet(book, options.sheet, not is_opendocument(path))
            check_size(sheet.height - 1, sheet.width)
            rows = as_displayed(sheet, path, notes)
    except CalamineError as error:
        raise OSError(str(error)) from error
    head = rows[: HEAD_ROWS + (options.header or 0)]
    texts = [[str(cell).removesuffix(".0") for cell in row] for row in head]
    layout = find_layout(texts, options)
    mark = table_mark([[c for c in row if isinstance(c, str)] for row in head[layout.start :]])
    columns = [_column([row[at] for row in rows[layout.start :]]) for at in range(len(rows[0]))]
    cells = pa.table(columns, layout.names(len(columns)))
    return Sheet(cells, UNKNOWN.with_decimal(mark), notes + layout.notes)


def _choose_sheet(
    book: CalamineWorkbook, wanted: object, with_merged: bool
) -> tuple[CalamineSheet, list[str]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        by_key = {str(number): name for number, name in enumerate(names, 1)}
        by_key |= {name_key(sheet.name): sheet.name for sheet in sheets}
        if name_key(wanted) not in by_key:
            raise EvosiftError(
                f"It has no sheet {wanted!r}.{did_you_mean(wanted, names)} "
                f"Give --sheet one of: {listing(names)}."
            )
        names = [by_key[name_key(wanted)]]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=with_merged) for name in names)
    used = [sheet for sheet in loaded if sheet.start is not None]
    if not used:
        raise EvosiftError("It is empty.")
    tables = [sheet for sheet in used if _holds_data(sheet)] or used
    if len(tables) > 1:
        raise EvosiftError(
            f"It has several sheets with data: {listing(repr(sheet.name) for sheet in tables)}. "
            "Choose one with --sheet."
        )
    note = (
        f"Read sheet {tables[0].name!r}; the others are hidden or notes. --sheet chooses another."
    )
    has_others = wanted is None and (len(used) > 1 or len(names) < len(sheets))
    return tables[0], [note] if has_others else []


def _holds_data(sheet: CalamineSheet) -> bool:
    """Tell data from notes or a codebook, which are short and have hardly any numbers."""
    counts = [sum(is_value(str(cell)) for cell in row) for row in sheet.to_python(nrows=HEAD_ROWS)]
    is_long = sum(map(bool, counts)) > 3 or len(counts) == HEAD_ROWS
    return sheet.width > 1 and (is_long or max(counts) > 1)


def _column(cells: list[Any]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta) and cell.days >= 0:
        return f"{cell.days} days, {cell - datetime.timedelta(cell.days)}"
    return spell_number(cell) if isinstance(cell, float) else str(cell)
