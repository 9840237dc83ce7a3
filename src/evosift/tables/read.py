"""Read a table file into a frame."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa

from evosift.config import ReadOptions
from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.tables.cells import AUTOMATIC, RENAMED, Table, tidy_frame
from evosift.tables.conversion import as_texts
from evosift.tables.delimited import read_delimited
from evosift.tables.joining import join_tables
from evosift.tables.layout import Sheet
from evosift.tables.limits import check_size
from evosift.tables.margins import trim_margins
from evosift.tables.names import distinct_names
from evosift.tables.notation import UNKNOWN, with_notations
from evosift.tables.numbers import DoubtfulMark
from evosift.tables.transposing import transpose

__all__ = ["ReadOptions", "Table", "read_cells", "read_table", "transposed", "with_joined"]

_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods")
_PARQUET = (".parquet", ".pq")
_LABELLED = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
_OTHER_FORMATS = (".json", ".jsonl", ".rds", ".rdata", ".mat", ".npy", ".pkl", ".zip", ".edf")
_FORMATS = "CSV, TSV, Parquet, Excel, SPSS, Stata or SAS"


def read_table(
    path: str | Path, options: ReadOptions = AUTOMATIC, *, text_columns: Iterable[str] = ()
) -> Table:
    """Read a file and type its columns. Cells of ``text_columns`` stay as written.

    So do those of columns in doubt, which whoever uses them must refuse with ``Table.settled``.
    """
    text_columns = list(text_columns)
    cells = with_joined(read_cells(path, options, text_columns), options)
    table = tidy_frame(cells.frame, text_columns=text_columns, options=options)
    table.settled(n for n, doubt in table.doubts.items() if not isinstance(doubt, DoubtfulMark))
    return replace(table, notes=cells.notes + table.notes)


def read_cells(
    path: str | PathLike[str],
    options: ReadOptions,
    text_columns: Iterable[str] = (),
    *,
    keep_empty: bool = False,
) -> Table:
    """Return a file's rows, with text wherever a cell is anything but a plain or stored number."""
    path = Path(path).expanduser()
    try:
        _check_file(path)
        table = _read(path, options, [*text_columns, *options.category], keep_empty)
        if table.frame.empty:
            raise EvosiftError("It has no rows of data.")
        return table
    except EvosiftError as error:
        raise EvosiftError(f"Cannot read {path}. {error}") from error
    except MemoryError as error:
        raise EvosiftError(f"{path} does not fit in memory. Use fewer rows or columns.") from error
    except UnicodeError as error:
        raise EvosiftError(
            f"Cannot read {path}. It is not {options.encoding or 'UTF-8'} text throughout. Name "
            "its encoding with --encoding (cp1252 is usual on Windows), or save it as UTF-8."
        ) from error
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise EvosiftError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check that it can "
            "be opened, is complete, and is in the format that its name says."
        ) from error
    finally:
        pa.default_memory_pool().release_unused()


def with_joined(table: Table, options: ReadOptions, *, keep_unmatched: bool = False) -> Table:
    """Add the columns of the ``join`` table, if there is one."""
    if options.join is None:
        return table
    if isinstance(options.join, str | PathLike):
        own = ReadOptions(
            sheet=options.join_sheet,
            encoding=options.encoding,
            number=options.number,
            category=options.category,
        )
        try:
            second = read_cells(options.join, own)
        except EvosiftError as error:
            raise EvosiftError(str(error).replace("--sheet", "--join-sheet")) from error
    else:
        frame = options.join if isinstance(options.join, pd.DataFrame) else options.join.to_pandas()
        second = Table(frame.rename(columns=str))
    joined = join_tables(table.frame, second.frame, options, keep_unmatched)
    notes = [f"In the --join table: {note}" for note in second.notes]
    return Table(joined.frame, table.notes + notes + joined.notes)


def _check_file(path: Path) -> None:
    if path.is_dir():
        raise EvosiftError(f"It is a folder. Name a file of {_FORMATS}.")
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise EvosiftError(f"There is no such file.{did_you_mean(path.name, beside)}")
    if not path.is_file():
        raise EvosiftError("It is a pipe or a device. Save the table to a file first.")
    if path.stat().st_size == 0:
        raise EvosiftError("It is empty.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise EvosiftError(f"Save the table as {_FORMATS}.")


def _read(path: Path, options: ReadOptions, text_columns: list[str], keep_empty: bool) -> Table:
    """Each format's library is imported only for a file of that format."""
    ending = path.suffix.lower()
    if ending in _LABELLED:
        from evosift.tables.labelled import read_labelled

        return transposed(read_labelled(path, options), options)
    if ending in _PARQUET:
        return transposed(Table(_read_parquet(path, options.transpose)), options)
    if ending in _WORKBOOKS:
        from evosift.tables.workbook import read_workbook

        sheet = read_workbook(path, options)
    else:
        sheet = read_delimited(path, options, ["*"] if options.transpose else text_columns)
    return _as_frame(transpose(sheet, text_columns) if options.transpose else sheet, keep_empty)


def transposed(table: Table, options: ReadOptions) -> Table:
    """Turn a frame if the options say so. An index of names counts as its first column."""
    if not options.transpose:
        return table
    index = table.frame.index
    counts_rows = index.dtype.kind == "i" and index.name is None
    frame = table.frame.reset_index(drop=counts_rows, allow_duplicates=True)
    columns = [as_texts(frame.iloc[:, at]) for at in range(frame.shape[1])]
    names = ["" if name == "index" else str(name) for name in frame.columns]
    return _as_frame(transpose(Sheet(pa.table(columns, names), UNKNOWN, table.notes), []), False)


def _as_frame(sheet: Sheet, keep_empty: bool) -> Table:
    cells, notes = trim_margins(sheet.cells, keep_empty)
    names = distinct_names(cells.column_names)
    if renamed := [new for new, old in zip(names, cells.column_names, strict=True) if new != old]:
        notes.append(f"{RENAMED}: {listing(renamed)}.")
    frame = _to_pandas(cells.rename_columns(names))
    return Table(with_notations(frame, dict.fromkeys(names, sheet.notation)), sheet.notes + notes)


def _read_parquet(path: Path, with_index: bool) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, pre_buffer=False) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        schema = file.schema_arrow
        # Read all at once, the columns' buffers together would take several times the table.
        columns = [file.reader.read_column(position) for position in range(len(schema))]
    frame = _to_pandas(pa.Table.from_arrays(columns, schema=schema))
    if with_index:
        return frame
    named = [name for name in frame.index.names if name is not None and name not in frame]
    if named:
        frame = pd.concat([frame.index.to_frame()[named], frame], axis=1)
    return frame.reset_index(drop=True).rename(columns=str)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    # Arrow's own pool keeps what it frees, which would double the memory that a large table takes.
    pa.default_memory_pool().release_unused()
    return table.to_pandas(
        memory_pool=pa.system_memory_pool(), use_threads=False, integer_object_nulls=True
    )
