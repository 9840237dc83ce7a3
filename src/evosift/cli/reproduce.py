"""``evosift reproduce``: a paper's whole study, on its own data or on yours."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.cli.options import Jobs, Out, Quiet, Resume, with_options
from evosift.cli.run import new_folder, run_and_answer
from evosift.config import ReadOptions, StudyConfig, options_of

_ROLES = ("target", "group", "ignore", "use", "task")


@with_options(StudyConfig, *_ROLES, "random_state", "n_candidates", *options_of(ReadOptions))
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="hill or zheng.")],
    data: Annotated[
        Path, typer.Argument(help="A table, raw UCI trials (hill) or a marks listing (zheng).")
    ],
    *,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="In place of the paper's 200 or 100.")
    ] = None,
    column_order: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="by-channel or by-band, for uci_eeg_features.mat."),
    ] = None,
    out: Out = None,
    resume: Resume = False,
    n_jobs: Jobs = -1,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Follow Hill's or Zheng's paper step by step, beside a leak-free study.

    The columns have the paper's roles unless you give others.

    \b
    Examples:
      evosift reproduce hill eeg_full/ --out hill
      evosift reproduce zheng student-mat.csv --target G3
    """
    out = out or new_folder(f"evosift-{paper.lower()}", resume)
    options |= {"generations": generations, "column_order": column_order, "n_jobs": n_jobs}
    run_and_answer("reproduce", paper, data, out=out, resume=resume, quiet=quiet, **options)
