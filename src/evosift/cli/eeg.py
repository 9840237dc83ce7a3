"""``evosift eeg features``: from recordings to a table."""

import re
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.errors import EvosiftError, EvosiftWarning, check_choice

app = typer.Typer(help="Work with EEG recordings.", no_args_is_help=True, rich_markup_mode=None)

_NUMBER = r"-?\d*\.?\d+"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*(?::|-|–|,|to|\.\.)\s*({_NUMBER})?\s*")

EXAMPLES = """\b
Examples:
  evosift eeg features eeg_full.tar --out uci.csv
  evosift eeg features recordings/ --sheet subjects.xlsx --out table.csv
  evosift eeg features edf/ --pattern "{subject}_{state}.edf" --crop 0:60 --out t.csv
  evosift eeg features bids/ --event target --event standard --out trials.parquet
"""


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Text = str | None
Texts = list[str] | None
Number = float | None


@app.command(epilog=EXAMPLES)
def features(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, folders or UCI archives.")
    ],
    out: Annotated[Path, _option("TABLE", "The .csv, .tsv or .parquet file to write.")],
    sheet: Annotated[
        Path | None, _option("TABLE", "Labels: a table with a 'file' or 'subject' column.")
    ] = None,
    pattern: Annotated[Text, _option("TEXT", "Labels from names: '{subject}_{state}.edf'.")] = None,
    recipe: Annotated[str, _option("NAME", "'standard' (default) or 'hill'.")] = "standard",
    band: Annotated[
        Texts,
        _option("BAND", "'alpha' or 'mu=8:12'; repeat for more. Default: delta to gamma."),
    ] = None,
    power: Annotated[
        str, _option("KIND", "'absolute' (default), 'relative' or 'both'.")
    ] = "absolute",
    evoked: Annotated[
        Texts, _option("START:END", "Seconds after the event; repeat for more, or 'none'.")
    ] = None,
    window: Annotated[Number, _option("SECONDS", "Length of fixed windows. Default: 2.")] = None,
    step: Annotated[Number, _option("SECONDS", "From one window's start to the next.")] = None,
    event: Annotated[Texts, _option("NAME", "Cut around this event; repeat for more.")] = None,
    span: Annotated[
        Text, _option("START:END", "Seconds around each event. Default: -0.2:0.8.")
    ] = None,
    crop: Annotated[Text, _option("START:END", "Seconds of each recording: 0:60, or 10:.")] = None,
    channel: Annotated[Texts, _option("NAMES", "Only these channels: C3,Cz,C4.")] = None,
    highpass: Annotated[Number, _option("HZ", "Filter out what is slower.")] = None,
    lowpass: Annotated[Number, _option("HZ", "Filter out what is faster.")] = None,
    notch: Annotated[Number, _option("HZ", "Filter out mains hum: 50 or 60.")] = None,
    reference: Annotated[Text, _option("NAMES", "'average', or channels: M1,M2.")] = None,
    reject: Annotated[
        Number, _option("MICROVOLTS", "Drop windows with a larger peak-to-peak voltage.")
    ] = None,
    column_order: Annotated[
        Text, _option("ORDER", "For uci_eeg_features.mat: 'by-channel' or 'by-band'.")
    ] = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Go on without damaged files.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the table.")] = False,
    jobs: Annotated[int, _option("N", "Recordings read at once. Default: one a core.")] = -1,
) -> None:
    """Turn recordings into a table of band power and evoked responses, ready for `run`."""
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
            recipe=recipe.lower(),
            sheet=sheet,
            pattern=pattern,
            bands=_bands(band) if band else None,
            power=power.lower(),
            evoked=_evoked(evoked) if evoked else None,
            window=window,
            step=step,
            events=event,
            span=_range("--span", span) if span else None,
            crop=_range("--crop", crop, open_ended=True) if crop else None,
            channels=_split(channel or []),
            highpass=highpass,
            lowpass=lowpass,
            notch=notch,
            reference=_split([reference.lower()] if reference else []),
            reject=reject,
            column_order=column_order,
            skip_unreadable=skip_unreadable,
            n_jobs=jobs,
            progress=lambda count: status.update(f"Read {count:,}"),
        )
        status.update(f"Writing {len(table):,} rows")
        write_table(table, out, overwrite=overwrite)
    typer.echo(table.attrs["summary"])
    typer.echo(f"Wrote {out}. Next: evosift run {out} --target COLUMN")


def _split(texts: list[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _range(option: str, text: str, open_ended: bool = False) -> tuple[float, Any]:
    match = _RANGE.fullmatch(text)
    if match is None or not (match[2] or open_ended):
        raise EvosiftError(f"{option} takes two numbers as START:END, such as 8:12, not {text!r}.")
    return float(match[1]), float(match[2]) if match[2] else None


def _evoked(texts: list[str]) -> list[tuple[float, float]]:
    return [_range("--evoked", text) for text in texts if text.lower() != "none"]


def _bands(texts: list[str]) -> dict[str, Any]:
    from evosift.eeg.settings import STANDARD_BANDS

    bands: dict[str, Any] = {}
    for text in _split(texts):
        name, has_limits, limits = (part.strip() for part in text.partition("="))
        if has_limits:
            bands[name] = _range("--band", limits)
        elif _RANGE.fullmatch(text):
            low, high = _range("--band", text)
            bands[f"{low:g}to{high:g}Hz"] = low, high
        elif name.lower() != "none":
            check_choice("band", name.lower(), STANDARD_BANDS)
            bands[name.lower()] = STANDARD_BANDS[name.lower()]
    return bands
