"""How large a table may be."""

from evosift.errors import EvosiftError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_TEXT_BYTES = 5_000_000_000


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
