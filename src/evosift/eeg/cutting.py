"""Cut a recording into windows or trials, clean them, and measure those that are fit for it."""

from dataclasses import dataclass, replace
from itertools import compress, pairwise

import mne
import numpy as np

from evosift.eeg import uci
from evosift.eeg.blocks import measure_blocks
from evosift.eeg.cleaning import extreme_windows, filter_signals, over_the_limit, reference_weights
from evosift.eeg.comparison import compare, mended
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.events import is_bad, is_chosen
from evosift.eeg.eyes import remove_eyes
from evosift.eeg.faults import decoding
from evosift.eeg.formats.opened import Opened
from evosift.eeg.loading import Loader
from evosift.eeg.measure import TimeAxis
from evosift.eeg.opening import open_source
from evosift.eeg.recording import Recording, measure_recordings
from evosift.eeg.settings import EVENT_SPAN, Recipe
from evosift.eeg.signals import Signals
from evosift.eeg.sources import Source, bids_datatype
from evosift.eeg.survey import survey
from evosift.eeg.timeline import Timeline
from evosift.eeg.units import VOLTS
from evosift.eeg.windows import Windows
from evosift.errors import EvosiftError

_EXTREME = "extreme for their recording (--extreme none keeps them)"
_BAD = "marked bad or across a break"
_NO_EVENTS = "without the chosen events"


@dataclass
class _Cuts:
    """The windows or trials of one recording, before any is dropped."""

    places: list[tuple]
    """Each one's index into the signals."""
    time_axis: TimeAxis
    rows: dict[str, np.ndarray]
    faults: dict[str, np.ndarray]
    """Which ones are unfit, by reason. The first reason that applies is counted."""


def read_signals(source: Source, recipe: Recipe) -> Recording:
    """Measure one recording. An object of the user's is left as it was."""
    recording = Recording(source.name, source.labels)
    datatype = bids_datatype(source.path) if source.path and source.content is None else None
    if datatype in ("ieeg", "emg"):
        recording.skipped = f"not scalp EEG but {'intracranial' if datatype == 'ieeg' else 'EMG'}"
        return recording
    with decoding():
        opened = open_source(source, recipe)
        if isinstance(opened.inst, mne.BaseEpochs) and not opened.inst.preload:
            opened.inst = opened.inst.copy().load_data()
    if datatype == "meg" and "eeg" not in opened.types.values():
        recording.skipped = "not scalp EEG but MEG"
    elif isinstance(opened.inst, mne.BaseEpochs):
        recording.locked = _is_locked(opened.inst) if recipe.locked is None else recipe.locked
        _fill_from_trials(recording, opened, recipe)
    else:
        _fill_from_continuous(recording, opened, recipe)
    return recording


def fill_from_trial(recording: Recording, trial: uci.UciTrial, recipe: Recipe) -> None:
    """Clean and measure a UCI trial."""
    info = mne.create_info(list(trial.channels), uci.RATE, "eeg")
    volts = trial.microvolts[None].astype(float) * VOLTS["uV"]
    epochs = mne.EpochsArray(volts, info, event_id={trial.stimulus: 1})
    _fill_from_trials(recording, Opened.of(epochs), recipe)
    recording.rows = {}


def _is_locked(epochs: mne.BaseEpochs) -> bool:
    """Tell trials from windows that were cut at a fixed pace."""
    if epochs.tmin != 0 or len(epochs.event_id) > 1 or len(epochs.events) < 2:
        return True
    gaps = np.diff(epochs.events[:, 0]) / np.diff(epochs.selection)
    return not (np.ptp(gaps) <= 1 and 1 < gaps[0] <= len(epochs.times))


