"""The ``evosift`` command. Its modules import the scientific stack only inside a command."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from evosift.cli import demo, eeg, predict, report, reproduce, run
from evosift.errors import EvosiftError

# Arrow's own allocator and idle BLAS threads reserve gigabytes, which count against `ulimit -v`.
_LEAN_LIBRARIES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
_EXAMPLES = """\b
Examples:
  evosift demo
  evosift run marks.csv --target final --out marks
  evosift predict marks new_students.csv --out predictions.csv
"""

app = typer.Typer(
    help="Can the outcome be predicted for someone new, from which inputs, and can you believe it?",
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["--help", "-h"]},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo.demo, run.run, predict.predict, report.report, reproduce.reproduce):
    app.command()(command)
app.add_typer(eeg.app, name="eeg")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"evosift {version('evosift')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def _spread_baseline(arguments: list[str]) -> list[str]:
    """Read ``--baseline a b`` as ``--baseline a --baseline b``, the only form that Typer knows."""
    spread: list[str] = []
    for argument in arguments:
        is_column = not argument.startswith("-") and not Path(argument).is_file()
        if is_column and spread[-2:-1] == ["--baseline"]:
            spread.append("--baseline")
        spread.append(argument)
    return spread


def main() -> None:
    """Run the command, and show a user's mistake as a message rather than a traceback."""
    for name, value in _LEAN_LIBRARIES.items():
        os.environ.setdefault(name, value)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal may lack a column's letters
            stream.reconfigure(errors="backslashreplace")
    try:
        app(_spread_baseline(sys.argv[1:]))
    except (EvosiftError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except UnicodeEncodeError as error:
        culprit = error.object[max(0, error.start - 20) : error.end + 20]
        typer.echo(
            f"Error: {culprit!a} cannot be written as {error.encoding}. Rename it.", err=True
        )
        sys.exit(1)
    except (MemoryError, ImportError) as error:
        if isinstance(error, ImportError) and "failed to map segment" not in str(error):
            raise
        typer.echo("Error: Memory ran out. Allow more, or use fewer rows or columns.", err=True)
        sys.exit(1)
