"""Read a table file into a typed frame."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted, did_you_mean, listing
from evosift.tables.cells import Table, tidy_frame
from evosift.tables.delimited import read_delimited
from evosift.tables.limits import check_size
from evosift.tables.margins import trim_margins
from evosift.tables.workbook import read_workbook

__all__ = ["ReadOptions", "Table", "read_table"]

_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods")
_PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = (".json", ".jsonl", ".sav", ".dta", ".rds", ".mat", ".npy", ".pkl", ".zip", ".edf")
_AUTOMATIC = ReadOptions()


def read_table(
    path: str | Path, options: ReadOptions = _AUTOMATIC, *, text_columns: Iterable[str] = ()
) -> Table:
    """Read delimited text, Parquet or a workbook. Cells of ``text_columns`` stay as written."""
    path = Path(path).expanduser()
    try:
        _check_file(path)
        return _read(path, options, list(text_columns))
    except EvosiftError as error:
        raise EvosiftError(f"Cannot read {path}. {error}") from error
    except MemoryError as error:
        raise EvosiftError(f"{path} does not fit in memory. Use fewer rows or columns.") from error
    except (OSError, EOFError, zlib.error, pa.ArrowException, CalamineError) as error:
        raise EvosiftError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check that it can "
            "be opened, is complete, and is in the format that its name says."
        ) from error
    finally:
        pa.default_memory_pool().release_unused()


def _check_file(path: Path) -> None:
    if path.is_dir():
        raise EvosiftError("It is a folder. Name a CSV, TSV, Parquet or Excel file.")
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise EvosiftError(f"There is no such file.{did_you_mean(path.name, beside)}")
    if not path.is_file():
        raise EvosiftError("It is a pipe or a device. Save the table to a file first.")
    if path.stat().st_size == 0:
        raise EvosiftError("It is empty.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise EvosiftError("Save the table as CSV, TSV, Parquet or Excel.")


def _read(path: Path, options: ReadOptions, text_columns: list[str]) -> Table:
    if path.suffix.lower() in _PARQUET:
        frame, decimal, notes = _read_parquet(path), options.decimal, list[str]()
    else:
        reader = read_workbook if path.suffix.lower() in _WORKBOOKS else read_delimited
        cells, decimal, notes = reader(path, options, text_columns)
        cells, trimmed = trim_margins(cells)
        frame, notes = _to_frame(cells), notes + trimmed
        del cells
    if frame.empty:
        raise EvosiftError("It has no rows of data.")
    table = tidy_frame(frame, text_columns=text_columns, decimal=decimal)
    return Table(table.frame, notes + table.notes + _missing_notes(table.frame))


def _read_parquet(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        schema = file.schema_arrow
        # Read all at once, the columns' buffers together would take several times the table.
        columns = [file.reader.read_column(position) for position in range(len(schema))]
    frame = _to_pandas(pa.Table.from_arrays(columns, schema=schema))
    named = [name for name in frame.index.names if name is not None and name not in frame]
    if named:
        frame = pd.concat([frame.index.to_frame()[named], frame], axis=1)
    return frame.reset_index(drop=True)


def _to_frame(cells: pa.Table) -> pd.DataFrame:
    numbered = cells.rename_columns([str(position) for position in range(cells.num_columns)])
    return _to_pandas(numbered).set_axis(cells.column_names, axis=1)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    # Arrow's own pool keeps what it frees, which would double the memory that a large table takes.
    pa.default_memory_pool().release_unused()
    return table.to_pandas(memory_pool=pa.system_memory_pool(), use_threads=False)


def _missing_notes(frame: pd.DataFrame) -> list[str]:
    gaps = len(frame) - frame.count()
    gaps = gaps[gaps > 0]
    if gaps.empty:
        return []
    where = listing(f"{name} ({count:,})" for name, count in gaps.items())
    return [f"Missing in all: {counted(int(gaps.sum()), 'cell')}, in {where}."]
