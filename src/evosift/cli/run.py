"""``evosift run``: from a table to a score, selected inputs, a report and a model."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.cli.options import Jobs, Out, Quiet, Resume, with_options
from evosift.cli.settings_file import nested_settings, read_config
from evosift.config import StudyConfig


@with_options(StudyConfig, required="target")
def run(
    ctx: typer.Context,
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="CSV, Parquet, Excel, SPSS, Stata or SAS.")
    ],
    *,
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own held-out table.")
    ] = None,
    out: Out = None,
    resume: Resume = False,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml",
            help="Take TABLE and options from a file. Those given here win.",
            callback=read_config,
            is_eager=True,
        ),
    ] = None,
    n_jobs: Jobs = -1,
    client: Annotated[
        str | None,
        typer.Option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster."),
    ] = None,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Score how well a column is predicted for new people, find its inputs, and save a model.

    \b
    Examples:
      evosift run marks.csv --target final --out marks
      evosift run eeg.parquet --target diagnosis --group subject --baseline age sex
      evosift run --config marks/settings.toml --seed 1 --out marks-again
    """
    options |= {name: v for name, v in nested_settings(ctx).items() if not options.get(name)}
    out = out or new_folder(f"evosift-{table.name.split('.')[0]}", resume)
    options |= {"test": test, "resume": resume, "n_jobs": n_jobs, "client": client}
    run_and_answer("study", table, out=out, quiet=quiet, **options)


def new_folder(name: str, resume: bool = False) -> Path:
    """Return the first of name, name-2, ... that is not taken or, to resume, the last that is."""
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    last = Path(name)
    while (folder := next(folders)).exists():
        last = folder
    return last if resume else folder


def run_and_answer(
    function: str, *arguments: Any, out: Path, quiet: bool = False, **options: Any
) -> None:
    """Call ``study`` or ``reproduce`` with progress, and print its answer."""
    from evosift.cli.progress import Terminal

    advice = f"To go on, repeat the command with --out {shlex.quote(str(out))} --resume"
    with Terminal(quiet, advice) as terminal:
        from evosift import api  # only now, so that Ctrl-C is felt while it loads

        result = getattr(api, function)(*arguments, out=out, listener=terminal, **options)
        terminal.note("")
    typer.echo(f"{result!r}\nReport: {out / 'report.html'}")
