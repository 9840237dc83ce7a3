"""From an opened file to `Signals`: choose the channels, and bring them to one rate and unit."""

import re
from collections import defaultdict
from fractions import Fraction

import mne
import numpy as np

from evosift.eeg.channels import canonical, scalp_channels, stated_reference
from evosift.eeg.cleaning import bridge_missing
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.events import find_triggers, is_bad, is_break, plain_name
from evosift.eeg.faults import decoding
from evosift.eeg.formats.opened import Opened
from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.signals import Signals, flat_samples
from evosift.eeg.timeline import Timeline
from evosift.eeg.units import VOLTS, likeliest_unit
from evosift.errors import EvosiftError, counted, listing

LATE_MARK_SECONDS = 1.0
"""A closing mark may lie just past the last sample. One later than this tells of lost data."""
_BIOSEMI_CODE = 0xFFFF
"""BioSemi keeps the amplifier's state in the bits above the trigger code."""


class Loader:
    """Settles a recording's channels, and writes what it learns of them into ``recording``."""

    def __init__(self, opened: Opened, recording: Recording, recipe: Recipe) -> None:
        self._opened, self._recording, self._recipe = opened, recording, recipe
        recording.concerns += opened.concerns
        stored_as = self._one_of_each_name()
        names = list(stored_as)
        eeg = [name for name in names if opened.types[stored_as[name]] == "eeg"]
        measured = [names[at] for at in recording.choose_channels(names, recipe, eeg)]
        references = _reference_channels(names, recipe)
        kept = list(dict.fromkeys(measured + references))
        self._names = [stored_as[name] for name in kept]
        self._references = [kept.index(name) for name in references]
        with decoding():
            self._parts = opened.at_own_rates(self._names)
        recording.rate = max(part.info["sfreq"] for part in self._parts)
        recording.reference = stated_reference(measured)
        self.rate = recipe.resample or recording.rate
        stated = opened.inst.info["highpass"], opened.inst.info["lowpass"]
        bands = [opened.pass_bands.get(name, stated) for name in self._names[: len(measured)]]
        recording.pass_band = (
            max(low for low, _ in bands),
            min(recording.rate / 2, *(high for _, high in bands)),
        )
        if not all(projector["active"] for projector in opened.inst.info["projs"]):
            recording.concerns.append(Concern(Topic.PROJECTORS))

    def timeline(self) -> Timeline:
        """Return the segments of a continuous recording."""
        marks, concerns = self._opened.marks, self._recording.concerns
        breaks = [mark.onset for mark in marks if is_break(mark.name)]
        for mark in marks:
            if mark.name.lower() == "bad_acq_skip":  # MNE fills what was skipped with zeros
                breaks += [mark.onset, mark.onset + mark.duration]
        n_samples = max(round(p.n_times * self.rate / p.info["sfreq"]) for p in self._parts)
        timeline = Timeline.of(self.rate, n_samples, self._opened.pauses, breaks)
        if len(cuts := timeline.edges[1:-1]):
            times = (f"{time:.1f} s" for time in timeline.time_of(cuts - 1) + 1 / self.rate)
            concerns.append(Concern(Topic.BREAKS, f"at {listing(times, 3)}"))
        late = sum(mark.onset > timeline.end + LATE_MARK_SECONDS for mark in marks)
        if late and all(concern.topic is not Topic.TRUNCATED for concern in concerns):
            concerns.append(Concern(Topic.TRUNCATED, f"{counted(late, 'event')} after its end"))
        return timeline

    def events(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the time and name of each event, from annotations and any trigger channel."""
        opened = self._opened
        found = [
            (mark.onset, plain_name(mark.name))
            for mark in opened.marks
            if not (is_break(mark.name) or is_bad(mark.name))
        ]
        triggers = [name for name, kind in opened.types.items() if kind == "stim"]
        # These hold the whole code, of which Neuromag's other channels hold a bit each.
        for name in [n for n in triggers if n in ("STI101", "STI 014")][:1] or triggers:
            with decoding():
                (raw,) = opened.at_own_rates([name])
                values = raw.get_data([raw.ch_names.index(name)])[0]
            codes = np.nan_to_num(values).round().astype(np.int64)
            codes = codes & _BIOSEMI_CODE if name.lower() == "status" else abs(codes)
            samples, codes = find_triggers(codes, raw.info["sfreq"])
            timeline = Timeline.of(raw.info["sfreq"], raw.n_times, opened.pauses, [])
            found += zip(timeline.time_of(samples), map(str, codes), strict=True)
        return np.array([time for time, _ in found]), np.array([n for _, n in found], dtype=object)

    def continuous(self, timeline: Timeline, first: int, stop: int) -> Signals:
        """Load the samples from ``first`` up to ``stop``."""
        names: list[str] = []
        values, flat = [], []
        for raw in self._parts:
            own = [name for name in self._names if name in raw.ch_names]
            picks, rate = [raw.ch_names.index(name) for name in own], raw.info["sfreq"]
            with decoding():
                part = raw.get_data(picks, *((first, stop) if rate == self.rate else ()))
            is_flat = flat_samples(part, rate)
            if rate != self.rate:
                part = _resampled(part, rate, timeline)[:, first:stop]
                is_flat = _flat_at(is_flat, np.arange(first, stop + 1) * rate / self.rate)
            if rate < self._recording.rate:
                self._recording.slower |= {self._names.index(name): rate for name in own}
            names += own
            values.append(part)
            flat.append(is_flat)
        order = [names.index(name) for name in self._names]
        signals = self._signals(_stacked(values, order), _stacked(flat, order))
        spans = np.clip(timeline.segments, first, stop) - first
        signals.segments = [(begin, end) for begin, end in spans.tolist() if begin < end]
        return signals

    def trials(self, epochs: mne.BaseEpochs) -> Signals:
        values = epochs.get_data([epochs.ch_names.index(name) for name in self._names])
        rate, n_samples = self._recording.rate, values.shape[-1]
        flat = flat_samples(values, rate)
        if rate != self.rate:
            count = max(1, round(n_samples * self.rate / rate))
            flat = _flat_at(flat, np.arange(count + 1) * rate / self.rate)
            values = _at_rate(values, self.rate / rate, count)
        return self._signals(values, flat)

    def _signals(self, values: np.ndarray, flat: np.ndarray) -> Signals:
        recording, factors = self._recording, [self._opened.to_volts.get(n, 1) for n in self._names]
        unstated = [at for at, factor in enumerate(factors) if factor is None]
        unit = self._recipe.unit
        if unstated and not unit:
            unit = recording.judged_unit = likeliest_unit(values[..., unstated, :], self.rate)
            recording.concerns.append(Concern(Topic.UNIT, unit or "flat"))
        volts = np.array([factor or VOLTS[unit or "uV"] for factor in factors])
        bad = np.isin(self._names, list(self._opened.bads))
        bad |= ~np.isfinite(values).any(axis=-1).reshape(-1, len(bad)).any(axis=0)
        if unusable := [self._names[at] for at in self._references if bad[at]]:
            recording.concerns.append(Concern(Topic.REFERENCE, listing(unusable)))
        microvolts = values * (volts / VOLTS["uV"])[:, None]
        return Signals(microvolts, flat, self.rate, len(recording.channels), bad, self._references)

    def _one_of_each_name(self) -> dict[str, str]:
        """Map names to MNE's, which numbers the channels that share one: C3-0 and C3-1."""
        names = list(self._opened.types)
        bare = {name: re.sub(r"-\d+$", "", name) for name in names}
        bare = {
            n: stem if {f"{stem}-0", f"{stem}-1"} <= {*names} else n for n, stem in bare.items()
        }
        sharing = defaultdict(list)
        for name in names:
            sharing[canonical(bare[name]).upper(), self._opened.types[name]].append(name)
        stored_as: dict[str, str] = {}
        for twins in sharing.values():
            first, *others = self._distinct(twins) if len(twins) > 1 else twins
            if not others:
                stored_as[bare[first]] = first
                continue
            stored_as |= {twin: twin for twin in (first, *others)}
            if bare[first] != first and bare[first] in scalp_channels(tuple(bare.values())):
                self._recording.concerns.append(Concern(Topic.SAME_NAME, bare[first]))
        return stored_as

    def _distinct(self, twins: list[str]) -> list[str]:
        """Leave out those that are flat, or that repeat another."""
        signals: dict[bytes, str] = {}
        for name in twins:
            with decoding():
                (inst,) = self._opened.at_own_rates([name])
                values = inst.get_data([inst.ch_names.index(name)])
            if np.ptp(values) > 0:
                signals.setdefault(values.tobytes(), name)
        return list(signals.values()) or twins[:1]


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


def _stacked(parts: list[np.ndarray], order: list[int]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)[order]


def _resampled(values: np.ndarray, rate: float, timeline: Timeline) -> np.ndarray:
    """Resample each segment alone, so that no jump between two rings into either."""
    pieces, ratio = [], timeline.rate / rate
    for first, stop in timeline.segments:
        # Rounding inwards keeps a neighbour's samples out, though the edges are rounded already.
        margin = 0.5 / ratio if ratio < 1 else 0
        begin = min(round(first / ratio + margin * (first > 0)), values.shape[1] - 1)
        end = round(stop / ratio - margin * (stop < timeline.edges[-1]))
        pieces.append(_at_rate(values[:, begin : max(begin + 1, end)], ratio, stop - first))
    return np.concatenate(pieces, axis=1)


def _at_rate(values: np.ndarray, ratio: float, count: int) -> np.ndarray:
    """Return ``count`` samples at ``ratio`` times the rate. A row with no number stays so."""
    is_empty, values = ~np.isfinite(values).any(axis=-1), values.copy()
    bridge_missing(values)
    # A length that gives a whole number of new samples, so that no time is stretched.
    step = Fraction(ratio).limit_denominator(2000).denominator
    before = -(-100 // step) * step
    after = before + -values.shape[-1] % step
    edges = [(0, 0)] * (values.ndim - 1) + [(before, after)]
    values = mne.filter.resample(np.pad(values, edges, "reflect"), ratio, npad=0)
    values[is_empty] = np.nan
    return values.take(round(before * ratio) + np.arange(count), axis=-1, mode="clip")


def _flat_at(flat: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Mark each new sample, between two ``edges`` among the old ones, that holds a flat one."""
    starts = edges[:-1].astype(int).clip(max=flat.shape[-1] - 1)
    return np.logical_or.reduceat(flat[..., : int(edges[-1]) + 1], starts, axis=-1)
