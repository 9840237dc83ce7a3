"""Cut and clean whatever MNE reads: continuous recordings and ready-made epochs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from evosift.eeg import uci
from evosift.eeg.channels import canonical
from evosift.eeg.events import find_events, is_chosen
from evosift.eeg.faults import decoding
from evosift.eeg.measure import TimeAxis
from evosift.eeg.recording import Recording, measure_recordings
from evosift.eeg.settings import EVENT_SPAN, Recipe
from evosift.eeg.sources import Source, bids_root
from evosift.errors import EvosiftError, import_extra, listing

FLAT_SECONDS = 0.1
"""A channel that holds one value for this long is padded, clipped or unplugged."""
MICROVOLTS_PER_VOLT = 1e6
_SAMPLES_AT_A_TIME = 1_000_000
"""Overlapping windows can be many times the size of the recording; this many take 8 MB."""
_FLAT = "BAD_flat"

type _RawOrEpochs = mne.io.BaseRaw | mne.BaseEpochs


def read_signals(source: Source, recipe: Recipe) -> Recording:
    """Measure one recording. An object of the user's is left as it was."""
    recording = Recording(source.name, source.labels)
    with decoding():
        inst = source.content.copy() if source.content is not None else _open(source)
    if isinstance(inst, mne.BaseEpochs):
        recording.locked = _is_locked(inst) if recipe.locked is None else recipe.locked
        _fill_from_epochs(recording, inst, recipe)
    else:
        _fill_from_raw(recording, inst, recipe)
    return recording


def fill_from_trial(recording: Recording, trial: uci.UciTrial, recipe: Recipe) -> None:
    """Clean and measure a UCI trial."""
    info = mne.create_info(list(trial.channels), uci.RATE, "eeg")
    volts = trial.microvolts[None].astype(float) / MICROVOLTS_PER_VOLT
    _fill_from_epochs(recording, mne.EpochsArray(volts, info, event_id={trial.stimulus: 1}), recipe)
    recording.rows = {}


def _open(source: Source) -> _RawOrEpochs:
    path = Path(source.path or "")
    if root := bids_root(path):
        mne_bids = import_extra("mne_bids", "bids", "Reading a BIDS folder")
        located = mne_bids.get_bids_path_from_fname(path, check=False).update(root=root)
        return mne_bids.read_raw_bids(located)
    if re.search(r"[-_]epo\.fif", path.name):
        return mne.read_epochs(path)
    try:
        return mne.io.read_raw(path)
    except TypeError:
        if path.suffix.lower() != ".set":
            raise
        return mne.read_epochs_eeglab(path)  # only its content says that a .set holds trials


def _is_locked(epochs: mne.BaseEpochs) -> bool:
    """Tell trials from windows that were cut at a fixed pace."""
    if epochs.tmin != 0 or len(epochs.event_id) > 1 or len(epochs.events) < 2:
        return True
    gaps = np.diff(epochs.events[:, 0]) / np.diff(epochs.selection)
    return not (np.ptp(gaps) <= 1 and 1 < gaps[0] <= len(epochs.times))


def _fill_from_epochs(recording: Recording, epochs: mne.BaseEpochs, recipe: Recipe) -> None:
    """Clean and measure trials that are already cut. ``epochs`` is changed."""
    recipe.check_for_trials()
    epochs.load_data()
    name_of = {code: name for name, code in epochs.event_id.items()}
    names = np.array([name_of[code] for code in epochs.events[:, 2]], dtype=object)
    recording.events = tuple(epochs.event_id)
    chosen = np.array([is_chosen(name, recipe.events or ["*"]) for name in names], dtype=bool)
    if not chosen.any():
        recording.skipped = "without the chosen events"
        return
    numbers = epochs.selection.copy()
    rows = {"trial": numbers, "event": names} if recording.locked else {"window": numbers}
    if epochs.metadata is not None:
        rows |= {str(name): column.to_numpy() for name, column in epochs.metadata.items()}
    picks = _pick(recording, epochs, recipe)
    flat: Any = _flat_samples(epochs.get_data(copy=False), epochs.info["sfreq"])
    epochs.drop(~chosen)
    _clean(epochs, flat.all(axis=(0, 2)), picks, recipe)
    if recipe.span:
        time_axis = _time_axis(epochs)
        if not time_axis.holds(*recipe.span):
            raise EvosiftError(
                f"The span {recipe.span} reaches outside its trials, which run from "
                f"{time_axis.start:g} to {time_axis.end:g} s."
            )
        part = time_axis.samples(*recipe.span)
        epochs.crop(*epochs.times[part][[0, -1]])
        flat = flat[..., part]
    dead = flat.any(axis=-1)[:, picks]
    epochs.drop(dead[chosen].all(axis=1), reason=_FLAT)
    _measure(recording, epochs, numbers, rows, dead, recipe)


