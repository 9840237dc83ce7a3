"""``evosift run``: from a table to a score, selected inputs, a report and a model."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.cli import reading
from evosift.cli.config import nested_settings, read_config


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Column = str | None
Columns = list[str] | None
Number = int | None
Out = Annotated[Path | None, _option("--out", "DIR", "A new folder for the results.")]
Seed = Annotated[int, _option("--seed", "N", "The same seed gives the same result.")]
Jobs = Annotated[int, _option("--jobs", "N", "Threads to use. By default, every core.")]
Candidates = Annotated[Number, _option("--candidates", "N", "Candidates for each search.")]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the run in --out.")]
Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.toml",
        help="Take TABLE and options from a file. Those given here win.",
        callback=read_config,
        is_eager=True,
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print only warnings and the answer.")]


def run(
    ctx: typer.Context,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet or Excel.")],
    target: Annotated[str, _option("--target", "COL", "The column to predict.")],
    group: Annotated[
        Column, _option("--group", "COL", "Whose each row is. Held out whole.")
    ] = None,
    ignore: Annotated[Columns, _option("--ignore", "COL", "Leave out a column or pattern.")] = None,
    use: Annotated[Columns, _option("--use", "COL", "Use a column that would be left out.")] = None,
    out: Out = None,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    resume: Resume = False,
    config: Config = None,
    client: Annotated[
        str | None, _option("--scheduler", "ADDRESS", "Train on this Dask cluster.")
    ] = None,
    task: Annotated[str | None, _option("--task", "KIND", "classification or regression.")] = None,
    positive: Annotated[str | None, _option("--positive", "LABEL", "The positive class.")] = None,
    group_pattern: Annotated[
        str | None,
        _option("--group-pattern", "REGEX", "Finds the subject inside --group's labels."),
    ] = None,
    unit: Annotated[Column, _option("--unit", "COL", "Each row's recording or visit.")] = None,
    baseline: Annotated[
        Columns, _option("--baseline", "COL...", "Known predictors: score what the rest add.")
    ] = None,
    normalise_within: Annotated[
        Column, _option("--normalise-within", "COL", "Scale the inputs within each subject.")
    ] = None,
    order: Annotated[Column, _option("--order", "COL", "Time: learn only from the past.")] = None,
    gap: Annotated[Number, _option("--gap", "N", "Times to skip before each test stretch.")] = None,
    test: Annotated[Path | None, _option("--test", "TABLE", "Your own held-out table.")] = None,
    fold: Annotated[Column, _option("--fold", "COL", "Your own folds, or train and test.")] = None,
    folds: Annotated[int, _option("--folds", "N", "Outer folds. By default, 5.")] = 5,
    repeats: Annotated[Number, _option("--repeats", "N", "Repeats of the outer split.")] = None,
    permutations: Annotated[
        int,
        _option("--permutations", "N", "Rerun it all on N shuffles, as a test. Use 19 or more."),
    ] = 0,
    strategy: Annotated[
        str, _option("--strategy", "NAME", "How to search. By default, guided.")
    ] = "guided",
    fitness: Annotated[
        str | None, _option("--fitness", "TERMS", "What to maximise, as in auc=1,size=-0.3.")
    ] = None,
    from_defaults: Annotated[
        bool, typer.Option("--from-defaults", help="Start the search around sensible settings.")
    ] = False,
    n_candidates: Candidates = None,
    max_time: Annotated[
        float | None, _option("--time", "SECONDS", "Time for the whole run.")
    ] = None,
    max_features: Annotated[
        Number, _option("--max-features", "K", "The most inputs to use.")
    ] = None,
    always_keep: Annotated[Columns, _option("--keep", "COL", "Always use this input.")] = None,
    feature_groups: Annotated[
        Columns, _option("--tie", "PATTERN", "Keep or drop these inputs together, such as 'C3_*'.")
    ] = None,
    rank_inputs: Annotated[
        bool, typer.Option(help="Rank and test the inputs. Without, it is quicker.")
    ] = True,
    ebm: Annotated[
        bool, typer.Option("--ebm", help="Also rank by an Explainable Boosting Machine.")
    ] = False,
    map_subject: Annotated[
        str | None, _option("--map-subject", "LABEL", "Also draw this subject's scalp map.")
    ] = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    header_row: reading.HeaderRow = None,
    no_header: reading.NoHeader = False,
    quiet: Quiet = False,
) -> None:
    """Score how well a column is predicted for new people, find its inputs, and save a model.

    \b
    Examples:
      evosift run marks.csv --target final --out marks
      evosift run eeg.parquet --target diagnosis --group subject --baseline age sex
      evosift run --config marks/settings.toml --seed 1 --out marks-again
    """
    options = {name: value for name, value in locals().items() if name not in ("ctx", "config")}
    options |= {
        name: value for name, value in nested_settings(ctx).items() if not options.get(name)
    }
    options["read_options"] = reading.read_options(options)
    options["out"] = out or new_folder(f"evosift-{table.name.split('.')[0]}", resume)
    study_and_answer(**options)


def new_folder(name: str, resume: bool = False) -> Path:
    """Return the first of name, name-2, ... that is not taken or, to resume, the last that is."""
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    last = Path(name)
    while (folder := next(folders)).exists():
        last = folder
    return last if resume else folder


def study_and_answer(table: Any, out: Path, quiet: bool = False, **options: Any) -> None:
    """Run a study with progress, and print its answer."""
    from evosift.cli.progress import Terminal

    advice = f"To go on, repeat the command with --out {shlex.quote(str(out))} --resume"
    with Terminal(quiet, advice) as terminal:
        from evosift.api import study

        result = study(table, out=out, listener=terminal, **options)
        terminal.note("")
    typer.echo(f"{result!r}\nReport: {out / 'report.html'}")
