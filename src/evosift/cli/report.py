"""``evosift report``: write a finished run's report and figures again."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
) -> None:
    """Rebuild a run's report and figures from its saved results, with no training.

    \b
    Example:
      evosift report marks
    """
    from evosift.api import load
    from evosift.report.study import write_report

    result = load(folder)
    write_report(result, folder)
    typer.echo(f"{result!r}\nReport: {folder / 'report.html'}")
