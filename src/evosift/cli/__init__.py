"""The ``evosift`` command. Its modules import the scientific stack only inside a command."""

import sys
from pathlib import Path

import typer

from evosift.cli import demo, eeg, predict, reproduce, run
from evosift.errors import EvosiftError

app = typer.Typer(
    help="Can the outcome be predicted for someone new, from which inputs, and can you believe it?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo.demo, run.run, predict.predict, reproduce.reproduce):
    app.command()(command)
app.add_typer(eeg.app, name="eeg")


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
    try:
        app(_spread_baseline(sys.argv[1:]))
    except (EvosiftError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
