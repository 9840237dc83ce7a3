"""Make a table of features from recordings, and make the same columns again for new ones."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.config import documented
from evosift.eeg.assemble import bookkeeping_frame, complete_recipe, feature_frame, measures_frame
from evosift.eeg.block_columns import with_pair_channels
from evosift.eeg.channels import canonical
from evosift.eeg.columns import parse_columns
from evosift.eeg.common_ground import common_ground
from evosift.eeg.comparison import at_training_rate, what_was_seen
from evosift.eeg.extraction import Extraction
from evosift.eeg.faults import decoding, naming
from evosift.eeg.labels import Sheet, guess_subject, label_from_names
from evosift.eeg.measure import feature_names
from evosift.eeg.option_values import file_named
from evosift.eeg.pass_band import within_pass_band
from evosift.eeg.people import number_within_groups
from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import MATRIX_SUFFIXES, Kind, Search, Source, find_sources
from evosift.eeg.summary import Tally
from evosift.eeg.uci_features import LABELS, UCI_CHANNELS, read_feature_file
from evosift.errors import EvosiftError, counted, listing
from evosift.tables.provenance import BLOCK_COLUMN, Provenance

_IDENTIFIERS = ("recording", "subject", "trial", "stimulus", "event", "window", "start")


def features(
    recordings: Any,
    *,
    sheet: str | Path | pd.DataFrame | None = None,
    skip_unreadable: bool = False,
    n_jobs: int | None = None,
    progress: Callable[[int], None] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return one row for each window or trial, with columns such as ``C3_alpha``.

    ``table.attrs["summary"]`` says what went in and what was left out. Times are in seconds,
    frequencies in Hz and voltages in microvolts.

    Parameters
    ----------
    recordings
        Files, folders, MNE ``Raw`` or ``Epochs``; a list of them; or a dict from name to one.
    sheet
        A table with a ``file`` or ``subject`` column. Its other columns are copied to each row.
    skip_unreadable
        Go on without damaged files, rather than stop at the first.
    n_jobs, progress
        How many recordings to read at once, and a function to call with the count so far.

    Other Parameters
    ----------------
    {options}

    A range may also be a pair, names a list, and bands a dict such as ``{"mu": (8, 12)}``.
    """
    settings = Recipe.from_options(**options)
    besides = filter(None, map(file_named, [sheet, options.get("channel_names")]))
    sources = find_sources(recordings, _search(settings, *besides))
    for_matrices = settings.rate or settings.channel_names or settings.variable
    if for_matrices and all(source.kind is not Kind.MATRIX for source in sources):
        raise EvosiftError(
            "The rate, channel names and variable describe plain matrices, and there is none among "
            "these recordings. Leave them out; --channel chooses among a recording's own channels."
        )
    if any(source.kind is Kind.UCI_FEATURES for source in sources):
        return _from_feature_file(sources, settings)
    extraction = Extraction(settings, n_jobs, skip_unreadable, progress)
    sources = extraction.label(sources, None if sheet is None else Sheet(sheet))
    unread = deepcopy(extraction.tally)
    kept = extraction.read(sources)
    _check_channels_found(settings, extraction.tally)
    named_bands = settings.is_hill or options.get("bands") is not None
    settings, changes = common_ground(settings, kept, named_bands)
    if settings != extraction.recipe:
        extraction = replace(extraction, recipe=settings, tally=unread)
        kept = _read_again(extraction, sources, kept)
    extraction.tally.warnings += changes
    if settings.has_blocks and options.get("families") and not all(r.blocks for r in kept):
        raise EvosiftError(
            "Each UCI trial is a recording of one second, which is too short for covariance, "
            "coherence, the slope or the alpha peak. Leave them out of --family."
        )
    settings = within_pass_band(settings, kept, extraction.tally, keep_all=named_bands)
    settings = with_pair_channels(complete_recipe(settings, kept), kept, extraction.tally)
    settings = replace(settings, seen=what_was_seen(kept))
    all_uci = all(recording.is_uci for recording in kept)
    if all_uci:  # the same order, whichever way the trials were packed
        kept.sort(key=lambda recording: (recording.labels["subject"], recording.labels["trial"]))
    measured = feature_frame(kept, settings)
    labels = bookkeeping_frame(kept, with_names=not all_uci)
    checks = measures_frame(kept, settings)
    measures = list(checks)
    if settings.has_blocks:
        checks[BLOCK_COLUMN] = np.concatenate([recording.block_of for recording in kept])
    taken = {*measured, *checks}
    labels = labels.rename(columns=lambda name: f"{name}_label" if name in taken else name)
    unit = None if settings.locked else "recording"
    threats = extraction.tally.threats
    bookkeeping = [*labels, *checks]
    provenance = Provenance("subject", unit, bookkeeping, settings.to_dict(), threats, measures)
    table = provenance.attach(pd.concat([labels, checks, measured], axis=1))
    names = feature_names(settings, settings.evoked or [])
    extraction.tally.notes += _other_columns(measured, len(names), settings)
    table.attrs["summary"] = extraction.tally.describe(labels, list(labels), names)
    extraction.warn()
    return table


