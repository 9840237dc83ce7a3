"""``evosift reproduce``: a paper's whole study, on its own data or on yours."""

from pathlib import Path
from typing import Annotated

import typer

from evosift.cli import reading
from evosift.cli.run import Candidates, Jobs, Out, Quiet, Seed, new_folder

Column = Annotated[str | None, typer.Option(metavar="COL", help="By default, as in the paper.")]


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="hill or zheng.")],
    data: Annotated[
        Path, typer.Argument(help="A table, raw UCI trials (hill) or a marks listing (zheng).")
    ],
    target: Column = None,
    group: Column = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Leave out a column or pattern.")
    ] = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Use a column that would be left out.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="KIND", help="classification or regression.")
    ] = None,
    out: Out = None,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="In place of the paper's 200 or 100.")
    ] = None,
    n_candidates: Candidates = None,
    column_order: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="by-channel or by-band, for uci_eeg_features.mat."),
    ] = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    header_row: reading.HeaderRow = None,
    no_header: reading.NoHeader = False,
    quiet: Quiet = False,
) -> None:
    """Follow Hill's or Zheng's paper step by step, with a leak-free score beside its own.

    \b
    Examples:
      evosift reproduce hill eeg_full/ --out hill
      evosift reproduce zheng student-mat.csv --target G3
    """
    options = dict(locals())
    from evosift.cli.progress import Terminal
    from evosift.report.papers.words import answer
    from evosift.studies.papers.reproduce import reproduce as run

    options["read_options"] = reading.read_options(options)
    options["out"] = out = out or new_folder(f"evosift-{paper.lower()}")
    with Terminal(options.pop("quiet")) as terminal:
        result = run(listener=terminal, **options)
    typer.echo("\n".join([*answer(result.summary), f"Report: {out / 'report.html'}"]))
