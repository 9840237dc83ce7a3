"""The options that say how a table's file is read, for the commands that share them."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from evosift.tables.options import ReadOptions

Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The file's text encoding.")]
Separator = Annotated[str | None, typer.Option(metavar="CHAR", help="Or 'tab' or 'space'.")]
Decimal = Annotated[str | None, typer.Option(metavar="CHAR", help="The decimal mark: . or ,")]
HeaderRow = Annotated[int | None, typer.Option(metavar="N", help="The row of column names.")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Name the columns x0, x1, ...")]


def read_options(given: dict) -> ReadOptions:
    """Take these options out of a command's arguments."""
    from evosift.tables.options import ReadOptions

    header, headless = given.pop("header_row"), given.pop("no_header")
    named = {name: given.pop(name) for name in ("sheet", "encoding", "separator", "decimal")}
    return ReadOptions(header=0 if headless else header, **named)
