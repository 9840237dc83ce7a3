"""``evosift eeg features``: from recordings to a table."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.cli.options import Jobs, with_options
from evosift.eeg.settings import Recipe
from evosift.errors import EvosiftError, EvosiftWarning

app = typer.Typer(help="Work with EEG recordings.", no_args_is_help=True, rich_markup_mode=None)

EXAMPLES = """\b
Examples:
  evosift eeg features eeg_full.tar --out uci.csv
  evosift eeg features recordings/ --sheet subjects.xlsx --out table.csv
  evosift eeg features edf/ --pattern "{subject}_{state}.edf" --crop 0:60 --out t.csv
  evosift eeg features mat/ --rate 128 --channel-names cap.ced --out table.parquet
  evosift eeg features bids/ --event target --event standard --out trials.parquet
"""


@app.command(epilog=EXAMPLES)
@with_options(Recipe)
def features(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, folders or UCI archives.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="TABLE", help="The .csv, .tsv or .parquet file to write.")
    ],
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Labels: a table with a 'file' or 'subject' column."),
    ] = None,
    *,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Go on without damaged files.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the table.")] = False,
    jobs: Jobs = -1,
    **options: Any,
) -> None:
    """Turn recordings into a table of band power, covariance and more, ready for `run`."""
    from rich.console import Console

    from evosift import eeg
    from evosift.tables.write import check_writable, write_table

    if out.resolve() in {path.resolve() for path in [*paths, *filter(None, [sheet])]}:
        raise EvosiftError(f"{out} is one of the inputs. Choose another name for the table.")
    check_writable(out, overwrite=overwrite)
    with Console(stderr=True).status("Reading") as status, warnings.catch_warnings():
        warnings.simplefilter("ignore", EvosiftWarning)  # the summary repeats them
        table = eeg.features(
            paths,
            sheet=sheet,
            skip_unreadable=skip_unreadable,
            n_jobs=jobs,
            progress=lambda count: status.update(f"Read {count:,}"),
            **options,
        )
        status.update(f"Writing {len(table):,} rows")
        write_table(table, out, overwrite=overwrite)
    typer.echo(table.attrs["summary"])
    typer.echo(f"Wrote {out}. Next: evosift run {out} --target COLUMN")
