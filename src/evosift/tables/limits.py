"""How large a table may be."""

from evosift.errors import EvosiftError
from evosift.tables.encoding import MAX_LEVELS
from evosift.tables.memory import free_memory
from evosift.tables.schema import Schema

# Past these a file is refused at once, not after a long read. The cells take 1.6 GB as float64.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_TEXT_BYTES = 5_000_000_000
_WORKING_BYTES = 150e6  # an allowance for what a study takes whatever its size
_BYTES_FOR_A_CELL = 8  # the least that reading takes, and a search's copy of its rows
_BYTES_FOR_AN_ENCODED_CELL = 4  # float32
_CELLS_THAT_ALWAYS_FIT = 1_000_000  # 8 MB is not worth asking the system about
_ROOM_FOR_THREADS = 2e9  # each of Arrow's threads reserves a stack and an arena of addresses


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is past a limit."""
    for count, limit, what, remedy in (
        (n_columns, MAX_COLUMNS, "columns", "Keep the columns that could matter."),
        (n_rows, MAX_ROWS, "rows", "Use a sample of the rows."),
        (n_rows * n_columns, MAX_CELLS, "cells", "Use fewer rows or columns."),
    ):
        if count > limit:
            raise EvosiftError(
                f"The table has at least {count:,} {what}, and the limit is {limit:,}. {remedy}"
            )
    if n_rows * n_columns > _CELLS_THAT_ALWAYS_FIT:
        _check_memory(n_rows * n_columns * _BYTES_FOR_A_CELL, f"{n_rows:,} × {n_columns:,} cells")


def check_text(n_rows: int, n_bytes: int) -> None:
    """Refuse a text file as soon as what has been seen of it is past a limit."""
    if n_bytes > MAX_TEXT_BYTES:
        raise EvosiftError(
            f"It is past the limit of {MAX_TEXT_BYTES:,} bytes of text. Use fewer rows or columns."
        )
    if n_rows > MAX_ROWS:
        check_size(n_rows, 1)


def has_room_for_threads(n_bytes: int) -> bool:
    """Is a file worth reading on several threads, and is there memory for them?"""
    return n_bytes > _CELLS_THAT_ALWAYS_FIT and free_memory() > _ROOM_FOR_THREADS + 3 * n_bytes


def check_memory_for_study(schema: Schema, n_rows: int) -> None:
    """Refuse rows that are in memory, but leave no room for one search on them."""
    n_inputs = len(schema.inputs)
    encoded = sum(min(max(len(each.levels), 1), MAX_LEVELS) for each in schema.inputs)
    needed = n_rows * (n_inputs * _BYTES_FOR_A_CELL + encoded * _BYTES_FOR_AN_ENCODED_CELL)
    levels = f" ({encoded:,} with their levels)" if encoded > 2 * n_inputs else ""
    _check_memory(needed + _WORKING_BYTES, f"{n_rows:,} rows of {n_inputs:,} inputs{levels}")


def _check_memory(needed: float, what: str) -> None:
    if needed > (free := free_memory()):
        raise EvosiftError(
            f"{what} need at least {needed / 1e6:,.0f} MB more memory, and this process may take "
            f"{free / 1e6:,.0f} MB more. Allow it more memory, or use fewer rows or columns."
        )
