"""A result's tables as CSV files that read back as they were, so that "007" stays text."""

from pathlib import Path

import pandas as pd

from evosift.tables.write import unguard_formula

_FULL_TEXT = "text"  # a text column without gaps, whose empty cells are therefore ""
_TYPES_OF_OBJECTS = {"boolean": "boolean", "integer": "Int64", "floating": "float64"}


def column_types(table: pd.DataFrame) -> list[str]:
    """Name the type of each column, for ``read_typed``."""
    return [_type_of(column) for _, column in table.items()]


def _type_of(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return (
            "category"
            if column.cat.categories.dtype.kind == "O"
            else _type_of(column.astype(object))
        )
    if column.dtype.kind != "O":
        return str(column.dtype)
    if known := _TYPES_OF_OBJECTS.get(pd.api.types.infer_dtype(column)):
        return known
    return "str" if column.isna().any() else _FULL_TEXT


def read_typed(path: Path, types: list[str]) -> pd.DataFrame:
    """Read a table that ``write_table`` wrote."""
    cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    body = cells.iloc[1:].reset_index(drop=True)
    table = pd.DataFrame({at: _typed(body[at], kind) for at, kind in zip(body, types, strict=True)})
    return table.set_axis([unguard_formula(name) for name in cells.iloc[0]], axis=1)


def _typed(cells: pd.Series, kind: str) -> pd.Series:
    if kind == _FULL_TEXT:
        return cells.map(unguard_formula).astype("str")
    cells = cells.where(cells != "")
    if kind in ("str", "category"):
        return cells.map(unguard_formula, na_action="ignore").astype("str").astype(kind)
    if kind in ("bool", "boolean"):
        return cells.map({"True": True, "False": False}).astype(kind)
    if kind.startswith("datetime"):
        return pd.to_datetime(cells, format="ISO8601", utc="," in kind).astype(kind)
    return cells.astype(kind)