def _fill_from_raw(recording: Recording, raw: mne.io.BaseRaw, recipe: Recipe) -> None:
    rate, origin = raw.info["sfreq"], raw.first_samp
    recording.locked = bool(recipe.events)
    if recipe.locked and not recording.locked:
        raise EvosiftError(
            "It is continuous, and the recipe is for ready-cut trials. Cut it into the same "
            "epochs with MNE, and save them as a -epo.fif file."
        )
    if recipe.span and not recording.locked:
        raise EvosiftError("A span is the time around an event. Name the event with --event.")
    if recipe.events:
        onsets, names = find_events(raw)
        recording.events = tuple(dict.fromkeys(names))
    begin, end = recipe.crop or (0, None)
    if begin >= raw.times[-1]:
        recording.skipped = "over before the crop begins"
        return
    inside = end is not None and end <= raw.times[-1]
    raw.crop(begin, end if inside else None, include_tmax=not inside)
    if recipe.events:
        offset, length = _in_samples(recipe.span or EVENT_SPAN, rate)
        chosen = np.array([is_chosen(name, recipe.events) for name in names], dtype=bool)
        chosen &= (raw.first_samp <= onsets) & (onsets <= raw.last_samp)
        onsets, first = np.unique(onsets[chosen], return_index=True)
        rows = {"trial": np.arange(len(onsets)), "event": names[chosen][first]}
    else:
        offset, length = _in_samples([0, recipe.window_seconds], rate)
        step = max(1, (recipe.step or recipe.window_seconds) * rate)
        onsets = raw.first_samp + np.arange(0, raw.n_times - length + 0.5, step).round().astype(int)
        rows = {"window": np.arange(len(onsets))}
    if not len(onsets):
        recording.skipped = (
            "without the chosen events" if recipe.events else "shorter than a window"
        )
        return
    rows["start"] = (onsets - origin) / rate
    epochs, dead = _cut(recording, raw, onsets, offset, length, recipe)
    _measure(recording, epochs, np.arange(len(onsets)), rows, dead, recipe)


def _time_axis(epochs: mne.BaseEpochs) -> TimeAxis:
    return TimeAxis(epochs.info["sfreq"], len(epochs.times), epochs.tmin)


def _in_samples(span: list[float], rate: float) -> tuple[int, int]:
    return round(span[0] * rate), max(1, round((span[1] - span[0]) * rate))


def _cut(
    recording: Recording,
    raw: mne.io.BaseRaw,
    onsets: np.ndarray,
    offset: int,
    length: int,
    recipe: Recipe,
) -> tuple[mne.Epochs, np.ndarray]:
    """Return the cleaned windows, and which channels were flat in each before cleaning."""
    rate = raw.info["sfreq"]
    picks = _pick(recording, raw, recipe)
    with decoding():
        raw.load_data()
    flat: Any = np.array([_flat_samples(raw[at][0][0], rate) for at in range(len(raw.ch_names))])
    _mark_bad_spans(raw, flat[picks].all(axis=0))
    _clean(raw, flat.all(axis=1), picks, recipe)
    starts = (onsets + offset - raw.first_samp).clip(0)
    dead = np.array([flat[picks, start : start + length].any(axis=1) for start in starts])
    events = np.column_stack([onsets, np.zeros_like(onsets), np.ones_like(onsets)])
    tmin, tmax = offset / rate, (offset + length - 1) / rate
    return mne.Epochs(raw, events, None, tmin, tmax, baseline=None, proj=False), dead


def _pick(recording: Recording, inst: _RawOrEpochs, recipe: Recipe) -> list[int]:
    """Keep the channels to measure and any reference, and return the indices of the former."""
    names = inst.ch_names
    eeg = [names[at] for at in mne.pick_types(inst.info, eeg=True, exclude=())]
    measured = [names[at] for at in recording.choose_channels(names, recipe, eeg)]
    kept = list(dict.fromkeys(measured + _reference_channels(names, recipe)))
    inst.pick(kept)
    inst.set_channel_types(dict.fromkeys(kept, "eeg"), on_unit_change="ignore")
    return [inst.ch_names.index(name) for name in measured]


