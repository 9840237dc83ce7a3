"""Read a table file into a typed frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evosift.tables.cells import Table, tidy_frame


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None


def read_table(
    path: str | Path, options: ReadOptions = ReadOptions(), *, text_columns: Iterable[str] = ()
) -> Table:
    if str(path).endswith(".parquet"):
        return tidy_frame(pd.read_parquet(path))
    if ".xls" in str(path):
        return tidy_frame(pd.read_excel(path, engine="calamine"))
    return tidy_frame(pd.read_csv(path, sep=None, engine="python"))