def _fill_from_trials(recording: Recording, opened: Opened, recipe: Recipe) -> None:
    recipe.check_for_trials()
    epochs = opened.inst
    name_of = {code: name for name, code in epochs.event_id.items()}
    names = np.array([name_of[code] for code in epochs.events[:, 2]], dtype=object)
    recording.events = tuple(epochs.event_id)
    chosen = np.flatnonzero([is_chosen(name, recipe.events or ["*"]) for name in names])
    if not len(chosen):
        recording.skipped = _NO_EVENTS
        return
    numbers = epochs.selection
    rows = {"trial": numbers, "event": names} if recording.locked else {"window": numbers}
    if epochs.metadata is not None:
        rows |= {str(name): column.to_numpy() for name, column in epochs.metadata.items()}
    signals = Loader(opened, recording, recipe).trials(epochs)
    time_axis = TimeAxis(signals.rate, signals.microvolts.shape[-1], epochs.tmin)
    part = slice(None)
    if recipe.span:
        if not time_axis.holds(*recipe.span):
            raise EvosiftError(
                f"The span {recipe.span} reaches outside its trials, which run from "
                f"{time_axis.start:g} to {time_axis.end:g} s."
            )
        part = time_axis.samples(*recipe.span)
        count = len(range(time_axis.n_samples)[part])
        time_axis = TimeAxis(signals.rate, count, epochs.tmin + part.start / signals.rate)
    recipe = _clean(recording, signals, recipe)
    cuts = _Cuts(
        [np.s_[trial, :, part] for trial in chosen],
        time_axis,
        {name: column[chosen] for name, column in rows.items()},
        {_BAD: np.isin(chosen, opened.broken_trials)},
    )
    _measure(recording, signals, cuts, recipe)


def _fill_from_continuous(recording: Recording, opened: Opened, recipe: Recipe) -> None:
    recording.locked = bool(recipe.events)
    if recipe.locked and not recording.locked:
        raise EvosiftError(
            "It is continuous, and the recipe is for ready-cut trials. Cut it into the same "
            "epochs with MNE, and save them as a -epo.fif file."
        )
    if recipe.span and not recording.locked:
        raise EvosiftError("A span is the time around an event. Name the event with --event.")
    loader = Loader(opened, recording, recipe)
    timeline, rate = loader.timeline(), loader.rate
    crop = [timeline.end if time is None else time for time in recipe.crop or (0, None)]
    first, stop = timeline.place(crop).round().clip(0, timeline.edges[-1]).astype(int).tolist()
    span = (recipe.span or EVENT_SPAN) if recipe.events else [0, recipe.window_seconds]
    offset, length = round(span[0] * rate), max(1, round((span[1] - span[0]) * rate))
    if recipe.events:
        times, names = loader.events()
        recording.events = tuple(dict.fromkeys(names))
        chosen = np.array([is_chosen(name, recipe.events) for name in names], dtype=bool)
        if unrecorded := int((chosen & ~timeline.was_recorded(times)).sum()):
            recording.dropped[_BAD] += unrecorded
        onsets = timeline.place(times).round().astype(int)
        chosen &= timeline.was_recorded(times)
        if recipe.crop:
            chosen &= (first <= onsets) & (onsets < stop)
        onsets, earliest = np.unique(onsets[chosen], return_index=True)
        rows = {"trial": np.arange(len(onsets)), "event": names[chosen][earliest]}
    else:
        onsets = _window_starts(timeline, first, stop, length, recipe)
        rows = {"window": np.arange(len(onsets))}
    if first >= stop:
        recording.skipped = "over before the crop begins"
    elif not len(onsets):
        recording.skipped = _NO_EVENTS if recipe.events else "shorter than a window"
    if recording.skipped:
        return
    rows["start"] = timeline.time_of(onsets)
    signals = loader.continuous(timeline, first, stop)
    recording.segments = tuple(
        (float(timeline.time_of(np.array(first + begin))), (end - begin) / rate)
        for begin, end in signals.segments
    )
    recipe = _clean(recording, signals, recipe, shortest=length)
    starts, ends = onsets + offset, onsets + offset + length
    # The event itself must lie in the trial's segment, even where the span leaves it out.
    unfit = timeline.segment_of(np.minimum(starts, onsets)) != timeline.segment_of(
        np.maximum(ends - 1, onsets)
    )
    for mark in opened.marks:
        if is_bad(mark.name):
            # Rounding keeps the microseconds of an annotation out of the windows on either side.
            begin, end = timeline.place([mark.onset, mark.onset + mark.duration]).round(1)
            unfit |= (begin < ends) & ((end > starts) | (begin == starts))
    faults = {"past the end of the recording": (starts < first) | (ends > stop), _BAD: unfit}
    places = [np.s_[:, start : start + length] for start in (starts - first).clip(0)]
    cuts = _Cuts(places, TimeAxis(rate, length, offset / rate), rows, faults)
    _measure(recording, signals, cuts, recipe)


