"""What a sheet shows and its stored values do not: merged cells, and percentages."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineSheet

from evosift.tables.layout import HEAD_ROWS
from evosift.tables.numerals import spell_number

type Place = tuple[int, int]
type Formats = tuple[list[Place], list[tuple[Place, Place]]]
"""The cells shown as percentages, and the first and last cell of each merged range."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def as_displayed(sheet: CalamineSheet, path: Path, notes: list[str]) -> list[list[Any]]:
    """Return the rows from the sheet's first, without the empty columns on the left."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    percentages, merged = _formats(sheet, path, notes)
    for row, column in percentages:
        if row < len(rows) and column < len(rows[0]) and type(rows[row][column]) in (int, float):
            # A spreadsheet keeps 15 digits, and so shows 0.07 as 7%, not 7.000000000000001%.
            rows[row][column] = spell_number(float(f"{rows[row][column] * 100:.15g}")) + "%"
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[0]):
            is_title = sum(cell != "" for cell in rows[top]) == 1 and right > left
            for cells in [] if is_title else rows[top : bottom + 1]:
                cells[left : right + 1] = [rows[top][left]] * len(cells[left : right + 1])
    return [cells[(sheet.start or (0, 0))[1] :] for cells in rows]


def is_opendocument(path: Path) -> bool:
    """Is this a workbook of LibreOffice's kind, whatever its name?"""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _formats(sheet: CalamineSheet, path: Path, notes: list[str]) -> Formats:
    """Calamine reads no number formats, so each kind of file is asked in its own way."""
    if is_opendocument(path):
        with zipfile.ZipFile(path) as archive:
            return _formats_in_ods(ElementTree.fromstring(archive.read("content.xml")), sheet.name)
    find = _percentages_in_xlsx if zipfile.is_zipfile(path) else _percentages_in_xls
    try:
        return list(find(path, sheet.name)), sheet.merged_cell_ranges
    except MemoryError:
        raise
    except Exception:  # neither library knows .xlsb, and both have many ways to refuse a style
        notes.append("Its number formats cannot be read, so a cell shown as 12% is 0.12.")
        return [], sheet.merged_cell_ranges


def _is_percentage(number_format: str | None) -> bool:
    """A sign in quotes or after a backslash is only printed, and does not scale the value."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format or "")


def _percentages_in_xlsx(path: Path, name: str) -> Iterator[Place]:
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        sheet, has_any = openpyxl.load_workbook(stream, read_only=True)[name], False
        sheet.reset_dimensions()  # some programs state them wrongly
        for row, cells in enumerate(sheet.iter_rows()):
            if row > HEAD_ROWS and not has_any:
                return  # this reader is slow, and a column's format shows in its first rows
            for column, cell in enumerate(cells):
                if _is_percentage(cell.number_format):
                    has_any = True
                    yield row, column


def _percentages_in_xls(path: Path, name: str) -> Iterator[Place]:
    import xlrd

    book = xlrd.open_workbook(path, io.StringIO(), formatting_info=True)
    formats = [book.format_map.get(style.format_key) for style in book.xf_list]
    styles = {at for at, each in enumerate(formats) if each and _is_percentage(each.format_str)}
    sheet = book.sheet_by_name(name)
    for row in range(sheet.nrows if styles else 0):
        yield from ((row, at) for at, cell in enumerate(sheet.row(row)) if cell.xf_index in styles)


def _formats_in_ods(content: ElementTree.Element, name: str) -> Formats:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    sheet = next(t for t in content.iter(f"{_TABLE}table") if t.get(f"{_TABLE}name") == name)
    percentages, merged, top = [], [], 0
    for row in sheet.iter(f"{_TABLE}table-row"):
        left, bottom = 0, top + count(row, "rows-repeated")
        for cell in row:
            right = left + count(cell, "columns-repeated")
            if cell.get(_VALUE_TYPE) == "percentage":
                percentages += [(r, c) for r in range(top, bottom) for c in range(left, right)]
            last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if last != (top, left):
                merged.append(((top, left), last))
            left = right
        top = bottom
    return percentages, merged
