"""The ``evosift`` command. Its modules import the scientific stack only inside a command."""

import sys

import typer

from evosift.cli import eeg
from evosift.errors import EvosiftError

app = typer.Typer(
    help="Can the outcome be predicted for someone new, from which inputs, and can you believe it?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(eeg.app, name="eeg")


def main() -> None:
    """Run the command, and show a user's mistake as a message rather than a traceback."""
    try:
        app()
    except (EvosiftError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