def _clean(recording: Recording, signals: Signals, recipe: Recipe, shortest: int = 1) -> Recipe:
    """Survey and clean the signals, and return the recipe as it applies to this recording."""
    if not recording.is_uci:
        survey(recording, signals)
        recipe = mended(recipe, recording, signals)
    filter_signals(signals, recipe, shortest)
    if recipe.remove:
        remove_eyes(recording, signals)
    return recipe


def _window_starts(
    timeline: Timeline, first: int, stop: int, length: int, recipe: Recipe
) -> np.ndarray:
    """Start anew after each break, or segments little longer than a window would all be lost."""
    step = max(1, (recipe.step or recipe.window_seconds) * timeline.rate)
    edges = [first, stop] if recipe.version == 1 else timeline.edges.clip(first, stop)
    starts = np.concatenate(
        [begin + np.arange(0, end - begin, step).round() for begin, end in pairwise(edges)]
    )
    return np.unique(starts[starts <= stop - length]).astype(int)


def _measure(recording: Recording, signals: Signals, cuts: _Cuts, recipe: Recipe) -> None:
    kept = np.ones(len(cuts.places), bool)

    def drop(reason: str, which: np.ndarray) -> None:
        if count := int(kept[which].sum()):
            recording.dropped[reason] += count
        kept[which] = False

    dead = np.array([signals.flat[place].any(axis=-1) for place in cuts.places]) | signals.bad
    weights = reference_weights(signals, dead, recipe)
    dead = dead[:, : signals.n_measured]
    windows = Windows(signals, cuts.places, cuts.time_axis, dead, weights)
    for reason, unfit in cuts.faults.items():
        drop(reason, unfit)
    drop("flat", dead.all(axis=1))
    if weights is not None:
        drop("without a usable reference", ~weights.any(axis=1))
    variances = np.full(dead.shape, np.nan)
    for some, values in windows.batches(np.flatnonzero(kept)):
        drop("over the amplitude limit", some[over_the_limit(values, dead[some], recipe)])
        variances[some] = values.var(axis=-1)
    variances[dead | (variances == 0)] = np.nan
    judged = np.flatnonzero(kept & ~np.isnan(variances).all(axis=1))
    drop(_EXTREME, judged[extreme_windows(variances[judged], recipe)])
    parts = []
    for some, values in windows.batches(np.flatnonzero(kept)):
        parts.append(replace(recording))
        measure_recordings(parts[-1:], values[None], cuts.time_axis, recipe, dead[some])
    if not parts:
        recording.skipped = "without a usable window"
        return
    recording.rows = {name: column[kept] for name, column in cuts.rows.items()}
    recording.bad = tuple(compress(recording.channels, signals.bad))
    recording.join(parts)
    _blank_slow_channels(recording, recipe)
    if recording.skipped or recording.is_uci:
        return
    seconds = signals.microvolts.size / len(signals.bad) / signals.rate
    if recording.locked:  # the number of trials decides how steady a block's estimate is
        seconds = len(kept) * cuts.time_axis.n_samples / signals.rate
    scale = float(np.sqrt(np.nanmedian(variances[kept])))
    recording.measures |= {"rejected": 1 - kept.mean(), "length": seconds, "scale": scale}
    compare(recipe, recording)
    if recipe.has_blocks:
        measure_blocks(recording, windows, np.flatnonzero(kept), recipe)


def _blank_slow_channels(recording: Recording, recipe: Recipe) -> None:
    """Upsampling does not give a channel the frequencies that it never held."""
    for at, rate in recording.slower.items():
        lost = [band for band, (_, high) in recipe.bands.items() if high > rate / 2]
        if lost and at < len(recording.channels):
            blank = [name in lost or name.startswith("relative_") for name in recording.features]
            recording.values[:, at, blank] = np.nan
            detail = f"{recording.channels[at]} at {rate:g} Hz"
            recording.concerns.append(Concern(Topic.SLOW_CHANNELS, detail))