def _reference_channels(names: list[str], recipe: Recipe) -> list[str]:
    if recipe.reference in (None, ["average"]):
        return []
    name_of = {canonical(name).upper(): name for name in names}
    wanted = [canonical(channel).upper() for channel in recipe.reference or []]
    if missing := [channel for channel in wanted if channel not in name_of]:
        raise EvosiftError(
            f"It has no channel {listing(missing)} to use as the reference. "
            f"Choose 'average' or from: {listing(names, 24)}."
        )
    return [name_of[channel] for channel in wanted]


def _flat_samples(signals: np.ndarray, rate: float) -> np.ndarray:
    """Mark samples that are not numbers or lie in a long run of one value, along the last axis."""
    starts_run = np.ones(signals.shape, bool)
    starts_run[..., 1:] = signals[..., 1:] != signals[..., :-1]
    lengths = np.diff(np.flatnonzero(starts_run), append=signals.size)
    in_long_run = np.repeat(lengths >= max(4, FLAT_SECONDS * rate), lengths)
    return in_long_run.reshape(signals.shape) | ~np.isfinite(signals)


def _mark_bad_spans(raw: mne.io.BaseRaw, flat: np.ndarray) -> None:
    """Annotate flat spans, and the seams where EEGLAB joined pieces, so that MNE avoids both."""
    marks, rate = raw.annotations, raw.info["sfreq"]
    marks.append(marks.onset[marks.description == "boundary"], 0, "BAD_boundary")
    begins, ends = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2).T
    # A quarter of a sample keeps rounding from spilling into the windows on either side.
    marks.append(raw.first_time + (begins + 0.25) / rate, (ends - begins - 0.5) / rate, _FLAT)


def _finite(signals: np.ndarray) -> np.ndarray:
    return np.nan_to_num(signals, copy=False, posinf=0, neginf=0)


def _clean(inst: _RawOrEpochs, all_flat: np.ndarray, picks: list[int], recipe: Recipe) -> None:
    """Filter and re-reference in place, and then drop channels that served only as a reference."""
    names = inst.ch_names
    references = _reference_channels(names, recipe)
    if recipe.cleans:
        inst.apply_function(_finite, picks="all", channel_wise=False)
    # A finite filter would be longer than a trial.
    method = "fir" if isinstance(inst, mne.io.BaseRaw) else "iir"
    gaps = ("edge", "bad_acq_skip", _FLAT)
    if recipe.highpass or recipe.lowpass:
        inst.filter(recipe.highpass, recipe.lowpass, method=method, skip_by_annotation=gaps)
    if recipe.notch:
        inst.filter(recipe.notch + 2, recipe.notch - 2, method="iir", skip_by_annotation=gaps)
    unplugged = [names[at] for at in np.flatnonzero(all_flat) if names[at] not in references]
    inst.info["bads"] = sorted({*inst.info["bads"], *unplugged})
    if recipe.reference and len(inst.info["bads"]) < len(names):
        inst.del_proj().set_eeg_reference(references or "average")
    if len(picks) < len(names):
        inst.pick([names[at] for at in picks])


def _measure(
    recording: Recording,
    epochs: mne.BaseEpochs,
    numbers: np.ndarray,
    rows: dict[str, np.ndarray],
    dead: np.ndarray,
    recipe: Recipe,
) -> None:
    """Measure the epochs that are kept. ``numbers``, ``rows`` and ``dead`` cover them all."""
    epochs.drop_bad(reject={"eeg": recipe.reject / MICROVOLTS_PER_VOLT} if recipe.reject else None)
    reasons = (_explain(epochs.drop_log[number], epochs.ch_names) for number in numbers)
    recording.dropped.update(filter(None, reasons))
    if not len(epochs):
        recording.skipped = "without a usable window"
        return
    kept = np.isin(numbers, epochs.selection)
    recording.rows = {name: column[kept] for name, column in rows.items()}
    dead = dead[kept] | np.isin(epochs.ch_names, epochs.info["bads"])
    size = max(1, _SAMPLES_AT_A_TIME // (len(epochs.ch_names) * len(epochs.times)))
    parts = []
    for start in range(0, len(epochs), size):
        some = slice(start, start + size)
        signals = _finite(epochs.get_data(item=some)) * MICROVOLTS_PER_VOLT
        parts.append(replace(recording))
        measure_recordings(parts[-1:], signals[None], _time_axis(epochs), recipe, dead[some])
    recording.join(parts)


def _explain(reasons: tuple[str, ...], channels: list[str]) -> str | None:
    if not reasons or reasons[0] == "USER":
        return None
    if reasons[0] in ("TOO_SHORT", "NO_DATA"):
        return "past the end of the recording"
    if reasons[0] in channels:
        return "over the amplitude limit"
    return "flat" if _FLAT in reasons else "marked bad"
