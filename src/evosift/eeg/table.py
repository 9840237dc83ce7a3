"""Make a table of features from recordings, and make the same columns again for new ones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from evosift.eeg.assemble import bookkeeping_frame, complete_recipe, feature_frame
from evosift.eeg.channels import canonical
from evosift.eeg.extraction import Extraction
from evosift.eeg.faults import decoding, naming
from evosift.eeg.labels import Sheet, guess_subject, label_from_names
from evosift.eeg.measure import feature_names
from evosift.eeg.settings import HILL_BANDS, STANDARD_BANDS, Recipe
from evosift.eeg.sources import Kind, Source, find_sources
from evosift.eeg.summary import Tally
from evosift.eeg.uci_features import LABELS, UCI_CHANNELS, read_feature_file
from evosift.errors import EvosiftError, check_choice, listing
from evosift.tables.provenance import Provenance

_IDENTIFIERS = ("recording", "subject", "trial", "stimulus", "event", "window", "start")


def features(
    recordings: Any,
    *,
    recipe: str = "standard",
    sheet: str | Path | pd.DataFrame | None = None,
    pattern: str | None = None,
    bands: Mapping[str, Sequence[float]] | Iterable[str] | None = None,
    power: str = "absolute",
    evoked: Iterable[Sequence[float]] | bool | None = None,
    window: float | None = None,
    step: float | None = None,
    events: str | int | Iterable[str | int] | None = None,
    span: tuple[float, float] | None = None,
    crop: tuple[float, float | None] | None = None,
    channels: str | Iterable[str] | None = None,
    highpass: float | None = None,
    lowpass: float | None = None,
    notch: float | None = None,
    reference: str | Iterable[str] | None = None,
    reject: float | None = None,
    column_order: str | None = None,
    skip_unreadable: bool = False,
    n_jobs: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> pd.DataFrame:
    """Return one row for each window or trial, with columns such as ``C3_alpha``.

    ``table.attrs["summary"]`` says what went in and what was left out. Times are in seconds,
    frequencies in Hz and voltages in microvolts.

    Parameters
    ----------
    recordings
        Files, folders, MNE ``Raw`` or ``Epochs``; a list of them; or a dict from name to one.
    recipe
        ``"standard"``, or ``"hill"`` for the band amplitudes of Hill's paper.
    sheet
        A table with a ``file`` or ``subject`` column. Its other columns are copied to each row.
    pattern
        Labels from file names, such as ``"{subject}_{state}.edf"``.
    bands
        Names of standard bands, or a dict such as ``{"mu": (8, 12)}``.
    power
        ``"absolute"``, ``"relative"`` or ``"both"``.
    evoked
        (start, end) pairs after the event. By default eight, wherever trials are locked to an
        event; ``False`` for none.
    window, step
        The length of fixed windows (2 by default), and the time from one to the next.
    events, span
        The events to cut around, and the (start, end) of a trial: (-0.2, 0.8) by default.
    crop
        The (start, end) of each recording to use. The end may be ``None``.
    channels
        The channels to measure, in any spelling. By default, all on the scalp.
    highpass, lowpass, notch, reference, reject
        Filters; ``"average"`` or reference channels; the largest peak-to-peak voltage kept.
    column_order
        ``"by-channel"`` or ``"by-band"``, to name the columns of ``uci_eeg_features.mat``.
    skip_unreadable
        Go on without damaged files, rather than stop at the first.
    n_jobs, progress
        How many recordings to read at once, and a function to call with the count so far.
    """
    settings = Recipe(
        name=recipe,
        bands=_band_limits(bands, HILL_BANDS if recipe == "hill" else STANDARD_BANDS),
        power=power,
        evoked=_evoked_limits(evoked, recipe),
        window=window,
        step=step,
        events=_texts(events),
        span=None if span is None else list(span),
        crop=None if crop is None else list(crop),
        channels=_texts(channels),
        highpass=highpass,
        lowpass=lowpass,
        notch=notch,
        reference=_texts(reference.lower() if isinstance(reference, str) else reference),
        reject=reject,
        pattern=pattern,
        column_order=column_order,
    )
    sources = find_sources(recordings)
    if any(source.kind is Kind.UCI_FEATURES for source in sources):
        return _from_feature_file(sources, settings)
    extraction = Extraction(settings, n_jobs, skip_unreadable, progress)
    kept = extraction.read(extraction.label(sources, None if sheet is None else Sheet(sheet)))
    _check_channels_found(settings, extraction.tally)
    settings = complete_recipe(settings, kept)
    all_uci = all(recording.is_uci for recording in kept)
    if all_uci:  # the same order, whichever way the trials were packed
        kept.sort(key=lambda recording: (recording.labels["subject"], recording.labels["trial"]))
    measured = feature_frame(kept, settings)
    labels = bookkeeping_frame(kept, with_names=not all_uci)
    labels = labels.rename(columns=lambda name: f"{name}_label" if name in measured else name)
    unit = None if settings.locked else "recording"
    provenance = Provenance("subject", unit, list(labels), settings.to_dict())
    table = provenance.attach(pd.concat([labels, measured], axis=1))
    names = feature_names(settings, settings.evoked or [])
    table.attrs["summary"] = extraction.tally.describe(labels, list(labels), names)
    extraction.warn()
    return table


def replay(recipe: dict[str, Any], paths: Any, n_jobs: int | None = None) -> pd.DataFrame:
    """Compute a saved recipe's columns for new recordings, which need no labels.

    Each row names its ``recording``, and its ``subject`` if any is known.
    """
    settings = Recipe.from_dict(recipe)
    sources = find_sources(paths)
    if feature_files := [source for source in sources if source.kind is Kind.UCI_FEATURES]:
        table = _from_feature_file(sources, settings)
        return table.iloc[:, :-1].drop(columns="alcoholic").assign(recording=feature_files[0].name)
    signals = [source for source in sources if source.kind is Kind.SIGNALS]
    label_from_names(signals, settings.pattern, must_match=False)
    for source in signals:
        source.labels = {"subject": source.labels.get("subject") or guess_subject(source)}
    extraction = Extraction(settings, n_jobs)
    kept = extraction.read(sources, keep_repeats=True)
    for recording in kept:
        if lacking := set(settings.channels or []) - set(recording.channels):
            extraction.tally.warnings.append(
                f"{recording.name} lacks {listing(sorted(lacking))}; those inputs are missing."
            )
    extraction.warn(of_any_skip=True)
    labels = bookkeeping_frame(kept, with_names=True).dropna(axis=1, how="all")
    identifiers = [name for name in _IDENTIFIERS if name in labels]
    return pd.concat([labels[identifiers], feature_frame(kept, settings)], axis=1)


def _texts(given: str | int | Iterable[str | int] | None) -> list[str] | None:
    if given is None:
        return None
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [str(item) for item in items] or None


def _band_limits(
    bands: Mapping[str, Sequence[float]] | Iterable[str] | None, known: dict[str, list[float]]
) -> dict[str, list[float]]:
    if bands is None:
        return known
    if isinstance(bands, Mapping):
        return {str(name): [float(limit) for limit in limits] for name, limits in bands.items()}
    names = [name.lower() for name in _texts(bands) or []]
    for name in names:
        check_choice("band", name, known)
    return {name: known[name] for name in names}


def _evoked_limits(
    evoked: Iterable[Sequence[float]] | bool | None, recipe: str
) -> list[list[float]] | None:
    if isinstance(evoked, Iterable):
        return [[float(limit) for limit in limits] for limits in evoked]
    return [] if evoked is False or recipe == "hill" else None


def _check_channels_found(settings: Recipe, tally: Tally) -> None:
    found = {channel.upper() for channel in tally.present}
    if absent := [c for c in settings.channels or [] if canonical(c).upper() not in found]:
        raise EvosiftError(
            f"No recording has channel {listing(absent)}. "
            f"The other channels are: {listing(tally.left_out, 24)}."
        )


def _from_feature_file(sources: list[Source], settings: Recipe) -> pd.DataFrame:
    source, order = sources[0], settings.column_order
    hill = Recipe("hill", HILL_BANDS, evoked=[], locked=True, channels=UCI_CHANNELS.split())
    as_given = replace(settings, column_order=None)
    untouched = (Recipe(bands=STANDARD_BANDS), Recipe("hill", HILL_BANDS, evoked=[]), hill)
    if len(sources) > 1 or source.path is None or as_given not in untouched:
        raise EvosiftError(
            "A .mat file holds finished features and no signals. Give it alone, with no option "
            "but the column order."
        )
    with naming(source), decoding():
        frame = read_feature_file(source.path, order)
    labels = list(LABELS.values())
    recipe = replace(hill, column_order=order).to_dict() if order else None
    table = Provenance("subject", None, labels, recipe).attach(frame)
    tally = Tally(used=1)
    if not order:
        tally.notes.append(
            "The file does not name its columns, so they are x0 to x191. For scalp maps, state "
            "their order with --column-order by-channel or by-band."
        )
    table.attrs["summary"] = tally.describe(frame, labels, [])
    return table