features.__doc__ = documented(Recipe, features.__doc__)


def _read_again(
    extraction: Extraction, sources: list[Source], first: list[Recording]
) -> list[Recording]:
    """Read on common ground, and keep what the first reading found of how each was recorded."""
    kept, before = extraction.read(sources), {recording.name: recording for recording in first}
    for recording in (each for each in kept if each.name in before):
        earlier = before[recording.name]
        recording.reference, recording.flat = earlier.reference, earlier.flat
    return kept


def _other_columns(measured: pd.DataFrame, n_features: int, settings: Recipe) -> list[str]:
    others = measured.columns[n_features * len(settings.channels or []) :]
    if others.empty:
        return []
    counts = parse_columns(others, assume_eeg=True)["family"].value_counts(sort=False)
    kinds = listing(f"{family} ({counted(count, 'column')})" for family, count in counts.items())
    shared = f" Rows with the same recording and {BLOCK_COLUMN} share their block's values."
    return [f"Also measured: {kinds}.{shared * settings.has_blocks}"]


def replay(recipe: dict[str, Any], paths: Any, n_jobs: int | None = None) -> pd.DataFrame:
    """Compute a saved recipe's columns for new recordings, which need no labels.

    Each row names its ``recording``, and its ``subject`` if any is known.
    """
    settings = at_training_rate(Recipe.from_dict(recipe))
    sources = find_sources(paths, _search(settings, by_pattern=False))
    if feature_files := [source for source in sources if source.kind is Kind.UCI_FEATURES]:
        table = _from_feature_file(sources, settings)
        return table.iloc[:, :-1].drop(columns="alcoholic").assign(recording=feature_files[0].name)
    signals = [source for source in sources if source.has_signals]
    label_from_names(signals, settings.pattern, must_match=False)
    for source in signals:
        source.labels["subject"] = source.labels.get("subject") or guess_subject(source)
    number_within_groups([(source, source.labels) for source in signals])
    for source in signals:
        source.labels = {"subject": source.labels["subject"]}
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


def _search(settings: Recipe, *besides: Path, by_pattern: bool = True) -> Search:
    suffix = Path(settings.pattern or "").suffix.lower()
    only = suffix if by_pattern and suffix in MATRIX_SUFFIXES else None
    return Search(bool(settings.rate or settings.channel_names or only), only, besides)


def _check_channels_found(settings: Recipe, tally: Tally) -> None:
    found = {channel.upper() for channel in tally.present}
    if absent := [c for c in settings.channels or [] if canonical(c).upper() not in found]:
        raise EvosiftError(
            f"No recording has channel {listing(absent)}. "
            f"The other channels are: {listing(tally.left_out, 24)}."
        )


def _from_feature_file(sources: list[Source], settings: Recipe) -> pd.DataFrame:
    source, order = sources[0], settings.column_order
    plain_hill = Recipe.from_options(recipe="hill")
    hill = replace(plain_hill, locked=True, channels=UCI_CHANNELS.split())
    as_given, *untouched = (
        replace(each, column_order=None, version=hill.version, differences=None).to_dict()
        for each in (settings, Recipe.from_options(), plain_hill, hill)
    )
    if len(sources) > 1 or source.path is None or as_given not in untouched:
        raise EvosiftError(
            f"{source.name} holds finished features and no signals. Give it alone, with no "
            "option but the column order."
        )
    with naming(source.where), decoding():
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
